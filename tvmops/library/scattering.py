"""Writing by index. Updates of one element take effect in order, and an index out of range raises IndexError.

A combiner is "update", "add", "sub", "mul", "div", "maximum" or "minimum".
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import DType
from ..ir.graph import Node
from ..ir.sizes import span
from .checks import Ints, Value, require_at_least, require_shape
from .classify import isfinite
from .gathering import as_shape, axis_of, elements_at, padded, require_integer, slices_at, slices_at_tuples
from .indexing import fitted, updated
from .operands import alike, converted
from .shape import ravel


def _scattered(x: Node, coordinates: Sequence[Node | int], updates: Node, combiner: str) -> Node:
    alike(x, updates)
    if x.dtype is dtypes.bool_ and combiner in ("sub", "div"):
        raise TypeError("Bool is not supported. Cast the input to a number type.")
    if combiner == "sub":
        return prims.scatter(x, coordinates, -updates, "add")
    return prims.scatter(x, coordinates, updates, combiner)


def scatter_slices(x: Node, axis: int, indices: Node, updates: Node, combiner: str) -> Node:
    """A copy of `x` with `updates` combined into the slices that `gather` would read."""
    coordinates, shape = slices_at(x.shape, indices, axis_of(x, axis))
    require_shape("updates", updates, shape)
    return _scattered(x, coordinates, updates, combiner)


def scatter_tuples(x: Node, indices: Node, updates: Node, combiner: str) -> Node:
    """A copy of `x` with `updates` combined into the slices that `gather_nd` would read."""
    coordinates, shape = slices_at_tuples(x.shape, indices)
    require_shape("updates", updates, shape)
    return _scattered(x, coordinates, updates, combiner)


def scatter_nd(indices: Node, updates: Node, shape: Ints) -> Node:
    """Zeros of `shape`, with `updates` added at the coordinates that lie along the last axis of `indices`."""
    coordinates, picked = slices_at_tuples(as_shape(shape), indices)
    require_shape("updates", updates, picked)
    return prims.scattered_sum(as_shape(shape), coordinates, updates)


def scatter_elements(x: Node, axis: int, index: Node, source: Value, combiner: str) -> Node:
    """A copy of `x` with `source` combined into the elements that `gather_elements` would read.

    `source` may be larger than `index`, and then only its leading part is used.
    """
    if not isinstance(source, Node) or not source.ndim:
        source = prims.broadcast(converted(source, x.dtype), index.shape)
    if source.ndim != index.ndim or any(n > m for n, m in zip(index.shape, source.shape)):
        raise ValueError(f"the updates have shape {source.shape}. Pass at least the index's shape, {index.shape}.")
    updates = prims.strided_slice(source, [span(extent) for extent in index.shape])
    return _scattered(x, elements_at(x.shape, index, axis), updates, combiner)


def index_fill(x: Node, axis: int, index: Node, value: Value) -> Node:
    """A copy of `x` with `value` in the slices at `index` along `axis`."""
    coordinates, shape = slices_at(x.shape, ravel(index), axis_of(x, axis))
    return prims.scatter(x, coordinates, fitted(converted(value, x.dtype), shape))


def index_put(x: Node, indices: Sequence[Node], values: Value, accumulate: bool = False) -> Node:
    """A copy of `x` with `values` written or added at `x[indices]`."""
    return updated(x, tuple(indices), values, "add" if accumulate else "update")


def _along(x: Node, axis: int, item: Any, src: Node) -> Node:
    return updated(x, (slice(None),) * axis_of(x, axis) + (item,), src)


def slice_scatter(
    input: Node, src: Node, axis: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Node:
    """A copy of `input` with `src` in the slice `start:end:step` along `axis`."""
    return _along(input, axis, slice(start, end, step), src)


def select_scatter(input: Node, src: Node, axis: int, index: int) -> Node:
    """A copy of `input` with `src` at position `index` along `axis`."""
    return _along(input, axis, index, src)


def diagonal_scatter(input: Node, src: Node, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Node:
    """A copy of `input` with `src`, whose last axis runs along it, on the diagonal `offset` of two axes."""
    rows, columns = axis_of(input, dim1), axis_of(input, dim2)
    if rows == columns:
        raise ValueError(f"`dim1` and `dim2` are both axis {rows}. Pass two different axes.")
    starts = {rows: max(-offset, 0), columns: max(offset, 0)}
    window = [span(starts.get(axis, 0), extent) for axis, extent in enumerate(input.shape)]
    others = [axis for axis in range(input.ndim) if axis not in starts]
    require_shape("src", src, (*(input.shape[axis] for axis in others), min(len(window[rows]), len(window[columns]))))
    coordinates = [len(others) if axis in starts else others.index(axis) for axis in range(input.ndim)]
    return prims.scatter(input, coordinates, converted(src, input.dtype), window=window)


def histc(input: Node, bins: int = 100, min: float = 0.0, max: float = 0.0) -> Node:
    """How many elements lie in each of `bins` equal parts from `min` to `max`, or if equal, of the whole range."""
    require_at_least("bins", bins, 1)
    if not min <= max:
        raise ValueError(f"`min` is {min} and `max` is {max}. Pass them in ascending order.")
    x = prims.cast(ravel(input), dtypes.float64)
    low, high = (converted(_bound_for(input.dtype, bound), x.dtype) for bound in (min, max))
    if min == max and x.size:
        low, high = prims.reduce_min(x, (0,)), prims.reduce_max(x, (0,))
    margin = prims.cast(prims.equal(low, high), x.dtype)
    low, high = low - margin, high + margin

    def place_in(dtype: DType) -> Node:
        value, start, end = (prims.cast(each, dtype) for each in (x, low, high))
        return prims.cast((value - start) * bins / (end - start), x.dtype)

    place = place_in(x.dtype)
    if input.dtype is dtypes.float32:  # torch's rounding decides the elements on an edge, unless it overflows
        narrow = place_in(input.dtype)
        place = prims.select(isfinite(narrow), narrow, place)
    place = prims.maximum(prims.minimum(prims.cast(place, dtypes.int64), bins - 1), 0)
    ones = prims.constant(1, dtypes.int64, x.shape)
    counts = prims.scatter(prims.constant(0, ones.dtype, (bins,)), [place], ones, "add", where=(x >= low) & (x <= high))
    return prims.cast(counts, input.dtype)


def _bound_for(dtype: DType, bound: float) -> float:
    """Rounded as the elements were, or float32's 0.1 would lie above a bound of 0.1."""
    rounded = dtypes.represent(bound, dtype) if dtype.is_float else bound
    return rounded if math.isfinite(rounded) else bound


def _extremes(dtype: DType) -> tuple[Any, Any]:
    if not dtype.is_float:
        return dtypes.integer_range(dtype)
    largest = _LARGEST[dtype]
    return -largest, largest


_LARGEST = {
    dtypes.float16: 65504.0,
    dtypes.bfloat16: (2 - 2.0**-7) * 2.0**127,
    dtypes.float32: (2 - 2.0**-23) * 2.0**127,
    dtypes.float64: (2 - 2.0**-52) * 2.0**1023,
}


def reduce_segments(x: Node, segment_ids: Node, num_segments: int, combiner: str) -> Node:
    """For each segment, combines the slices of `x` that have its id. Negative ids are left out."""
    require_integer("segment_ids", segment_ids)
    if segment_ids.shape != x.shape[: segment_ids.ndim]:
        raise ValueError(f"`segment_ids` has shape {segment_ids.shape}. Pass one that shape {x.shape} starts with.")
    require_at_least("num_segments", num_segments, 1)
    lowest, highest = _extremes(x.dtype)
    first = {"add": 0, "mul": 1, "maximum": lowest, "minimum": highest}[combiner]
    dtype, rest = dtypes.float32 if x.dtype.is_half else x.dtype, x.shape[segment_ids.ndim :]
    start, ids = prims.constant(first, dtype, (num_segments, *rest)), padded(segment_ids, len(rest))
    coordinates: list[Node | int] = [ids, *range(segment_ids.ndim, x.ndim)]
    return prims.cast(prims.scatter(start, coordinates, prims.cast(x, dtype), combiner, where=ids >= 0), x.dtype)
