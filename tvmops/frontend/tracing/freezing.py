"""Rewrites the part of a trace that a frozen network has recorded, with that network's weights as constants."""

from __future__ import annotations

import functools
from collections import deque
from collections.abc import Iterable, Sequence

from ... import prims
from ...compiler.constants import ConstantPool, FrozenGraph
from ...compiler.weights import Weight
from ...ir import dtypes
from ...ir.graph import Graph, Node, ancestors
from ...runtime.storage import Storage
from ..tensors.spec import spec_of
from ..tensors.tensor import Tensor, tensor_on
from .trace import OuterTensor, Trace

_GRAPHS_KEPT = 256


def spliced(trace: Trace, frozen: FrozenGraph, varying: Sequence[Node]) -> list[Node]:
    """The outputs of `frozen` as nodes of the trace, which captures its constants."""
    kinds = (node.type for node in frozen.graph.inputs[len(varying) :])
    tensors = (tensor_on(spec_of(*kind, trace.memory), storage) for kind, storage in zip(kinds, frozen.constants))
    return frozen.graph.applied([*varying, *map(trace.node_of, tensors)])


def next_serial() -> int:
    """Nodes that are made from now on have greater ones."""
    return prims.placeholder((), dtypes.bool_).serial


class _Before:
    """The nodes that are given to the network, or that lie in memory."""

    def __init__(self, trace: Trace, serial: int) -> None:
        self._trace, self._serial = trace, serial

    def __contains__(self, node: object) -> bool:
        return isinstance(node, Node) and (node.serial < self._serial or node in self._trace.storages)


class Freezer:
    """`tensors` are constants until the network is seen to assign to them."""

    def __init__(self, tensors: Iterable[Tensor], precision: str) -> None:
        self.tensors, self.precision = {id(tensor): tensor for tensor in tensors}, precision
        self._weights: dict[int, Storage] = {}
        self._pool = functools.cache(ConstantPool)
        self._graphs: deque[FrozenGraph] = deque(maxlen=_GRAPHS_KEPT)  # the pool shares only what these keep alive

    def rewrite(self, trace: Trace, since: int, results: Iterable[Tensor]) -> list[Tensor]:
        """For the `results`, and what was assigned, `since` a serial. Gives the tensors that it took as constants."""
        assigned = [outer for outer in trace.outer_tensors.values() if outer.variable.node is not outer.placeholder]
        for outer in assigned:
            self.tensors.pop(id(outer.tensor), None)
        before = _Before(trace, since)
        variables = [*map(trace.variable_of, results), *(outer.variable for outer in assigned)]
        variables = [variable for variable in dict.fromkeys(variables) if variable.node not in before]
        outputs = tuple(variable.node for variable in variables)
        sources = {node: None for node in ancestors(outputs, before) if node in before}
        used = [x for x in trace.outer_tensors.values() if id(x.tensor) in self.tensors and x.placeholder in sources]
        given = {outer.placeholder: self._weight(trace, outer) for outer in used}
        frozen = self._pool(trace.backend, self.precision).freeze(Graph(tuple(sources), outputs), given)
        self._graphs.append(frozen)
        for variable, node in zip(variables, spliced(trace, frozen, [x for x in sources if x not in given])):
            variable.node = node
        return [outer.tensor for outer in used]

    def _weight(self, trace: Trace, outer: OuterTensor) -> Storage:
        tensor = outer.tensor
        if self._weights.get(id(tensor)) is not tensor._storage:  # it is new, or has moved to another device
            self._weights[id(tensor)] = tensor._storage = Weight(trace.storages[outer.placeholder])
            trace.storages[outer.placeholder] = tensor._storage
        return self._weights[id(tensor)]
