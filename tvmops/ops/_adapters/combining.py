"""Elementwise blends, bounds and replacements."""

from __future__ import annotations

from collections.abc import Sequence

from ... import prims
from ...ir.graph import Node
from ...library import combining as library
from ...library.checks import Value, require_float
from ...library.classify import isfinite
from .._adapting import spelled
from .._promotion import floats, in_float, promoted


def squared_difference(x: Value, y: Value) -> Node:
    """`(x - y) ** 2`."""
    difference = prims.sub(*promoted(x, y, wrapping=True))
    return difference * difference


def div_no_nan(x1: Value, x2: Value) -> Node:
    """`x1 / x2`, or 0 where `x2` is 0."""
    x, y = promoted(x1, x2)
    zero = prims.equal(y, 0)
    return prims.select(zero, 0, x / prims.select(zero, 1, y))


def mul_no_nan(x: Value, y: Value) -> Node:
    """`x * y`, which is 0 where `y` is 0 even if `x` is NaN or an infinity."""
    x, y = promoted(x, y, wrapping=True)
    return prims.select(prims.equal(y, 0) & ~isfinite(x), 0, x) * y


def xdivy(x: Value, y: Value) -> Node:
    """`x / y`, or 0 where `x` is 0."""
    x, y = floats(x, y)
    return x / prims.select(prims.equal(x, 0) & ~(prims.absolute(y) > 0), 1, y)


def lerp(input: Node, end: Node, weight: Value) -> Node:
    """`input + weight * (end - input)`, which is exactly `end` for a weight of 1."""
    require_float(input, end)
    return in_float(library.lerp)(input, end, weight)


def clamp(input: Node, min: Value | None = None, max: Value | None = None) -> Node:
    """`input` raised to `min` and then lowered to `max`. At a bound, the gradient goes to `input`."""
    if min is None and max is None:
        raise ValueError("both bounds are None. Pass at least one.")
    if min is not None:  # each bound is promoted with what it meets
        input, lowest = promoted(input, min)
        input = library.clamp(input, lowest, None)
    if max is not None:
        input, highest = promoted(input, max)
        input = library.clamp(input, None, highest)
    return input


def clip_by_value(
    x: Node | Sequence[Node], clip_value_min: Value | None = None, clip_value_max: Value | None = None
) -> Node | Sequence[Node]:
    """`clamp` that keeps the dtype, for a tensor or for each in a tuple or list."""

    def clipped(each: object) -> Node:
        if not isinstance(each, Node):
            raise TypeError(f"`x` holds a {type(each).__name__}. Pass a Tensor, or a tuple or list of them.")
        return prims.cast(clamp(each, clip_value_min, clip_value_max), each.dtype)

    return type(x)(map(clipped, x)) if isinstance(x, tuple | list) else clipped(x)


masked_fill = spelled(library.masked_fill, "masked_fill(input_x, mask, value)")
