"""Computes once, with our own kernels, the part of a graph that depends only on constants.

    y = x @ (w * gamma)  ->  y = x @ c, where c = w * gamma is computed now

A constant value stays in the graph where storing it would cost more than it saves: views, index arithmetic, and
cheap pointwise work whose result is larger than its sources, such as a quantised weight as floats.
"""

from __future__ import annotations

import functools
import itertools
import weakref
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence

from .. import prims
from ..ir.costs import EXPENSIVE, cost_of
from ..ir.graph import Graph, Kind, Node, TupleNode, ancestors
from ..ir.sizes import comparing_formulas
from ..runtime.plan import Plan
from ..runtime.storage import Storage, host_pool
from .backend import Backend
from .passes import CLEANING, FREEZING, simplified
from .passes.drop_markers import drop_markers
from .passes.rewriting import Options
from .pipeline import plan_for
from .sized_plans import SizedPlans
from .weights import Weight, loaded, recoverable_from, rounded_into

_FUSED = Options(fuse=True)
_SMALL_BYTES = 1 << 14  # stored even if its sources are smaller, since that may save a kernel
_BATCH_BYTES = 4 << 20


class _Constant:
    """Stands for one value in every graph that computes it in the same way. Only stored ones have a `storage`."""

    __slots__ = ("storage", "__weakref__")

    def __init__(self) -> None:
        self.storage: Storage | None = None


class FrozenGraph:
    """What is left to run on each call. The inputs of `graph` are those that vary, and then the `constants`."""

    def __init__(self, graph: Graph, constants: Sequence[_Constant], backend: Backend) -> None:
        self.graph, self._shared, self._backend = graph, constants, backend
        self.constants = [each.storage for each in constants if each.storage is not None]

    @functools.cached_property
    def plan(self) -> Plan:
        return plan_for(self.graph, self._backend, fuse=True)

    @functools.cached_property
    def plans(self) -> SizedPlans:
        """In the place of `plan`, for a graph with Sizes."""
        return SizedPlans(self.graph, self._backend, fuse=True)

    def run(self, inputs: Sequence[Storage]) -> list[Storage]:
        """The outputs, for the inputs that vary, in the order that the original graph has them."""
        return self.plan.run([*inputs, *self.constants])


class ConstantPool:
    """The constants of one model. The graphs of its signatures share each value, which lives as long as they do."""

    def __init__(self, backend: Backend, precision: str = "float32") -> None:
        self.backend, self.precision = backend, precision
        self._constants: weakref.WeakValueDictionary[Hashable, _Constant] = weakref.WeakValueDictionary()

    def freeze(self, graph: Graph, given: Mapping[Node, Storage]) -> FrozenGraph:
        """`given` has the value, in the device's memory, of each input that will never change."""
        if any(target in given for target, _ in graph.writes):
            raise ValueError("the graph assigns to a tensor that is declared constant. Leave that one unfrozen.")
        original, graph = graph, simplified(graph, _FUSED, CLEANING)
        given = {new: given[old] for old, new in zip(original.inputs, graph.inputs) if old in given}
        options = self.backend.options(True)._replace(frozen=True, constants=frozenset(given))
        with comparing_formulas():
            graph = simplified(graph, options._replace(precision=self.precision), FREEZING)
        constants = self._constants_in(graph, given)
        varying = [node for node in graph.inputs if node not in given]
        boundary = {*varying, *_worth_storing(graph, constants)}
        stored = [node for node in ancestors(graph.results, boundary) if node in boundary and node in constants]
        for node in stored:
            if node in given and constants[node].storage is None:
                constants[node].storage = loaded(given[node])
        for batch in _batches([node for node in stored if constants[node].storage is None]):
            self._compute(batch, given, constants)
            if sum(node.nbytes for node in batch) > _BATCH_BYTES // 8:
                host_pool.drop_idle()
        if self.precision != "float32":
            self._keep_only_rounded(graph, stored, given, constants)
        rest = drop_markers(Graph((*varying, *stored), graph.outputs, graph.writes), _FUSED)
        return FrozenGraph(rest, [constants[node] for node in stored], self.backend)

    def _constants_in(self, graph: Graph, given: Mapping[Node, Storage]) -> dict[Node, _Constant]:
        known = self._constants.setdefault
        found = {x: known((given[x], x.type), _Constant()) for x in graph.inputs if x in given}
        for node in graph.nodes:
            if all(operand in found for operand in node.inputs) and not node.has_sizes:
                found[node] = known((node.prim, node.attrs, node.type, *map(found.get, node.inputs)), _Constant())
        return found

    def _compute(self, nodes: Sequence[Node], given: Mapping[Node, Storage], found: Mapping[Node, _Constant]) -> None:
        at_hand = {node: each.storage for node, each in found.items() if each.storage} | dict(given)
        sources = tuple(node for node in ancestors(nodes, at_hand) if node in at_hand)
        plan = plan_for(Graph(sources, tuple(nodes)), self.backend, fuse=True)
        for node, storage in zip(nodes, plan.run([found[x].storage or loaded(at_hand[x]) for x in sources])):
            found[node].storage = storage
            for source, inverse in recoverable_from(node):
                if isinstance(weight := given[source], Weight) and found[source].storage is None:
                    weight.restore_by(functools.partial(_restored, inverse, [storage], self.backend))

    def _keep_only_rounded(
        self, graph: Graph, stored: Sequence[Node], given: Mapping[Node, Storage], found: Mapping[Node, _Constant]
    ) -> None:
        """Whoever asks for a weight from now on gets it as it was rounded, so its own memory can go."""
        readers = Counter([*(operand for node in graph.nodes for operand in node.inputs), *graph.results])
        for source, inverse, operands in (each for node in stored for each in rounded_into(node, readers)):
            storages = [storage for node in operands if (storage := found[node].storage) is not None]
            is_at_hand = len(storages) == len(operands)
            if is_at_hand and isinstance(weight := given[source], Weight) and found[source].storage is None:
                weight.restore_by(functools.partial(_restored, inverse, storages, self.backend))


def _restored(inverse: Graph, operands: Sequence[Storage], backend: Backend) -> Storage:
    return plan_for(inverse, backend, fuse=True).run(operands)[0]


def _batches(nodes: Sequence[Node]) -> Iterator[Sequence[Node]]:
    """The weights that one batch has packed are freed before the next, which keeps the peak of memory low."""
    totals = itertools.accumulate(node.nbytes for node in nodes)
    for _, batch in itertools.groupby(zip(nodes, totals), lambda pair: pair[1] // _BATCH_BYTES):
        yield [node for node, _ in batch]


def _worth_storing(graph: Graph, constants: Mapping[Node, _Constant]) -> set[Node]:
    worth = {node for node in graph.inputs if node in constants}
    packed = {node.inputs[0] for node in graph.nodes if node.prim is prims.panels}
    read_bytes = {node: node.nbytes for node in worth}  # what a kernel that wants the value would load
    for node in graph.nodes:
        if node in constants:
            read_bytes[node] = sum(read_bytes[operand] for operand in set(node.inputs))
            if node in packed or _saves_work(node, read_bytes[node]):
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
