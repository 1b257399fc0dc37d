"""Slices whose start and length are known only when the plan runs, and the checks that go with them.

Such a slice has the greatest shape that it may need. A `prefix` says how much of it counts.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

from ..ir import abi, dtypes, expr
from ..ir.expr import Expr, Operand, Position
from ..ir.graph import Batch, Kind, Node, Prim, Shape
from ..ir.index import Index, flatten
from .elementwise import and_, broadcast_shapes, select
from .indexed import gather, scatter, scattered_sum
from .sources import constant, iota

__all__ = ["CHECKING", "assumed", "limited", "overwritten", "prefix", "shifted"]


class _Assumed(Prim):
    def __call__(self, x: Node, holds: Node) -> Node:
        """`x`, but the plan stops with a fault where it computes this and `holds` is false."""
        return Node(self, (x, holds), (), broadcast_shapes(x.shape, holds.shape), x.dtype)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        x, holds = (operand.broadcast(at) for operand in operands)
        zero, two = (expr.constant(value, dtypes.int64) for value in (0, 2))
        index = expr.checked_index(Expr("select", dtypes.int64, (holds, zero, two)), 2, at, abi.ASSUMPTION)
        is_zero = Expr("equal", dtypes.bool_, (expr.index_value(index), zero))
        return Expr("select", node.dtype, (is_zero, x, expr.constant(0, node.dtype)))

    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        return None if operand else cotangent

    def batched(self, node: Node, batch: Batch) -> Node:
        return self(*(batch.aligned(operand, node.ndim) for operand in node.inputs))


class _Prefix(Prim):
    kind = Kind.VIEW

    def __call__(self, lengths: Sequence[Node], shape: Shape, axes: tuple[int, ...]) -> Node:
        """Whether each element is among the first `lengths` along `axes`."""
        return Node(self, tuple(lengths), axes, shape, dtypes.bool_)

    def rebuilt(self, node: Node) -> Node:
        return self(node.inputs, node.shape, node.attrs)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        places = (expr.index_value(at.coordinates[axis]) for axis in node.attrs)
        tests = (Expr("less", dtypes.bool_, (place, x.broadcast(at))) for place, x in zip(places, operands))
        return functools.reduce(lambda first, second: Expr("and", dtypes.bool_, (first, second)), tests)

    def batched(self, node: Node, batch: Batch) -> Node:
        places = (iota((batch.size, *node.shape), axis + 1) for axis in node.attrs)
        return functools.reduce(and_, (x < batch.aligned(length, node.ndim) for x, length in zip(places, node.inputs)))


class _Limited(Prim):
    def __call__(self, counts: Node, x: Node, filler: Node) -> Node:
        """A `select` whose readers do not depend on the `filler`, so that a kernel may leave those points out."""
        return Node(self, (counts, x, filler), (), broadcast_shapes(counts.shape, x.shape), x.dtype)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        return Expr("select", node.dtype, tuple(operand.broadcast(at) for operand in operands), "limit")

    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        return select(node.inputs[0], cotangent, 0) if operand == 1 else None

    def batched(self, node: Node, batch: Batch) -> Node:
        return select(*(batch.aligned(operand, node.ndim) for operand in node.inputs))


Steps = tuple[int, ...]  # along each axis, a slice's elements are at `start + step * counter`


def _places(node: Node, at: Position, starts: Sequence[Operand], steps: Steps) -> list[Index]:
    sizes = node.inputs[0].shape
    firsts = (expr.checked_index(x.broadcast(at), size, at, node.origin.op) for x, size in zip(starts, sizes))
    return [first + counter * step for first, counter, step in zip(firsts, at.coordinates, steps)]


def _spelled_out(x: Node, starts: Sequence[Node], steps: Steps, shape: Shape) -> tuple[list[Node | int], Node]:
    """A slice's coordinates as tensors, and where it lies within `x`."""
    places, inside = list[Node | int](), constant(True, dtypes.bool_)
    for axis, (start, step, size) in enumerate(zip(starts, steps, x.shape)):
        place = select(start < 0, start + size, start) + iota(shape, axis) * step
        fits = (place >= 0) & (place < size)
        places.append(select(fits, place, start))  # a bad start still fails its check
        inside &= fits
    return places, inside


class _Shifted(Prim):
    kind = Kind.VIEW

    def __call__(self, x: Node, starts: Sequence[Node], steps: Steps, shape: Shape) -> Node:
        """A slice from one index for each axis on, which are int64 scalars. It is zero where it reaches out of `x`."""
        return Node(self, (x, *starts), steps, shape, x.dtype)

    def rebuilt(self, node: Node) -> Node:
        return self(node.inputs[0], node.inputs[1:], node.attrs, node.shape)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        return operands[0].read_or(_places(node, at, operands[1:], node.attrs), expr.constant(0, node.dtype))

    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        if operand:
            return None
        x, *starts = node.inputs
        places, inside = _spelled_out(x, starts, node.attrs, node.shape)
        return scattered_sum(x.shape, places, select(inside, cotangent, 0))

    def batched(self, node: Node, batch: Batch) -> Node:
        x, *starts = node.inputs
        places, inside = _spelled_out(x, starts, node.attrs, node.shape)
        return batch.stacked(select(inside, gather(x, places, node.shape), 0))


class _Overwritten(Prim):
    kind = Kind.SCATTER

    def __call__(self, x: Node, updates: Node, where: Node, starts: Sequence[Node], steps: Steps) -> Node:
        """`x` with `updates` where `shifted` would read them. They must lie within `x` wherever `where` is true."""
        return Node(self, (x, updates, where, *starts), steps, x.shape, x.dtype)

    def rebuilt(self, node: Node) -> Node:
        x, updates, where, *starts = node.inputs
        return self(x, updates, where, starts, node.attrs)

    def ordered_axes(self, node: Node) -> tuple[int, ...]:
        return ()

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        target = flatten(_places(node, at, operands[3:], node.attrs), node.shape)
        values = (operand.broadcast(at) for operand in operands[1 : 3 - (node.inputs[2].prim is constant)])
        return Expr("scatter", node.dtype, (expr.index_value(target), *values), "update")

    def _as_scatter(self, node: Node) -> Node:
        x, updates, where, *starts = node.inputs
        return scatter(x, _spelled_out(x, starts, node.attrs, updates.shape)[0], updates, where=where)

    def gradients(self, node: Node, cotangent: Node, wanted: Sequence[bool]) -> Sequence[Node | None]:
        _, updates, where, *starts = node.inputs
        erased = self(cotangent, constant(0, node.dtype, updates.shape), where, starts, node.attrs)
        read = select(where, shifted(cotangent, starts, node.attrs, updates.shape), 0)
        return [erased, read, *(None for _ in node.inputs[2:])]

    def batched(self, node: Node, batch: Batch) -> Node:
        return batch.stacked(self._as_scatter(node))


assumed, prefix, limited = _Assumed("assumed"), _Prefix("prefix"), _Limited("limited")
shifted, overwritten = _Shifted("shifted"), _Overwritten("overwritten")
CHECKING = (gather, scatter, assumed, shifted, overwritten)  # their kernels may stop the plan with a fault
