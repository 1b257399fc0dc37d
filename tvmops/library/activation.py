"""The basic activations."""

from __future__ import annotations

import math

from .. import prims
from ..ir.dtypes import DType
from ..ir.graph import Node
from .checks import Ints, axes_in, require_choice, require_float
from .composites import softmax as composite
from .operands import converted
from .promotion import floats, in_float

_GELU_SCALE = 2 * math.sqrt(2 / math.pi)
_GELU_CUBIC = 0.044715


def relu(input: Node) -> Node:
    """`maximum(input, 0)`, with gradient 0 at 0."""
    return prims.maximum(0, input)


def tanh(input: Node) -> Node:
    """The hyperbolic tangent."""
    return prims.tanh(*floats(input))


@in_float
def sigmoid(input: Node) -> Node:
    """`1 / (1 + exp(-input))`."""
    small = prims.exp_nonpositive(prims.copysign(input, -1))
    result = prims.select(input < 0, small, 1) / (1 + small)
    return prims.custom_gradient(result, [input], lambda dy, y: [dy * y * (1 - y)])


@in_float
def gelu_tanh(input: Node) -> Node:
    """GELU in its tanh form. It is computed with the equal sigmoid, which does not cancel for negative inputs."""
    gate = sigmoid(input * prims.fma(input * input, _GELU_SCALE * _GELU_CUBIC, _GELU_SCALE))
    return prims.custom_gradient(input * gate, [input], lambda dy, _: [dy * gelu_tanh_slope(input)])


def gelu_tanh_slope(x: Node) -> Node:
    x = prims.maximum(prims.minimum(x, 30), -30)  # the slope is 0 or 1 long before; this keeps the cube finite
    gate = sigmoid(x * prims.fma(x * x, _GELU_SCALE * _GELU_CUBIC, _GELU_SCALE))
    return gate + x * gate * (1 - gate) * prims.fma(x * x, 3 * _GELU_SCALE * _GELU_CUBIC, _GELU_SCALE)


@in_float
def gelu(input: Node, approximate: str = "none") -> Node:
    """`input` times its normal distribution function, which "tanh" approximates."""
    require_choice("approximate", approximate, ("none", "tanh"))
    if approximate == "tanh":
        return gelu_tanh(input)
    return input * prims.fma(prims.erf(input * math.sqrt(0.5)), 0.5, 0.5)


def softmax(input: Node, axis: Ints = -1, *, dtype: DType | None = None) -> Node:
    """`exp(input)` scaled to sum to 1 along `axis`. With `dtype`, the input is first cast to that."""
    input = input if dtype is None else converted(input, dtype)
    require_float(input)
    return composite.softmax(input, axes_in(axis, input.ndim) or range(input.ndim))
