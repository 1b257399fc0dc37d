"""Elementwise sums, blends, bounds and replacements."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .arithmetic import select
from .checks import Value, require_float, require_shape
from .classify import isfinite, isnan, isneginf, isposinf
from .promotion import converted, floats, in_float, promoted


def addn(x: Sequence[Node]) -> Node:
    """The sum of tensors of one shape and dtype."""
    if not x:
        raise ValueError("got no tensors. Pass at least one.")
    for position, term in enumerate(x):
        require_shape(f"x[{position}]", term, x[0].shape)
        if term.dtype is not x[0].dtype:
            raise TypeError(f"got dtypes {x[0].dtype} and {term.dtype}. Cast them to one dtype.")
    dtype = dtypes.float32 if x[0].dtype.is_half else x[0].dtype
    return prims.cast(functools.reduce(prims.add, (prims.cast(term, dtype) for term in x)), x[0].dtype)


def squared_difference(x: Value, y: Value) -> Node:
    """`(x - y) ** 2`."""
    difference = prims.sub(*promoted(x, y, wrapping=True))
    return difference * difference


def addcmul(input: Node, tensor1: Node, tensor2: Node, value: Value = 1) -> Node:
    """`input + value * tensor1 * tensor2`. `value` takes the dtype of the others."""
    start, left, right = promoted(input, tensor1, tensor2)
    if not start.dtype.is_float:
        return start + converted(value, start.dtype) * left * right
    return _add_scaled(prims.mul, start, left, right, value)


def addcdiv(input: Node, tensor1: Node, tensor2: Node, value: Value = 1) -> Node:
    """`input + value * tensor1 / tensor2`. `value` takes the dtype of the others. Integers truncate."""
    start, left, right = promoted(input, tensor1, tensor2)
    if start.dtype.is_integer:
        return start + prims.div(converted(value, start.dtype) * left, right)
    require_float(start)
    return _add_scaled(prims.div, start, left, right, value)


def _add_scaled(combine: prims.Elementwise, start: Node, left: Node, right: Node, value: Value) -> Node:
    return in_float(lambda x, y, z: x + combine(converted(value, x.dtype) * y, z))(start, left, right)


def lerp(input: Node, end: Node, weight: Value) -> Node:
    """`input + weight * (end - input)`, which is exactly `end` for a weight of 1."""
    require_float(input, end)
    return _lerp(input, end, weight)


@in_float
def _lerp(start: Node, end: Node, weight: Value) -> Node:
    share = converted(weight, start.dtype)
    nearer_start = share < 0.5
    return prims.fma(prims.select(nearer_start, share, share - 1), end - start, prims.select(nearer_start, start, end))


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


def xlogy(input: Value, other: Value) -> Node:
    """`input * log(other)`, or 0 where `input` is 0 and `other` is not NaN."""
    return _xlogy(*floats(input, other))


@in_float
def _xlogy(x: Node, y: Node) -> Node:
    return x * prims.log(prims.select(prims.equal(x, 0) & ((y <= 0) | isposinf(y)), 1, y))


def fmax(input: Value, other: Value) -> Node:
    """The larger operand, ignoring a NaN in one."""
    x, y = promoted(input, other)
    return prims.select((x >= y) | isnan(y), x, y)


def fmin(input: Value, other: Value) -> Node:
    """The smaller operand, ignoring a NaN in one."""
    x, y = promoted(input, other)
    return prims.select((x <= y) | isnan(y), x, y)


def clamp(input: Node, min: Value | None = None, max: Value | None = None) -> Node:
    """`input` raised to `min` and then lowered to `max`. At a bound, the gradient goes to `input`."""
    if min is None and max is None:
        raise ValueError("both bounds are None. Pass at least one.")
    raised = input if min is None else prims.maximum(*promoted(input, min))
    return raised if max is None else prims.minimum(*promoted(raised, max))


def clip_by_value(
    x: Node | Sequence[Node], clip_value_min: Value | None = None, clip_value_max: Value | None = None
) -> Node | Sequence[Node]:
    """`clamp` that keeps the dtype, for a tensor or for each in a tuple or list."""

    def clipped(each: object) -> Node:
        if not isinstance(each, Node):
            raise TypeError(f"`x` holds a {type(each).__name__}. Pass a Tensor, or a tuple or list of them.")
        return prims.cast(clamp(each, clip_value_min, clip_value_max), each.dtype)

    return type(x)(map(clipped, x)) if isinstance(x, tuple | list) else clipped(x)


def masked_fill(input_x: Node, mask: Node, value: Value) -> Node:
    """`value`, in the dtype of `input_x`, where `mask` holds, and `input_x` elsewhere."""
    if isinstance(value, Node) and value.size != 1:
        raise ValueError(f"`value` has shape {value.shape}. Pass a single number, or use `where`.")
    if isinstance(value, float) and not input_x.dtype.is_inexact and not math.isfinite(value):
        raise TypeError(f"{input_x.dtype} cannot hold {value}. Cast the input to a float type.")
    return select(mask, prims.reshape(converted(value, input_x.dtype), ()), input_x)


def nan_to_num(input: Node, nan: float | None = None, posinf: float | None = None, neginf: float | None = None) -> Node:
    """Replaces NaN and the infinities: by default with 0 and the dtype's extremes."""
    if input.dtype.is_complex:
        return prims.make_complex(*(nan_to_num(part(input), nan, posinf, neginf) for part in (prims.real, prims.imag)))
    if not input.dtype.is_float:
        return input
    import ml_dtypes  # knows bfloat16 too

    largest = float(ml_dtypes.finfo(dtypes.to_numpy(input.dtype)).max)
    result = prims.select(isnan(input), 0 if nan is None else nan, input)
    result = prims.select(isposinf(input), largest if posinf is None else posinf, result)
    return prims.select(isneginf(input), -largest if neginf is None else neginf, result)
