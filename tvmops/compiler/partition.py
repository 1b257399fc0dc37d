"""Merges stages into groups, each of which becomes one kernel: producers with consumers, then siblings.

A group loops over `size` points. If it reduces, `row` is the index of the result to which each point belongs, and a
member either runs at every point or once per row. Two groups may merge when every value that passes between them is
wanted exactly where it is made.
"""

from __future__ import annotations

import itertools
import operator
from typing import NamedTuple

from ..ir.expr import Position
from ..ir.graph import ORDERED_KINDS, Kind, Node
from ..ir.index import Index
from ..ir.sizes import divides, hint
from .positions import flat_axis, flat_index
from .stages import Stage

_MAX_NODES = 256
_MAX_COST = 600
_MAX_BUFFERS = 40
_MAX_REDUCTIONS = 8
_MAX_PATH_SEARCH = 200  # groups visited per cycle check; this keeps the whole pass linear
_SIBLINGS_TRIED = 4
_TINY_LOOP = 3
_LARGE = 1 << 14  # points
_BETWEEN = "another kernel has to run between them"


class _Load(NamedTuple):
    """What counts towards the caps on a kernel."""

    nodes: int
    cost: int
    reductions: int
    accesses: int  # no fewer than the buffers


class Group:
    __slots__ = ("stages", "size", "row", "rows", "kind", "producers", "consumers", "level", "load", "deadline")

    def __init__(self, stage: Stage) -> None:
        self.stages = [stage]
        self.size = stage.size
        self.row = stage.row
        self.rows = stage.node.size
        self.kind = stage.kind if stage.kind is not Kind.VIEW else Kind.MAP
        self.producers: dict[Group, None] = {}  # dicts, as ordered sets, keep every run alike
        self.consumers: dict[Group, None] = {}
        self.deadline = stage.deadline
        self.level = 0  # greater than every producer's
        self.load = _Load(len(stage.nodes), stage.cost, int(stage.kind is Kind.REDUCE), len(stage.reads) + 1)

    def is_per_row(self, stage: Stage) -> bool:
        """Whether a member's result has one element for each row."""
        return self.row is not None and stage.node.size == self.rows


class Partition(NamedTuple):
    groups: list[Group]
    group_of: dict[Node, Group]
    refusals: dict[tuple[Node, Node], str]  # (producer or sibling, consumer) -> why they are in different kernels


def partition(stages: list[Stage], fuse: bool, places_pieces: bool = False) -> Partition:
    """With `places_pieces`, a contraction may store its result into a join."""
    return _Partitioner(fuse, places_pieces).run(stages)


class _Partitioner:
    def __init__(self, fuse: bool, places_pieces: bool) -> None:
        self.fuse, self.places_pieces = fuse, places_pieces
        self.stage_of: dict[Node, Stage] = {}
        self.group_of: dict[Node, Group] = {}

    def run(self, stages: list[Stage]) -> Partition:
        refusals: dict[tuple[Node, Node], str] = {}
        readers: dict[tuple[Node, Index], tuple[Node, ...]] = {}  # the latest first
        for stage in stages:
            node = stage.node
            producers = self._add(stage)
            for producer in sorted(producers, key=lambda producer: -hint(producer.nbytes)):
                if reason := self._try_merge(self.group_of[producer], self.group_of[node]):
                    refusals[producer, node] = reason
            for operand, at in stage.reads:
                if operand.size * 2 > stage.size:  # sharing a broadcast operand saves next to nothing
                    siblings = readers.get((operand, at.flat), ())
                    for sibling in siblings:
                        if reason := self._try_merge(self.group_of[sibling], self.group_of[node]):
                            refusals.setdefault((sibling, node), reason)
                    readers[operand, at.flat] = node, *siblings[: _SIBLINGS_TRIED - 1]
        apart = {pair: why for pair, why in refusals.items() if self.group_of[pair[0]] is not self.group_of[pair[1]]}
        for (first, second), why in apart.items():
            if why is _BETWEEN:  # that kernel may have joined one of the two since
                leader, other = _leader_first(self.group_of[first], self.group_of[second])
                apart[first, second] = self._illegal(leader, other) or _too_big(leader, other) or why
        return Partition(list(dict.fromkeys(self.group_of.values())), self.group_of, apart)

    def _add(self, stage: Stage) -> list[Node]:
        group = Group(stage)
        for node in (stage.node, *stage.made):
            self.group_of[node], self.stage_of[node] = group, stage
        producers = [node for node in dict.fromkeys(node for node, _ in stage.reads) if node in self.group_of]
        for producer in map(self.group_of.__getitem__, producers):
            group.producers[producer], producer.consumers[group] = None, None
            group.level = max(group.level, producer.level + 1)
        return producers

    def _try_merge(self, first: Group, second: Group) -> str:
        """Merge two groups, or say why not."""
        if first is second:
            return ""
        first, second = _leader_first(first, second)
        reason = self._illegal(first, second) or _too_big(first, second)
        if not reason and (_feeds_through_others(first, second) or _feeds_through_others(second, first)):
            reason = _BETWEEN
        if not reason:
            if second.kind is Kind.SCATTER:
                second.stages[0].as_epilogue()
            self._absorb(first, second)
        return reason

    def _illegal(self, leader: Group, other: Group) -> str:
        if Kind.HOST in (leader.kind, other.kind):
            return "a host step runs outside the kernels"
        if Kind.CONTROL in (leader.kind, other.kind):
            return "a loop or a branch has kernels of its own"
        if min(leader.deadline, other.deadline) <= max(leader.stages[-1].node.serial, other.stages[-1].node.serial):
            return "one of them reads a tensor that is overwritten before the other"
        if not self.fuse and leader.stages[0].node.origin is not other.stages[0].node.origin:
            return "graph kernel is off"
        is_placed = self.places_pieces and _may_place(leader, other)
        if leader.kind in ORDERED_KINDS or (other.kind in ORDERED_KINDS and not is_placed):
            return "a scatter, scan or sort has a kernel to itself"
        if other.kind is not Kind.MAP and not is_placed:
            if leader.kind is not Kind.REDUCE or other.kind is not Kind.REDUCE:
                return "a contraction shares its kernel with pointwise work only"
            if (leader.size, leader.row) != (other.size, other.row):
                return "they reduce along different axes"
        elif other.size not in (leader.size, leader.rows):
            return "they loop over different numbers of elements"
        elif leader.kind is Kind.REDUCE and _would_fragment(leader, other):
            return "its reads would cut the reduction's rows into pieces too short for a vector"
        for makers, readers in ((leader, other), (other, leader)):
            for reader in readers.stages if makers in readers.producers else ():
                for node, at in reader.reads:
                    if self.group_of.get(node) is makers and not _is_at_hand(leader, self.stage_of[node], reader, at):
                        return (
                            self.stage_of[node].reason
                            if reader.kind is Kind.CONTRACT
                            else "it is read at other positions than it is computed at"
                        )
        return ""

    def _absorb(self, group: Group, other: Group) -> None:
        group.stages = sorted(group.stages + other.stages, key=lambda stage: stage.node.serial)
        group.load = _Load._make(map(operator.add, group.load, other.load))
        group.deadline = min(group.deadline, other.deadline)
        for stage in other.stages:
            self.group_of[stage.node] = group
        for producer in other.producers:
            del producer.consumers[other]
            if producer is not group:
                group.producers[producer], producer.consumers[group] = None, None
        for consumer in other.consumers:
            del consumer.producers[other]
            if consumer is not group:
                group.consumers[consumer], consumer.producers[group] = None, None
        group.level = max((producer.level + 1 for producer in group.producers), default=0)
        pending = [group]
        while pending:
            raised = pending.pop()
            for consumer in raised.consumers:
                if consumer.level <= raised.level:
                    consumer.level = raised.level + 1
                    pending.append(consumer)


def _leader_first(first: Group, second: Group) -> tuple[Group, Group]:
    return (second, first) if first.kind is Kind.MAP and second.kind is not Kind.MAP else (first, second)


def _may_place(contraction: Group, scatter: Group) -> bool:
    """Its place has to follow from the contraction's own loops, and have the last of them in one run."""
    piece = scatter.stages[0]
    if contraction.kind is not Kind.CONTRACT or not piece.is_piece or contraction not in scatter.producers:
        return False
    if piece.size != contraction.size or any(stage.is_piece for stage in contraction.stages):
        return False
    shape = next(stage.node.shape for stage in contraction.stages if stage.kind is Kind.CONTRACT)
    cuts, terms = list(itertools.accumulate(shape[::-1], operator.mul)), piece.place_of_piece().terms
    nests = all(divides(cut, digit.unit) or divides(digit.unit, cut) for digit, _ in terms for cut in cuts)
    return nests and any(weight == 1 for _, weight in terms)


def _is_at_hand(group: Group, maker: Stage, reader: Stage, at: Position) -> bool:
    """Whether, in `group`'s loop, `reader` wants the very element that `maker` has just made."""
    if reader.kind in (Kind.CONTRACT, Kind.NESTED) or at.guards or maker.is_piece:
        return False
    if reader.size != group.size:
        return group.is_per_row(maker) and at.flat == flat_index(group.rows)
    return at.flat == (group.row if group.is_per_row(maker) else flat_index(group.size))


def _would_fragment(reduction: Group, pointwise: Group) -> bool:
    """Whether `pointwise` needs a tiny innermost loop, which a long reduction along it cannot unroll."""
    assert reduction.row is not None
    if pointwise.size != reduction.size or any(digit.unit == 1 for digit in reduction.row.digits()):
        return False
    digits = (digit for stage in pointwise.stages for _, at in stage.reads for digit in at.flat.digits())
    is_cut = any(1 < x.unit <= _TINY_LOOP and x.base == flat_axis(reduction.size) for x in digits)
    return is_cut and reduction.size >= _LARGE and reduction.size // reduction.rows > _TINY_LOOP**4


def _too_big(first: Group, second: Group) -> str:
    nodes, cost, reductions, buffers = map(operator.add, first.load, second.load)
    if buffers > _MAX_BUFFERS:
        stages = first.stages + second.stages
        buffers = len({node for stage in stages for node, _ in stage.reads} | {stage.node for stage in stages})
    full = nodes > _MAX_NODES or cost > _MAX_COST or reductions > _MAX_REDUCTIONS or buffers > _MAX_BUFFERS
    return "the kernel is full" if full else ""


def _feeds_through_others(source: Group, target: Group) -> bool:
    """Whether a path of two edges or more may lead from `source` to `target`."""
    pending = [producer for producer in target.producers if producer.level > source.level]
    seen = set(pending)
    while pending:
        for producer in pending.pop().producers:
            if producer is source or len(seen) > _MAX_PATH_SEARCH:
                return True
            if producer.level > source.level and producer not in seen:
                seen.add(producer)
                pending.append(producer)
    return False
