"""What the elementary functions share: float formats, polynomials and arithmetic without rounding error."""

from __future__ import annotations

import functools
import math
import struct
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from ..values import Operand, Val

Table = Mapping[str, Sequence[float]]  # a polynomial for each dtype
_BITS = 256
_LONG_POLYNOMIAL, _UNPAIRED_TERMS = 11, 2


def _arctangent_of_reciprocal(n: int, hyperbolic: bool = False) -> Fraction:
    sign = 1 if hyperbolic else -1
    terms = (sign**k * ((1 << _BITS) // ((2 * k + 1) * n ** (2 * k + 1))) for k in range(_BITS // 3))
    return Fraction(sum(terms), 1 << _BITS)


LN2 = 2 * _arctangent_of_reciprocal(3, hyperbolic=True)
LN10 = 3 * LN2 + 2 * _arctangent_of_reciprocal(9, hyperbolic=True)
PI = 16 * _arctangent_of_reciprocal(5) - 4 * _arctangent_of_reciprocal(239)


class Format(NamedTuple):
    dtype: str
    signed: str
    unsigned: str
    width: int
    fraction_bits: int
    bias: int

    @property
    def precision(self) -> int:
        return self.fraction_bits + 1

    @property
    def exponent_bits(self) -> int:
        return self.width - self.precision

    @property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.bias)

    @property
    def rounder(self) -> float:
        """Adding this rounds to an integer and leaves that integer in the low bits of the sum."""
        return 1.5 * 2.0**self.fraction_bits

    def bits(self, value: float) -> int:
        return int.from_bytes(struct.pack("<f" if self.width == 32 else "<d", value), "little", signed=True)


FLOAT32 = Format("float32", "int32", "uint32", 32, 23, 127)
FLOAT64 = Format("float64", "int64", "uint64", 64, 52, 1023)


def format_of(value: Val) -> Format:
    return {"float32": FLOAT32, "float64": FLOAT64}[value.dtype]


def split_constant(value: Fraction, *widths: int) -> list[float]:
    """Floats with so many significant bits each, whose sum approaches `value`."""
    parts = []
    for width in widths:
        unit = Fraction(2) ** (math.frexp(value)[1] - width)
        part = round(value / unit) * unit
        parts.append(float(part))
        value -= part
    return parts


def horner(x: Val, coefficients: Sequence[Operand]) -> Val:
    """Two or more coefficients, lowest power first."""
    if len(coefficients) >= _LONG_POLYNOMIAL:
        # The high terms, whose rounding hardly matters, go in pairs: that halves the chain of dependent steps.
        low, high = coefficients[:_UNPAIRED_TERMS], coefficients[_UNPAIRED_TERMS:]
        pairs: list[Operand] = [x.builder.fma(x, odd, even) for even, odd in zip(high[::2], high[1::2])]
        return horner(x, [*low, horner(x * x, [*pairs, *high[2 * len(pairs) :]])])
    total = x.builder.fma(x, coefficients[-1], coefficients[-2])
    for coefficient in reversed(coefficients[:-2]):
        total = x.builder.fma(total, x, coefficient)
    return total


def polynomial(x: Val, table: Table) -> Val:
    return horner(x, table[x.dtype])


def copysign(magnitude: Operand, sign: Val) -> Val:
    return sign.builder.intrinsic("copysign", magnitude, sign)


def with_sign_of(positive: Val, sign: Val) -> Val:
    """`positive`, negated if `sign` is negative. One instruction less than copysign."""
    form = format_of(sign)
    return (positive.view(form.signed) ^ (sign.view(form.signed) & form.bits(-0.0))).view(form.dtype)


def power_of_two(biased: Val, form: Format) -> Val:
    """The float whose exponent field is the low bits of `biased`, an integer or a sum with `Format.rounder`."""
    return (biased.view(form.unsigned) << form.fraction_bits).view(form.dtype)


def exact_product(left: Val, right: Val) -> tuple[Val, Val]:
    """The rounded product and what the rounding lost."""
    product = left * right
    if left.builder.has_fma:
        return product, left.builder.fma(left, right, -product)
    (left_high, left_low), (right_high, right_low) = _halves(left), _halves(right)
    lost = left_high * right_high - product + left_high * right_low + left_low * right_high
    return product, lost + left_low * right_low


def residual(target: Val, left: Val, right: Val) -> Val:
    """`target - left * right` rounded once, for a product that is zero or within a factor of two of `target`."""
    if left.builder.has_fma:
        return left.builder.fma(-left, right, target)
    product, lost = exact_product(left, right)
    return target - product - lost


def _halves(value: Val) -> tuple[Val, Val]:
    """Veltkamp's split into two floats of half the precision each."""
    scaled = value * (2.0 ** ((format_of(value).precision + 1) // 2) + 1)
    high = scaled - (scaled - value)
    return high, value - high


def exact_sum(larger: Val, smaller: Val) -> tuple[Val, Val]:
    """The rounded sum and what the rounding lost. `larger` may also be zero."""
    total = larger + smaller
    return total, (larger - total) + smaller


def widened_without_fma(function: Callable[[Val], Val]) -> Callable[[Val], Val]:
    """For functions whose float32 code is accurate enough only with a fused multiply-add."""

    @functools.wraps(function)
    def compute(x: Val) -> Val:
        return function(x) if x.builder.has_fma else function(x.to("float64")).to(x.dtype)

    return compute
