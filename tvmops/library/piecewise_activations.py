"""Activations made of straight or quadratic pieces. At a corner, each has MindSpore's gradient."""

from __future__ import annotations

from .. import prims
from ..ir.graph import Node
from .activation import relu
from .checks import require_float
from .combining import clamp
from .operands import converted
from .smooth_activations import floats_only, keeping_dtype


def relu6(x: Node) -> Node:
    """`x` clamped to [0, 6]."""
    require_float(x)
    return prims.minimum(relu(x), 6)


def leaky_relu(input: Node, alpha: float = 0.2) -> Node:
    """`input` above zero, and `alpha * input` elsewhere. `alpha` takes the dtype of `input`."""
    return prims.select(input > 0, input, input * alpha)


def _per_channel(weight: Node, x: Node) -> Node:
    require_float(x, weight)
    channels = x.shape[1] if x.ndim > 1 else 1
    if weight.ndim > 1 or weight.size not in (1, channels):
        raise ValueError(f"`weight` has shape {weight.shape} for input {x.shape}. Pass shape ({channels},) or (1,).")
    shape = (channels, *[1] * (x.ndim - 2)) if weight.size != 1 else ()
    return prims.reshape(prims.cast(weight, x.dtype), shape)


def prelu(input: Node, weight: Node) -> Node:
    """`input` above zero, and `weight * input` elsewhere, with one weight or one for each index of axis 1."""
    return prims.select(input > 0, input, input * _per_channel(weight, input))


def prelu_grad(dy: Node, x: Node, weight: Node) -> tuple[Node, Node]:
    """The gradients of `prelu` with respect to `x` and `weight`."""
    slope = _per_channel(weight, x)
    weight_grad = prims.sum_to_shape(prims.select(x > 0, 0, dy * x), slope.shape)
    return prims.select(x > 0, dy, dy * slope), prims.cast(prims.reshape(weight_grad, weight.shape), weight.dtype)


def hardsigmoid(input: Node) -> Node:
    """`(input + 3) / 6`, clamped to [0, 1]."""
    return keeping_dtype(lambda x: prims.minimum(6, relu(x + 3)) / 6, input)


def hardswish(input: Node) -> Node:
    """`input * hardsigmoid(input)`."""
    return keeping_dtype(lambda x: prims.maximum(x, -3) * (clamp(x + 3, 0, 6) / 6), input)


def within(x: Node, lambd: float) -> Node:
    return prims.absolute(x) <= lambd


def hardshrink(input: Node, lambd: float = 0.5) -> Node:
    """0 within `lambd` of zero, and `input` elsewhere."""
    require_float(input)
    return prims.select(within(input, lambd), 0, input)


@floats_only
def softshrink(input: Node, lambd: float = 0.5) -> Node:
    """`input` moved towards zero by `lambd`, stopping there."""
    if lambd < 0:
        raise ValueError(f"`lambd` is {lambd}. Pass a number that is not negative.")
    return prims.select(within(input, lambd), 0, input - prims.copysign(lambd, input))


def threshold(input: Node, thr: float, value: float) -> Node:
    """`value` where `input <= thr`, and `input` elsewhere."""
    require_float(input)
    return prims.select(input <= thr, converted(value, input.dtype), input)
