"""Activations built from exponentials."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from .. import prims
from ..ir.dtypes import DType
from ..ir.graph import Node
from .activation import gelu_tanh_slope, sigmoid, softmax
from .checks import Ints, axes_in, axis_in, require_float, require_rank
from .composites import softmax as composite
from .operands import F
from .promotion import in_float

SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
_FAST_GELU_SCALE = 1.702
_MISH_IS_IDENTITY = 20


def floats_only(function: F) -> F:
    """`in_float` for an op that refuses integers."""
    rounded_once = in_float(function)

    @functools.wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        require_float(*(value for value in (*args, *kwargs.values()) if isinstance(value, Node)))
        return rounded_once(*args, **kwargs)

    return checked  # type: ignore[return-value]


def keeping_dtype(function: Callable[[Node], Node], x: Node) -> Node:
    """Integers are computed on as floats, and truncated."""
    return prims.cast(in_float(function)(x), x.dtype)


def _exponential_below_zero(x: Node, height: float, width: float = 1.0) -> Node:
    negative = prims.minimum(x, 0)  # keeps the gradient of the unused side finite
    curve = prims.expm1(negative if width == 1 else negative / width)
    return prims.select(x > 0, x, curve if height == 1 else curve * height)


@floats_only
def elu(input_x: Node, alpha: float = 1.0) -> Node:
    """`input_x` above zero, and `alpha * (exp(input_x) - 1)` elsewhere."""
    return _exponential_below_zero(input_x, alpha)


@floats_only
def celu(x: Node, alpha: float = 1.0) -> Node:
    """`x` above zero, and `alpha * (exp(x / alpha) - 1)` elsewhere."""
    if alpha == 0:
        raise ValueError("`alpha` is 0, and it is a divisor. Pass another number.")
    return _exponential_below_zero(x, alpha, alpha)


def selu(input_x: Node) -> Node:
    """The self-normalising ELU: about `1.0507 * elu(input_x, 1.6733)`."""
    return keeping_dtype(lambda x: _exponential_below_zero(x, SELU_ALPHA) * SELU_SCALE, input_x)


@floats_only
def silu(input: Node) -> Node:
    """`input * sigmoid(input)`."""
    return prims.custom_gradient(input * sigmoid(input), [input], lambda dy, _: [silu_grad(dy, input)])


@floats_only
def silu_grad(dout: Node, x: Node) -> Node:
    """The gradient of `silu` at `x`."""
    gate = sigmoid(x)
    return dout * (gate * prims.fma(x, 1 - gate, 1))


@floats_only
def fast_gelu(x: Node) -> Node:
    """`x * sigmoid(1.702 * x)`."""
    return prims.custom_gradient(x * sigmoid(x * _FAST_GELU_SCALE), [x], lambda dy, _: [fast_gelu_grad(dy, x)])


@floats_only
def fast_gelu_grad(dy: Node, x: Node) -> Node:
    """The gradient of `fast_gelu` at `x`."""
    return silu_grad(dy, x * _FAST_GELU_SCALE)


@floats_only
def gelu_grad(dy: Node, x: Node, y: Node) -> Node:
    """The gradient of GELU's tanh form at `x`. Its result `y` is not needed."""
    return dy * gelu_tanh_slope(x)


@floats_only
def plain_softplus(input_x: Node) -> Node:
    """`log(1 + exp(input_x))`."""
    result = prims.maximum(input_x, 0) + prims.log1p(prims.exp_nonpositive(prims.copysign(input_x, -1)))
    return prims.custom_gradient(result, [input_x], lambda dy, _: [dy * sigmoid(input_x)])


@floats_only
def softplus(input: Node, beta: float = 1, threshold: float = 20) -> Node:
    """`log(1 + exp(beta * input)) / beta`, or `input` where `beta * input` exceeds `threshold`."""
    if beta == 1:
        return prims.select(input > threshold, input, plain_softplus(input))
    return prims.select(input * beta > threshold, input, plain_softplus(input * beta) / beta)


def logsigmoid(x: Node) -> Node:
    """`log(sigmoid(x))`."""
    require_float(x)
    return -plain_softplus(-x)


@floats_only
def mish(x: Node) -> Node:
    """`x * tanh(softplus(x))`."""
    grown = prims.exp(prims.minimum(x, _MISH_IS_IDENTITY))
    rest = grown * (grown + 2)
    return x * (rest / (rest + 2))


@floats_only
def softsign(x: Node) -> Node:
    """`x / (1 + |x|)`."""
    divisor = 1 + prims.absolute(x)
    return prims.custom_gradient(x / divisor, [x], lambda dy, _: [dy / divisor / divisor])


@in_float
def tanhshrink(input: Node) -> Node:
    """`input - tanh(input)`."""
    return input - prims.tanh(input)


@floats_only
def log_softmax(logits: Node, axis: int = -1) -> Node:
    """The logarithm of `softmax`, without underflow."""
    return composite.log_softmax(logits, axes_in(axis, logits.ndim) or range(logits.ndim))


@floats_only
def log_softmax_grad(logits: Node, grad: Node, axis: int = -1) -> Node:
    """The gradient of `log_softmax`, from its result `logits`."""
    logits, grad = (prims.broadcast(each, prims.broadcast_shapes(logits.shape, grad.shape)) for each in (logits, grad))
    return grad - prims.exp(logits) * prims.reduce_sum(grad, (axes_in(axis, grad.ndim) or tuple(range(grad.ndim))))


def softmin(x: Node, axis: Ints = -1, *, dtype: DType | None = None) -> Node:
    """`softmax(-x)`, computed in `dtype`."""
    return softmax(-prims.cast(x, dtype or x.dtype), axis)


def softmax2d(x: Node) -> Node:
    """`softmax` over the channels of an image (C, H, W) or of a batch (N, C, H, W)."""
    require_rank("x", x, 3, 4)
    return softmax(x, -3)


def _halves(x: Node, axis: int) -> tuple[Node, Node]:
    axis = axis_in(axis, x.ndim)
    if not x.ndim or x.shape[axis] % 2:
        raise ValueError(f"shape {x.shape} cannot be halved along axis {axis}. Pass an axis of even size.")
    ranges, half = [range(size) for size in x.shape], x.shape[axis] // 2
    first, second = (
        prims.strided_slice(x, [*ranges[:axis], range(start, start + half), *ranges[axis + 1 :]]) for start in (0, half)
    )
    return first, second


@floats_only
def glu(x: Node, axis: int = -1) -> Node:
    """The first half of `x` along `axis` times the sigmoid of the second."""
    values, gates = _halves(x, axis)
    return values * sigmoid(gates)


@floats_only
def swiglu(input: Node, dim: int = -1) -> Node:
    """The SiLU of the first half of `input` along `dim` times the second."""
    gates, values = _halves(input, dim)
    return silu(gates) * values
