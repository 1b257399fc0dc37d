"""Cuts a graph into stages: a stage is one tensor with everything that only it reads inlined.

The walk goes from the results backwards, noting at which index each stage wants each node. A node that is wanted
once is inlined there; the rest become stages, which `partition` then merges into kernels.
"""

from __future__ import annotations

import functools
from collections import defaultdict

from .. import prims
from ..ir.costs import EXPENSIVE, cost_of
from ..ir.expr import Expr, Guards, Operand, Position
from ..ir.graph import ORDERED_KINDS, Graph, Kind, Node, ancestors
from ..ir.index import Axis, Index, flatten

MAX_STAGE_NODES = 64
_MAX_STAGE_COST = 400
_MAX_STAGE_OPERANDS = 24
_MAX_INDEX_DEPTH = 2
_LONG_VIEW_CHAIN = 8
_MAX_CHAIN_READERS = 32
_CHEAP_TO_REPEAT = 1 << 16  # elements: repeating anything this few times costs less than another kernel's compile


def flat_axis(size: int) -> Axis:
    """The loop over a whole tensor. Stages of one size share it, so their indices can be compared."""
    return Axis("flat", size)


def flat_index(size: int) -> Index:
    return Index.over(flat_axis(size), size)


class Stage:
    """Computes `node`: for each point of a loop of `size`, it stores `value` at `at`, or reduces into it.

    The points that have the same `row` depend on each other. A scatter starts from the elements of `base`.
    """

    value: Expr

    def __init__(self, node: Node, reason: str) -> None:
        self.node, self.reason, self.kind = node, reason, node.prim.kind
        self.base = node.inputs[0] if self.kind is Kind.SCATTER else None
        domain = node
        if self.kind in (Kind.REDUCE, *ORDERED_KINDS):
            domain = node.inputs[0 if self.base is None else 1]
        self.size = domain.size
        self.position = Position(flat_index(self.size), domain.shape)
        self.at = self.position.flat
        self.row: Index | None = None
        if self.kind is Kind.REDUCE:
            self.at = self.row = self._without(node.attrs)
        elif self.kind in ORDERED_KINDS:
            self.row = self._without(node.prim.ordered_axes(node))
        self.nodes: list[Node] = []
        self.cost = 0
        self.open_reads = 0
        self.reads: list[tuple[Node, Position]] = []  # of inputs and of other stages' nodes
        if self.base is not None:
            self.reads.append((self.base, Position(flat_index(node.size), node.shape)))

    def _without(self, axes: tuple[int, ...]) -> Index:
        kept = [axis for axis in range(len(self.position.shape)) if axis not in axes]
        return flatten([self.position.coordinates[axis] for axis in kept], [self.position.shape[axis] for axis in kept])


class _Demands:
    """For each node not yet reached, a "read" expression for every place where it is wanted."""

    def __init__(self) -> None:
        self.of: defaultdict[Node, dict[tuple[Stage, Index, Guards], Expr]] = defaultdict(dict)

    def expand(self, stage: Stage, node: Node, at: Position) -> Expr:
        operands = (Operand(x.shape, x.dtype, at.guards, functools.partial(self._read, stage, x)) for x in node.inputs)
        stage.nodes.append(node)
        stage.cost += cost_of(node.prim.name) if node.prim.kind is Kind.MAP else 0
        return node.prim.expression(node, at, *operands)

    def _read(self, stage: Stage, node: Node, at: Position) -> Expr:
        key = stage, at.flat, at.guards
        if key not in self.of[node]:
            self.of[node][key] = Expr("read", node.dtype, attr=(node, at))
            stage.open_reads += node.prim is not prims.constant
        return self.of[node][key]


def form_stages(graph: Graph, fuse: bool) -> list[Stage]:
    """The stages, producers first. Empty tensors need none."""
    demands, stages = _Demands(), []
    in_memory = {node: "it is a result" for node in graph.results if node.size}
    nodes = ancestors(in_memory)
    chain_ends = _ends_of_long_view_chains(nodes)
    for node in reversed(nodes):
        wanted = demands.of.pop(node, {})
        if not wanted and node not in in_memory:
            continue
        reason = in_memory.get(node) or _why_not_inline(node, wanted, fuse)
        if not reason and node in chain_ends and len(wanted) > _MAX_CHAIN_READERS:
            reason = "its many readers would each repeat a long chain of views"
        if reason and node.prim.kind is not Kind.INPUT:
            stage = Stage(node, reason)
            stage.value = demands.expand(stage, node, stage.position)
            stages.append(stage)
            if stage.base is not None:
                in_memory.setdefault(stage.base, "a scatter writes into it")
        for (reader, _, _), read in wanted.items():
            if reason:
                reader.reads.append(read.attr)
            else:
                reader.open_reads -= node.prim is not prims.constant
                read.op, read.args = "alias", (demands.expand(reader, node, read.attr[1]),)
    return stages[::-1]


def _ends_of_long_view_chains(nodes: list[Node]) -> set[Node]:
    """Those no larger than their chain's start. Storing some keeps a loop over `head, x = x[0], x[1:]` linear."""
    chains: dict[Node, tuple[Node, int]] = {}
    for node in nodes:
        if node.prim.kind is Kind.VIEW and node.inputs:
            start, length = chains.get(node.inputs[0], (node.inputs[0], 0))
            chains[node] = start, length + 1
    return {node for node, (start, length) in chains.items() if length > _LONG_VIEW_CHAIN and node.size <= start.size}


def _why_not_inline(node: Node, wanted: dict[tuple[Stage, Index, Guards], Expr], fuse: bool) -> str:
    kind = node.prim.kind
    if kind not in (Kind.VIEW, Kind.MAP):
        return "it is not pointwise"
    if not node.inputs or node.prim is prims.reshape:
        return ""
    if not fuse and any(stage.node.origin is not node.origin for stage, _, _ in wanted):
        return "graph kernel is off"
    if any(index.depth > _MAX_INDEX_DEPTH for _, index, _ in wanted):
        return "its reader's index is too involved"
    if kind is Kind.VIEW or (node.size == 1 and all(x.prim is prims.constant for x in node.inputs)):
        return ""  # one operation on constants, such as `1 - beta`, is not worth a kernel of its own
    if all(stage.kind is Kind.CONTRACT for stage, _, _ in wanted):
        return "" if node.prim is prims.cast else "a contraction reads each element many times"
    if node.prim is prims.cast and node.dtype.itemsize > node.inputs[0].dtype.itemsize:
        return ""  # each reader widens for itself, so that only the narrow form is ever stored
    if len(wanted) > 1:
        return "it is read in several places"
    ((stage, index, _),) = wanted
    if len(stage.nodes) >= MAX_STAGE_NODES or stage.cost >= _MAX_STAGE_COST or stage.open_reads >= _MAX_STAGE_OPERANDS:
        return "the kernel is full"
    repeated = stage.size > max(2 * node.size, _CHEAP_TO_REPEAT) and any(digit.unit == 1 for digit in index.digits())
    if repeated and cost_of(node.prim.name) >= EXPENSIVE:
        return "it is costly, and its reader would compute each element many times"
    return ""
