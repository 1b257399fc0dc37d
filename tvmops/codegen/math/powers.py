"""pow and fmod."""

from __future__ import annotations

import math
from fractions import Fraction

from ..values import Val
from . import coefficients
from .exponentials import reduce_sum_by_ln2, times_power_of_two
from .floats import LN2, copysign, exact_product, exact_sum, format_of, polynomial, residual, split_constant
from .logarithms import decompose, is_not_positive_normal


def _half_log(x: Val) -> tuple[Val, Val]:
    """log(x) / 2 = n * ln(2) / 2 + atanh(s), as a sum of two floats that is some 12 bits more precise than one."""
    b, form = x.builder, format_of(x)
    n, f = decompose(x)
    divisor = f + 2
    reciprocal = 1 / divisor
    s = f * reciprocal
    s_low = b.fma(s, (divisor - 2) - f, residual(f, s, divisor)) * reciprocal

    square, square_low = exact_product(s, s)
    cube, cube_low = exact_product(square, s)
    third, third_low = split_constant(Fraction(1, 3), form.precision, form.precision)
    series = b.fma(square, polynomial(square, coefficients.ATANH), third_low)
    factor, factor_low = exact_sum(b.const(third, x.dtype), series)
    tail, low = exact_product(cube, factor)
    low = b.fma(cube, factor_low, b.fma(b.fma(square_low, s, cube_low), factor, low))
    low = low + b.fma(b.fma(square, square, square), s_low, s_low)

    ln2_high, ln2_low = split_constant(LN2 / 2, form.precision - form.exponent_bits, form.precision)
    high, lost = exact_sum(n * ln2_high, s)
    high, lost_again = exact_sum(high, tail)
    return high, b.fma(n, ln2_low, low + lost + lost_again)


def _exp_of_sum(high: Val, low: Val) -> Val:
    """Off by well under half an ulp before its last rounding, so a power that is a float comes out exactly."""
    b = high.builder
    shifted, r, r_low = reduce_sum_by_ln2(high, low)
    r, r_low = exact_sum(r, r_low)
    linear, lost = exact_sum(b.const(1, r.dtype), r)
    rest = b.fma(r * r, polynomial(r, coefficients.EXPM1), b.fma(r_low, linear, lost))
    return times_power_of_two(linear + rest, shifted, high)


def power(x: Val, y: Val) -> Val:
    b, form = x.builder, format_of(x)
    x, y = b.matched(x, y)
    size = abs(x)
    huge = 2.0 ** (form.precision + form.exponent_bits)  # acts as infinity does: even, and saturates all but 1
    bounded = b.minimum(huge, b.maximum(-huge, y))
    twice = bounded + bounded
    log_high, log_low = _half_log(size)
    high, low = exact_product(log_high, twice)
    usual = _exp_of_sum(high, b.fma(log_low, twice, low))

    def unusual() -> Val:
        at_an_end = size.equals(0) | size.equals(math.inf)
        result = b.select(at_an_end, b.select((size < 1) ^ (y < 0), 0, b.const(math.inf, x.dtype)), usual)
        whole, half = b.intrinsic("rint", y).equals(y), bounded * 0.5
        result = b.select(whole & ~b.intrinsic("rint", half).equals(half), copysign(result, x), result)
        undefined = ((x < 0) & ~(whole | at_an_end)) | x.is_nan() | y.is_nan()
        result = b.select(y.equals(0) | x.equals(1), 1, b.select(undefined, math.nan, result))
        return b.rarely((size > 0) & (size < form.smallest_normal), result, lambda: b.libm("pow", x, y))

    return b.rarely(is_not_positive_normal(x) | y.is_nan(), usual, unusual)


def fmod(x: Val, y: Val) -> Val:
    """Exact. While the quotient is small enough to count in ones, rounding can only make it one too large."""
    b = x.builder
    x, y = b.matched(x, y)
    size, step = abs(x), abs(y)
    quotient = b.intrinsic("trunc", size / step)
    rest = residual(size, quotient, step)
    usual = copysign(rest + b.select(rest < 0, step, 0), x)
    exact = (quotient < 2.0 ** format_of(x).precision) & b.is_finite(rest)
    return b.rarely(~exact, usual, lambda: b.libm("fmod", x, y))
