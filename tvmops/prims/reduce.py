"""Reductions. The reduced axes stay, with size 1."""

from __future__ import annotations

import math
from collections.abc import Iterable

from ..ir import dtypes
from ..ir.expr import Expr, Operand, Position
from ..ir.graph import Batch, Kind, Node, Prim, Shape
from .elementwise import cast, equal, require_real, select
from .sources import constant
from .views import broadcast, reshape, with_units

__all__ = ["reduce_max", "reduce_min", "reduce_prod", "reduce_sum", "sum_to_shape"]


class _Reduce(Prim):
    """Its expression is written at a position of the operand, not of the result."""

    kind = Kind.REDUCE

    def __init__(self, name: str, combiner: str, of_nothing: int | None = None) -> None:
        super().__init__(name)
        self._combiner, self._of_nothing = combiner, of_nothing

    def __call__(self, x: Node, axes: Iterable[int]) -> Node:
        if self._of_nothing is None:
            require_real(x)
        axes = tuple(sorted(axis for axis in axes if x.shape[axis] != 1))
        if not axes:
            return x
        shape = with_units(x.shape, axes)
        if not x.size:
            if self._of_nothing is None and not math.prod(x.shape[axis] for axis in axes):
                raise ValueError(f"shape {x.shape} is empty along axes {axes}, so it has no extreme. Pass elements.")
            return constant(self._of_nothing or 0, x.dtype, shape)
        if x.dtype.is_half and self._of_nothing is not None:
            return cast(self(cast(x, dtypes.float32), axes), x.dtype)
        return Node(self, (x,), axes, shape, x.dtype)

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        return Expr("reduce", node.dtype, (operands[0].broadcast(at),), self._combiner)

    def rebuilt(self, node: Node) -> Node:
        return self(node.inputs[0], node.attrs)

    def batched(self, node: Node, batch: Batch) -> Node:
        return self(batch.stacked(node.inputs[0]), [axis + 1 for axis in node.attrs])


class _Sum(_Reduce):
    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        return broadcast(cotangent, node.inputs[0].shape)


class _Product(_Reduce):
    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        """The product of the other elements, without dividing by a zero."""
        (x,), axes = node.inputs, node.attrs
        zero = equal(x, 0)
        nonzero = select(zero, 1, x)
        other_zeros = reduce_sum(cast(zero, dtypes.int64), axes) - cast(zero, dtypes.int64)
        # With exactly one other zero the value is 0, written as that zero so that second derivatives see it.
        zeros = select(zero, x, 0)
        factor = select(equal(other_zeros, 0), 1, select(equal(other_zeros, 1), reduce_sum(zeros, axes) - zeros, 0))
        return cotangent * (self(nonzero, axes) / nonzero) * factor


class _Extreme(_Reduce):
    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        """Ties share the cotangent."""
        (x,) = node.inputs
        picked = equal(x, node) | ~equal(x, x)
        wide = dtypes.float32 if x.dtype.is_half else x.dtype
        share = cast(cotangent, wide) / reduce_sum(cast(picked, wide), node.attrs)
        return select(picked, cast(share, x.dtype), 0)


reduce_sum, reduce_prod = _Sum("reduce_sum", "add", of_nothing=0), _Product("reduce_prod", "mul", of_nothing=1)
reduce_max, reduce_min = _Extreme("reduce_max", "maximum"), _Extreme("reduce_min", "minimum")


def sum_to_shape(x: Node, shape: Shape) -> Node:
    """Undo a broadcast from `shape`, by summing over the axes that it stretched."""
    padded = (1,) * (x.ndim - len(shape)) + shape
    return reshape(reduce_sum(x, (axis for axis, extent in enumerate(padded) if extent == 1)), shape)
