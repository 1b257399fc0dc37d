"""The gradient ops of elementwise functions. `x` is the function's input, `y` its result and `dy` the cotangent."""

from __future__ import annotations

from ... import prims
from ...ir.graph import Node
from ...library.activation import gelu_tanh_slope, sigmoid
from ...library.elementary import cosh, sinh
from ...library.piecewise_activations import per_channel, within
from ...library.rounding import sign
from ...library.smooth_activations import SELU_ALPHA, SELU_SCALE
from .._promotion import floats_only, promoted
from .arguments import axes_or_all


def abs_grad(x: Node, dy: Node) -> Node:
    """`dy * sign(x)`."""
    return prims.mul(*promoted(dy, sign(x)))


@floats_only
def sqrt_grad(y: Node, dy: Node) -> Node:
    """`dy / (2 * y)`."""
    return dy * 0.5 / y


def rsqrt_grad(y: Node, dy: Node) -> Node:
    """`-dy * y**3 / 2`. For integers, `dy / 2` truncates."""
    if not (y.dtype.is_integer and dy.dtype.is_integer):
        return _rsqrt_grad(y, dy)
    y, dy = promoted(y, dy)
    return -prims.div(dy, 2) * y * y * y


@floats_only
def _rsqrt_grad(y: Node, dy: Node) -> Node:
    return dy * -0.5 * y * y * y


def reciprocal_grad(y: Node, dy: Node) -> Node:
    """`-dy * conj(y)**2`."""
    y, dy = promoted(y, dy)
    return -dy * prims.conj(y) * prims.conj(y)


@floats_only
def asin_grad(x: Node, dy: Node) -> Node:
    """`dy / sqrt(1 - x**2)`."""
    return dy / prims.sqrt((1 - x) * (1 + x))


def acos_grad(x: Node, dy: Node) -> Node:
    """`-dy / sqrt(1 - x**2)`."""
    return -asin_grad(x, dy)


@floats_only
def atan_grad(x: Node, dy: Node) -> Node:
    """`dy / (1 + x**2)`."""
    return dy / prims.fma(x, x, 1)


@floats_only
def asinh_grad(y: Node, dy: Node) -> Node:
    """`dy / cosh(y)`."""
    return dy / cosh(y)


@floats_only
def acosh_grad(y: Node, dy: Node) -> Node:
    """`dy / sinh(y)`."""
    return dy / sinh(y)


@floats_only
def tanh_grad(y: Node, dy: Node) -> Node:
    """`dy * (1 - y**2)`."""
    return dy * ((1 - y) * (1 + y))


@floats_only
def sigmoid_grad(y: Node, dy: Node) -> Node:
    """`dy * y * (1 - y)`."""
    return dy * y * (1 - y)


@floats_only
def softplus_grad(dy: Node, x: Node) -> Node:
    """`dy * sigmoid(x)`."""
    return dy * sigmoid(x)


@floats_only
def elu_grad(dy: Node, y: Node) -> Node:
    """`dy` where `y` is positive, and `dy * (y + 1)` elsewhere."""
    return prims.select(y > 0, dy, dy * (y + 1))


@floats_only
def selu_grad(dy: Node, y: Node) -> Node:
    """The gradient of `selu`."""
    return dy * prims.select(y > 0, SELU_SCALE, y + SELU_SCALE * SELU_ALPHA)


def relu_grad(dy: Node, x: Node) -> Node:
    """`dy` where `x` is positive, and 0 elsewhere."""
    return prims.select(x > 0, dy, 0)


def relu6_grad(dy: Node, x: Node) -> Node:
    """`dy` where `0 < x <= 6`, and 0 elsewhere."""
    return prims.select((x > 0) & (x <= 6), dy, 0)


@floats_only
def hardsigmoid_grad(dy: Node, x: Node) -> Node:
    """`dy / 6` where `-3 < x < 3`, and 0 elsewhere."""
    return prims.select(prims.absolute(x) < 3, dy / 6, 0)


@floats_only
def hardswish_grad(dy: Node, x: Node) -> Node:
    """The gradient of `hardswish`, which at -3 and 3 is that of its middle piece."""
    return prims.select(x < -3, 0, prims.select(x > 3, dy, dy * (x / 3 + 0.5)))


@floats_only
def shrink_grad(dy: Node, x: Node, lambd: float = 0.5) -> Node:
    """0 where `x` is within `lambd` of zero, and `dy` elsewhere."""
    return prims.select(within(x, lambd), 0, dy)


def _extreme_grad_grad(takes_x: Node, x: Node, y: Node, dx: Node, dy: Node) -> tuple[Node, Node, Node]:
    flat_x, flat_y = (prims.constant(0, each.dtype, each.shape) for each in (x, y))
    return flat_x, flat_y, prims.select(takes_x, *promoted(dx, dy))


def maximum_grad_grad(
    x: Node, y: Node, dx: Node, dy: Node, grad_x: bool = True, grad_y: bool = True
) -> tuple[Node, Node, Node]:
    """The gradients of MaximumGrad, given cotangents `dx` and `dy` of its results. A tie goes to `x`."""
    return _extreme_grad_grad((x >= y) | ~prims.equal(x, x), x, y, dx, dy)


def minimum_grad_grad(
    x: Node, y: Node, dx: Node, dy: Node, grad_x: bool = True, grad_y: bool = True
) -> tuple[Node, Node, Node]:
    """The gradients of MinimumGrad, given cotangents `dx` and `dy` of its results. A tie goes to `x`."""
    return _extreme_grad_grad((x <= y) | ~prims.equal(x, x), x, y, dx, dy)


@floats_only
def gelu_grad(dy: Node, x: Node, y: Node) -> Node:
    """The gradient of GELU's tanh form at `x`. Its result `y` is not needed."""
    return dy * gelu_tanh_slope(x)


@floats_only
def log_softmax_grad(logits: Node, grad: Node, axis: int = -1) -> Node:
    """The gradient of `log_softmax`, from its result `logits`."""
    logits, grad = (prims.broadcast(each, prims.broadcast_shapes(logits.shape, grad.shape)) for each in (logits, grad))
    return grad - prims.exp(logits) * prims.reduce_sum(grad, (axes_or_all(axis, grad.ndim)))


def prelu_grad(dy: Node, x: Node, weight: Node) -> tuple[Node, Node]:
    """The gradients of `prelu` with respect to `x` and `weight`."""
    slope = per_channel(weight, x)
    weight_grad = prims.sum_to_shape(prims.select(x > 0, 0, dy * x), slope.shape)
    return prims.select(x > 0, dy, dy * slope), prims.cast(prims.reshape(weight_grad, weight.shape), weight.dtype)
