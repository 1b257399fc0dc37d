"""The basic activations."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .. import prims
from ..ir.graph import Node
from .checks import require_choice, require_float
from .composites import softmax as composite
from .operands import rounded_once

_GELU_SCALE = 2 * math.sqrt(2 / math.pi)
_GELU_CUBIC = 0.044715


def relu(input: Node) -> Node:
    """`maximum(input, 0)`, with gradient 0 at 0."""
    return prims.maximum(0, input)


def tanh(input: Node) -> Node:
    """The hyperbolic tangent."""
    return prims.tanh(input)


@rounded_once
def sigmoid(input: Node) -> Node:
    """`1 / (1 + exp(-input))`."""
    small = prims.exp_nonpositive(prims.copysign(input, -1))
    result = prims.select(input < 0, small, 1) / (1 + small)
    return prims.custom_gradient(result, [input], lambda dy, y: [dy * y * (1 - y)])


@rounded_once
def gelu_tanh(input: Node) -> Node:
    """GELU in its tanh form. It is computed with the equal sigmoid, which does not cancel for negative inputs."""
    gate = sigmoid(input * prims.fma(input * input, _GELU_SCALE * _GELU_CUBIC, _GELU_SCALE))
    return prims.custom_gradient(input * gate, [input], lambda dy, _: [dy * gelu_tanh_slope(input)])


def gelu_tanh_slope(x: Node) -> Node:
    x = prims.maximum(prims.minimum(x, 30), -30)  # the slope is 0 or 1 long before; this keeps the cube finite
    gate = sigmoid(x * prims.fma(x * x, _GELU_SCALE * _GELU_CUBIC, _GELU_SCALE))
    return gate + x * gate * (1 - gate) * prims.fma(x * x, 3 * _GELU_SCALE * _GELU_CUBIC, _GELU_SCALE)


@rounded_once
def gelu(input: Node, approximate: str = "none") -> Node:
    """`input` times its normal distribution function, which "tanh" approximates."""
    require_choice("approximate", approximate, ("none", "tanh"))
    if approximate == "tanh":
        return gelu_tanh(input)
    return input * prims.fma(prims.erf(input * math.sqrt(0.5)), 0.5, 0.5)


def softmax(input: Node, axes: Sequence[int]) -> Node:
    """`exp(input)` scaled to sum to 1 along `axes`."""
    require_float(input)
    return composite.softmax(input, axes)


@rounded_once
def log_softmax(input: Node, axes: Sequence[int]) -> Node:
    """The logarithm of `softmax`, without underflow."""
    return composite.log_softmax(input, axes)
