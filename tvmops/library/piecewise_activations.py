"""Activations made of straight or quadratic pieces."""

from __future__ import annotations

from .. import prims
from ..ir.graph import Node
from .activation import relu
from .checks import require_float
from .combining import clamp
from .operands import converted, rounded_once


def relu6(x: Node) -> Node:
    """`x` clamped to [0, 6]."""
    require_float(x)
    return prims.minimum(relu(x), 6)


def leaky_relu(input: Node, alpha: float) -> Node:
    """`input` above zero, and `alpha * input` elsewhere. `alpha` takes the dtype of `input`."""
    return prims.select(input > 0, input, input * alpha)


def per_channel(weight: Node, x: Node) -> Node:
    require_float(x, weight)
    channels = x.shape[1] if x.ndim > 1 else 1
    if weight.ndim > 1 or weight.size not in (1, channels):
        raise ValueError(f"`weight` has shape {weight.shape} for input {x.shape}. Pass shape ({channels},) or (1,).")
    shape = (channels, *[1] * (x.ndim - 2)) if weight.size != 1 else ()
    return prims.reshape(prims.cast(weight, x.dtype), shape)


def prelu(input: Node, weight: Node) -> Node:
    """`input` above zero, and `weight * input` elsewhere, with one weight or one for each index of axis 1."""
    return prims.select(input > 0, input, input * per_channel(weight, input))


@rounded_once
def hardsigmoid(input: Node) -> Node:
    """`(input + 3) / 6`, clamped to [0, 1]."""
    return prims.minimum(6, relu(input + 3)) / 6


@rounded_once
def hardswish(input: Node) -> Node:
    """`input * hardsigmoid(input)`."""
    return prims.maximum(input, -3) * (clamp(input + 3, 0, 6) / 6)


def within(x: Node, lambd: float) -> Node:
    return prims.absolute(x) <= lambd


def hardshrink(input: Node, lambd: float = 0.5) -> Node:
    """0 within `lambd` of zero, and `input` elsewhere."""
    require_float(input)
    return prims.select(within(input, lambd), 0, input)


@rounded_once
def softshrink(input: Node, lambd: float = 0.5) -> Node:
    """`input` moved towards zero by `lambd`, stopping there."""
    if lambd < 0:
        raise ValueError(f"`lambd` is {lambd}. Pass a number that is not negative.")
    return prims.select(within(input, lambd), 0, input - prims.copysign(lambd, input))


def threshold(input: Node, thr: float, value: float) -> Node:
    """`value` where `input <= thr`, and `input` elsewhere."""
    require_float(input)
    return prims.select(input <= thr, converted(value, input.dtype), input)
