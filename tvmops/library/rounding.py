"""Rounding, signs and whole-number division."""

from __future__ import annotations

from collections.abc import Callable

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .arithmetic import div
from .checks import Value, require_float
from .classify import isfinite, isnan, signbit
from .complex_numbers import complex_abs, direction
from .promotion import floats, promoted

_LARGEST_POWER_OF_TEN = 308


def _whole(rounding: Callable[[Node], Node], value: Value) -> Node:
    (x,) = promoted(value)
    return rounding(x) if x.dtype.is_inexact else x


def floor(input: Value) -> Node:
    """Rounds downwards."""
    return _whole(prims.floor, input)


def ceil(input: Value) -> Node:
    """Rounds upwards."""
    return _whole(prims.ceil, input)


def trunc(input: Value) -> Node:
    """Rounds towards zero."""
    return _whole(prims.trunc, input)


def rint(input_x: Node) -> Node:
    """Rounds floats to the nearest whole number, and ties to the even one."""
    return prims.rint(input_x)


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


def absolute(input: Value) -> Node:
    """The absolute value, with gradient 0 at 0. That of a complex number is real."""
    (x,) = promoted(input)
    return complex_abs(x) if x.dtype.is_complex else prims.absolute(x)


def sign(input: Node) -> Node:
    """-1, 0 or 1, and for a complex number `input / abs(input)`. NaN stays NaN."""
    if input.dtype.is_complex:
        return direction(input)
    if input.dtype.kind in "bu":
        return prims.cast(input > 0, input.dtype)
    x = prims.stop_gradient(input)
    return prims.select(x > 0, 1, prims.select(x < 0, -1, prims.absolute(x)))


def copysign(x: Value, other: Value) -> Node:
    """The size of `x` with the sign of `other`, in the float dtype of `x`."""
    (size,) = floats(x)
    return prims.copysign(size, prims.select(signbit(*promoted(other)), -1, prims.constant(1, size.dtype)))


def heaviside(input: Value, values: Value) -> Node:
    """0 below zero, `values` at zero and 1 above. NaN stays NaN."""
    x, at_zero = promoted(input, values)
    return prims.select(prims.equal(x, 0), at_zero, prims.maximum(sign(x), 0))


def nextafter(input: Value, other: Value) -> Node:
    """The next float32 or float64 after `input`, towards `other`."""
    x, y = promoted(input, other)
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
    return div(input, other, rounding_mode="floor")


def truncate_div(x: Value, y: Value) -> Node:
    """`x / y`, rounded towards zero. Integers give 0 where `y` is 0."""
    return div(x, y, rounding_mode="trunc")


def remainder(input: Value, other: Value) -> Node:
    """`input % other`, with the sign of `other`."""
    return prims.floor_mod(*promoted(input, other))


def fmod(input: Value, other: Value) -> Node:
    """The remainder with the sign of `input`."""
    return prims.rem(*promoted(input, other))


def gcd(input: Value, other: Value) -> Node:
    """The greatest common divisor, which is not negative."""
    return prims.gcd(*promoted(input, other))


def lcm(input: Value, other: Value) -> Node:
    """The least common multiple, which is not negative unless it wraps."""
    x, y = promoted(input, other)
    return prims.absolute(x / prims.gcd(x, y) * y)
