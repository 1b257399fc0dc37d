"""Losses over the scores of classes, and their gradient primitives."""

from __future__ import annotations

from ... import prims
from ...ir.graph import Node
from ...library import class_losses as library
from ...library.checks import require_float, require_rank, require_shape
from ...library.class_losses import Labels, SoftmaxParts, class_axis, is_class, multi_margin_loss, shortfalls
from ...library.losses import reduce_loss
from ...library.operands import working_dtype
from ...library.shape import without_axes
from .._adapting import spelled
from .._promotion import in_float
from .losses import loss_cotangent

nll_loss = spelled(
    library.nll_loss, "nll_loss(inputs, target, weight=None, ignore_index=-100, reduction='mean', label_smoothing=0.0)"
)


def cross_entropy(
    input: Node,
    target: Node,
    weight: Node | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Node:
    """The cross-entropy of `softmax(input)` along axis 1. `target` holds integer labels, or float probabilities."""
    if not target.dtype.is_float:
        return library.cross_entropy(input, target, weight, ignore_index, reduction, label_smoothing)
    require_float(input)
    return in_float(library.soft_cross_entropy)(input, target, weight, reduction, label_smoothing)


def softmax_cross_entropy(logits: Node, labels: Node) -> tuple[Node, Node]:
    """For rows of `labels` that sum to 1: each row's cross-entropy, and its gradient `softmax(logits) - labels`."""
    require_rank("logits", logits, 2)
    require_shape("labels", labels, logits.shape)
    softmax = SoftmaxParts(logits, class_axis(logits))
    labels = prims.cast(labels, softmax.x.dtype)
    # Both sums need only the row's maximum, so they share a pass with the exponentials.
    mass, pull = (prims.reduce_sum(term, [1]) for term in (labels, labels * (softmax.x - softmax.top)))
    slope = softmax.probabilities() - labels
    losses = prims.custom_gradient(
        -mass * softmax.log_of(softmax.top) - pull,
        [softmax.x, labels],
        lambda dy, _: [dy * slope, -dy * softmax.log_of(softmax.x)],
    )
    return prims.cast(without_axes(losses, [1]), logits.dtype), prims.cast(slope, logits.dtype)


def _sparse(logits: Node, labels: Node, ignored: Node | None = None) -> tuple[Node, Node]:
    require_rank("logits", logits, 2)
    classes, softmax = Labels(logits, labels, ignored), SoftmaxParts(logits, 1)
    slope = softmax.probabilities() - prims.cast(classes.is_label(), classes.dtype)
    return without_axes(classes.kept(-softmax.log_of(classes.picked(logits))), [1]), slope


def sparse_softmax_cross_entropy(logits: Node, labels: Node, is_grad: bool = False) -> Node:
    """The mean cross-entropy for integer labels, or with `is_grad` its gradient."""
    losses, slope = _sparse(logits, labels)
    return prims.cast(slope / losses.size if is_grad else reduce_loss(losses, "mean"), logits.dtype)


def sparse_softmax_cross_entropy_rows(logits: Node, labels: Node) -> tuple[Node, ...]:
    """Each row's cross-entropy for integer labels, and its gradient."""
    return tuple(prims.cast(each, logits.dtype) for each in _sparse(logits, labels))


def reduced_softmax_cross_entropy(logits: Node, labels: Node, sparse: bool, reduction: str) -> Node:
    """Except in a mean, a negative integer label has loss 0."""
    if not sparse:
        require_float(logits)
        losses = softmax_cross_entropy(prims.cast(logits, working_dtype(logits.dtype)), labels)[0]
    else:
        losses = _sparse(logits, labels, None if reduction == "mean" else labels < 0)[0]
    return prims.cast(reduce_loss(losses, reduction), logits.dtype)


def nll_loss_with_total(
    logits: Node, labels: Node, weight: Node | None = None, reduction: str = "mean", ignore_index: int = -100
) -> tuple[Node, Node]:
    """Minus the log-probability of each sample's class, and the sum of those classes' weights."""
    total = Labels(logits, labels, is_class(labels, ignore_index), weight).total_weight()
    loss = nll_loss(logits, labels, weight, ignore_index, reduction)
    return loss, prims.cast(total, logits.dtype if weight is None else weight.dtype)


def _cotangent(classes: Labels, dout: Node, reduction: str) -> Node:
    """Of each sample's loss."""
    each = loss_cotangent(prims.cast(dout, classes.dtype), classes.sample_shape, reduction)
    return prims.reshape(each, classes.shape)


def nll_loss_grad(
    logits: Node,
    loss_grad: Node,
    labels: Node,
    weight: Node | None,
    total_weight: Node,
    reduction: str = "mean",
    ignore_index: int = -100,
) -> Node:
    """NLLLoss's gradient for `logits`."""
    classes = Labels(logits, labels, is_class(labels, ignore_index), weight)
    each = _cotangent(classes, loss_grad, "sum" if reduction == "mean" else reduction)
    if reduction == "mean":
        each = each / _cotangent(classes, total_weight, "sum")
    return prims.cast(prims.select(classes.is_label(), classes.weighted(-each), 0), logits.dtype)


def multi_margin(
    x: Node, target: Node, weight: Node | None = None, p: int = 1, margin: float = 1.0, reduction: str = "mean"
) -> Node:
    """The mean over classes of the p-th power of how far another class comes within `margin` of the label's score."""
    return multi_margin_loss(x, target, p, margin, weight, reduction)


def multi_margin_grad(
    y_grad: Node,
    x: Node,
    target: Node,
    weight: Node | None = None,
    p: int = 1,
    margin: float = 1.0,
    reduction: str = "mean",
) -> Node:
    """MultiMarginLoss's gradient for `x`."""
    classes, shortfall = shortfalls(x, target, weight, p, margin)
    slope = prims.cast(shortfall > 0, classes.dtype) if p == 1 else shortfall * 2
    slope = prims.select(classes.is_label(), -prims.reduce_sum(slope, [classes.axis]), slope)
    return prims.cast(slope * classes.weighted(_cotangent(classes, y_grad, reduction) / classes.classes), x.dtype)
