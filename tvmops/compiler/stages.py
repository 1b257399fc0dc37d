"""Cuts a graph into stages: a stage is one tensor with everything that only it reads inlined.

The walk goes from the results backwards, noting at which index each stage wants each node. A node that is wanted
once is inlined there; the rest become stages, which `partition` then merges into kernels.
"""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Hashable, Sequence

from .. import prims
from ..ir.costs import cost_of
from ..ir.expr import Expr, Guards, Operand, Position
from ..ir.graph import ORDERED_KINDS, Graph, Kind, Node
from ..ir.index import Index, flatten
from .overwrites import overwrite_deadlines
from .positions import Positions
from .profit import Profit

MAX_STAGE_NODES = 64
_MAX_STAGE_COST = 400
_MAX_STAGE_OPERANDS = 24
_MAX_INDEX_DEPTH = 2
_LONG_VIEW_CHAIN = 8
_MAX_CHAIN_READERS = 32
_SWAPPED_BYTES = 1 << 13


class Stage:
    """Computes `node`: for each point of a loop of `size`, it stores its `expression` at `at`, or reduces into it.

    The points that have the same `row` depend on each other. A scatter starts from the elements of `base`.
    A host step is a stage too, with no loop, and so is a `repeat`.
    """

    def __init__(self, node: Node, reason: str, positions: Positions) -> None:
        self.node, self.reason, self.kind = node, reason, node.prim.kind
        self.base = node.inputs[0] if self.kind is Kind.SCATTER else None
        domain = node
        if self.kind in (Kind.REDUCE, *ORDERED_KINDS):
            domain = node.inputs[0 if self.base is None else 1]
        self.size = domain.size
        self.position = positions.whole(domain.shape)
        self.at = self.position.flat
        self.row: Index | None = None
        if self.kind is Kind.REDUCE:
            self.at = self.row = positions.row(domain.shape, node.attrs)
        elif self.kind in ORDERED_KINDS:
            self.row = positions.row(domain.shape, node.prim.ordered_axes(node))
        self.is_piece = False  # whether it is a scatter that puts one piece of a join where nothing has been written
        self.made: Sequence[Node] = (node,)  # the tensors that others can read
        self.nodes: list[Node] = []  # readers first; a view is here once for each place where it is wanted
        self.cost = 0
        self.deadline = math.inf  # the serial of the first node that overwrites what it reads
        self.open_reads = 0
        self.reads: list[tuple[Node, Position]] = []  # of inputs and of other stages' nodes
        if self.base is not None:
            self.reads.append((self.base, positions.whole(node.shape)))

    def as_epilogue(self) -> None:
        """Lets a piece be stored like any pointwise result, but at its place in the join."""
        self.kind, self.at = Kind.MAP, self.place_of_piece()

    def place_of_piece(self) -> Index:
        window = self.node.attrs[2]
        return flatten([index + part.start for index, part in zip(self.position.coordinates, window)], self.node.shape)

    def expression(self) -> Expr:
        """What it stores. Inlined nodes stand behind "alias" expressions, and all others are "read"."""
        wanted: defaultdict[Node, dict[tuple[Index, Guards], Expr]] = defaultdict(dict)

        def read(node: Node, at: Position) -> Expr:
            return wanted[node].setdefault((at.flat, at.guards), Expr("read", node.dtype, attr=(node, at)))

        whole = read(self.node, self.position)
        for node in dict.fromkeys(self.nodes):
            for each in wanted[node].values():
                at = each.attr[1]
                operands = (Operand(x.shape, x.dtype, at.guards, functools.partial(read, x)) for x in node.inputs)
                each.op, each.args = "alias", (node.prim.expression(node, at, *operands),)
        return whole.args[0].args[1] if self.is_piece and self.kind is Kind.MAP else whole.args[0]


Wanted = dict[tuple[Stage, Hashable], Position]  # by the reader and the element, where a node is read


def form_stages(graph: Graph, fuse: bool, is_body: bool = False) -> list[Stage]:
    """The stages, producers first. Empty tensors need none."""
    deadlines = overwrite_deadlines(graph) if is_body else {}
    positions, profit, stages = Positions(), Profit(graph), []
    demands: defaultdict[Node, Wanted] = defaultdict(dict)
    host_results: defaultdict[Node, list[Node]] = defaultdict(list)
    in_memory = {holder_of(node): "it is a result" for node in graph.results if node.size}
    chain_ends = _ends_of_long_view_chains(graph.nodes)

    def inline(stage: Stage, node: Node, at: Position) -> None:
        stage.nodes.append(node)
        stage.cost += cost_of(node.prim.name) if node.prim.kind is Kind.MAP else 0
        for number, element, position in positions.read_by(node, at) if node.inputs else ():
            operand = node.inputs[number]
            if (stage, element) not in demands[operand]:
                demands[operand][stage, element] = position
                stage.open_reads += operand.prim is not prims.constant

    for node in reversed([*graph.inputs, *graph.nodes]):
        wanted, kind = demands.pop(node, {}), node.prim.kind
        if node in host_results:
            stages.append(_opaque_stage(node, host_results[node], positions))
            step = "a host step" if kind is Kind.HOST else "a loop or a branch"
            in_memory.update((x, f"{step} reads it") for x, _ in stages[-1].reads if x not in in_memory)
        if not wanted and node not in in_memory:
            continue
        reason = in_memory.get(node) or _why_not_inline(node, wanted, fuse, profit)
        if not reason and node in chain_ends and len(wanted) > _MAX_CHAIN_READERS:
            reason = "its many readers would each repeat a long chain of views"
        if not reason and node in deadlines and any(stage.node.serial >= deadlines[node] for stage, _ in wanted):
            reason = "" if _only_spreads(node) else "what it reads is overwritten before its reader runs"
        if kind is Kind.RESULT:
            host_results[node.inputs[0]].append(node)
        elif reason and kind is not Kind.INPUT:
            stage = Stage(node, reason, positions)
            stage.deadline = deadlines.get(node, math.inf)
            inline(stage, node, stage.position)
            stages.append(stage)
            if stage.base is not None:
                in_memory.setdefault(stage.base, "a scatter writes into it")
        for (reader, _), at in wanted.items():
            if reason:
                reader.reads.append((node, at))
            else:
                reader.open_reads -= node.prim is not prims.constant
                inline(reader, node, at)
    _mark_pieces(stages[::-1])
    return stages[::-1]


def _mark_pieces(stages: Sequence[Stage]) -> None:
    """A join is complete once its pieces cover it, and a scatter after that is the program's own."""
    unwritten = {stage.node: stage.node.size for stage in stages if stage.node.prim is prims.unset}
    for stage in stages:
        if stage.base is not None and unwritten.get(stage.base):
            stage.is_piece, unwritten[stage.node] = True, unwritten[stage.base] - stage.size


def unreshaped(node: Node) -> Node:
    """The node whose memory is also this one's."""
    while node.prim is prims.reshape:
        (node,) = node.inputs
    return node


def holder_of(result: Node) -> Node:
    """The node whose memory a graph's result has: a host step's result in any shape, and otherwise itself."""
    return made if is_made_by_host(made := unreshaped(result)) else result


def is_made_by_host(node: Node) -> bool:
    return node.prim is prims.result and node.inputs[0].prim.kind is Kind.HOST


def is_worth_swapping(node: Node) -> bool:
    return node.nbytes >= _SWAPPED_BYTES


def _only_spreads(node: Node) -> bool:
    """Whether its operand is the better one to store."""
    return node.prim is prims.reshape or (node.prim.kind is Kind.VIEW and node.size > node.inputs[0].size)


def _opaque_stage(node: Node, results: Sequence[Node], positions: Positions) -> Stage:
    """A `repeat` needs memory for all its results, used or not."""
    stage = Stage(node, "it is a host step" if node.prim.kind is Kind.HOST else "it is a loop or a branch", positions)
    if node.prim.kind is Kind.CONTROL:
        used = {result.attrs[0]: result for result in results}
        results = [used.get(number, result) for number, result in enumerate(prims.results(node))]
    stage.made, stage.nodes = results, [node]
    stage.reads = [(x, positions.whole(x.shape)) for x in map(unreshaped, node.inputs) if x.size]
    return stage


def _ends_of_long_view_chains(nodes: list[Node]) -> set[Node]:
    """Those no larger than their chain's start. Storing some keeps a loop over `head, x = x[0], x[1:]` linear."""
    chains: dict[Node, tuple[Node, int]] = {}
    for node in nodes:
        if node.prim.kind is Kind.VIEW and node.inputs:
            start, length = chains.get(node.inputs[0], (node.inputs[0], 0))
            chains[node] = start, length + 1
    return {node for node, (start, length) in chains.items() if length > _LONG_VIEW_CHAIN and node.size <= start.size}


def _why_not_inline(node: Node, wanted: Wanted, fuse: bool, profit: Profit) -> str:
    kind = node.prim.kind
    if kind not in (Kind.VIEW, Kind.MAP):
        return "it is not pointwise"
    if not node.inputs or node.prim is prims.reshape:
        return ""
    if not fuse and any(stage.node.origin is not node.origin for stage, _ in wanted):
        return "graph kernel is off"
    if any(at.flat.depth > _MAX_INDEX_DEPTH for at in wanted.values()):
        return "its reader's index is too involved"
    if kind is Kind.VIEW or (node.size == 1 and all(x.prim is prims.constant for x in node.inputs)):
        return ""  # one operation on constants, such as `1 - beta`, is not worth a kernel of its own
    if all(stage.kind is Kind.CONTRACT for stage, _ in wanted):
        return "" if node.prim is prims.cast else "a contraction reads each element many times"
    if node.prim is prims.cast and node.dtype.itemsize > node.inputs[0].dtype.itemsize:
        return ""  # each reader widens for itself, so that only the narrow form is ever stored
    if len(wanted) > 1:
        return "it is read in several places"
    (((stage, _), at),) = wanted.items()
    if stage.kind is Kind.NESTED and node.prim is prims.gather:
        return "a nested contraction would look each element up for every head"
    if len(stage.nodes) >= MAX_STAGE_NODES or stage.cost >= _MAX_STAGE_COST or stage.open_reads >= _MAX_STAGE_OPERANDS:
        return "the kernel is full"
    return profit.why_store(node, at, stage.kind, stage.size)
