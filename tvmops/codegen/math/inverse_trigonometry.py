"""asin, acos, atan and atan2. Each is a multiple of pi / 4 plus an odd polynomial in some t between -1/2 and 1/2."""

from __future__ import annotations

from ..values import Val
from . import coefficients
from .floats import PI, Table, copysign, exact_sum, format_of, polynomial, split_constant, with_sign_of


def _angle(eighth_turns: Val, t: Val, square: Val, table: Table) -> Val:
    b, precision = t.builder, format_of(t).precision
    high, low = split_constant(PI / 4, precision - 2, precision)
    large, lost = exact_sum(eighth_turns * high, t)
    return large + b.fma(t * square, polynomial(square, table), b.fma(eighth_turns, low, lost))


def _half_angle(size: Val) -> tuple[Val, Val, Val]:
    """Beyond 1/2, acos(size) = 2 * asin(s). Gives whether that applies, 2 * s, and the polynomial's argument."""
    b, far = size.builder, size > 0.5
    return far, b.intrinsic("sqrt", b.fma(size, -2, 2)), b.select(far, b.fma(size, -0.5, 0.5), size * size)


def asin(x: Val) -> Val:
    b, size = x.builder, abs(x)
    far, chord, square = _half_angle(size)
    eighth_turns = b.select(far, b.const(2, x.dtype), 0)
    return with_sign_of(_angle(eighth_turns, b.select(far, -chord, size), square, coefficients.ASIN), x)


def acos(x: Val) -> Val:
    b = x.builder
    far, chord, square = _half_angle(abs(x))
    eighth_turns = 2 - b.select(far, copysign(2, x), 0)
    return _angle(eighth_turns, b.select(far, with_sign_of(chord, x), -x), square, coefficients.ASIN)


def _nearest_direction(y: Val, x: Val) -> tuple[Val, Val]:
    """For a point in the first quadrant: 0, 1 or 2 eighths of a turn, and the tangent of the angle that remains."""
    b = y.builder
    off_flat, steep = y + y > x, x + x < y
    along_x, along_y = b.select(steep, 0, b.const(1, y.dtype)), b.select(off_flat, b.const(1, y.dtype), 0)
    numerator = b.select(steep, 0, y) - b.select(off_flat, x, 0)
    denominator = b.select(steep, 0, x) + b.select(off_flat, y, 0)
    return along_y - along_x + 1, numerator / denominator


def atan(x: Val) -> Val:
    eighth_turns, t = _nearest_direction(abs(x), x.builder.const(1, x.dtype))
    return with_sign_of(_angle(eighth_turns, t, t * t, coefficients.ATAN), x)


def atan2(y: Val, x: Val) -> Val:
    b, form = y.builder, format_of(y)
    y, x = b.matched(y, x)
    total = abs(x) + abs(y)
    eighth_turns, t = _nearest_direction(abs(y), b.select(total.equals(0), 1, abs(x)))
    mirrored = with_sign_of(eighth_turns - 2, x) + 2
    usual = copysign(_angle(mirrored, with_sign_of(t, x), t * t, coefficients.ATAN), y)
    return b.rarely(total > 2.0**form.bias, usual, lambda: b.libm("atan2", y, x))
