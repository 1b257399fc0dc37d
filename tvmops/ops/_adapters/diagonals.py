"""Diagonals and bands."""

from __future__ import annotations

import math

from ... import prims
from ...ir.dtypes import DType
from ...ir.graph import Node
from ...library import diagonals as library
from ...library.checks import Ints, as_tuple, require_least_rank, require_rank
from ...library.creation import full
from ...library.diagonals import diagflat, diagonal
from .._adapting import spelled
from .reduction import reduce_sum, sum

fill_diagonal = spelled(library.fill_diagonal, "fill_diagonal(input_x, fill_value, wrap=False)")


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


def matrix_band_part(x: Node, lower: int, upper: int) -> Node:
    """Keeps the main diagonal, `lower` below it and `upper` above it. A negative count keeps all on its side."""
    return library.band(x, None if lower < 0 else -lower, None if upper < 0 else upper)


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
    return fill_diagonal(full(x_shape, 0, y_grad.dtype), y_grad)
