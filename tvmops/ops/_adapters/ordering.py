"""Running results, sorting and order statistics."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from ... import prims
from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import Node, Shape
from ...library import cumulative
from ...library import sorting as library
from ...library.checks import Value, require_choice, require_rank, require_shape
from ...library.classify import isnan
from ...library.gathering import axis_of, gather_elements, padded, require_integer
from ...library.indexing import stacked
from ...library.operands import working_dtype
from ...library.shape import ravel
from .._promotion import promoted
from .arguments import accumulable, narrowed, with_axis


def running_sum(input: Node, axis: int, exclusive: bool = False, reverse: bool = False) -> Node:
    """Running sums along `axis`: without each element itself if `exclusive`, and from the end if `reverse`."""
    terms = prims.cast(input, dtypes.int32) if input.dtype is dtypes.bool_ else input
    return cumulative.cumsum(terms, axis, exclusive, reverse)


def running_product(x: Node, axis: int, exclusive: bool = False, reverse: bool = False) -> Node:
    """Running products along `axis`: without each element itself if `exclusive`, and from the end if `reverse`."""
    return cumulative.cumprod(x, axis, exclusive, reverse)


def cumsum(x: Node, axis: int, dtype: DType | None = None) -> Node:
    """Running sums along `axis`, in `dtype`."""
    return running_sum(prims.cast(x, dtype or x.dtype), axis)


def cumsum_method(x: Node, axis: int | None = None, dtype: DType | None = None) -> Node:
    """Running sums along `axis`, or of the flattened tensor. By default short integers are summed as int32."""
    is_short = not x.dtype.is_float and x.dtype.itemsize < 4
    source, axis = (ravel(x), 0) if axis is None else (x, axis)
    return cumsum(source, axis, dtype or (dtypes.int32 if is_short else x.dtype))


def cumprod(input: Node, dim: int, dtype: DType | None = None) -> Node:
    """Running products along `dim`, in `dtype`. By default integers are multiplied as int64."""
    return cumulative.cumprod(accumulable(input, dtype), dim)


def _extreme(combiner: str, index_dtype: DType) -> Callable[[Node, int], tuple[Node, Node]]:
    def running(input: Node, axis: int) -> tuple[Node, Node]:
        values, positions = cumulative.running_extreme(input, axis, combiner)
        return values, narrowed(positions, input.shape[axis], index_dtype)

    running.__doc__ = f"The running {combiner} along `axis`, and where it last occurred, as {index_dtype.name}."
    return running


cummax, cummin = _extreme("maximum", dtypes.int64), _extreme("minimum", dtypes.int32)


def sort(input_x: Node, axis: int = -1, descending: bool = False) -> tuple[Node, Node]:
    """The values sorted along `axis`, and their int32 positions. Ties keep their order; NaN is the largest."""
    values, positions = library.sort(input_x, axis, descending)
    return values, narrowed(positions, input_x.shape[axis])


def argsort(input: Node, axis: int = -1, descending: bool = False) -> Node:
    """The int32 positions that sort the values along `axis`. Ties keep their order; NaN is the largest."""
    return sort(input, axis, descending)[1]


def msort(input: Node) -> Node:
    """The values sorted along the first axis."""
    return sort(input, 0)[0]


def topk(input: Node, k: int, dim: int | None = None, largest: bool = True, sorted: bool = True) -> tuple[Node, Node]:
    """The `k` largest or smallest values along `dim`, always sorted, and their int32 positions."""
    axis = -1 if dim is None else dim
    values, positions = library.topk(input, k, axis, largest)
    return values, narrowed(positions, input.shape[axis])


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


def kthvalue(input: Node, k: int, dim: int = -1, keepdim: bool = False) -> tuple[Node, ...]:
    """The `k`th smallest value along `dim`, counted from 1, and its int64 position."""
    return with_axis(keepdim, dim, *library.kthvalue(input, k, dim))


def median(
    x: Node, global_median: bool = False, axis: int = 0, keep_dims: bool = False, ignore_nan: bool = False
) -> tuple[Node, ...]:
    """The lower middle value along `axis`, or of all elements, and its int64 position. A NaN wins unless ignored."""
    if global_median or not x.ndim:
        value, position = median(ravel(x), ignore_nan=ignore_nan)
        return prims.custom_gradient(value, [x], lambda dy, y: [median_grad(dy, x, y, global_median=True)]), position
    return with_axis(keep_dims, axis, *library.median(x, axis, ignore_nan))


def median_along(input: Node, axis: int = -1, keepdims: bool = False) -> tuple[Node, ...]:
    """The lower middle value along `axis`, or the first NaN, and its int64 position."""
    return median(input, False, axis, keepdims)


def nanmedian(input: Node, axis: int = -1, keepdims: bool = False) -> tuple[Node, ...]:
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
    found = library.quantile(ravel(input), q, 0) if axis is None else library.quantile(input, q, axis)
    rest = (1,) * input.ndim * keepdims if axis is None else _dropped(input.shape, axis_of(input, axis), keepdims)
    return prims.reshape(found, (q.shape if isinstance(q, Node) else ()) + rest)


def search_sorted(
    sorted_sequence: Node, values: Value, sorter: Node | None = None, dtype: DType = dtypes.int64, right: bool = False
) -> Node:
    """Where `values` belong along the last axis of `sorted_sequence`: before their equals, or if `right`, after."""
    require_choice("dtype", dtype, (dtypes.int32, dtypes.int64))
    sequence, wanted = promoted(sorted_sequence, values)
    return narrowed(library.search_sorted(sequence, wanted, right, sorter), sequence.shape[-1], dtype)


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
