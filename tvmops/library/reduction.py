"""The basic reductions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import DType
from ..ir.graph import Node
from .checks import Ints, Value, as_tuple, axes_in, counting_dtype, require_float, require_shape
from .promotion import converted, in_float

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
    if x.dtype is dtypes.complex64:  # both parts in one pass
        total, count = prims.reduce_sum(prims.cast(x, dtypes.complex128), axes), math.prod(x.shape[at] for at in axes)
        return prims.cast(prims.make_complex(prims.real(total) / count, prims.imag(total) / count), x.dtype)
    if x.dtype.is_complex:
        return prims.make_complex(mean_over(prims.real(x), axes), mean_over(prims.imag(x), axes))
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


def reduce_prod(x: Node, axis: Ints | None = (), keep_dims: bool = False) -> Node:
    """The product in the dtype of `x`. No axes means all of them."""
    return reduced(prims.reduce_prod, x, axis, keep_dims)


def reduce_any(input: Node, axis: Ints | None = None, keep_dims: bool = False) -> Node:
    """Whether any element is true or non-zero."""
    truth = prims.cast(input, dtypes.bool_)
    return reduced(prims.reduce_max if input.size else prims.reduce_sum, truth, axis, keep_dims)


def reduce_all(input: Node, axis: Ints | None = None, keep_dims: bool = False) -> Node:
    """Whether every element is true or non-zero."""
    return ~reduce_any(~prims.cast(input, dtypes.bool_), axis, keep_dims)


def _accumulable(x: Node, dtype: DType | None) -> Node:
    return prims.cast(x, dtype or (x.dtype if x.dtype.is_inexact else dtypes.int64))


def sum(input: Node, dim: Ints | None = None, keepdim: bool = False, *, dtype: DType | None = None) -> Node:
    """The sum along `dim`, in `dtype`. By default integers and bools are summed as int64."""
    return reduce_sum(_accumulable(input, dtype), dim, keepdim)


def sum_method(
    x: Node,
    axis: Ints | None = None,
    dtype: DType | bool | None = None,
    keepdims: bool = False,
    initial: Value | None = None,
) -> Node:
    """`initial` plus the sum along `axis`, in `dtype`. By default integers and bools are summed as int64."""
    if isinstance(dtype, bool):  # the newer spelling is (dim, keepdim)
        return sum_method(x, axis, None, dtype, initial)
    total = sum(x, axis, keepdims, dtype=None if dtype is None else dtypes.as_dtype(dtype))
    return total if initial is None else total + converted(initial, total.dtype)


def mean(x: Node, axis: Ints | None = None, keep_dims: bool = False, *, dtype: DType | None = None) -> Node:
    """The mean along `axis`, in `dtype` or that of `x`."""
    return reduce_mean(prims.cast(x, dtype or x.dtype), axis, keep_dims)


def prod(input: Node, axis: Ints | None = None, keep_dims: bool = False, dtype: DType | None = None) -> Node:
    """The product along `axis`, in `dtype`. By default integers and bools are multiplied as int64."""
    return reduce_prod(_accumulable(input, dtype), axis, keep_dims)


def nansum(input: Node, axis: Ints | None = None, keepdims: bool = False, *, dtype: DType | None = None) -> Node:
    """The sum of the elements that are not NaN, in `dtype` or that of `input`."""
    numbers = prims.select(prims.equal(input, input), input, 0)
    return reduce_sum(prims.cast(numbers, dtype or input.dtype), axis, keepdims)


def nanmean(input: Node, axis: Ints | None = None, keepdims: bool = False, *, dtype: DType | None = None) -> Node:
    """The mean of the elements that are not NaN, in `dtype` or that of `input`."""
    require_float(input)
    present = prims.equal(input, input)
    share = reduced(wide_mean, present, axis, keepdims)
    return prims.cast(reduced(wide_mean, prims.select(present, input, 0), axis, keepdims) / share, dtype or input.dtype)


def count_nonzero(x: Node, axis: Ints | None = (), keep_dims: bool = False, dtype: DType | None = None) -> Node:
    """How many elements are not 0, as `dtype` or int32."""
    count = sum(prims.cast(x, dtypes.bool_), axis, keep_dims)
    return prims.cast(count, dtype or counting_dtype(x.size // max(count.size, 1)))


def equal_count(x: Node, y: Node) -> Node:
    """How many elements are equal, with shape (1,) and in the operands' dtype."""
    require_shape("y", y, x.shape)
    return prims.reshape(count_nonzero(prims.equal(x, y), dtype=x.dtype), (1,))


def square_sum_all(x: Node, y: Node) -> tuple[Node, ...]:
    """The sum of the squares of `x`, and that of `y`."""
    require_float(x, y)
    require_shape("y", y, x.shape)
    return tuple(_square_sum(each) for each in (x, y))


@in_float
def _square_sum(x: Node) -> Node:
    return reduce_sum(x * x)


@in_float
def logsumexp(input: Node, dim: Ints | None, keepdim: bool = False) -> Node:
    """`log(sum(exp(input)))` along `dim`, without overflow."""
    return reduced(_logsumexp, input, dim, keepdim)


def _logsumexp(x: Node, axes: Sequence[int]) -> Node:
    peak = prims.stop_gradient((prims.reduce_max if x.size else prims.reduce_sum)(x, axes))
    shift = prims.select(prims.absolute(peak) < math.inf, peak, 0)
    return prims.log(prims.reduce_sum(prims.exp(x - shift), axes)) + shift
