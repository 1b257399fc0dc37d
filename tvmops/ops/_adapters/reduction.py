"""The basic reductions."""

from __future__ import annotations

from functools import partial

from ... import prims
from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import Node
from ...library import reduction as library
from ...library.checks import Ints, Value, as_tuple, require_float, require_shape
from ...library.operands import converted
from .._promotion import in_float
from .arguments import accumulable, narrowed, reduced


def reduce_sum(x: Node, axis: Ints | None = (), keep_dims: bool = False, skip_mode: bool = False) -> Node:
    """The sum in the dtype of `x`. No axes means all of them, or with `skip_mode`, none."""
    if skip_mode and (axis is None or not as_tuple(axis)):
        return x
    return reduced(prims.reduce_sum, x, axis, keep_dims)


def reduce_mean(x: Node, axis: Ints | None = (), keep_dims: bool = False) -> Node:
    """The mean in the dtype of `x`. No axes means all of them."""
    return reduced(library.mean_over, x, axis, keep_dims)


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
    return reduced(library.any_over, input, axis, keep_dims)


def reduce_all(input: Node, axis: Ints | None = None, keep_dims: bool = False) -> Node:
    """Whether every element is true or non-zero."""
    return reduced(library.all_over, input, axis, keep_dims)


def sum(input: Node, dim: Ints | None = None, keepdim: bool = False, *, dtype: DType | None = None) -> Node:
    """The sum along `dim`, in `dtype`. By default integers and bools are summed as int64."""
    return reduce_sum(accumulable(input, dtype), dim, keepdim)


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
    return reduce_prod(accumulable(input, dtype), axis, keep_dims)


def nansum(input: Node, axis: Ints | None = None, keepdims: bool = False, *, dtype: DType | None = None) -> Node:
    """The sum of the elements that are not NaN, in `dtype` or that of `input`."""
    return reduced(partial(library.nansum_over, dtype=dtype or input.dtype), input, axis, keepdims)


def nanmean(input: Node, axis: Ints | None = None, keepdims: bool = False, *, dtype: DType | None = None) -> Node:
    """The mean of the elements that are not NaN, in `dtype` or that of `input`."""
    return reduced(partial(library.nanmean_over, dtype=dtype or input.dtype), input, axis, keepdims)


def count_nonzero(x: Node, axis: Ints | None = (), keep_dims: bool = False, dtype: DType | None = None) -> Node:
    """How many elements are not 0, as `dtype` or int32."""
    count = reduced(library.count_nonzero_over, x, axis, keep_dims)
    return prims.cast(count, dtype) if dtype else narrowed(count, x.size // max(count.size, 1))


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
    return reduced(library.logsumexp_over, input, dim, keepdim)
