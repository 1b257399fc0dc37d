"""Powers, logarithms, and trigonometric and hyperbolic functions."""

from __future__ import annotations

import math

import numpy as np

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .activation import sigmoid
from .checks import Value
from .classify import isinf
from .operands import alike, rounded_once

_LARGEST_MULTIPLIED_POWER = 3  # beyond, the products would lose more than pow does
_LARGEST_COMPLEX_POWER = 100  # up to here, products are closer than the way through the logarithm
_SQUARE_HIDES_ONE = 2.0**28  # x * x + 1 == x * x from here on


def _largest_exponent(x: Node) -> int:
    return int(np.finfo(dtypes.to_numpy(x.dtype)).maxexp)


def whole_power(x: Node, exponent: int) -> Node:
    """By repeated squaring, for a positive exponent."""
    if exponent == 1:
        return x
    half = whole_power(x, exponent // 2)
    return half * half * x if exponent % 2 else half * half


def pow(input: Value, exponent: Value) -> Node:
    """`input ** exponent`. Integers stay integers, so a negative exponent gives 0 unless the base is 1 or -1."""
    base, power = alike(input, exponent)
    if base.dtype.is_complex and not isinstance(exponent, Node):
        if (whole := exponent.real) == exponent and 0 < abs(whole) <= _LARGEST_COMPLEX_POWER and whole == int(whole):
            product = whole_power(base, abs(int(whole)))
            return product if whole > 0 else 1 / product
        if exponent == 0.5:
            return prims.sqrt(base)
    if base.dtype.is_float and not isinstance(exponent, Node):
        if exponent in range(1, _LARGEST_MULTIPLIED_POWER + 1):
            return rounded_once(whole_power)(base, int(exponent))
        if exponent in (0.5, -0.5, -1):  # roots as in NumPy: that of -inf is NaN
            return prims.sqrt(base) if exponent > 0 else reciprocal(base) if exponent == -1 else rsqrt(base)
    return prims.power(base, power)


def reciprocal(input: Node) -> Node:
    """`1 / input`."""
    return 1 / input


def rsqrt(input: Node) -> Node:
    """`1 / sqrt(input)`."""
    return 1 / prims.sqrt(input) if input.dtype.is_complex else _rsqrt(input)


@rounded_once
def _rsqrt(x: Node) -> Node:
    return prims.custom_gradient(1 / prims.sqrt(x), [x], lambda dy, y: [-0.5 * dy * y * y * y])


def hypot(input: Value, other: Value) -> Node:
    """`sqrt(input**2 + other**2)`, without overflow or underflow on the way."""
    return _hypot(*alike(input, other))


@rounded_once
def _hypot(x: Node, y: Node) -> Node:
    size = prims.maximum(prims.absolute(x), prims.absolute(y))
    edge, step = (2.0 ** int(share * _largest_exponent(x)) for share in (0.4, 0.7))
    scale, unscale = (
        prims.select(size > edge, 1 / each, prims.select(size < 1 / edge, each, prims.constant(1, x.dtype)))
        for each in (step, 1 / step)
    )
    u, v = x * scale, y * scale
    result = prims.select(isinf(x) | isinf(y), math.inf, prims.sqrt(prims.fma(u, u, v * v)) * unscale)
    return prims.custom_gradient(result, [x, y], lambda dz, z: [dz * (x / z), dz * (y / z)])


def exp2(input: Node) -> Node:
    """`2 ** input`."""
    return prims.exp2(input)


def expm1(input: Node) -> Node:
    """`exp(input) - 1`, accurate near zero."""
    return prims.expm1(input)


def ldexp(x: Value, other: Value) -> Node:
    """`x * 2 ** other`."""
    return _ldexp(*alike(x, other))


@rounded_once
def _ldexp(x: Node, exponent: Node) -> Node:
    """In three steps, since the power of two alone may not fit the dtype."""
    limit = _largest_exponent(x) - 4
    exponent = prims.maximum(prims.minimum(exponent, 3 * limit), -3 * limit)
    step = prims.trunc(exponent / 3)
    return x * prims.exp2(step) * prims.exp2(step) * prims.exp2(exponent - 2 * step)


def log2(input: Node) -> Node:
    """The logarithm to base 2."""
    return prims.log2(input)


def log10(input: Node) -> Node:
    """The logarithm to base 10."""
    return prims.log10(input)


def log1p(input: Node) -> Node:
    """`log(1 + input)`, accurate near zero."""
    return prims.log1p(input)


def logaddexp(input: Value, other: Value) -> Node:
    """`log(exp(input) + exp(other))`, without overflow."""
    x, y = alike(input, other)
    return _log_of_sum(x, y, log_of_base=1.0)


def logaddexp2(input: Value, other: Value) -> Node:
    """`log2(2 ** input + 2 ** other)`, without overflow."""
    x, y = alike(input, other)
    return _log_of_sum(x, y, log_of_base=math.log(2))


@rounded_once
def _log_of_sum(x: Node, y: Node, *, log_of_base: float) -> Node:
    larger = prims.maximum(x, y)
    gap = prims.minimum(x, y) - prims.select(isinf(larger), 0, larger)  # two equal infinities have no difference
    gap = prims.minimum(gap, 0) * log_of_base
    result = prims.fma(prims.log1p(prims.exp_nonpositive(gap)), 1 / log_of_base, larger)
    lead = prims.select(prims.equal(x, y) & isinf(x), 0, x - y) * log_of_base
    return prims.custom_gradient(result, [x, y], lambda dz, _: [dz * sigmoid(lead), dz * sigmoid(-lead)])


def sin(input: Node) -> Node:
    """The sine."""
    return prims.sin(input)


def cos(input: Node) -> Node:
    """The cosine."""
    return prims.cos(input)


def tan(input: Node) -> Node:
    """The tangent."""
    return prims.tan(input)


def asin(input: Node) -> Node:
    """The inverse sine."""
    return prims.asin(input)


def acos(input: Node) -> Node:
    """The inverse cosine."""
    return prims.acos(input)


def atan(input: Node) -> Node:
    """The inverse tangent."""
    return prims.atan(input)


def atan2(input: Value, other: Value) -> Node:
    """The angle of the point (`other`, `input`), from -pi to pi."""
    return prims.atan2(input, other)


@rounded_once
def deg2rad(x: Node) -> Node:
    """Degrees as radians."""
    return x * (math.pi / 180)


@rounded_once
def rad2deg(x: Node) -> Node:
    """Radians as degrees."""
    return x * (180 / math.pi)


def _halved_near_overflow(x: Node) -> tuple[Node, Node]:
    """Where exp(|x|) is about to overflow although half of it may not; and |x|, halved there."""
    size = prims.absolute(x)
    large = size > (_largest_exponent(x) - 1) * math.log(2)
    return large, prims.select(large, size * 0.5, size)


@rounded_once
def sinh(input: Node) -> Node:
    """The hyperbolic sine."""
    large, size = _halved_near_overflow(input)
    rest = prims.expm1(size)
    result = prims.select(large, rest * 0.5 * rest, (rest + rest / (rest + 1)) * 0.5)
    return prims.custom_gradient(prims.copysign(result, input), [input], lambda dy, _: [dy * cosh(input)])


@rounded_once
def cosh(input: Node) -> Node:
    """The hyperbolic cosine."""
    large, size = _halved_near_overflow(input)
    grown = prims.exp(size)
    result = prims.select(large, grown * 0.5 * grown, prims.fma(grown, 0.5, 0.5 / grown))
    return prims.custom_gradient(result, [input], lambda dy, _: [dy * sinh(input)])


def _log_of_about_twice(size: Node, less_one: Node) -> Node:
    """log(1 + less_one), which for a large size is log(2 * size): `less_one` may have overflowed there."""
    large = size > _SQUARE_HIDES_ONE
    logarithm = prims.log1p(prims.select(large, size - 1, less_one))
    return prims.select(large, logarithm + math.log(2), logarithm)


@rounded_once
def asinh(input: Node) -> Node:
    """The inverse hyperbolic sine."""
    size, square = prims.absolute(input), input * input
    result = prims.copysign(_log_of_about_twice(size, size + square / (1 + prims.sqrt(square + 1))), input)
    return prims.custom_gradient(result, [input], lambda dy, _: [dy / hypot(input, 1)])


@rounded_once
def acosh(input: Node) -> Node:
    """The inverse hyperbolic cosine."""
    excess = prims.select(input < 1, math.nan, input - 1)
    result = _log_of_about_twice(input, excess + prims.sqrt(excess * (input + 1)))
    return prims.custom_gradient(result, [input], lambda dy, _: [dy / (prims.sqrt(excess) * prims.sqrt(input + 1))])


@rounded_once
def atanh(input: Node) -> Node:
    """The inverse hyperbolic tangent."""
    size = prims.absolute(input)
    ratio = prims.select(size > 1, math.nan, (size + size) / (1 - size))
    result = prims.copysign(prims.log1p(ratio) * 0.5, input)
    return prims.custom_gradient(result, [input], lambda dy, _: [dy / ((1 - input) * (1 + input))])
