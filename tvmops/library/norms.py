"""Norms, distances and variances. None overflows or underflows on the way to a result that fits its dtype."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .checks import axis_in, require_choice, require_float, require_least_rank
from .complex_numbers import complex_abs
from .composites.norms import biased_variance
from .factorisations import singular_values
from .operands import rounded_once
from .shape import expand_dims, movedim

# Squares of float64 numbers between 1 / _SAFE and _SAFE, and of their differences, can be summed as they are.
# The factor brings the others into that range, and is a power of two so that it rounds nothing.
_SAFE, _RESCALE = 1e120, 2.0**600
# From these sizes on, distances between rows are quicker as a matrix product.
_PRODUCT_SIDE, _PRODUCT_POINTS = 6, 1 << 18


def largest_magnitude(x: Node, axes: Sequence[int]) -> Node:
    """The largest of some magnitudes, or 0 if there are none."""
    return (prims.reduce_max if x.size else prims.reduce_sum)(x, axes)


def _squarable(x: Node, axes: Sequence[int]) -> tuple[Node, Node | None]:
    """`x` in float64, times a factor that lets its squares be summed, and that factor. Narrower types need none."""
    if x.dtype is not dtypes.float64:
        return prims.cast(x, dtypes.float64), None
    peak, one = largest_magnitude(prims.absolute(x), axes), prims.constant(1, x.dtype)
    factor = prims.select(peak > _SAFE, 1 / _RESCALE, prims.select(peak < 1 / _SAFE, _RESCALE, one))
    return x * factor, factor


def _root(square: Node, factor: Node | None) -> Node:
    """The square root without the factor. Its gradient at 0 is 0."""
    is_zero = prims.equal(square, 0)
    root = prims.select(is_zero, 0, prims.sqrt(prims.select(is_zero, 1, square)))
    return root if factor is None else root / factor


def _p_norm(x: Node, axes: Sequence[int], p: float) -> Node:
    """The p-norm of floats along `axes`, which are kept."""
    if p == 2:
        wide, factor = _squarable(x, axes)
        return prims.cast(_root(prims.reduce_sum(wide * wide, axes), factor), x.dtype)
    if p == 0:
        return prims.cast(prims.reduce_sum(prims.cast(~prims.equal(x, 0), dtypes.int64), axes), x.dtype)
    if p == 1:
        return prims.reduce_sum(prims.absolute(x), axes)
    dominant = (largest_magnitude if p > 0 else prims.reduce_min)(prims.absolute(x), axes)
    return dominant if math.isinf(p) else _general_norm(x, prims.stop_gradient(dominant), axes, p)


@rounded_once
def _general_norm(x: Node, dominant: Node, axes: Sequence[int], p: float) -> Node:
    unit = prims.select((dominant > 0) & (dominant < math.inf), dominant, 1)
    total = prims.reduce_sum(prims.power(prims.absolute(x) / unit, p), axes)
    wide_unit, wide_total = (prims.cast(each, dtypes.float64) for each in (unit, total))
    result = prims.cast(wide_unit * prims.power(wide_total, 1 / p), x.dtype)
    return prims.custom_gradient(result, [x], lambda dy, y: [dy * norm_slope(x, y, p)])


def norm_slope(x: Node, norm: Node, p: float) -> Node:
    """The derivative of a p-norm with respect to each element, taken as 0 where either is 0."""
    is_flat = prims.equal(x, 0) | prims.equal(norm, 0)
    ratio = prims.select(is_flat, 1, x) / prims.select(is_flat, 1, norm)
    if p == 2:
        return prims.select(is_flat, 0, ratio)
    return prims.select(is_flat, 0, prims.copysign(prims.power(prims.absolute(ratio), p - 1), x))


def vector_norm(x: Node, axes: Sequence[int], p: float) -> Node:
    """`sum(abs(x) ** p) ** (1 / p)`, or its limit for an infinite `p`. Order 0 counts non-zeros."""
    magnitudes = complex_abs(x) if x.dtype.is_complex else x
    require_float(magnitudes)
    return _p_norm(magnitudes, axes, p)


def matrix_norm(x: Node, axes: Sequence[int], ord: float | str) -> Node:
    """A norm of the matrices whose rows and columns lie along the two `axes`. "nuc", 2 and -2 need a host step."""
    require_choice("ord", ord, ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf))
    if ord in ("nuc", 2, -2):
        values = singular_values(movedim(x, axes, (-2, -1)))
        reducer = prims.reduce_sum if ord == "nuc" else largest_magnitude if ord == 2 else prims.reduce_min
        found = reducer(values, [values.ndim - 1])
        return prims.reshape(found, [1 if at in axes else size for at, size in enumerate(x.shape)])
    if ord == "fro":
        return vector_norm(x, axes, 2)
    summed, compared = axes if ord in (1, -1) else axes[::-1]
    extreme = largest_magnitude if ord in (1, math.inf) else prims.reduce_min
    return extreme(vector_norm(x, [summed], 1), [compared])


@rounded_once
def renorm(input: Node, p: float, axis: int, maxnorm: float) -> Node:
    """Scales down each slice along `axis` whose p-norm exceeds `maxnorm`, so that it has that norm."""
    if p <= 0 or maxnorm < 0:
        raise ValueError(f"`p` is {p} and `maxnorm` is {maxnorm}. Pass a positive `p`, and no negative `maxnorm`.")
    kept, wide = axis_in(axis, input.ndim), dtypes.float64
    size = _p_norm(prims.cast(input, wide), [other for other in range(input.ndim) if other != kept], p)
    is_long = size > maxnorm
    return input * prims.cast(prims.select(is_long, maxnorm / prims.select(is_long, size, 1), 1), input.dtype)


@rounded_once
def dist(input: Node, other: Node, p: float = 2) -> Node:
    """The p-norm of `input - other`."""
    difference = input - other
    return prims.reshape(vector_norm(difference, range(difference.ndim), p), ())


def row_differences(x1: Node, x2: Node, p: float) -> Node:
    """Each row of `x1` minus each row of `x2`."""
    for name, x in (("x1", x1), ("x2", x2)):
        require_least_rank(name, x, 2)
    if x1.shape[-1] != x2.shape[-1]:
        raise ValueError(f"got shapes {x1.shape} and {x2.shape}. Pass rows of one length.")
    if not p >= 0:
        raise ValueError(f"`p` is {p}. Pass a number from 0 to infinity.")
    return expand_dims(x1, -2) - expand_dims(x2, -3)


@rounded_once
def cdist(x1: Node, x2: Node, p: float = 2.0) -> Node:
    """The p-norm of the difference between each row of `x1` and each row of `x2`. The leading axes broadcast."""
    differences = row_differences(x1, x2, p)
    is_large = min(differences.shape[-3:]) >= _PRODUCT_SIDE and math.prod(differences.shape[-3:]) >= _PRODUCT_POINTS
    if p == 2 and is_large and x1.dtype is dtypes.float32:
        return _distances_by_product(x1, x2)
    return prims.reshape(vector_norm(differences, [differences.ndim - 1], p), differences.shape[:-1])


def _distances_by_product(x1: Node, x2: Node) -> Node:
    """From `|x|**2 + |y|**2 - 2 x.y` in float64, which has the digits to spare for what cancels in float32 rows."""
    highest = prims.maximum(*(prims.reduce_max(x, [x.ndim - 2]) for x in (x1, x2)))
    lowest = prims.minimum(*(prims.reduce_min(x, [x.ndim - 2]) for x in (x1, x2)))
    # Moving each column as far towards 0 as all its values allow removes an offset, and makes no value larger.
    offset = prims.stop_gradient(prims.select(lowest > 0, lowest, prims.select(highest < 0, highest, 0)))
    x, y = (prims.cast(each, dtypes.float64) - prims.cast(offset, dtypes.float64) for each in (x1, x2))
    of_x, of_y = (prims.reduce_sum(each * each, [each.ndim - 1]) for each in (x, y))
    total = of_x + prims.reshape(of_y, (*y.shape[:-2], 1, y.shape[-2]))
    square = total - 2 * prims.matmul(x, y, transpose_b=True)
    is_noise = square <= total * ((x.shape[-1] + 2) * 2.0**-52)  # so equal rows are exactly 0 apart
    square = prims.select(total < math.inf, prims.select(is_noise, 0, square), total)
    return prims.cast(_root(square, None), x1.dtype)


def _spread(x: Node, axes: Sequence[int], correction: float, rooted: bool) -> Node:
    if x.dtype.is_complex:
        real, imag = (_spread(part(x), axes, correction, rooted) for part in (prims.real, prims.imag))
        return complex_abs(prims.make_complex(real, imag)) if rooted else real + imag
    require_float(x)
    count = math.prod(x.shape[at] for at in axes)
    wide, factor = _squarable(x, axes)
    square = biased_variance(x if factor is None else wide, axes) * count / max(count - correction, 0)
    if rooted:
        return prims.cast(_root(square, factor), x.dtype)
    return prims.cast(square if factor is None else square / factor / factor, x.dtype)


def variance(x: Node, axes: Sequence[int], correction: float) -> Node:
    """The sum of the squared distances from the mean, divided by their number less `correction`. It is real."""
    return _spread(x, axes, correction, rooted=False)


def standard_deviation(x: Node, axes: Sequence[int], correction: float) -> Node:
    """The square root of `variance`."""
    return _spread(x, axes, correction, rooted=True)
