"""log and log1p. Each writes its argument as 2**n * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2)."""

from __future__ import annotations

import math

from ..builder import Val
from . import coefficients
from .floats import FLOAT32, LN2, copysign, format_of, horner, polynomial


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


def _log1p_near_zero(f: Val, addend: Val | None = None) -> Val:
    """log(1 + f), plus an `addend` that is far smaller."""
    b = f.builder
    if f.dtype == "float32":
        left, right = f * f, polynomial(f, coefficients.LOG)
    else:  # log(1 + f) = 2 * atanh(s) needs a third of the terms, and 2 * s = f - s * f hides the error of s
        left = f / (-2 - f)
        square = left * left
        right = b.fma(square, horner(square, [-term for term in coefficients.LOG[f.dtype]]), f)
    return b.fma(left, right, f) if addend is None else b.fma(left, right, addend) + f


def _log_of_special(x: Val) -> Val:
    """The logarithm of zero, a negative number, infinity or NaN."""
    b = x.builder
    return b.select(x.equals(0), -math.inf, b.select(x < 0, math.nan, x))


def log(x: Val) -> Val:
    b = x.builder

    def unusual() -> Val:
        subnormal = (x > 0) & (x < format_of(x).smallest_normal)
        return b.rarely(subnormal, _log_of_special(x), lambda: b.libm("log", x))

    n, f = decompose(x)
    return b.rarely(is_not_positive_normal(x), b.fma(n, float(LN2), _log1p_near_zero(f)), unusual)


def log1p(x: Val) -> Val:
    b, total = x.builder, x + 1
    n, f = decompose(total)
    lost = (x - (total - 1)) / total  # what rounding the sum took from its logarithm
    usual = copysign(b.fma(n, float(LN2), _log1p_near_zero(f, lost)), x)
    return b.rarely(is_not_positive_normal(total), usual, lambda: _log_of_special(total))
