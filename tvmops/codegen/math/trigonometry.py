"""sin, cos and tan. Each writes the size of its argument as n * pi / 2 + r, with an integer n and a small r."""

from __future__ import annotations

from typing import NamedTuple

from ..values import Val
from . import coefficients
from .floats import (
    PI,
    exact_product,
    exact_sum,
    format_of,
    horner,
    polynomial,
    residual,
    split_constant,
    widened_without_fma,
    with_sign_of,
)


class _Reduced(NamedTuple):
    n: Val  # in the low bits of an unsigned integer
    r: Val
    r_and_rest: tuple[Val, Val]  # twice as precise; costs nothing unless it is used
    too_large: Val


def _reduce(x: Val) -> _Reduced:
    b, form, size = x.builder, format_of(x), abs(x)
    shifted = b.fma(size, float(2 / PI), form.rounder)
    n = shifted - form.rounder
    if b.has_fma:
        n_bits = 20 if form.width == 32 else 40
        first, second, last = split_constant(-PI / 2, *[form.precision] * 3)
        exact = b.fma(n, first, size)
        r = b.fma(n, last, b.fma(n, second, exact))
        product, product_low = exact_product(n, b.const(second, x.dtype))
        high, lost = exact_sum(exact, product)
        precise = exact_sum(high, b.fma(n, last, product_low) + lost)
    else:  # parts so short that their products with n are exact
        n_bits = 20
        first, second, third, last = split_constant(-PI / 2, *[form.precision - n_bits] * 3, form.precision)
        high, lost = exact_sum(size + n * first, n * second)
        high, lost_again = exact_sum(high, n * third)
        precise = exact_sum(high, lost + lost_again + n * last)
        r = precise[0]
    return _Reduced(shifted.view(form.unsigned), r, precise, size > 2.0**n_bits)


def _sine(r: Val, n: Val) -> Val:
    """sin(n * pi / 2 + r)."""
    b, form, square = r.builder, format_of(r), r * r
    sine = b.fma(r * square, polynomial(square, coefficients.SIN), r)
    cosine = horner(square, [1.0, *coefficients.COS[r.dtype]])
    return with_sign_of(b.select(_is_odd(n, r), cosine, sine), (n << form.width - 2).view(r.dtype))


def _is_odd(n: Val, like: Val) -> Val:
    form = format_of(like)
    return (n << form.width - 1).view(form.signed) < 0


@widened_without_fma
def sin(x: Val) -> Val:
    b, reduced = x.builder, _reduce(x)
    return b.rarely(reduced.too_large, with_sign_of(_sine(reduced.r, reduced.n), x), lambda: b.libm("sin", x))


@widened_without_fma
def cos(x: Val) -> Val:
    b, reduced = x.builder, _reduce(x)
    return b.rarely(reduced.too_large, _sine(reduced.r, b.wrapping("add", reduced.n, 1)), lambda: b.libm("cos", x))


@widened_without_fma
def tan(x: Val) -> Val:
    """With cot(r) = 1 / r - c, this is c - 1 / r for an odd n, and r + r * r * c / (1 - r * c) for an even one."""
    b, reduced = x.builder, _reduce(x)
    (r, rest), odd = reduced.r_and_rest, _is_odd(reduced.n, x)
    square = r * r
    c = r * polynomial(square, coefficients.COT)
    quotient = b.select(odd, -1, square * c) / b.select(odd, r, b.fma(-r, c, 1))
    large, small = b.select(odd, quotient, r), b.select(odd, c, quotient)
    rough = large + small
    lost = b.select(odd, residual(b.const(-1, x.dtype), quotient, r) * -quotient, 0)
    usual = large + (small + b.fma(b.fma(rough, rough, 1), rest, lost))
    return b.rarely(reduced.too_large, with_sign_of(usual, x), lambda: b.libm("tan", x))
