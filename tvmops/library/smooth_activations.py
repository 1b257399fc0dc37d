"""Activations built from exponentials."""

from __future__ import annotations

from .. import prims
from ..ir.graph import Node
from ..ir.sizes import span
from .activation import sigmoid
from .checks import axis_in, require_float
from .operands import rounded_once

SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
_FAST_GELU_SCALE = 1.702
_MISH_IS_IDENTITY = 20


def _exponential_below_zero(x: Node, height: float, width: float = 1.0) -> Node:
    negative = prims.minimum(x, 0)  # keeps the gradient of the unused side finite
    curve = prims.expm1(negative if width == 1 else negative / width)
    return prims.select(x > 0, x, curve if height == 1 else curve * height)


@rounded_once
def elu(input: Node, alpha: float = 1.0) -> Node:
    """`input` above zero, and `alpha * (exp(input) - 1)` elsewhere."""
    return _exponential_below_zero(input, alpha)


@rounded_once
def celu(x: Node, alpha: float = 1.0) -> Node:
    """`x` above zero, and `alpha * (exp(x / alpha) - 1)` elsewhere."""
    if alpha == 0:
        raise ValueError("`alpha` is 0, and it is a divisor. Pass another number.")
    return _exponential_below_zero(x, alpha, alpha)


@rounded_once
def selu(input: Node) -> Node:
    """The self-normalising ELU: about `1.0507 * elu(input, 1.6733)`."""
    return _exponential_below_zero(input, SELU_ALPHA) * SELU_SCALE


@rounded_once
def silu(input: Node) -> Node:
    """`input * sigmoid(input)`."""
    return prims.custom_gradient(input * sigmoid(input), [input], lambda dy, _: [silu_grad(dy, input)])


@rounded_once
def silu_grad(dout: Node, x: Node) -> Node:
    """The gradient of `silu` at `x`."""
    gate = sigmoid(x)
    return dout * (gate * prims.fma(x, 1 - gate, 1))


@rounded_once
def fast_gelu(x: Node) -> Node:
    """`x * sigmoid(1.702 * x)`."""
    return prims.custom_gradient(x * sigmoid(x * _FAST_GELU_SCALE), [x], lambda dy, _: [fast_gelu_grad(dy, x)])


@rounded_once
def fast_gelu_grad(dy: Node, x: Node) -> Node:
    """The gradient of `fast_gelu` at `x`."""
    return silu_grad(dy, x * _FAST_GELU_SCALE)


@rounded_once
def plain_softplus(input: Node) -> Node:
    """`log(1 + exp(input))`."""
    result = prims.maximum(input, 0) + prims.log1p(prims.exp_nonpositive(prims.copysign(input, -1)))
    return prims.custom_gradient(result, [input], lambda dy, _: [dy * sigmoid(input)])


@rounded_once
def softplus(input: Node, beta: float = 1, threshold: float = 20) -> Node:
    """`log(1 + exp(beta * input)) / beta`, or `input` where `beta * input` exceeds `threshold`."""
    if beta == 1:
        return prims.select(input > threshold, input, plain_softplus(input))
    return prims.select(input * beta > threshold, input, plain_softplus(input * beta) / beta)


def logsigmoid(x: Node) -> Node:
    """`log(sigmoid(x))`."""
    require_float(x)
    return -plain_softplus(-x)


@rounded_once
def mish(x: Node) -> Node:
    """`x * tanh(softplus(x))`."""
    grown = prims.exp(prims.minimum(x, _MISH_IS_IDENTITY))
    rest = grown * (grown + 2)
    return x * (rest / (rest + 2))


@rounded_once
def softsign(x: Node) -> Node:
    """`x / (1 + |x|)`."""
    divisor = 1 + prims.absolute(x)
    return prims.custom_gradient(x / divisor, [x], lambda dy, _: [dy / divisor / divisor])


@rounded_once
def tanhshrink(input: Node) -> Node:
    """`input - tanh(input)`."""
    return input - prims.tanh(input)


def _halves(x: Node, axis: int) -> tuple[Node, Node]:
    axis = axis_in(axis, x.ndim)
    if not x.ndim or x.shape[axis] % 2:
        raise ValueError(f"shape {x.shape} cannot be halved along axis {axis}. Pass an axis of even size.")
    ranges, half = [span(size) for size in x.shape], x.shape[axis] // 2
    first, second = (
        prims.strided_slice(x, [*ranges[:axis], span(start, start + half), *ranges[axis + 1 :]]) for start in (0, half)
    )
    return first, second


@rounded_once
def glu(x: Node, axis: int = -1) -> Node:
    """The first half of `x` along `axis` times the sigmoid of the second."""
    values, gates = _halves(x, axis)
    return values * sigmoid(gates)


@rounded_once
def swiglu(input: Node, dim: int = -1) -> Node:
    """The SiLU of the first half of `input` along `dim` times the second."""
    gates, values = _halves(input, dim)
    return silu(gates) * values
