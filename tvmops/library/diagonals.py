"""Diagonals, triangles and bands."""

from __future__ import annotations

import functools
import math

from .. import prims
from ..ir.dtypes import DType
from ..ir.graph import Node, Shape
from .checks import Ints, Value, as_tuple, require_least_rank, require_rank
from .creation import full
from .padding import padded
from .reduction import reduce_sum, sum
from .shape import expand_dims, movedim, ravel, replace_axes


def _offsets(shape: Shape) -> Node:
    """For the matrix on the last two axes: on which diagonal each element lies, counted upwards from the main one."""
    return prims.iota(shape[-2:], 1) - prims.iota(shape[-2:], 0)


def diagonal(input: Node, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Node:
    """The diagonal of two axes, `offset` above the main one, as the last axis."""
    require_least_rank("input", input, 2)
    x = movedim(input, (dim1, dim2), (-2, -1))
    (rows, columns), last = x.shape[-2:], x.ndim - 2
    row, column = max(-offset, 0), max(offset, 0)
    count = max(min(rows - row, columns - column), 0)
    picked = range(rows * columns)[row * columns + column :: columns + 1][:count]
    return prims.slice_axis(replace_axes(x, last, x.ndim, [rows * columns]), last, picked)


def diag_embed(input: Node, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Node:
    """Puts the last axis on a diagonal of two new axes, `offset` above the main one, with zeros elsewhere."""
    require_least_rank("input", input, 1)
    by_column = padded(input, [(max(offset, 0), max(-offset, 0))])
    on_diagonal = prims.equal(_offsets(by_column.shape[-1:] * 2), offset)
    return movedim(prims.select(on_diagonal, expand_dims(by_column, -2), 0), (-2, -1), (dim1, dim2))


def diagflat(input: Node, offset: int = 0) -> Node:
    """A matrix with the flattened `input` on a diagonal, `offset` above the main one."""
    return diag_embed(ravel(input), offset)


def diag(input: Node) -> Node:
    """A tensor of shape `input.shape * 2` with `input[i]` at `[i, i]` for each index i, and zeros elsewhere."""
    require_least_rank("input", input, 1)
    return prims.reshape(diagflat(input), input.shape * 2)


def diag_part(input_x: Node) -> Node:
    """Undoes Diag: the elements at `[i, i]`, where i indexes half of the axes."""
    half = input_x.shape[: input_x.ndim // 2]
    if not half or input_x.shape != half * 2:
        raise ValueError(f"got shape {input_x.shape}. Pass one whose two halves are equal, such as (2, 3, 2, 3).")
    side = math.prod(half)
    return prims.reshape(diagonal(prims.reshape(input_x, (side, side))), half)


def fill_diagonal(input_x: Node, fill_value: Value, wrap: bool = False) -> Node:
    """A copy with `fill_value` on the main diagonal. With `wrap`, that starts again below in a tall matrix."""
    require_least_rank("input_x", input_x, 2)
    shape = input_x.shape
    if len(shape) > 2 and len(set(shape)) > 1:
        raise ValueError(f"got shape {shape}. Pass a matrix, or a tensor whose sizes are all equal.")
    row = prims.rem(prims.iota(shape, 0), shape[1] + 1) if wrap else prims.iota(shape, 0)
    on_diagonal = functools.reduce(prims.and_, [prims.equal(row, prims.iota(shape, at)) for at in range(1, len(shape))])
    return prims.select(on_diagonal, full((), fill_value, dtype=input_x.dtype), input_x)


def _band(x: Node, lowest: int | None, highest: int | None) -> Node:
    """Zeros outside the diagonals from `lowest` to `highest`."""
    require_least_rank("input", x, 2)
    rows, columns = x.shape[-2:]
    if lowest is not None:
        x = prims.select(_offsets(x.shape) >= min(max(lowest, -rows), columns), x, 0)
    if highest is not None:
        x = prims.select(_offsets(x.shape) <= min(max(highest, -rows), columns), x, 0)
    return x


def tril(input: Node, diagonal: int = 0) -> Node:
    """Zeros above a diagonal of the last two axes, counted upwards from the main one."""
    return _band(input, None, diagonal)


def triu(input: Node, diagonal: int = 0) -> Node:
    """Zeros below a diagonal of the last two axes, counted upwards from the main one."""
    return _band(input, diagonal, None)


def matrix_band_part(x: Node, lower: int, upper: int) -> Node:
    """Keeps the main diagonal, `lower` below it and `upper` above it. A negative count keeps all on its side."""
    return _band(x, None if lower < 0 else -lower, None if upper < 0 else upper)


def trace(input: Node) -> Node:
    """The sum of a matrix's main diagonal, in its dtype."""
    require_rank("input", input, 2)
    return reduce_sum(diagonal(input))


def trace_method(x: Node, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DType | None = None) -> Node:
    """The sum of a diagonal of two axes, in `dtype`. By default integers and bools are summed as int64."""
    return sum(diagonal(x, offset, axis1, axis2), -1, dtype=dtype)


def trace_grad(y_grad: Node, x_shape: Ints) -> Node:
    """A matrix of shape `x_shape` with `y_grad` on its main diagonal, and zeros elsewhere."""
    if len(as_tuple(x_shape)) != 2:
        raise ValueError(f"`x_shape` is {x_shape}. Pass the two sizes of a matrix.")
    return fill_diagonal(full(x_shape, 0, dtype=y_grad.dtype), y_grad)
