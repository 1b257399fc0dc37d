"""Diagonals, triangles and bands."""

from __future__ import annotations

import functools

from .. import prims
from ..ir.graph import Node, Shape
from ..ir.sizes import greatest, least, span
from .checks import Value, require_least_rank
from .creation import full
from .padding import padded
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
    count = greatest(least(rows - row, columns - column), 0)
    picked = span(first := row * columns + column, first + count * (columns + 1), columns + 1)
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


def fill_diagonal(input: Node, fill_value: Value, wrap: bool = False) -> Node:
    """A copy with `fill_value` on the main diagonal. With `wrap`, that starts again below in a tall matrix."""
    require_least_rank("input", input, 2)
    shape = input.shape
    if len(shape) > 2 and len(set(shape)) > 1:
        raise ValueError(f"got shape {shape}. Pass a matrix, or a tensor whose sizes are all equal.")
    row = prims.rem(prims.iota(shape, 0), shape[1] + 1) if wrap else prims.iota(shape, 0)
    on_diagonal = functools.reduce(prims.and_, [prims.equal(row, prims.iota(shape, at)) for at in range(1, len(shape))])
    return prims.select(on_diagonal, full((), fill_value, input.dtype), input)


def band(x: Node, lowest: int | None, highest: int | None) -> Node:
    """Zeros outside the diagonals from `lowest` to `highest`."""
    require_least_rank("input", x, 2)
    rows, columns = x.shape[-2:]
    if lowest is not None:
        x = prims.select(_offsets(x.shape) >= least(greatest(lowest, -rows), columns), x, 0)
    if highest is not None:
        x = prims.select(_offsets(x.shape) <= least(greatest(highest, -rows), columns), x, 0)
    return x


def tril(input: Node, diagonal: int = 0) -> Node:
    """Zeros above a diagonal of the last two axes, counted upwards from the main one."""
    return band(input, None, diagonal)


def triu(input: Node, diagonal: int = 0) -> Node:
    """Zeros below a diagonal of the last two axes, counted upwards from the main one."""
    return band(input, diagonal, None)
