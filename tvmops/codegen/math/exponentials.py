"""exp, exp2, expm1 and tanh. Each writes its argument as n * ln 2 + r, with an integer n and a small r."""

from __future__ import annotations

import math
from fractions import Fraction

from ..values import Val
from . import coefficients
from .floats import FLOAT32, LN2, copysign, format_of, horner, polynomial, power_of_two, split_constant, with_sign_of

_LN2 = float(LN2)


def _first_step(x: Val, offset: int) -> tuple[Val, Val, Val, float]:
    """A float with n + offset in its low bits; n; an exact rough r; and what r still lacks for each unit of n."""
    b, form = x.builder, format_of(x)
    rounder = form.rounder + offset
    shifted = b.fma(x, 1 / _LN2, rounder)
    n = shifted - rounder
    high, low = split_constant(-LN2, form.precision - form.exponent_bits, form.precision)
    return shifted, n, b.fma(n, high, x), low


def reduce_by_ln2(x: Val, offset: int = 0) -> tuple[Val, Val]:
    """A float with n + offset in its low bits, and r."""
    shifted, n, rough, low = _first_step(x, offset)
    return shifted, x.builder.fma(n, low, rough)


def reduce_sum_by_ln2(x: Val, small: Val, offset: int = 0) -> tuple[Val, Val, Val]:
    """The same for x + small, with r as a sum of two floats."""
    shifted, n, rough, low = _first_step(x, offset)
    return shifted, rough, x.builder.fma(n, low, small)


def exp_near_zero(r: Val, scale: float = 1.0) -> Val:
    """exp(r) * scale, for a power of two `scale`."""
    # Without a fused multiply-add, a longer polynomial makes up for the extra roundings.
    terms = coefficients.EXP[r.dtype] if r.builder.has_fma else (1.0, *coefficients.EXPM1[r.dtype])
    return horner(r, [scale * coefficient for coefficient in (1.0, *terms)])


def expm1_near_zero(r: Val) -> Val:
    return r.builder.fma(r * r, polynomial(r, coefficients.EXPM1), r)


def times_power_of_two(value: Val, shifted: Val, x: Val) -> Val:
    """`value * 2**n` as the last step of exp(x), where `shifted` and n come from `reduce_by_ln2(x)`."""
    b, form = x.builder, format_of(x)
    n = shifted.view(form.unsigned)

    def near_the_ends() -> Val:
        # 2**n itself may not be a normal float, but its square root is.
        twice_biased = b.wrapping("add", n, 2 * form.bias)
        half = twice_biased >> 1
        scaled = value * power_of_two(half, form) * power_of_two(twice_biased - half, form)
        limit = 1.5 * form.bias * _LN2
        return b.select(x > limit, math.inf, b.select(x < -limit, 0, scaled))

    usual = b.wrapping("add", value.view(form.unsigned), n << form.fraction_bits).view(form.dtype)
    # Compared as integers, which catches NaN too and leaves the multipliers free.
    extreme = abs(x).view(form.signed) > form.bits((form.bias - 2) * _LN2)
    return b.rarely(extreme, usual, near_the_ends)


def exp(x: Val) -> Val:
    shifted, r = reduce_by_ln2(x)
    return times_power_of_two(exp_near_zero(r), shifted, x)


def exp2(x: Val) -> Val:
    rounder = format_of(x).rounder
    shifted = x + rounder
    return times_power_of_two(expm1_near_zero((x - (shifted - rounder)) * _LN2) + 1, shifted, x * _LN2)


def exp_nonpositive(x: Val) -> Val:
    """exp for x <= 0 or NaN, with the same bits and no branch."""
    form = format_of(x)
    # The power of two is too large by 2**precision and the polynomial too small, so only their product is subnormal.
    # At the lower bound the power's exponent field is 0: the result is zero without a slow underflow.
    offset = form.bias + form.precision
    shifted, r = reduce_by_ln2(x.builder.maximum(-offset * _LN2, x), offset)
    return exp_near_zero(r, 2.0**-form.precision) * power_of_two(shifted, form)


def expm1(x: Val) -> Val:
    b, form = x.builder, format_of(x)
    bounded = b.minimum((form.bias + 1.25) * _LN2, b.maximum(-(form.precision + 2) * _LN2, x))
    shifted, r = reduce_by_ln2(bounded, form.bias - 1)
    half_power = power_of_two(shifted, form)  # 2**n itself overflows just before the result does
    curve = r * r * polynomial(r, coefficients.EXPM1)
    half = b.fma(curve, half_power, b.fma(r, half_power, half_power - 0.5))
    return copysign(b.select(half_power.equals(0.5), r + curve, half + half), x)


def tanh(x: Val) -> Val:
    """With |x| = n * ln 4 + r and c = r * coth(r), this is r / c for n = 0 and 1 - (c - r) / (c + g * (c + r)) beyond.

    There g = (16**n - 1) / 2. The long step keeps the second form to results over 0.6, where it does not cancel.
    """
    b, form = x.builder, format_of(x)
    size = b.minimum((form.precision + 4) * _LN2 / 2, abs(x))
    shifted = b.fma(size, 0.5 / _LN2, form.rounder)
    minus_n = form.rounder - shifted
    r = b.fma(minus_n, 2 * _LN2, size)  # the slope falls faster than this product's error grows
    square = r * r
    series = polynomial(square, coefficients.COTH)
    c = b.fma(square, series, 1)
    exponent = shifted.view(form.unsigned) << form.fraction_bits + 2
    g = b.wrapping("add", exponent, form.bits(0.5)).view(form.dtype) - 0.5
    if b.has_fma and form is FLOAT32:  # the shortest form, which only here stays within 2 ulp
        minus_beyond = b.maximum(minus_n, -1)
        return with_sign_of(b.fma(minus_beyond, c, r) / b.fma(g, c + r, c) - minus_beyond, x)
    excess, beyond = square * series, minus_n < 0  # c - 1, which unlike c has lost nothing
    c_plus_r = (1 + r) + b.fma(minus_n, 2 * float(LN2 - Fraction(_LN2)), excess)
    gap = b.select(beyond, (1 - r) + excess, r * excess) / b.fma(g, c_plus_r, c)
    return with_sign_of(b.select(beyond, 1, r) - gap, x)
