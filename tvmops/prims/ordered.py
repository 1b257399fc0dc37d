"""Primitives that depend on the order of the elements along one axis: running results, and sorting."""

from __future__ import annotations

from ..ir import dtypes
from ..ir.expr import Expr, Operand, Position, index_value
from ..ir.graph import Batch, Kind, Node, Prim
from ..ir.index import flatten
from .elementwise import cast, equal, require_real, select
from .indexed import along_axis, scattered_sum
from .sources import constant, iota

__all__ = ["argsort", "running_position", "scan"]


class _AlongAxis(Prim):
    """Its first attribute is the axis, and its expression is written at a position of the operand."""

    def ordered_axes(self, node: Node) -> tuple[int, ...]:
        return node.attrs[:1]

    def batched(self, node: Node, batch: Batch) -> Node:
        return node.for_batch(batch.size, map(batch.stacked, node.inputs), (node.attrs[0] + 1, *node.attrs[1:]))


class _Scan(_AlongAxis):
    kind = Kind.SCAN

    def __call__(self, x: Node, axis: int, combiner: str, reverse: bool = False) -> Node:
        """Each element combined with all before it, or all after it. `combiner` is add, mul, maximum or minimum."""
        if combiner not in ("add", "mul"):
            require_real(x)
        if x.shape[axis] == 1 or not x.size:
            return x
        if x.dtype.is_half and combiner in ("add", "mul"):
            return cast(self(cast(x, dtypes.float32), axis, combiner, reverse), x.dtype)
        return Node(self, (x,), (axis, combiner, reverse), x.shape, x.dtype)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        axis, combiner, reverse = node.attrs
        place = list(at.coordinates)
        if reverse:
            place[axis] = node.shape[axis] - 1 - place[axis]
        return Expr("scan", node.dtype, (index_value(flatten(place, node.shape)), operands[0][place]), combiner)

    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        (x,), (axis, combiner, reverse) = node.inputs, node.attrs
        if combiner == "add":
            return self(cotangent, axis, "add", not reverse)
        if combiner != "mul":
            return scattered_sum(x.shape, along_axis(running_position(x, node, axis, reverse), axis), cotangent)
        # Only the first zero has a gradient, which comes from the products without it.
        zero = equal(x, 0)
        first_zero = zero & equal(self(cast(zero, dtypes.int64), axis, "add", reverse), 1)
        without = self(select(first_zero, 1, x), axis, "mul", reverse)
        usual, at_zero = (self(cotangent * products, axis, "add", not reverse) for products in (node, without))
        return select(first_zero, at_zero, usual / select(zero, 1, x))


def running_position(x: Node, extremes: Node, axis: int, reverse: bool = False) -> Node:
    """Where in `x` each of its running `extremes` lies: at the latest of several ties."""
    reached = select(equal(x, extremes) | ~equal(x, x), iota(x.shape, axis), x.shape[axis] if reverse else 0)
    return scan(reached, axis, "minimum" if reverse else "maximum", reverse)


class _Argsort(_AlongAxis):
    kind = Kind.SORT

    def __call__(self, x: Node, axis: int, descending: bool = False, count: int | None = None) -> Node:
        """The int64 positions of the first `count` elements in sorted order. Ties keep their order; NaN is largest."""
        require_real(x)
        shape = (*x.shape[:axis], x.shape[axis] if count is None else count, *x.shape[axis + 1 :])
        if x.shape[axis] == 1 or 0 in shape:
            return constant(0, dtypes.int64, shape)
        return Node(self, (x,), (axis, descending), shape, dtypes.int64)

    def rebuilt(self, node: Node) -> Node:
        axis, descending = node.attrs
        return self(node.inputs[0], axis, descending, node.shape[axis])

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        axis, descending = node.attrs
        arguments = index_value(flatten(at.coordinates, node.shape)), operands[0].broadcast(at)
        return Expr("sort", node.dtype, arguments, (node.shape[axis], descending))


scan, argsort = _Scan("scan"), _Argsort("argsort")
