"""Lowers a group to a kernel: the digits that its indices use become the loops."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Container, Hashable, Iterator
from typing import NamedTuple

from .. import prims
from ..ir import dtypes
from ..ir.expr import Expr, Guards
from ..ir.graph import ORDERED_KINDS, Kind, Node
from ..ir.index import Axis, Digit, Index
from ..ir.kernel import Body, Kernel, Loop, Store
from ..ir.sizes import divides
from .partition import Group
from .positions import flat_axis, flat_index
from .stages import Stage


class Check(NamedTuple):
    """A range check in a kernel, for the error that it raises."""

    op: str
    size: int


class Lowered(NamedTuple):
    kernel: Kernel
    buffers: tuple[Node, ...]
    checks: tuple[Check, ...] = ()


class Lowerer:
    """Lowers the groups of one program, and those of equal structure only once: they share a Kernel object.

    A kernel writes its group's `stored` nodes. One in `in_place` goes to its target's buffer.
    """

    def __init__(self, stored: Container[Node], in_place: dict[Node, Node]) -> None:
        self._stored, self._in_place = stored, in_place
        self._known: dict[Hashable, tuple[Lowered, list[int]]] = {}  # with its buffers' numbers in the structure

    def lower(self, group: Group) -> Lowered:
        structure, nodes = self._structure(group)
        if structure not in self._known:
            lowered = _Lowering(group, self._in_place).run(self._stored)
            self._known[structure] = lowered, [nodes.index(node) for node in lowered.buffers]
        lowered, buffers = self._known[structure]
        return lowered._replace(buffers=tuple([nodes[number] for number in buffers]))

    def _structure(self, group: Group) -> tuple[Hashable, list[Node]]:
        """All that the kernel depends on, and the nodes in the order in which that numbers them."""
        numbers: dict[Node, int] = {}
        parts: list[Hashable] = []
        for stage in group.stages:
            parts += None, stage.node in self._stored, stage.base is not None and stage.node.origin.op
            for node in dict.fromkeys(stage.nodes):
                # A gather also goes by what computes its indices, which may lie outside the group.
                parts += node if node.prim is prims.gather else node.prim, node.attrs
                parts += [numbers.setdefault(each, len(numbers)) for each in (node, *node.inputs)]
        for node in list(numbers):
            home = self._in_place.get(node, node)
            parts += node.shape, node.dtype, numbers.setdefault(home, len(numbers)), home.prim.kind is Kind.INPUT
        return tuple(parts), list(numbers)


def _indices(value: Expr) -> Iterator[Index]:
    """Every index in an expression."""
    pending, seen = [value], {value}
    while pending:
        expr, found = pending.pop(), []
        if expr.op == "read":
            found = [expr.attr[1].flat, *(guard.position for guard in expr.attr[1].guards)]
        elif expr.op in ("inside", "checked"):
            found = [guard.position for guard in (expr.attr if expr.op == "inside" else expr.attr[1])]
        elif expr.op in ("position", "dot"):
            found = [expr.attr]
        yield from found
        bases = (digit.base for index in found for digit in index.digits())
        for operand in (*expr.args, *(base for base in bases if isinstance(base, Expr))):
            if operand not in seen:
                seen.add(operand)
                pending.append(operand)


def may_fault(group: Group) -> bool:
    """Whether its kernel checks indices that come from a tensor."""
    indexing = (stage for stage in group.stages if any(x.prim in prims.CHECKING for x in stage.nodes))
    indices = (index for stage in indexing for index in _indices(stage.expression()))
    return any(isinstance(digit.base, Expr) for index in indices for digit in index.digits())


class _Lowering:
    def __init__(self, group: Group, in_place: dict[Node, Node]) -> None:
        self.group, self.in_place = group, in_place
        self.body = Body()
        self.buffers: dict[Node, int] = {}
        self.checks: list[Check] = []
        self.values: dict[Expr | Node, int] = {}
        self.expressions = {stage: stage.expression() for stage in group.stages}
        self.stage = group.stages[0]
        self.overwritten = {(in_place[x.node], x.at) for x in group.stages if x.node in in_place and x.kind is Kind.MAP}
        self.digits = self._loop_digits()
        self.counters = {
            digit: self.body.add("axis", dtypes.int64, attr=axis) for axis, digit in enumerate(self.digits)
        }

    def run(self, stored: Container[Node]) -> Lowered:
        stores = []
        for stage, value in self.expressions.items():
            self.stage, node = stage, stage.node
            self.values[node] = self._value(value)
            if node in stored:
                buffer = self._buffer(node)
                at = self._value(value.args[0]) if stage.kind in ORDERED_KINDS else self._index(stage.at)
                stores.append(Store(buffer, at, (self.values[node],)))
        loops = tuple(Loop(digit.size, self._is_reduced(digit)) for digit in self.digits)
        types = tuple(node.dtype for node in self.buffers)
        into_input = self.group.kind is Kind.SCATTER and self.in_place.get(node, node).prim.kind is Kind.INPUT
        kernel = Kernel(loops, types, tuple(self.body.instrs), tuple(stores), into_input and bool(self.checks))
        return Lowered(kernel, tuple(self.buffers), tuple(self.checks))

    def _in_group_terms(self, index: Index, stage: Stage) -> Index:
        if stage.size == self.group.size or self.group.row is None:
            return index
        return index.substitute(flat_axis(stage.size), self.group.row)

    def _loop_digits(self) -> list[Digit]:
        """Cut each axis wherever an index does, as long as the cuts nest; outermost loop first."""
        indices = [self.group.row or Index(), flat_index(self.group.size)]
        indices += (at for stage in self.group.stages if stage.kind is Kind.NESTED for at in stage.position.coordinates)
        indices += (stage.at for stage in self.group.stages if stage.is_piece)
        # A contraction cuts first: it is fast only if its rows and columns are loops.
        for stage in sorted(self.group.stages, key=lambda stage: stage.kind is not Kind.CONTRACT):
            indices += (self._in_group_terms(index, stage) for index in _indices(self.expressions[stage]))
        cuts: defaultdict[Axis, set[int]] = defaultdict(set)
        for index in dict.fromkeys(indices):
            for digit in index.digits():
                if isinstance(digit.base, Axis):
                    made = cuts[digit.base]
                    made |= {1, digit.base.extent}
                    for cut in (digit.unit, digit.unit * digit.size):
                        nests = all(divides(other, cut) or divides(cut, other) for other in made)
                        if nests and self._may_cut(digit.base, cut):
                            made.add(cut)
        return [
            Digit(axis, low, high // low)
            for axis, made in cuts.items()
            for high, low in itertools.pairwise(sorted(made, reverse=True))
        ]

    def _may_cut(self, base: Axis, cut: int) -> bool:
        """The axis of a scan or a sort stays one loop, and so does each that a nested contraction sums over."""
        if self.group.kind is Kind.NESTED:
            return base == flat_axis(self.group.size)
        if self.group.kind not in (Kind.SCAN, Kind.SORT):
            return True
        shape, (axis,) = self.stage.position.shape, self.stage.node.prim.ordered_axes(self.stage.node)
        return not math.prod(shape[axis + 1 :]) < cut < math.prod(shape[axis:])

    def _is_reduced(self, digit: Digit) -> bool:
        if digit.base != flat_axis(self.group.size):
            return True  # a contraction's own axis
        row = self.group.row
        return row is not None and not any(kept.unit <= digit.unit < kept.unit * kept.size for kept in row.digits())

    def _buffer(self, node: Node) -> int:
        return self.buffers.setdefault(self.in_place.get(node, node), len(self.buffers))

    def _index(self, index: Index) -> int:
        return self._sum(self._in_group_terms(index, self.stage))

    def _sum(self, index: Index) -> int:
        terms = [(term, weight * unit) for digit, weight in index.terms for term, unit in self._terms(digit)]
        return self.body.index(terms, index.offset)

    def _terms(self, digit: Digit) -> list[tuple[int, int]]:
        """A digit as a weighted sum of instructions."""
        base, end = digit.base, digit.unit * digit.size
        if isinstance(base, Axis):
            loops = [loop for loop in self.digits if loop.base == base]
            if {digit.unit, end} <= {base.extent, *(loop.unit for loop in loops)}:
                return [
                    (self.counters[loop], loop.unit // digit.unit) for loop in loops if digit.unit <= loop.unit < end
                ]
            whole = self._sum(Index.over(base, base.extent))
        elif isinstance(base, Expr):
            whole = self._value(base)
            if (digit.unit, digit.size) == (1, base.attr[0]):
                return [(whole, 1)]
        else:
            assert isinstance(base, Index)
            whole = self._sum(base)
        return [(self.body.add("digit", dtypes.int64, (whole,), (digit.unit, digit.size)), 1)]

    def _conditions(self, guards: Guards) -> list[int]:
        return [self.body.add("within", dtypes.bool_, (self._index(guard.position),), guard.size) for guard in guards]

    def _value(self, expr: Expr) -> int:
        while expr.op == "alias":
            (expr,) = expr.args
        if expr not in self.values:
            self.values[expr] = self._instruction(expr)
        return self.values[expr]

    def _instruction(self, expr: Expr) -> int:
        add = self.body.add
        if expr.op == "read":
            node, at = expr.attr
            if node in self.values:
                return self.values[node]
            # A guard that fails sends the load to element 0, which another thread may be storing.
            guards = () if (node, at.flat) in self.overwritten else at.guards
            return add("load", expr.dtype, (self._index(at.flat), *self._conditions(guards)), self._buffer(node))
        if expr.op == "position":
            return self._index(expr.attr)
        if expr.op == "inside":
            first, *others = self._conditions(expr.attr)
            for other in others:
                first = add("and", dtypes.bool_, (first, other))
            return first
        args = tuple([self._value(arg) for arg in expr.args])
        if expr.op == "checked":
            size, guards, op = expr.attr
            self.checks.append(Check(op, size))
            return add("checked", dtypes.int64, (*args, *self._conditions(guards)), (size, len(self.checks) - 1))
        if expr.op == "dot":
            return add("dot", expr.dtype, args)
        return add(expr.op, expr.dtype, args, expr.attr, tag=expr if expr.op == "scalar" else None)


def copy_kernel(source: Node, target: Node) -> Lowered:
    """Moves a value that could not be computed where it is wanted: an assigned one, or a scatter's start."""
    body = Body()
    index = body.index([(body.add("axis", dtypes.int64, attr=0), 1)], 0)
    value = body.add("load", source.dtype, (index,), 0)
    kernel = Kernel((Loop(source.size, False),), (source.dtype,) * 2, tuple(body.instrs), (Store(1, index, (value,)),))
    return Lowered(kernel, (source, target))
