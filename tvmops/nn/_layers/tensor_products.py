"""Layers that multiply or measure tensors."""

from __future__ import annotations

from ... import ops
from ...frontend.cells.cell import Cell
from ...frontend.tensors.tensor import Tensor
from ...library.checks import Ints

__all__ = ["MatMul", "Norm"]


class MatMul(Cell):
    """`x1 @ x2`, after exchanging the last two axes of the operands that are to be transposed."""

    def __init__(self, transpose_x1: bool = False, transpose_x2: bool = False) -> None:
        super().__init__()
        self.transpose_x1, self.transpose_x2 = transpose_x1, transpose_x2

    def construct(self, x1: Tensor, x2: Tensor) -> Tensor:
        operands = (x1, self.transpose_x1), (x2, self.transpose_x2)
        return ops.matmul(*(x.mT if is_transposed and x.ndim > 1 else x for x, is_transposed in operands))


class Norm(Cell):
    """The root of the sum of squares along `axis`. No axes means all of them."""

    def __init__(self, axis: Ints = (), keep_dims: bool = False) -> None:
        super().__init__()
        self.axis, self.keep_dims = axis, keep_dims

    def construct(self, x: Tensor) -> Tensor:
        return ops.vector_norm(x, 2, self.axis, self.keep_dims)
