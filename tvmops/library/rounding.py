"""Rounding, signs and whole-number division."""

from __future__ import annotations

from collections.abc import Callable

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .checks import Value, require_float
from .classify import isfinite, isnan, signbit
from .complex_numbers import complex_abs, direction
from .operands import alike

_LARGEST_POWER_OF_TEN = 308


def _whole(rounding: Callable[[Node], Node], x: Node) -> Node:
    return rounding(x) if x.dtype.is_inexact else x


def floor(input: Node) -> Node:
    """Rounds downwards."""
    return _whole(prims.floor, input)


def ceil(input: Node) -> Node:
    """Rounds upwards."""
    return _whole(prims.ceil, input)


def trunc(input: Node) -> Node:
    """Rounds towards zero."""
    return _whole(prims.trunc, input)


def rint(input: Node) -> Node:
    """Rounds floats to the nearest whole number, and ties to the even one."""
    return prims.rint(input)


def round(input: Node, decimals: int = 0) -> Node:
    """Rounds to so many decimal places, and ties to the even digit."""
    if decimals == 0 or (decimals > 0 and not input.dtype.is_float):
        return _whole(prims.rint, input)
    x = input if input.dtype is dtypes.float32 and abs(decimals) <= 10 else prims.cast(input, dtypes.float64)
    scale = 10.0 ** min(abs(decimals), _LARGEST_POWER_OF_TEN)
    if decimals < 0:
        return prims.cast(prims.rint(x / scale) * scale, input.dtype)
    scaled = x * scale
    return prims.cast(prims.select(isfinite(scaled), prims.rint(scaled) / scale, prims.stop_gradient(x)), input.dtype)


def frac(x: Node) -> Node:
    """`x - trunc(x)`."""
    return x - trunc(x)


def absolute(input: Node) -> Node:
    """The absolute value, with gradient 0 at 0. That of a complex number is real."""
    return complex_abs(input) if input.dtype.is_complex else prims.absolute(input)


def sign(input: Node) -> Node:
    """-1, 0 or 1, and for a complex number `input / abs(input)`. NaN stays NaN."""
    if input.dtype.is_complex:
        return direction(input)
    if input.dtype.kind in "bu":
        return prims.cast(input > 0, input.dtype)
    x = prims.stop_gradient(input)
    return prims.select(x > 0, 1, prims.select(x < 0, -1, prims.absolute(x)))


def copysign(input: Value, other: Value) -> Node:
    """The size of `input` with the sign of `other`, which may have another dtype."""
    size, source = (input, other) if isinstance(input, Node) and isinstance(other, Node) else alike(input, other)
    return prims.copysign(size, prims.select(signbit(source), -1, prims.constant(1, size.dtype)))


def heaviside(input: Value, values: Value) -> Node:
    """0 below zero, `values` at zero and 1 above. NaN stays NaN."""
    x, at_zero = alike(input, values)
    return prims.select(prims.equal(x, 0), at_zero, prims.maximum(sign(x), 0))


def nextafter(input: Value, other: Value) -> Node:
    """The next float32 or float64 after `input`, towards `other`."""
    x, y = alike(input, other)
    require_float(x)
    if x.dtype.is_half:
        raise TypeError(f"{x.dtype} is not supported. Cast the input to Float32 or Float64.")
    integer = dtypes.named(f"int{8 * x.dtype.itemsize}")
    start = prims.select(prims.equal(x, 0), prims.copysign(0, y), x)
    step = prims.select((x < y) ^ signbit(start), 1, prims.constant(-1, integer))
    moved = prims.bitcast(prims.bitcast(start, integer) + step, x.dtype)
    result = prims.select(isnan(x), x, prims.select(prims.equal(x, y) | isnan(y), y, moved))
    return prims.custom_gradient(result, [x], lambda dy, _: [dy])


def floor_div(input: Value, other: Value) -> Node:
    """`input // other`, rounded downwards. Integers give 0 where `other` is 0."""
    return prims.floor_div(input, other)


def truncate_div(input: Value, other: Value) -> Node:
    """`input / other`, rounded towards zero. Integers give 0 where `other` is 0."""
    return trunc(prims.div(input, other))


def remainder(input: Value, other: Value) -> Node:
    """`input % other`, with the sign of `other`."""
    return prims.floor_mod(input, other)


def fmod(input: Value, other: Value) -> Node:
    """The remainder with the sign of `input`."""
    return prims.rem(input, other)


def gcd(input: Value, other: Value) -> Node:
    """The greatest common divisor, which is not negative."""
    return prims.gcd(input, other)


def lcm(input: Value, other: Value) -> Node:
    """The least common multiple, which is not negative unless it wraps."""
    x, y = alike(input, other)
    return prims.absolute(x / prims.gcd(x, y) * y)
