"""Conventions that many of MindSpore's ops share."""

from __future__ import annotations

from ... import prims
from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import Node
from ...library import reduction as library
from ...library.checks import Ints, as_tuple, axes_in, counting_dtype
from ...library.reduction import Reducer
from ...library.shape import without_axes


def axes_or_all(axes: Ints | None, rank: int) -> tuple[int, ...]:
    """Distinct axes counted from the front. None and () mean all."""
    return axes_in(() if axes is None else axes, rank) or tuple(range(rank))


def reduced(reducer: Reducer, x: Node, axis: Ints | None, keep_dims: bool) -> Node:
    """Applies a reducer of the library, with the usual `axis` and `keep_dims`."""
    return library.reduced(reducer, x, axes_or_all(axis, x.ndim), keep_dims)


def with_axis(keep: bool, axis: int, *results: Node) -> tuple[Node, ...]:
    """The results of a reduction, which keep `axis` only if `keep`."""
    return results if keep else tuple(without_axes(each, axes_in(axis, each.ndim)) for each in results)


def narrowed(positions: Node, most: int, dtype: DType = dtypes.int32) -> Node:
    """Positions or counts up to `most` in `dtype`, unless they would wrap there."""
    return prims.cast(positions, counting_dtype(most, dtype))


def spread(values: tuple[Ints, ...]) -> tuple[int, ...]:
    """The ints of a method that takes them either one by one or as a tuple."""
    return tuple(number for value in values for number in as_tuple(value))


def accumulable(x: Node, dtype: DType | None) -> Node:
    """`x` in `dtype`. By default integers and bools are summed and multiplied as int64."""
    return prims.cast(x, dtype or (x.dtype if x.dtype.is_inexact else dtypes.int64))
