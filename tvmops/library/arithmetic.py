"""The basic arithmetic, comparisons and conversions."""

from __future__ import annotations

from .. import prims
from .._errors import warn
from ..ir.dtypes import DType
from ..ir.graph import Node
from .checks import Value
from .promotion import converted, floats, promoted, result_dtype


def add(input: Value, other: Value, *, alpha: float = 1) -> Node:
    """`input + alpha * other`."""
    return prims.add(*promoted(input, _scaled(other, alpha), wrapping=True))


def sub(input: Value, other: Value, *, alpha: float = 1) -> Node:
    """`input - alpha * other`."""
    return prims.sub(*promoted(input, _scaled(other, alpha), wrapping=True))


def _scaled(x: Value, factor: float) -> Value:
    return x if factor == 1 else mul(x, factor) if isinstance(x, Node) else x * factor


def mul(input: Value, other: Value) -> Node:
    """`input * other`."""
    return prims.mul(*promoted(input, other, wrapping=True))


def true_divide(dividend: Value, divisor: Value) -> Node:
    """`dividend / divisor`. Integers give float32."""
    return prims.div(*floats(dividend, divisor))


def real_div(x: Value, y: Value) -> Node:
    """`x / y` in the operands' dtype: integers truncate, and give 0 where `y` is 0."""
    return prims.div(*promoted(x, y))


def div(input: Value, other: Value, *, rounding_mode: str | None = None) -> Node:
    """`input / other`, rounded towards zero with "trunc" or downwards with "floor"."""
    if rounding_mode is None:
        return true_divide(input, other)
    if rounding_mode == "floor":
        return prims.floor_div(*promoted(input, other))
    if rounding_mode != "trunc":
        raise ValueError(f"`rounding_mode` is {rounding_mode!r}. Pass None, 'trunc' or 'floor'.")
    quotient = real_div(input, other)
    return prims.trunc(quotient) if quotient.dtype.is_inexact else quotient


def neg(input: Value) -> Node:
    """`-input`."""
    return prims.neg(*promoted(input))


def square(input: Node) -> Node:
    """`input * input`."""
    return input * input


def sqrt(x: Value) -> Node:
    """The square root."""
    return prims.sqrt(*floats(x))


def exp(input: Value) -> Node:
    """e to the power of `input`."""
    return prims.exp(*floats(input))


def log(input: Value) -> Node:
    """The natural logarithm."""
    return prims.log(*floats(input))


def erf(input: Value) -> Node:
    """The error function."""
    return prims.erf(*floats(input))


def maximum(input: Value, other: Value) -> Node:
    """The larger operand, or NaN where either is NaN."""
    return prims.maximum(*promoted(input, other))


def minimum(input: Value, other: Value) -> Node:
    """The smaller operand, or NaN where either is NaN."""
    return prims.minimum(*promoted(input, other))


def _extreme_grad(prim: prims.Elementwise, x: Node, y: Node, dy: Node, wanted: tuple[bool, bool]) -> tuple[Node, ...]:
    x, y, dy = promoted(x, y, dy)
    result = prim(x, y)
    dy = prims.broadcast(dy, prims.broadcast_shapes(result.shape, dy.shape))
    return tuple(
        prims.sum_to_shape(share, operand.shape) if share is not None else prims.constant(0, dy.dtype, operand.shape)
        for operand, share in zip((x, y), prim.gradients(result, dy, wanted))
    )


def maximum_grad(x: Node, y: Node, dy: Node, grad_x: bool = True, grad_y: bool = True) -> tuple[Node, ...]:
    """The gradients of `maximum(x, y)`, each summed to its operand's shape. A tie goes to `x`."""
    return _extreme_grad(prims.maximum, x, y, dy, (grad_x, grad_y))


def minimum_grad(x: Node, y: Node, dy: Node, grad_x: bool = True, grad_y: bool = True) -> tuple[Node, ...]:
    """The gradients of `minimum(x, y)`, each summed to its operand's shape. A tie goes to `x`."""
    return _extreme_grad(prims.minimum, x, y, dy, (grad_x, grad_y))


def equal(input: Value, other: Value) -> Node:
    """`input == other`."""
    return prims.equal(*promoted(input, other))


def not_equal(input: Value, other: Value) -> Node:
    """`input != other`."""
    return ~equal(input, other)


def less(input: Value, other: Value) -> Node:
    """`input < other`."""
    return prims.less(*promoted(input, other))


def less_equal(input: Value, other: Value) -> Node:
    """`input <= other`."""
    return prims.less_equal(*promoted(input, other))


def greater(input: Value, other: Value) -> Node:
    """`input > other`."""
    return less(other, input)


def greater_equal(input: Value, other: Value) -> Node:
    """`input >= other`."""
    return less_equal(other, input)


def select(condition: Value, input: Value, other: Value) -> Node:
    """`input` where `condition` holds and `other` elsewhere."""
    return prims.select(*promoted(condition), *promoted(input, other))


def cast(input: Value, dtype: DType) -> Node:
    """`input` converted to `dtype`. Floats truncate to integers, and complex numbers keep their real part."""
    if isinstance(input, Node) and input.dtype.is_complex and dtype.kind not in "bc":
        warn(f"Casting {input.dtype} to {dtype} drops the imaginary part. Call real() first if that is meant.")
        input = prims.real(input)
    if isinstance(input, float) and not dtype.is_inexact:
        input = converted(input, result_dtype(input))
    return converted(input, dtype)
