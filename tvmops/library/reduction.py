"""The basic reductions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import DType
from ..ir.graph import Node
from .checks import Ints, as_tuple, axes_in

Reducer = Callable[[Node, Sequence[int]], Node]
_OVERFLOW_SCALE = 2.0**-64  # below one over the size of any tensor


def reduced(reducer: Reducer, x: Node, axis: Ints | None, keep_dims: bool) -> Node:
    """Apply a reducer that keeps its axes, with the usual `axis` and `keep_dims` arguments."""
    axes = axes_in(axis, x.ndim)
    result = reducer(x, axes)
    return result if keep_dims else prims.reshape(result, [n for at, n in enumerate(x.shape) if at not in axes])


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
    return prims.cast(wide_mean(x, axes), x.dtype)


def reduce_sum(x: Node, axis: Ints | None = (), keep_dims: bool = False, skip_mode: bool = False) -> Node:
    """The sum in the dtype of `x`. No axes means all of them, or with `skip_mode`, none."""
    if skip_mode and (axis is None or not as_tuple(axis)):
        return x
    return reduced(prims.reduce_sum, x, axis, keep_dims)


def reduce_mean(x: Node, axis: Ints | None = (), keep_dims: bool = False) -> Node:
    """The mean in the dtype of `x`. No axes means all of them."""
    return reduced(mean_over, x, axis, keep_dims)


def reduce_max(x: Node, axis: Ints | None = (), keep_dims: bool = False) -> Node:
    """The largest element, or NaN if there is one. No axes means all of them."""
    return reduced(prims.reduce_max, x, axis, keep_dims)


def reduce_min(x: Node, axis: Ints | None = (), keep_dims: bool = False) -> Node:
    """The smallest element, or NaN if there is one. No axes means all of them."""
    return reduced(prims.reduce_min, x, axis, keep_dims)


def sum(input: Node, dim: Ints | None = None, keepdim: bool = False, *, dtype: DType | None = None) -> Node:
    """The sum along `dim`, in `dtype`. By default integers and bools are summed as int64."""
    dtype = dtype or (input.dtype if input.dtype.is_float else dtypes.int64)
    return reduce_sum(prims.cast(input, dtype), dim, keepdim)


def sum_method(x: Node, axis: Ints | None = None, dtype: DType | None = None, keepdims: bool = False) -> Node:
    """The sum along `axis`, in `dtype`. By default integers and bools are summed as int64."""
    return sum(x, axis, keepdims, dtype=dtype)
