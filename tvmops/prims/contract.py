"""Sums of products. Matrix products, convolutions and all their gradients are this one primitive over views."""

from __future__ import annotations

import math
from collections.abc import Iterable

from ..ir import dtypes
from ..ir.expr import Expr, Operand, Position
from ..ir.graph import Batch, Kind, Node, Prim
from ..ir.index import Axis, Index, unflatten
from .elementwise import broadcast_shapes
from .sources import constant
from .views import broadcast, reshape, transpose, with_units

__all__ = ["contract", "matmul"]


class _Contract(Prim):
    kind = Kind.CONTRACT

    def __call__(self, a: Node, b: Node, axes: Iterable[int]) -> Node:
        """`reduce_sum(a * b, axes)` for operands of one rank. Halves are multiplied and summed in float32."""
        if a.dtype is not b.dtype:
            raise TypeError(f"got dtypes {a.dtype} and {b.dtype}. Cast them to one dtype.")
        if a.dtype is dtypes.bool_:
            raise TypeError(f"{a.dtype} is not supported. Cast the inputs to a number type.")
        points = broadcast_shapes(a.shape, b.shape)
        axes = tuple(sorted(axis for axis in axes if points[axis] != 1))
        shape = with_units(points, axes)
        if not (a.size and b.size):
            return constant(0, a.dtype, shape)
        return Node(self, (a, b), axes, shape, a.dtype)

    def rebuilt(self, node: Node) -> Node:
        return self(node.inputs[0], node.inputs[1], node.attrs)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        extents = [max(x.shape[axis] for x in operands) for axis in node.attrs]
        depth = Index.over(Axis("depth", math.prod(extents)), math.prod(extents))
        summed = dict(zip(node.attrs, unflatten(depth, extents)))
        point = [summed.get(axis, index) for axis, index in enumerate(at.coordinates)]
        factors = tuple(x[[0 if extent == 1 else index for index, extent in zip(point, x.shape)]] for x in operands)
        if not node.dtype.is_half:
            return Expr("dot", node.dtype, factors, depth)
        widened = tuple(Expr("cast", dtypes.float32, (factor,)) for factor in factors)
        return Expr("cast", node.dtype, (Expr("dot", dtypes.float32, widened, depth),))

    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        mine, other = node.inputs[operand], node.inputs[1 - operand]
        return broadcast(
            self(cotangent, other, (axis for axis, extent in enumerate(mine.shape) if extent == 1)), mine.shape
        )

    def batched(self, node: Node, batch: Batch) -> Node:
        a, b = (batch.stacked(x) if batch.varies(x) else reshape(x, (1, *x.shape)) for x in node.inputs)
        return self(a, b, [axis + 1 for axis in node.attrs])


contract = _Contract("contract")


def matmul(a: Node, b: Node, transpose_a: bool = False, transpose_b: bool = False) -> Node:
    """The product of the matrices on the last two axes; the axes before them broadcast.

    Transposing by a flag, rather than by a view, lets the operand's gradient be computed in the operand's layout.
    """
    if a.ndim < 2 or b.ndim < 2:
        raise ValueError(f"got shapes {a.shape} and {b.shape}. Pass operands with at least two axes.")
    rows, depth = a.shape[:-3:-1] if transpose_a else a.shape[-2:]
    b_depth, columns = b.shape[:-3:-1] if transpose_b else b.shape[-2:]
    if depth != b_depth:
        raise ValueError(
            f"shapes {a.shape} and {b.shape} cannot be multiplied: rows of {depth} elements meet columns of "
            f"{b_depth}. Make the two equal, or transpose an operand."
        )
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    if transpose_a and transpose_b:  # no order of the three axes suits both operands and the result
        a, transpose_a = transpose(a, (*range(a.ndim - 2), a.ndim - 1, a.ndim - 2)), False
    place = 0 if transpose_a else 2 if transpose_b else 1

    def spread(x: Node, matrix: list[int]) -> Node:
        matrix.insert(place, depth)
        return reshape(x, (*[1] * (len(batch) + 2 - x.ndim), *x.shape[:-2], *matrix))

    product = contract(spread(a, [rows, 1]), spread(b, [1, columns]), [len(batch) + place])
    return reshape(product, (*batch, rows, columns))
