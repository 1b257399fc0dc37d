"""Elementwise sums, blends, bounds and replacements."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from ..ir.sizes import is_finite
from .checks import Value, require_float, require_shape
from .classify import isnan, isneginf, isposinf
from .operands import alike, converted, rounded_once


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


def addcmul(input: Node, tensor1: Node, tensor2: Node, value: Value = 1) -> Node:
    """`input + value * tensor1 * tensor2`. `value` takes the dtype of the others."""
    if not input.dtype.is_float:
        return input + converted(value, input.dtype) * tensor1 * tensor2
    return _add_scaled(prims.mul, input, tensor1, tensor2, value)


def addcdiv(input: Node, tensor1: Node, tensor2: Node, value: Value = 1) -> Node:
    """`input + value * tensor1 / tensor2`. `value` takes the dtype of the others. Integers truncate."""
    if input.dtype.is_integer:
        return input + prims.div(converted(value, input.dtype) * tensor1, tensor2)
    require_float(input)
    return _add_scaled(prims.div, input, tensor1, tensor2, value)


def _add_scaled(combine: prims.Elementwise, start: Node, left: Node, right: Node, value: Value) -> Node:
    return rounded_once(lambda x, y, z: x + combine(converted(value, x.dtype) * y, z))(start, left, right)


@rounded_once
def lerp(input: Node, end: Node, weight: Value) -> Node:
    """`input + weight * (end - input)`, which is exactly `end` for a weight of 1."""
    share = converted(weight, input.dtype)
    nearer_start = share < 0.5
    return prims.fma(prims.select(nearer_start, share, share - 1), end - input, prims.select(nearer_start, input, end))


def xlogy(input: Value, other: Value) -> Node:
    """`input * log(other)`, or 0 where `input` is 0 and `other` is not NaN."""
    return _xlogy(*alike(input, other))


@rounded_once
def _xlogy(x: Node, y: Node) -> Node:
    return x * prims.log(prims.select(prims.equal(x, 0) & ((y <= 0) | isposinf(y)), 1, y))


def fmax(input: Value, other: Value) -> Node:
    """The larger operand, ignoring a NaN in one."""
    x, y = alike(input, other)
    return prims.select((x >= y) | isnan(y), x, y)


def fmin(input: Value, other: Value) -> Node:
    """The smaller operand, ignoring a NaN in one."""
    x, y = alike(input, other)
    return prims.select((x <= y) | isnan(y), x, y)


def clamp(input: Node, min: Value | None, max: Value | None) -> Node:
    """`input` raised to `min` and then lowered to `max`. At a bound, the gradient goes to `input`."""
    raised = input if min is None else prims.maximum(input, min)
    return raised if max is None else prims.minimum(raised, max)


def masked_fill(input: Node, mask: Node, value: Value) -> Node:
    """`value`, in the dtype of `input`, where `mask` holds, and `input` elsewhere."""
    if isinstance(value, Node) and value.size != 1:
        raise ValueError(f"`value` has shape {value.shape}. Pass a single number, or use `where`.")
    if isinstance(value, float) and not input.dtype.is_inexact and not is_finite(value):
        raise TypeError(f"{input.dtype} cannot hold {value}. Cast the input to a float type.")
    return prims.select(mask, prims.reshape(converted(value, input.dtype), ()), input)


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
