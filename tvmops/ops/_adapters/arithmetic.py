"""The basic arithmetic and conversions."""

from __future__ import annotations

from ... import prims
from ...frontend.calls.varying_floats import taking_any_float
from ...ir.dtypes import DType
from ...ir.graph import Node
from ...library import arithmetic as library
from ...library import rounding
from ...library.checks import Value
from ...library.operands import as_node
from .._adapting import wrapping
from .._promotion import floats, promoted

mul = taking_any_float(wrapping(library.mul))


@taking_any_float
def add(input: Value, other: Value, *, alpha: float = 1) -> Node:
    """`input + alpha * other`."""
    return library.add(*promoted(input, _scaled(other, alpha), wrapping=True))


@taking_any_float
def sub(input: Value, other: Value, *, alpha: float = 1) -> Node:
    """`input - alpha * other`."""
    return library.sub(*promoted(input, _scaled(other, alpha), wrapping=True))


def _scaled(x: Value, factor: float) -> Value:
    return x if factor == 1 else mul(x, factor) if isinstance(x, Node) else x * factor


@taking_any_float
def true_divide(dividend: Value, divisor: Value) -> Node:
    """`dividend / divisor`. Integers give float32."""
    return library.div(*floats(dividend, divisor))


def real_div(x: Value, y: Value) -> Node:
    """`x / y` in the operands' dtype: integers truncate, and give 0 where `y` is 0."""
    return library.div(*promoted(x, y))


@taking_any_float
def div(input: Value, other: Value, *, rounding_mode: str | None = None) -> Node:
    """`input / other`, rounded towards zero with "trunc" or downwards with "floor"."""
    if rounding_mode is None:
        return true_divide(input, other)
    if rounding_mode not in ("trunc", "floor"):
        raise ValueError(f"`rounding_mode` is {rounding_mode!r}. Pass None, 'trunc' or 'floor'.")
    return (rounding.floor_div if rounding_mode == "floor" else rounding.truncate_div)(*promoted(input, other))


def select(condition: Value, input: Value, other: Value) -> Node:
    """`input` where `condition` holds and `other` elsewhere."""
    return library.select(*promoted(condition), *promoted(input, other))


def cast(input: Value, dtype: DType) -> Node:
    """`input` converted to `dtype`. Floats truncate to integers, and complex numbers keep their real part."""
    return library.cast(as_node(input) if isinstance(input, float) and not dtype.is_inexact else input, dtype)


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
