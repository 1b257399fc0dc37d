"""erf and erfc."""

from __future__ import annotations

import math

from ..values import Val
from . import coefficients
from .exponentials import expm1_near_zero, reduce_sum_by_ln2
from .floats import LN2, exact_product, format_of, polynomial, power_of_two, residual, widened_without_fma, with_sign_of

_ERF_IS_ONE = {"float32": 4.0, "float64": 6.0}


@widened_without_fma
def erf(x: Val) -> Val:
    """An odd polynomial below 1. Beyond, the fourth root of erfc is smooth enough for a polynomial, without exp."""
    b = x.builder
    size = b.minimum(_ERF_IS_ONE[x.dtype], abs(x))
    near = b.fma(size, polynomial(size * size, coefficients.ERF_NEAR), size)
    fourth_root = polynomial(size - 1, coefficients.ERF_FAR)
    root = fourth_root * fourth_root
    return with_sign_of(b.select(size < 1, near, b.fma(-root, root, 1)), x)


@widened_without_fma
def erfc(x: Val) -> Val:
    """exp(-x * x) * (1 + p) / (1 + 2 * x), with a small p. What each step rounds away is added to the exponent."""
    b, form = x.builder, format_of(x)
    offset = form.bias + form.precision  # as in exp_nonpositive
    size = b.minimum(math.sqrt(offset * LN2), abs(x))
    v = size / (size + 3)
    p = v * polynomial(v - 0.5, coefficients.ERFC)
    top, bottom = p + 1, b.fma(size, 2, 1)
    ratio = top / bottom
    lost = b.fma(ratio, b.fma(size, -2, bottom - 1), residual(top, ratio, bottom) + (p - (top - 1)))
    square, square_low = exact_product(size, -size)
    shifted, r, r_low = reduce_sum_by_ln2(square, b.fma(lost, 1 - p, square_low), offset)
    scaled = ratio * 2.0**-form.precision
    tail = b.fma(scaled, expm1_near_zero(r + r_low), scaled) * power_of_two(shifted, form)
    return b.select(x < 0, 2 - tail, tail)
