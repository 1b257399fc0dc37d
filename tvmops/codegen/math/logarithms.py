"""The logarithms. Each writes its argument as 2**n * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2)."""

from __future__ import annotations

import math
from fractions import Fraction

from ..values import Val
from . import coefficients
from .floats import FLOAT32, LN2, LN10, copysign, exact_product, format_of, horner, polynomial, split_constant


def decompose(x: Val) -> tuple[Val, Val]:
    """n as a float, and f, for a positive normal x."""
    b, form = x.builder, format_of(x)
    lowest = form.bits(math.sqrt(0.5))
    if form is FLOAT32:
        moved = b.wrapping("sub", x.view(form.signed), lowest)
        n = (moved >> form.fraction_bits).to(form.dtype)
    else:  # before AVX-512, x86 can neither convert vectors of int64 nor shift them with their sign
        moved = b.wrapping("add", x.view(form.unsigned), form.bits(1.0) - lowest)
        biased = (moved >> form.fraction_bits) | form.bits(form.rounder)
        n = biased.view(form.dtype) - (form.rounder + form.bias)
    mantissa = (moved & (1 << form.fraction_bits) - 1) + lowest
    return n, mantissa.view(form.dtype) - 1


def is_not_positive_normal(x: Val) -> Val:
    """One addition moves the positive normal floats to the bottom of the signed integers."""
    form = format_of(x)
    bottom, first = form.bits(-0.0), form.bits(form.smallest_normal)
    moved = x.builder.wrapping("add", x.view(form.signed), -bottom - first)
    return moved > bottom + (form.bits(math.inf) - 1 - first)


def _curve(f: Val) -> tuple[Val, Val]:
    """Two factors whose product is log(1 + f) - f."""
    if f.dtype == "float32":
        return f * f, polynomial(f, coefficients.LOG)
    # log(1 + f) = 2 * atanh(s) needs a third of the terms, and 2 * s = f - s * f hides the error of s.
    minus_s = f / (-2 - f)
    square = minus_s * minus_s
    return minus_s, f.builder.fma(square, horner(square, [-term for term in coefficients.LOG[f.dtype]]), f)


def _log_of_special(x: Val) -> Val:
    """The logarithm of zero, a negative number, infinity or NaN."""
    b = x.builder
    return b.select(x.equals(0), -math.inf, b.select(x < 0, math.nan, x))


def _with_special_cases(name: str, x: Val, usual: Val) -> Val:
    b = x.builder

    def unusual() -> Val:
        subnormal = (x > 0) & (x < format_of(x).smallest_normal)
        return b.rarely(subnormal, _log_of_special(x), lambda: b.libm(name, x))

    return b.rarely(is_not_positive_normal(x), usual, unusual)


def log(x: Val) -> Val:
    b, (n, f) = x.builder, decompose(x)
    return _with_special_cases("log", x, b.fma(n, float(LN2), b.fma(*_curve(f), f)))


def _log_to_base(name: str, x: Val, log_of_base: Fraction) -> Val:
    """Exact for whole powers of the base."""
    b, form, (n, f) = x.builder, format_of(x), decompose(x)
    scale, scale_low = split_constant(1 / log_of_base, form.precision, form.precision)
    step, step_low = split_constant(LN2 / log_of_base, form.precision - form.exponent_bits, form.precision)
    left, right = _curve(f)
    small = b.fma(left * right, scale, b.fma(f, scale_low, n * step_low))
    product, lost = exact_product(f, b.const(scale, x.dtype))
    fraction = b.fma(f, scale, small) if b.has_fma else product + (lost + small)
    return _with_special_cases(name, x, b.fma(n, step, fraction))


def log2(x: Val) -> Val:
    return _log_to_base("log2", x, LN2)


def log10(x: Val) -> Val:
    return _log_to_base("log10", x, LN10)


def log1p(x: Val) -> Val:
    b, total = x.builder, x + 1
    n, f = decompose(total)
    lost = (x - (total - 1)) / total  # what rounding the sum took from its logarithm
    usual = copysign(b.fma(n, float(LN2), b.fma(*_curve(f), lost) + f), x)
    return b.rarely(is_not_positive_normal(total), usual, lambda: _log_of_special(total))
