"""Norms, distances and variances."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from ... import prims
from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import Node
from ...library import norms as library
from ...library.checks import Ints, require_float, require_shape
from ...library.norms import largest_magnitude, norm_slope, row_differences
from ...library.reduction import mean_over
from ...library.shape import expand_dims
from .._promotion import floats, in_float
from .arguments import axes_or_all, reduced


def _inexact(x: Node, dtype: DType | None) -> Node:
    return floats(prims.cast(x, dtype or x.dtype))[0]


def vector_norm(
    x: Node, ord: float = 2, axis: Ints | None = None, keepdims: bool = False, *, dtype: DType | None = None
) -> Node:
    """`sum(abs(x) ** ord) ** (1 / ord)` along `axis`, or its limit for an infinite `ord`. Order 0 counts non-zeros."""
    return reduced(partial(library.vector_norm, p=ord), _inexact(x, dtype), axis, keepdims)


def norm(
    A: Node,
    ord: float | str | None = None,
    dim: Ints | None = None,
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
) -> Node:
    """A vector norm along one axis, or a matrix norm along two. With no `ord`, the root of the sum of squares.

    A matrix norm's `ord` is "fro", "nuc", 1, -1, 2, -2, inf or -inf.
    """
    if not isinstance(ord, int | float | str | None):
        raise TypeError(f"`ord` is {ord!r}. Pass a number, 'fro' or None.")
    axes = axes_or_all(dim, A.ndim)
    if ord is None or (ord == "fro" and len(axes) == 2):
        return vector_norm(A, 2, dim, keepdim, dtype=dtype)
    if len(axes) != 2 and not isinstance(ord, str):
        return vector_norm(A, ord, dim, keepdim, dtype=dtype)
    if len(axes) != 2:
        raise ValueError(f"`ord` {ord!r} is for a matrix, and got axes {axes}. Pass two axes.")
    return reduced(partial(library.matrix_norm, ord=ord), _inexact(A, dtype), axes, keepdim)


def lp_norm(input: Node, axis: Ints, p: int = 2, keep_dims: bool = False, epsilon: float = 1e-12) -> Node:
    """The p-norm along `axis`, but no less than `epsilon`."""
    require_float(input)
    return prims.maximum(vector_norm(input, p, axis, keep_dims), epsilon)


def euclidean_norm(x: Node, axes: Ints, keep_dims: bool = False) -> Node:
    """The root of the sum of squares along `axes`, in the dtype of `x`."""
    source = x if x.dtype.is_float else prims.cast(x, dtypes.float64)
    return prims.cast(vector_norm(source, 2, axes, keep_dims), x.dtype)


@in_float
def cdist_grad(grad: Node, x1: Node, x2: Node, cdist: Node, p: float = 2.0) -> Node:
    """The gradient of Cdist with respect to `x1`, given that of its result `cdist`."""
    differences = row_differences(x1, x2, p)
    for name, x in (("grad", grad), ("cdist", cdist)):
        require_shape(name, x, differences.shape[:-1])
    if p == 0:
        return prims.constant(0, x1.dtype, x1.shape)
    if math.isinf(p):
        magnitudes = prims.absolute(differences)  # `cdist` itself may have been rounded
        is_largest = prims.equal(magnitudes, largest_magnitude(magnitudes, [differences.ndim - 1]))
        slope = prims.select(is_largest, norm_slope(differences, magnitudes, 2), 0)
    else:
        slope = norm_slope(differences, expand_dims(cdist, -1), p)
    rows = prims.sum_to_shape(expand_dims(grad, -1) * slope, expand_dims(x1, -2).shape)
    return prims.reshape(rows, x1.shape)


def _spread(measure: Callable[..., Node], x: Node, axis: Ints | None, ddof: int | bool, keepdims: bool) -> Node:
    if not isinstance(ddof, int):
        raise TypeError(f"`ddof` is {ddof!r}. Pass an int or a bool.")
    return reduced(partial(measure, correction=ddof), x, axis, keepdims)


def var(input: Node, axis: Ints | None = None, ddof: int | bool = 0, keepdims: bool = False) -> Node:
    """The sum of squared deviations from the mean along `axis`, divided by their number less `ddof`."""
    return _spread(library.variance, input, axis, ddof, keepdims)


def std(input: Node, axis: Ints | None = None, ddof: int | bool = 0, keepdims: bool = False) -> Node:
    """The square root of `var`."""
    return _spread(library.standard_deviation, input, axis, ddof, keepdims)


def var_mean(input: Node, axis: Ints | None = None, ddof: int | bool = 0, keepdims: bool = False) -> tuple[Node, Node]:
    """`var`, and the mean."""
    return var(input, axis, ddof, keepdims), reduced(mean_over, input, axis, keepdims)


def std_mean(input: Node, axis: Ints | None = None, ddof: int | bool = 0, keepdims: bool = False) -> tuple[Node, Node]:
    """`std`, and the mean."""
    return std(input, axis, ddof, keepdims), reduced(mean_over, input, axis, keepdims)


def reduce_std(x: Node, axis: Ints = (), unbiased: bool = True, keep_dims: bool = False) -> tuple[Node, Node]:
    """The standard deviation and the mean along `axis`."""
    return std_mean(x, axis, unbiased, keep_dims)
