"""Losses that compare element by element, and their gradient primitives."""

from __future__ import annotations

import functools
from typing import Any

from ... import prims
from ...ir.graph import Node
from ...library import losses as library
from ...library.activation import sigmoid
from ...library.checks import Value, require_choice, require_float, require_shape
from ...library.losses import REDUCTIONS, per_batch, reduce_loss, weighted
from ...library.operands import F, converted, working_dtype
from .._adapting import spelled
from .._promotion import float_dtype, in_float

_LOG_OFFSET = 1e-12  # keeps binary cross-entropy finite at probabilities 0 and 1


def _of_floats(function: F) -> F:
    """`in_float` for a loss whose prediction must be a float already. Its target may be of any dtype."""
    rounded_once = in_float(function)

    @functools.wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        require_float(args[0])
        return rounded_once(*args, **kwargs)

    return checked  # type: ignore[return-value]


smooth_l1_loss = _of_floats(
    spelled(library.smooth_l1_loss, "smooth_l1_loss(input, target, beta=1.0, reduction='none')")
)
soft_margin_loss = _of_floats(library.soft_margin_loss)
binary_cross_entropy_with_logits = _of_floats(library.binary_cross_entropy_with_logits)
kl_div = _of_floats(spelled(library.kl_div, "kl_div(logits, labels, reduction='mean')"))


@_of_floats
def binary_cross_entropy(logits: Node, labels: Node, weight: Node | None = None, reduction: str = "mean") -> Node:
    """The cross-entropy of two outcomes. In spite of their name, `logits` are probabilities."""
    require_shape("labels", labels, logits.shape)
    return library.binary_cross_entropy(logits, labels, weight, reduction, _LOG_OFFSET)


def sigmoid_cross_entropy(logits: Node, label: Node) -> Node:
    """The cross-entropy of `sigmoid(logits)`, element by element."""
    return binary_cross_entropy_with_logits(logits, label, reduction="none")


def weighted_loss(x: Node, weights: Value, reduction: str) -> Node:
    """`x * weights`, reduced."""
    wide = working_dtype(x.dtype)
    return prims.cast(reduce_loss(prims.cast(x, wide) * converted(weights, wide), reduction), float_dtype(x))


@_of_floats
def l2_loss(input_x: Node) -> Node:
    """Half the sum of the squares."""
    return reduce_loss(input_x * (input_x * 0.5), "sum")


def l1_penalty(weights: Node, scale: float) -> Node:
    """`scale` times the sum of the magnitudes, in float32 or float64."""
    return reduce_loss(prims.absolute(prims.cast(weights, working_dtype(weights.dtype))), "sum") * scale


def loss_cotangent(dout: Node, shape: tuple[int, ...], reduction: str) -> Node:
    """The cotangent of losses of `shape`, for one of what `reduce_loss` makes of them."""
    require_choice("reduction", reduction, REDUCTIONS)
    if dout.shape != shape and (reduction == "none" or dout.size != 1):
        require_shape("dout", dout, shape if reduction == "none" else ())
    each = dout if dout.shape == shape else prims.broadcast(prims.reshape(dout, ()), shape)
    return each / each.size if reduction == "mean" else each


@in_float
def smooth_l1_loss_grad(prediction: Node, target: Node, dout: Node, beta: float = 1.0, reduction: str = "none") -> Node:
    """SmoothL1Loss's gradient for `prediction`."""
    require_shape("target", target, prediction.shape)
    difference = prediction - target
    slope = prims.select(prims.equal(difference, 0), 0, prims.maximum(prims.minimum(difference / beta, 1), -1))
    return slope * loss_cotangent(dout, slope.shape, reduction)


@in_float
def soft_margin_loss_grad(predict: Node, label: Node, dout: Node, reduction: str = "mean") -> Node:
    """SoftMarginLoss's gradient for `predict`."""
    require_shape("label", label, predict.shape)
    return -label * sigmoid(-label * predict) * loss_cotangent(dout, predict.shape, reduction)


@in_float
def binary_cross_entropy_grad(
    input: Node, target: Node, grad_output: Node, weight: Node | None = None, reduction: str = "mean"
) -> Node:
    """BinaryCrossEntropy's gradient for `input`."""
    require_shape("target", target, input.shape)
    slope = (input - target) / prims.maximum(input * (1 - input), _LOG_OFFSET)
    return weighted(slope, weight) * loss_cotangent(grad_output, input.shape, reduction)


@in_float
def sigmoid_cross_entropy_grad(logits: Node, label: Node, dout: Node) -> Node:
    """SigmoidCrossEntropyWithLogits's gradient for `logits`."""
    require_shape("label", label, logits.shape)
    return (sigmoid(logits) - label) * loss_cotangent(dout, logits.shape, "none")


@in_float
def kl_div_grad(dout: Node, logits: Node, labels: Node, reduction: str = "mean") -> Node:
    """KLDivLoss's gradient for `logits`."""
    require_shape("labels", labels, logits.shape)
    reduction, divisor = per_batch(reduction, logits)
    return -labels * loss_cotangent(dout / divisor, logits.shape, reduction)
