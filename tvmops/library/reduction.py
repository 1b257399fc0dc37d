"""Reducers: each takes a tensor and axes, which it keeps. Sums, products and extremes are `prims.reduce_*`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import DType
from ..ir.graph import Node
from .checks import require_float
from .operands import rounded_once
from .shape import without_axes

Reducer = Callable[[Node, Sequence[int]], Node]
_OVERFLOW_SCALE = 2.0**-64  # below one over the size of any tensor


def reduced(reducer: Reducer, x: Node, axes: Sequence[int], keep_axes: bool) -> Node:
    """Applies a reducer, and drops its axes unless `keep_axes`."""
    result = reducer(x, axes)
    return result if keep_axes else without_axes(result, axes)


def wide_mean(x: Node, axes: Sequence[int]) -> Node:
    """The mean in float64 with its axes kept, without overflow on the way."""
    count = math.prod(x.shape[axis] for axis in axes)
    plain = prims.reduce_sum(prims.cast(x, dtypes.float64), axes) / count
    if x.dtype is not dtypes.float64:
        return plain
    scaled = prims.reduce_sum(x * _OVERFLOW_SCALE, axes) / (count * _OVERFLOW_SCALE)
    result = prims.select(prims.absolute(plain) < math.inf, plain, scaled)
    return prims.custom_gradient(result, [x], lambda dy, _: [prims.broadcast(dy / count, x.shape)])


def mean_over(x: Node, axes: Sequence[int]) -> Node:
    """The mean in the dtype of `x`, with its axes kept."""
    if x.dtype is dtypes.complex64:  # both parts in one pass
        total, count = prims.reduce_sum(prims.cast(x, dtypes.complex128), axes), math.prod(x.shape[at] for at in axes)
        return prims.cast(prims.make_complex(prims.real(total) / count, prims.imag(total) / count), x.dtype)
    if x.dtype.is_complex:
        return prims.make_complex(mean_over(prims.real(x), axes), mean_over(prims.imag(x), axes))
    return prims.cast(wide_mean(x, axes), x.dtype)


def any_over(x: Node, axes: Sequence[int]) -> Node:
    """Whether any element is true or non-zero."""
    return (prims.reduce_max if x.size else prims.reduce_sum)(prims.cast(x, dtypes.bool_), axes)


def all_over(x: Node, axes: Sequence[int]) -> Node:
    """Whether every element is true or non-zero."""
    return ~any_over(~prims.cast(x, dtypes.bool_), axes)


def count_nonzero_over(x: Node, axes: Sequence[int]) -> Node:
    return prims.reduce_sum(prims.cast(prims.cast(x, dtypes.bool_), dtypes.int64), axes)


def nansum_over(x: Node, axes: Sequence[int], dtype: DType) -> Node:
    """The sum of the elements that are not NaN, each cast to `dtype`."""
    return prims.reduce_sum(prims.cast(prims.select(prims.equal(x, x), x, 0), dtype), axes)


def nanmean_over(x: Node, axes: Sequence[int], dtype: DType) -> Node:
    """The mean of the elements that are not NaN, as `dtype`."""
    require_float(x)
    present = prims.equal(x, x)
    share = wide_mean(present, axes)
    return prims.cast(wide_mean(prims.select(present, x, 0), axes) / share, dtype)


@rounded_once
def logsumexp_over(x: Node, axes: Sequence[int]) -> Node:
    """`log(sum(exp(x)))`, without overflow."""
    peak = prims.stop_gradient((prims.reduce_max if x.size else prims.reduce_sum)(x, axes))
    shift = prims.select(prims.absolute(peak) < math.inf, peak, 0)
    return prims.log(prims.reduce_sum(prims.exp(x - shift), axes)) + shift
