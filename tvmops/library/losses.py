"""Losses that compare element by element, and what all losses share."""

from __future__ import annotations

import functools
from typing import Any

from .. import prims
from ..ir.graph import Node
from .activation import sigmoid
from .checks import Value, require_choice, require_float, require_shape
from .norms import vector_norm
from .promotion import F, converted, float_dtype, in_float, working_dtype
from .reduction import mean_over, reduced
from .smooth_activations import plain_softplus

REDUCTIONS = ("none", "mean", "sum")
_LOG_OFFSET = 1e-12  # keeps binary cross-entropy finite at probabilities 0 and 1


def _of_floats(function: F) -> F:
    """`in_float` for a loss whose prediction must be a float already. Its target may be of any dtype."""
    rounded_once = in_float(function)

    @functools.wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        require_float(args[0])
        return rounded_once(*args, **kwargs)

    return checked  # type: ignore[return-value]


def reduce_loss(losses: Node, reduction: str) -> Node:
    require_choice("reduction", reduction, REDUCTIONS)
    if reduction == "none":
        return losses
    return reduced(mean_over if reduction == "mean" else prims.reduce_sum, losses, None, False)


def loss_cotangent(dout: Node, shape: tuple[int, ...], reduction: str) -> Node:
    """The cotangent of losses of `shape`, for one of what `reduce_loss` makes of them."""
    require_choice("reduction", reduction, REDUCTIONS)
    if dout.shape != shape and (reduction == "none" or dout.size != 1):
        require_shape("dout", dout, shape if reduction == "none" else ())
    each = dout if dout.shape == shape else prims.broadcast(prims.reshape(dout, ()), shape)
    return each / each.size if reduction == "mean" else each


def weighted_loss(x: Node, weights: Value, reduction: str) -> Node:
    """`x * weights`, reduced."""
    wide = working_dtype(x.dtype)
    return prims.cast(reduce_loss(prims.cast(x, wide) * converted(weights, wide), reduction), float_dtype(x))


def _weighted(losses: Node, weight: Node | None, name: str = "weight") -> Node:
    if weight is not None and prims.broadcast_shapes(losses.shape, weight.shape) != losses.shape:
        raise ValueError(f"`{name}` has shape {weight.shape}. Pass one that broadcasts to {losses.shape}.")
    return losses if weight is None else losses * weight


@in_float
def mse_loss(input: Node, target: Node, reduction: str = "mean") -> Node:
    """The squared difference."""
    difference = input - target
    return reduce_loss(difference * difference, reduction)


@in_float
def l1_loss(input: Node, target: Node, reduction: str = "mean") -> Node:
    """The absolute difference."""
    return reduce_loss(prims.absolute(input - target), reduction)


@_of_floats
def l2_loss(input_x: Node) -> Node:
    """Half the sum of the squares."""
    return reduce_loss(input_x * (input_x * 0.5), "sum")


def l1_penalty(weights: Node, scale: float) -> Node:
    """`scale` times the sum of the magnitudes, in float32 or float64."""
    return reduce_loss(prims.absolute(prims.cast(weights, working_dtype(weights.dtype))), "sum") * scale


def _smooth_l1(difference: Node, beta: float) -> Node:
    if not beta >= 0:
        raise ValueError(f"`beta` is {beta}. Pass 0 or more.")
    distance = prims.absolute(difference)
    if not beta:
        return distance
    near = prims.select(distance < beta, difference, 0)
    return prims.select(distance < beta, near * near * (0.5 / beta), distance - 0.5 * beta)


@_of_floats
def smooth_l1_loss(input: Node, target: Node, beta: float = 1.0, reduction: str = "none") -> Node:
    """The absolute difference less `beta / 2`, joined to a parabola within `beta` of 0."""
    require_shape("target", target, input.shape)
    return reduce_loss(_smooth_l1(input - target, beta), reduction)


@in_float
def smooth_l1_loss_grad(prediction: Node, target: Node, dout: Node, beta: float = 1.0, reduction: str = "none") -> Node:
    """SmoothL1Loss's gradient for `prediction`."""
    require_shape("target", target, prediction.shape)
    difference = prediction - target
    slope = prims.select(prims.equal(difference, 0), 0, prims.maximum(prims.minimum(difference / beta, 1), -1))
    return slope * loss_cotangent(dout, slope.shape, reduction)


@in_float
def huber_loss(input: Node, target: Node, reduction: str = "mean", delta: float = 1.0) -> Node:
    """Half the squared difference within `delta` of 0, continued by straight lines."""
    if not delta > 0:
        raise ValueError(f"`delta` is {delta}. Pass a number above 0.")
    return reduce_loss(_smooth_l1(input - target, delta) * delta, reduction)


@_of_floats
def soft_margin_loss(input: Node, target: Node, reduction: str = "mean") -> Node:
    """`log(1 + exp(-target * input))`, for targets of 1 and -1."""
    require_shape("target", target, input.shape)
    return reduce_loss(plain_softplus(-target * input), reduction)


@in_float
def soft_margin_loss_grad(predict: Node, label: Node, dout: Node, reduction: str = "mean") -> Node:
    """SoftMarginLoss's gradient for `predict`."""
    require_shape("label", label, predict.shape)
    return -label * sigmoid(-label * predict) * loss_cotangent(dout, predict.shape, reduction)


@_of_floats
def binary_cross_entropy(logits: Node, labels: Node, weight: Node | None = None, reduction: str = "mean") -> Node:
    """The cross-entropy of two outcomes. In spite of their name, `logits` are probabilities."""
    require_shape("labels", labels, logits.shape)
    losses = (labels - 1) * prims.log(1 - logits + _LOG_OFFSET) - labels * prims.log(logits + _LOG_OFFSET)
    return reduce_loss(_weighted(losses, weight), reduction)


@in_float
def binary_cross_entropy_grad(
    input: Node, target: Node, grad_output: Node, weight: Node | None = None, reduction: str = "mean"
) -> Node:
    """BinaryCrossEntropy's gradient for `input`."""
    require_shape("target", target, input.shape)
    slope = (input - target) / prims.maximum(input * (1 - input), _LOG_OFFSET)
    return _weighted(slope, weight) * loss_cotangent(grad_output, input.shape, reduction)


@_of_floats
def binary_cross_entropy_with_logits(
    input: Node, target: Node, weight: Node | None = None, pos_weight: Node | None = None, reduction: str = "mean"
) -> Node:
    """The cross-entropy of `sigmoid(input)`. `pos_weight` scales the term of the positive outcome."""
    require_shape("target", target, input.shape)
    positive, negative = _weighted(target, pos_weight, "pos_weight"), 1 - target
    # Each outcome has its own term, so that a confident right answer does not cancel.
    losses = positive * plain_softplus(-input) + negative * plain_softplus(input)
    return reduce_loss(_weighted(losses, weight), reduction)


def sigmoid_cross_entropy(logits: Node, label: Node) -> Node:
    """The cross-entropy of `sigmoid(logits)`, element by element."""
    return binary_cross_entropy_with_logits(logits, label, reduction="none")


@in_float
def sigmoid_cross_entropy_grad(logits: Node, label: Node, dout: Node) -> Node:
    """SigmoidCrossEntropyWithLogits's gradient for `logits`."""
    require_shape("label", label, logits.shape)
    return (sigmoid(logits) - label) * loss_cotangent(dout, logits.shape, "none")


def _per_batch(reduction: str, logits: Node) -> tuple[str, int]:
    """One of the usual reductions, and what to divide by after it."""
    require_choice("reduction", reduction, (*REDUCTIONS, "batchmean"))
    return ("sum", logits.shape[0] if logits.ndim else 1) if reduction == "batchmean" else (reduction, 1)


@_of_floats
def kl_div(logits: Node, labels: Node, reduction: str = "mean") -> Node:
    """`labels * (log(labels) - logits)`, or 0 where a label is not positive. "batchmean" is the sum for each sample."""
    require_shape("labels", labels, logits.shape)
    reduction, divisor = _per_batch(reduction, logits)
    absent = labels <= 0
    surprise = prims.select(absent, 0, prims.log(prims.select(absent, 1, labels)) - logits)
    return reduce_loss(labels * surprise, reduction) / divisor


@in_float
def kl_div_grad(dout: Node, logits: Node, labels: Node, reduction: str = "mean") -> Node:
    """KLDivLoss's gradient for `logits`."""
    require_shape("labels", labels, logits.shape)
    reduction, divisor = _per_batch(reduction, logits)
    return -labels * loss_cotangent(dout / divisor, logits.shape, reduction)


@in_float
def triplet_margin_loss(
    anchor: Node,
    positive: Node,
    negative: Node,
    margin: Value = 1.0,
    p: int = 2,
    eps: float = 1e-6,
    swap: bool = False,
    reduction: str = "mean",
) -> Node:
    """By how much `negative` fails to be `margin` farther from `anchor` than `positive` is, in the p-norm of axis 1.

    With `swap`, the distance of `negative` is that to the nearer of the other two.
    """
    shape = prims.broadcast_shapes(anchor.shape, positive.shape, negative.shape)
    if len(shape) < 2:
        raise ValueError(f"the inputs have shape {shape}. Pass tensors with 2 or more axes.")
    if isinstance(margin, Node):
        require_shape("margin", margin, ())

    def distance(first: Node, second: Node) -> Node:
        return vector_norm(prims.broadcast(first - second + eps, shape), p, 1)

    far = distance(anchor, negative)
    if swap:
        far = prims.minimum(far, distance(positive, negative))
    return reduce_loss(prims.maximum(0, distance(anchor, positive) - far + margin), reduction)
