"""Sorting and order statistics. Ties keep their order, and NaN is the largest value."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import DType
from ..ir.graph import Node, Shape
from .checks import Value, counting_dtype, require_choice, require_float, require_rank, require_shape
from .classify import isnan
from .gathering import axis_of, gather_elements, padded, require_integer
from .indexing import stacked
from .promotion import converted, promoted, working_dtype
from .shape import ravel


def _first(x: Node, axis: int, descending: bool, count: int | None = None) -> tuple[Node, Node]:
    order = prims.argsort(x, axis, descending, count)
    return gather_elements(x, axis, order), prims.cast(order, counting_dtype(x.shape[axis]))


def sort(input_x: Node, axis: int = -1, descending: bool = False) -> tuple[Node, Node]:
    """The values sorted along `axis`, and their int32 positions. Ties keep their order; NaN is the largest."""
    return _first(input_x, axis_of(input_x, axis), descending)


def argsort(input: Node, axis: int = -1, descending: bool = False) -> Node:
    """The int32 positions that sort the values along `axis`. Ties keep their order; NaN is the largest."""
    return sort(input, axis, descending)[1]


def msort(input: Node) -> Node:
    """The values sorted along the first axis."""
    return sort(input, 0)[0]


def _require_count(k: int, x: Node, axis: int) -> None:
    if not 0 < k <= x.shape[axis]:
        raise ValueError(f"`k` is {k}, and axis {axis} of shape {x.shape} has {x.shape[axis]}. Pass from 1 to that.")


def topk(input: Node, k: int, dim: int | None = None, largest: bool = True, sorted: bool = True) -> tuple[Node, Node]:
    """The `k` largest or smallest values along `dim`, always sorted, and their int32 positions."""
    axis = axis_of(input, -1 if dim is None else dim)
    _require_count(k, input, axis)
    return _first(input, axis, largest, k)


def top_k(input_x: Node, k: int, sorted: bool = True) -> tuple[Node, Node]:
    """The `k` largest values along the last axis, always sorted, and their int32 positions."""
    return topk(input_x, k)


def in_top_k(x1: Node, x2: Node, k: int) -> Node:
    """Whether each row of `x1` has fewer than `k` scores above that of class `x2`, and only finite ones."""
    require_rank("x1", x1, 2)
    require_integer("x2", x2)
    require_shape("x2", x2, x1.shape[:1])
    target = padded(prims.cast(x2, dtypes.int64), 1)
    valid = (target >= 0) & (target < x1.shape[1])
    score = gather_elements(x1, 1, prims.select(valid, target, 0))
    if x1.dtype.is_float:
        valid &= prims.reduce_prod(prims.absolute(x1) < math.inf, (1,))
    return ravel(valid & (prims.reduce_sum(prims.cast(x1 > score, dtypes.int64), (1,)) < k))


def _dropped(shape: Shape, axis: int, keep: bool) -> Shape:
    return (*shape[:axis], *(1,) * keep, *shape[axis + 1 :])


def _at(x: Node, axis: int, positions: Node, keep: bool) -> tuple[Node, Node]:
    shape = _dropped(x.shape, axis, keep)
    return prims.reshape(gather_elements(x, axis, positions), shape), prims.reshape(positions, shape)


def kthvalue(input: Node, k: int, dim: int = -1, keepdim: bool = False) -> tuple[Node, Node]:
    """The `k`th smallest value along `dim`, counted from 1, and its int64 position."""
    axis = axis_of(input, dim)
    _require_count(k, input, axis)
    return _at(input, axis, prims.slice_axis(prims.argsort(input, axis, False, k), axis, range(k - 1, k)), keepdim)


def _numbers(x: Node, axis: int) -> Node:
    """How many elements along `axis` are not NaN."""
    if not x.shape[axis]:
        raise ValueError(f"shape {x.shape} is empty along axis {axis}, so nothing is in the middle. Pass elements.")
    return prims.reduce_sum(prims.cast(~isnan(x), dtypes.int64), (axis,))


def median(
    x: Node, global_median: bool = False, axis: int = 0, keep_dims: bool = False, ignore_nan: bool = False
) -> tuple[Node, Node]:
    """The lower middle value along `axis`, or of all elements, and its int64 position. A NaN wins unless ignored."""
    if global_median or not x.ndim:
        value, position = median(ravel(x), ignore_nan=ignore_nan)
        return prims.custom_gradient(value, [x], lambda dy, y: [median_grad(dy, x, y, global_median=True)]), position
    axis = axis_of(x, axis)
    numbers = _numbers(x, axis)
    rank = prims.maximum(numbers - 1, 0) >> 1
    if not ignore_nan:
        rank = prims.select(numbers < x.shape[axis], numbers, rank)
    return _at(x, axis, gather_elements(prims.argsort(x, axis), axis, rank), keep_dims)


def median_along(input: Node, axis: int = -1, keepdims: bool = False) -> tuple[Node, Node]:
    """The lower middle value along `axis`, or the first NaN, and its int64 position."""
    return median(input, False, axis, keepdims)


def nanmedian(input: Node, axis: int = -1, keepdims: bool = False) -> tuple[Node, Node]:
    """The lower middle value along `axis` of those that are not NaN, and its int64 position."""
    return median(input, False, axis, keepdims, ignore_nan=True)


def median_grad(
    y_grad: Node,
    x: Node,
    y: Node,
    indices: Node | None = None,
    global_median: bool = False,
    axis: int = 0,
    keep_dims: bool = False,
) -> Node:
    """The gradient of Median, as float32 for integers. All the elements that equal a global median share it."""
    dy = y_grad if y_grad.dtype.is_float else prims.cast(y_grad, dtypes.float32)
    if global_median or not x.ndim:
        require_shape("y_grad", ravel(dy), (1,))
        require_shape("y", ravel(y), (1,))
        ties = prims.equal(x, prims.reshape(y, ())) | (isnan(x) & isnan(prims.reshape(y, ())))
        count = prims.reduce_sum(prims.cast(ties, working_dtype(dy.dtype)), range(x.ndim))
        return prims.select(ties, prims.cast(prims.reshape(prims.cast(dy, count.dtype), ()) / count, dy.dtype), 0)
    if indices is None:
        raise TypeError("`indices` is missing. Pass Median's second result, or set `global_median`.")
    axis = axis_of(x, axis)
    for name, given in (("y_grad", dy), ("indices", indices)):
        require_shape(name, given, _dropped(x.shape, axis, keep_dims))
    kept = _dropped(x.shape, axis, True)
    zeros = prims.constant(0, dy.dtype, x.shape)
    return prims.scatter(zeros, prims.along_axis(prims.reshape(indices, kept), axis), prims.reshape(dy, kept))


def quantile(input: Node, q: Value, axis: int | None = None, keepdims: bool = False) -> Node:
    """The `q`th quantiles along `axis`, or of all elements, interpolated linearly. The axis of `q` comes first."""
    require_float(input)
    if not isinstance(q, Node) and not 0 <= q <= 1:
        raise ValueError(f"`q` is {q}. Pass a fraction from 0 to 1.")
    q = converted(q, dtypes.float64)
    require_rank("q", q, 0, 1)
    x, along = (ravel(input), 0) if axis is None else (input, axis_of(input, axis))
    whole, last = prims.equal(_numbers(x, along), x.shape[along]), x.shape[along] - 1
    ordered, place = prims.cast(sort(x, along)[0], dtypes.float64), padded(ravel(q), x.ndim) * last
    shape = (q.size, *whole.shape)

    def ranked(rank: Node) -> Node:
        inside = padded(ravel((q >= 0) & (q <= 1)), x.ndim)
        index = prims.select(inside, prims.cast(rank, dtypes.int64), last + 1)  # any other `q` fails the range check
        return prims.gather(ordered, [index if at == along else at + 1 for at in range(x.ndim)], shape)

    low, high = ranked(prims.floor(place)), ranked(prims.ceil(place))
    between = low + (high - low) * (place - prims.floor(place))
    found = prims.select(whole, prims.select(prims.equal(place, prims.floor(place)), low, between), math.nan)
    rest = (1,) * input.ndim * keepdims if axis is None else _dropped(x.shape, along, keepdims)
    return prims.reshape(prims.cast(found, input.dtype), q.shape + rest)


def search_sorted(
    sorted_sequence: Node, values: Value, sorter: Node | None = None, dtype: DType = dtypes.int64, right: bool = False
) -> Node:
    """Where `values` belong along the last axis of `sorted_sequence`: before their equals, or if `right`, after."""
    require_choice("dtype", dtype, (dtypes.int32, dtypes.int64))
    last = axis_of(sorted_sequence, -1)
    sequence, wanted = promoted(sorted_sequence, values)
    if last and (wanted.ndim != sequence.ndim or wanted.shape[:-1] != sequence.shape[:-1]):
        raise ValueError(f"shapes {sequence.shape} and {wanted.shape} differ before the last axis. Make those equal.")
    if sorter is not None:
        require_shape("sorter", sorter, sequence.shape)
        sequence = gather_elements(sequence, last, sorter)
    length, found = sequence.shape[-1], prims.constant(0, dtypes.int64, wanted.shape)
    for bit in reversed(range(length.bit_length())):  # a binary search without branches, so that vectors can run it
        probe = prims.minimum(found + (1 << bit), length)
        seen = prims.gather(sequence, [*range(last), probe - 1], wanted.shape)
        passed = seen <= wanted if right else seen < wanted
        if wanted.dtype.is_float:
            passed |= isnan(wanted) if right else isnan(wanted) & ~isnan(seen)
        found = prims.select(passed, probe, found)
    return prims.cast(found, counting_dtype(length, dtype))


def searchsorted(
    sorted_sequence: Node,
    values: Value,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Node | None = None,
) -> Node:
    """Where `values` belong along the last axis of `sorted_sequence`: before their equals, or on the right."""
    require_choice("side", side, (None, "right") if right else (None, "left", "right"))
    dtype = dtypes.int32 if out_int32 else dtypes.int64
    return search_sorted(sorted_sequence, values, sorter, dtype, right or side == "right")


def searchsorted_method(x: Node, v: Value, side: str = "left", sorter: Node | None = None) -> Node:
    """Where `v` belongs in this sorted tensor, as int32."""
    return searchsorted(x, v, out_int32=True, side=side, sorter=sorter)


def bucketize(input: Node, boundaries: Node | Sequence[float], *, right: bool = False) -> Node:
    """The int32 number of ascending `boundaries` below each element, or if `right`, not above it."""
    edges = (
        boundaries
        if isinstance(boundaries, Node)
        else stacked(boundaries, input.dtype if input.dtype.is_float else dtypes.float64)
    )
    require_rank("boundaries", edges, 1)
    return search_sorted(edges, input, None, dtypes.int32, right)
