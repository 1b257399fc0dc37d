"""The algebra in which the rules of the matrix primitives are written. Matrices lie on the last two axes."""

from __future__ import annotations

import functools

import numpy as np

from ..ir.graph import Node, Shape, TensorType
from ..ir.sizes import sliced, span
from .complex_parts import conj, real
from .contract import matmul
from .elementwise import cast, equal, select
from .sources import iota
from .views import reshape, slice_axis, transpose


def matrix_sizes(of: TensorType | Node) -> tuple[Shape, int, int]:
    """The batch's shape, the rows and the columns."""
    if len(of.shape) < 2:
        raise np.linalg.LinAlgError(f"got shape {of.shape}. Pass a matrix or a stack of them, with two or more axes.")
    return of.shape[:-2], of.shape[-2], of.shape[-1]


def square_sizes(of: TensorType | Node) -> tuple[Shape, int]:
    """The batch's shape, and the matrices' order."""
    batch, rows, columns = matrix_sizes(of)
    if rows != columns:
        raise np.linalg.LinAlgError(f"the last two axes of shape {of.shape} differ. Pass square matrices.")
    return batch, rows


def require_wide_floats(*operands: TensorType) -> None:
    """NumPy's routines come in four dtypes, and do not mix them."""
    first = operands[0].dtype
    if any(x.dtype is not first for x in operands):
        raise TypeError(f"got dtypes {' and '.join(str(x.dtype) for x in operands)}. Cast them to one dtype.")
    if not first.is_inexact or first.is_half:
        raise TypeError(f"{first} is not supported. Cast the input to a float or a complex type.")


def transposed(x: Node) -> Node:
    return transpose(x, (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2))


def adjoint(x: Node) -> Node:
    return conj(transposed(x))


def product(*factors: Node) -> Node:
    return functools.reduce(matmul, factors)


def as_row(x: Node) -> Node:
    return reshape(x, (*x.shape[:-1], 1, x.shape[-1]))


def as_column(x: Node) -> Node:
    return reshape(x, (*x.shape, 1))


def as_factor(x: Node) -> Node:
    """One number for each matrix, in a shape that broadcasts against them."""
    return reshape(x, (*x.shape, 1, 1))


def rows_of(x: Node, picked: slice) -> Node:
    return slice_axis(x, x.ndim - 2, sliced(span(x.shape[-2]), picked))


def columns_of(x: Node, picked: slice) -> Node:
    return slice_axis(x, x.ndim - 1, sliced(span(x.shape[-1]), picked))


def by_triangle(like: Node, below: Node | int, on: Node, above: Node | int) -> Node:
    """Matrices of the shape of `like`, from what they have below, on and above the diagonal."""
    row, column = (iota(like.shape[-2:], axis) for axis in range(2))
    return select(row > column, below, select(equal(row, column), on, above))


def real_part(x: Node) -> Node:
    """In the dtype of `x`."""
    return cast(real(x), x.dtype)


def reciprocal_or_zero(x: Node) -> Node:
    is_zero = equal(x, 0)
    return select(is_zero, 0, 1 / select(is_zero, 1, x))
