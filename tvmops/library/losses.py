"""Losses that compare element by element, and what all losses share."""

from __future__ import annotations

import math

from .. import prims
from ..ir.graph import Node
from .checks import Value, axes_in, require_choice, require_rank, require_shape
from .norms import vector_norm
from .operands import rounded_once
from .reduction import mean_over, reduced
from .shape import without_axes
from .smooth_activations import plain_softplus

REDUCTIONS = ("none", "mean", "sum")


def reduce_loss(losses: Node, reduction: str) -> Node:
    require_choice("reduction", reduction, REDUCTIONS)
    if reduction == "none":
        return losses
    return reduced(mean_over if reduction == "mean" else prims.reduce_sum, losses, range(losses.ndim), False)


def weighted(losses: Node, weight: Node | None, name: str = "weight") -> Node:
    if weight is not None and prims.broadcast_shapes(losses.shape, weight.shape) != losses.shape:
        raise ValueError(f"`{name}` has shape {weight.shape}. Pass one that broadcasts to {losses.shape}.")
    return losses if weight is None else losses * weight


@rounded_once
def mse_loss(input: Node, target: Node, reduction: str = "mean") -> Node:
    """The squared difference."""
    difference = input - target
    return reduce_loss(difference * difference, reduction)


@rounded_once
def l1_loss(input: Node, target: Node, reduction: str = "mean") -> Node:
    """The absolute difference."""
    return reduce_loss(prims.absolute(input - target), reduction)


def _smooth_l1(difference: Node, beta: float) -> Node:
    if not beta >= 0:
        raise ValueError(f"`beta` is {beta}. Pass 0 or more.")
    distance = prims.absolute(difference)
    if not beta:
        return distance
    near = prims.select(distance < beta, difference, 0)
    return prims.select(distance < beta, near * near * (0.5 / beta), distance - 0.5 * beta)


@rounded_once
def smooth_l1_loss(input: Node, target: Node, beta: float, reduction: str) -> Node:
    """The absolute difference less `beta / 2`, joined to a parabola within `beta` of 0."""
    require_shape("target", target, input.shape)
    return reduce_loss(_smooth_l1(input - target, beta), reduction)


@rounded_once
def huber_loss(input: Node, target: Node, reduction: str = "mean", delta: float = 1.0) -> Node:
    """Half the squared difference within `delta` of 0, continued by straight lines."""
    if not delta > 0:
        raise ValueError(f"`delta` is {delta}. Pass a number above 0.")
    return reduce_loss(_smooth_l1(input - target, delta) * delta, reduction)


@rounded_once
def soft_margin_loss(input: Node, target: Node, reduction: str = "mean") -> Node:
    """`log(1 + exp(-target * input))`, for targets of 1 and -1."""
    require_shape("target", target, input.shape)
    return reduce_loss(plain_softplus(-target * input), reduction)


@rounded_once
def binary_cross_entropy(input: Node, target: Node, weight: Node | None, reduction: str, offset: float) -> Node:
    """The cross-entropy of two outcomes. `offset` is added to the probabilities, which keeps it finite at 0 and 1."""
    require_shape("target", target, input.shape)
    losses = (target - 1) * prims.log(1 - input + offset) - target * prims.log(input + offset)
    return reduce_loss(weighted(losses, weight), reduction)


@rounded_once
def binary_cross_entropy_with_logits(
    input: Node, target: Node, weight: Node | None = None, pos_weight: Node | None = None, reduction: str = "mean"
) -> Node:
    """The cross-entropy of `sigmoid(input)`. `pos_weight` scales the term of the positive outcome."""
    require_shape("target", target, input.shape)
    positive, negative = weighted(target, pos_weight, "pos_weight"), 1 - target
    # Each outcome has its own term, so that a confident right answer does not cancel.
    losses = positive * plain_softplus(-input) + negative * plain_softplus(input)
    return reduce_loss(weighted(losses, weight), reduction)


def per_batch(reduction: str, input: Node) -> tuple[str, int]:
    """One of the usual reductions, and what to divide by after it."""
    require_choice("reduction", reduction, (*REDUCTIONS, "batchmean"))
    return ("sum", input.shape[0] if input.ndim else 1) if reduction == "batchmean" else (reduction, 1)


@rounded_once
def kl_div(input: Node, target: Node, reduction: str = "mean") -> Node:
    """`target * (log(target) - input)`, or 0 where `target` is not positive. "batchmean" is the sum for each sample."""
    require_shape("target", target, input.shape)
    reduction, divisor = per_batch(reduction, input)
    absent = target <= 0
    surprise = prims.select(absent, 0, prims.log(prims.select(absent, 1, target)) - input)
    return reduce_loss(target * surprise, reduction) / divisor


@rounded_once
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
        return without_axes(vector_norm(prims.broadcast(first - second + eps, shape), [1], p), [1])

    far = distance(anchor, negative)
    if swap:
        far = prims.minimum(far, distance(positive, negative))
    return reduce_loss(prims.maximum(0, distance(anchor, positive) - far + margin), reduction)


def _hinge(x: Node) -> Node:
    return prims.maximum(0, x)


@rounded_once
def margin_ranking_loss(input1: Node, input2: Node, target: Node, margin: float = 0.0, reduction: str = "mean") -> Node:
    """By how much `input1` fails to be `margin` above `input2`, or where `target` is -1, below."""
    return reduce_loss(_hinge(margin - target * (input1 - input2)), reduction)


@rounded_once
def hinge_embedding_loss(inputs: Node, targets: Node, margin: float = 1.0, reduction: str = "mean") -> Node:
    """The distance `inputs` where `targets` is 1, and where it is -1, by how much that falls short of `margin`."""
    require_shape("targets", targets, inputs.shape)
    apart = prims.select(prims.equal(targets, 1), 0, _hinge(margin - inputs))
    return reduce_loss(prims.select(prims.equal(targets, -1), 0, inputs) + apart, reduction)


@rounded_once
def cosine_similarity(x1: Node, x2: Node, dim: int = 1, eps: float = 1e-8) -> Node:
    """The cosine between the lines along `dim`. The product of their lengths counts as at least `eps`."""
    shape = prims.broadcast_shapes(x1.shape, x2.shape)
    axes, x1, x2 = axes_in(dim, len(shape)), prims.broadcast(x1, shape), prims.broadcast(x2, shape)
    lengths = vector_norm(x1, axes, 2) * vector_norm(x2, axes, 2)
    return without_axes(prims.reduce_sum(x1 * x2, axes) / prims.maximum(lengths, eps), axes)


@rounded_once
def cosine_embedding_loss(
    input1: Node, input2: Node, target: Node, margin: float = 0.0, reduction: str = "mean"
) -> Node:
    """One less the cosine of two rows where `target` is 1, and where it is -1, their cosine's excess over `margin`."""
    if not -1 <= margin <= 1:
        raise ValueError(f"`margin` is {margin}. Pass a cosine, from -1 to 1.")
    cosine = cosine_similarity(input1, input2, min(input1.ndim - 1, 1), 1e-12)
    apart = prims.select(prims.equal(target, -1), _hinge(cosine - margin), 0)
    return reduce_loss(prims.select(prims.equal(target, 1), 1 - cosine, apart), reduction)


@rounded_once
def multilabel_soft_margin_loss(input: Node, target: Node, weight: Node | None = None, reduction: str = "mean") -> Node:
    """For each sample, the mean over its classes of the cross-entropy of `sigmoid(input)`."""
    require_rank("input", input, 1, 2)
    losses = binary_cross_entropy_with_logits(input, target, weight, None, "none")
    return reduce_loss(reduced(mean_over, losses, [input.ndim - 1], False), reduction)


@rounded_once
def gaussian_nll_loss(
    x: Node, target: Node, var: Node, full: bool = False, eps: float = 1e-6, reduction: str = "mean"
) -> Node:
    """Minus the log-density of `target`, for mean `x` and a variance of at least `eps`. `full` adds the constant."""
    var = prims.reshape(var, (*var.shape, 1)) if x.shape and var.shape == x.shape[:-1] else var
    spread = prims.custom_gradient(prims.maximum(var, eps), [var], lambda dy, _: [dy])  # so that a tiny one can grow
    losses = (prims.log(spread) + (x - target) * (x - target) / spread) * 0.5
    return reduce_loss(losses + math.log(2 * math.pi) / 2 if full else losses, reduction)


@rounded_once
def poisson_nll_loss(input: Node, target: Node, log_input: bool, full: bool, eps: float, reduction: str) -> Node:
    """Minus the log-probability of the count `target`. `full` adds Stirling's estimate of its log-factorial."""
    losses = prims.exp(input) - target * input if log_input else input - target * prims.log(input + eps)
    if full:
        count = prims.select(target > 1, target, 1)
        losses += prims.select(target > 1, count * prims.log(count) - count + prims.log(count * (2 * math.pi)) / 2, 0)
    return reduce_loss(losses, reduction)
