"""Computes once, with our own kernels, the part of a graph that depends only on constants.

    y = x @ (w * gamma)  ->  y = x @ c, where c = w * gamma is computed now

A constant value stays in the graph where storing it would cost more than it saves: views, index arithmetic, and
cheap pointwise work whose result is larger than its sources, such as a quantised weight as floats.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Hashable, Mapping, Sequence

from ..ir.costs import EXPENSIVE, cost_of
from ..ir.graph import Graph, Kind, Node, TupleNode, ancestors
from ..runtime.plan import Plan
from ..runtime.storage import Storage
from .backend import Backend
from .passes import CLEANING, simplified
from .passes.drop_markers import drop_markers
from .passes.rewriting import Options
from .pipeline import plan_for

_FUSED = Options(fuse=True)
_SMALL_BYTES = 1 << 14  # stored even if its sources are smaller, since that may save a kernel


class _Constant:
    """Stands for one value in every graph that computes it in the same way. Only stored ones have a `storage`."""

    __slots__ = ("storage", "__weakref__")

    def __init__(self, storage: Storage | None = None) -> None:
        self.storage = storage


class FrozenGraph:
    """What is left to run on each call. The inputs of `graph` are those that vary, and then the `constants`."""

    def __init__(self, graph: Graph, constants: Sequence[_Constant], backend: Backend) -> None:
        self.graph, self._shared, self._backend = graph, constants, backend
        self.constants = [each.storage for each in constants if each.storage is not None]

    @functools.cached_property
    def plan(self) -> Plan:
        return plan_for(self.graph, self._backend, fuse=True)

    def run(self, inputs: Sequence[Storage]) -> list[Storage]:
        """The outputs, for the inputs that vary, in the order that the original graph has them."""
        return self.plan.run([*inputs, *self.constants])


class ConstantPool:
    """The constants of one model. The graphs of its signatures share each value, which lives as long as they do."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._constants: weakref.WeakValueDictionary[Hashable, _Constant] = weakref.WeakValueDictionary()

    def freeze(self, graph: Graph, given: Mapping[Node, Storage]) -> FrozenGraph:
        """`given` has the value, in the device's memory, of each input that will never change."""
        if any(target in given for target, _ in graph.writes):
            raise ValueError("the graph assigns to a tensor that is declared constant. Leave that one unfrozen.")
        original, graph = graph, simplified(graph, _FUSED, CLEANING)
        given = {new: given[old] for old, new in zip(original.inputs, graph.inputs) if old in given}
        constants = self._constants_in(graph, given)
        varying = [node for node in graph.inputs if node not in given]
        boundary = {*varying, *_worth_storing(graph, constants)}
        stored = [node for node in ancestors(graph.results, boundary) if node in boundary and node in constants]
        self._compute([node for node in stored if constants[node].storage is None], graph, constants)
        rest = drop_markers(Graph((*varying, *stored), graph.outputs, graph.writes), _FUSED)
        return FrozenGraph(rest, [constants[node] for node in stored], self.backend)

    def _constants_in(self, graph: Graph, given: Mapping[Node, Storage]) -> dict[Node, _Constant]:
        known = self._constants.setdefault
        found = {x: known((given[x], x.type), _Constant(given[x])) for x in graph.inputs if x in given}
        for node in graph.nodes:
            if all(operand in found for operand in node.inputs):
                found[node] = known((node.prim, node.attrs, node.type, *map(found.get, node.inputs)), _Constant())
        return found

    def _compute(self, nodes: Sequence[Node], graph: Graph, constants: Mapping[Node, _Constant]) -> None:
        if not nodes:
            return
        storages = {x: storage for x in graph.inputs if x in constants and (storage := constants[x].storage)}
        sources = tuple(node for node in ancestors(nodes, storages) if node in storages)
        plan = plan_for(Graph(sources, tuple(nodes)), self.backend, fuse=True)
        for node, storage in zip(nodes, plan.run([storages[source] for source in sources])):
            constants[node].storage = storage


def _worth_storing(graph: Graph, constants: Mapping[Node, _Constant]) -> set[Node]:
    worth = {node for node in graph.inputs if node in constants}
    read_bytes = {node: node.nbytes for node in worth}  # what a kernel that wants the value would load
    for node in graph.nodes:
        if node in constants:
            read_bytes[node] = sum(read_bytes[operand] for operand in set(node.inputs))
            if _saves_work(node, read_bytes[node]):
                worth.add(node)
                read_bytes[node] = node.nbytes
    return worth


def _saves_work(node: Node, source_bytes: int) -> bool:
    if node.prim.kind is not Kind.MAP:
        return node.prim.kind is not Kind.VIEW and not isinstance(node, TupleNode)
    if not source_bytes and (not node.dtype.is_inexact or node.size == 1):
        return False  # a kernel takes a number as an argument, and turns a gather by counters into a view
    is_small = source_bytes > 0 and node.nbytes <= _SMALL_BYTES
    return is_small or node.nbytes <= source_bytes or cost_of(node.prim.name) >= EXPENSIVE
