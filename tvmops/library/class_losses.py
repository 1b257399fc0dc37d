"""Losses over the scores of classes. A label that names no class raises IndexError, unless it is to be ignored."""

from __future__ import annotations

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .checks import counting_dtype, require_choice, require_float, require_rank, require_shape
from .losses import loss_cotangent, reduce_loss
from .promotion import in_float, working_dtype


def _squeezed(x: Node, axis: int) -> Node:
    return prims.reshape(x, (*x.shape[:axis], *x.shape[axis + 1 :]))


def _class_axis(scores: Node) -> int:
    require_float(scores)
    if not scores.ndim or not scores.shape[min(scores.ndim - 1, 1)]:
        raise ValueError(f"the scores have shape {scores.shape}. Pass one of (classes,) or (samples, classes, ...).")
    return min(scores.ndim - 1, 1)


def _class_weights(weight: Node, scores: Node, axis: int) -> Node:
    require_shape("weight", weight, (scores.shape[axis],))
    shape = [extent if other == axis else 1 for other, extent in enumerate(scores.shape)]
    return prims.reshape(prims.cast(weight, working_dtype(scores.dtype)), shape)


class _Labels:
    """The class of each sample. What it gives for a sample has size 1 along the axis of the classes."""

    def __init__(self, scores: Node, labels: Node, ignored: Node | None = None, weight: Node | None = None) -> None:
        self.axis = axis = _class_axis(scores)
        if not labels.dtype.is_integer:
            raise TypeError(f"the labels are {labels.dtype}. Cast them to an integer type.")
        self.scores, self.dtype, self.classes = scores, working_dtype(scores.dtype), scores.shape[axis]
        self.shape = (*scores.shape[:axis], 1, *scores.shape[axis + 1 :])
        self.sample_shape = (*scores.shape[:axis], *scores.shape[axis + 1 :])
        if labels.shape != self.shape and (labels.size != 1 or self.sample_shape):
            require_shape("labels", labels, self.sample_shape)
        self._ignored = None if ignored is None else prims.reshape(ignored, self.shape)
        index = self.kept(prims.reshape(prims.cast(labels, dtypes.int64), self.shape))
        # Indexing checks the range, and with an unsigned index does not count a negative label from the end.
        self._index = prims.gather(prims.iota((self.classes,), 0), [prims.cast(index, dtypes.uint64)], self.shape)
        self.weights = None if weight is None else _class_weights(weight, scores, axis)

    def kept(self, x: Node) -> Node:
        """0 for the ignored samples."""
        return x if self._ignored is None else prims.select(self._ignored, 0, x)

    def is_label(self) -> Node:
        narrow = counting_dtype(self.classes)
        return prims.equal(
            prims.cast(prims.iota(self.scores.shape, self.axis), narrow), prims.cast(self._index, narrow)
        )

    def picked(self, x: Node) -> Node:
        """Each sample's element at its label. The gradient is pointwise, and so fuses where a scatter would not."""
        coordinates = prims.along_axis(self._index, self.axis)
        found = prims.cast(prims.gather(x, coordinates, self.shape), self.dtype)
        return prims.custom_gradient(
            found, [x], lambda dy, _: [prims.cast(prims.select(self.is_label(), dy, 0), x.dtype)]
        )

    def weighted(self, x: Node) -> Node:
        """Times the weight of each sample's class."""
        return self.kept(
            x if self.weights is None else x * self.picked(prims.broadcast(self.weights, self.scores.shape))
        )

    def total_weight(self) -> Node:
        return reduce_loss(self.weighted(prims.constant(1, self.dtype, self.shape)), "sum")

    def cotangent(self, dout: Node, reduction: str) -> Node:
        """Of each sample's loss."""
        return prims.reshape(loss_cotangent(prims.cast(dout, self.dtype), self.sample_shape, reduction), self.shape)

    def reduced(self, losses: Node, reduction: str) -> Node:
        return reduce_loss(_squeezed(losses, self.axis), reduction)


class _Softmax:
    """The parts of a softmax. Its logarithm is `x - top - log_total`, subtracted in that order."""

    def __init__(self, logits: Node, axis: int) -> None:
        self.x = prims.cast(logits, working_dtype(logits.dtype))
        self.top = prims.stop_gradient(prims.reduce_max(self.x, [axis]))
        self._weights = prims.exp_nonpositive(self.x - self.top)
        self._total = prims.reduce_sum(self._weights, [axis])

    def log_of(self, scores: Node) -> Node:
        return scores - self.top - prims.log(self._total)

    def probabilities(self) -> Node:
        return self._weights * (1 / self._total)


def _is(labels: Node, value: int) -> Node:
    return prims.equal(prims.cast(labels, dtypes.int64), value)


def softmax_cross_entropy(logits: Node, labels: Node) -> tuple[Node, Node]:
    """For rows of `labels` that sum to 1: each row's cross-entropy, and its gradient `softmax(logits) - labels`."""
    require_rank("logits", logits, 2)
    require_shape("labels", labels, logits.shape)
    softmax = _Softmax(logits, _class_axis(logits))
    labels = prims.cast(labels, softmax.x.dtype)
    # Both sums need only the row's maximum, so they share a pass with the exponentials.
    mass, pull = (prims.reduce_sum(term, [1]) for term in (labels, labels * (softmax.x - softmax.top)))
    slope = softmax.probabilities() - labels
    losses = prims.custom_gradient(
        -mass * softmax.log_of(softmax.top) - pull,
        [softmax.x, labels],
        lambda dy, _: [dy * slope, -dy * softmax.log_of(softmax.x)],
    )
    return prims.cast(_squeezed(losses, 1), logits.dtype), prims.cast(slope, logits.dtype)


def _sparse(logits: Node, labels: Node, ignored: Node | None = None) -> tuple[Node, Node]:
    require_rank("logits", logits, 2)
    classes, softmax = _Labels(logits, labels, ignored), _Softmax(logits, 1)
    slope = softmax.probabilities() - prims.cast(classes.is_label(), classes.dtype)
    return _squeezed(classes.kept(-softmax.log_of(classes.picked(logits))), 1), slope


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


def _require_smoothing(label_smoothing: float) -> None:
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"`label_smoothing` is {label_smoothing}. Pass a number from 0 to 1.")


def _likelihood_loss(classes: _Labels, of_label: Node, of_all: Node, reduction: str, smoothing: float) -> Node:
    """From the log-probabilities of the labels and of all classes. A mean divides by the labels' total weight."""
    _require_smoothing(smoothing)
    losses = classes.weighted(-of_label)
    if smoothing:
        spread = prims.reduce_sum(of_all if classes.weights is None else of_all * classes.weights, [classes.axis])
        losses = losses * (1 - smoothing) - classes.kept(spread) * (smoothing / classes.classes)
    if reduction == "mean":
        return prims.cast(classes.reduced(losses, "sum") / classes.total_weight(), classes.scores.dtype)
    return prims.cast(classes.reduced(losses, reduction), classes.scores.dtype)


def nll_loss(
    inputs: Node,
    target: Node,
    weight: Node | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Node:
    """Minus the log-probability in `inputs` of each sample's class. The classes lie along axis 1."""
    classes = _Labels(inputs, target, _is(target, ignore_index), weight)
    of_all = prims.cast(inputs, classes.dtype)
    return _likelihood_loss(classes, classes.picked(inputs), of_all, reduction, label_smoothing)


def nll_loss_with_total(
    logits: Node, labels: Node, weight: Node | None = None, reduction: str = "mean", ignore_index: int = -100
) -> tuple[Node, Node]:
    """Minus the log-probability of each sample's class, and the sum of those classes' weights."""
    total = _Labels(logits, labels, _is(labels, ignore_index), weight).total_weight()
    loss = nll_loss(logits, labels, weight, ignore_index, reduction)
    return loss, prims.cast(total, logits.dtype if weight is None else weight.dtype)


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
    classes = _Labels(logits, labels, _is(labels, ignore_index), weight)
    each = classes.cotangent(loss_grad, "sum" if reduction == "mean" else reduction)
    if reduction == "mean":
        each = each / classes.cotangent(total_weight, "sum")
    return prims.cast(prims.select(classes.is_label(), classes.weighted(-each), 0), logits.dtype)


def cross_entropy(
    input: Node,
    target: Node,
    weight: Node | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Node:
    """The cross-entropy of `softmax(input)` along axis 1. `target` holds integer labels, or float probabilities."""
    axis = _class_axis(input)
    if target.dtype.is_float:
        return _soft_cross_entropy(input, target, weight, axis, reduction, label_smoothing)
    classes, softmax = _Labels(input, target, _is(target, ignore_index), weight), _Softmax(input, axis)
    of_label = softmax.log_of(classes.picked(input))
    return _likelihood_loss(classes, of_label, softmax.log_of(softmax.x), reduction, label_smoothing)


@in_float
def _soft_cross_entropy(
    x: Node, target: Node, weight: Node | None, axis: int, reduction: str, smoothing: float
) -> Node:
    _require_smoothing(smoothing)
    require_shape("target", target, x.shape)
    if smoothing:
        target = target * (1 - smoothing) + smoothing / x.shape[axis]
    if weight is not None:
        target = target * _class_weights(weight, x, axis)
    return reduce_loss(_squeezed(-prims.reduce_sum(target * _Softmax(x, axis).log_of(x), [axis]), axis), reduction)


def _shortfalls(x: Node, target: Node, weight: Node | None, p: int, margin: float) -> tuple[_Labels, Node]:
    """By how much each other class's score comes within `margin` of the label's."""
    require_rank("x", x, 1, 2)
    require_choice("p", p, (1, 2))
    classes = _Labels(x, target, None, weight)
    excess = prims.cast(x, classes.dtype) - classes.picked(x) + margin
    return classes, prims.select(classes.is_label(), 0, prims.maximum(0, excess))


def multi_margin_loss(
    input: Node, target: Node, p: int = 1, margin: float = 1, weight: Node | None = None, reduction: str = "mean"
) -> Node:
    """The mean over classes of the p-th power of how far another class comes within `margin` of the label's score."""
    classes, shortfall = _shortfalls(input, target, weight, p, margin)
    total = prims.reduce_sum(shortfall if p == 1 else shortfall * shortfall, [classes.axis])
    return prims.cast(classes.reduced(classes.weighted(total / classes.classes), reduction), input.dtype)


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
    classes, shortfall = _shortfalls(x, target, weight, p, margin)
    slope = prims.cast(shortfall > 0, classes.dtype) if p == 1 else shortfall * 2
    slope = prims.select(classes.is_label(), -prims.reduce_sum(slope, [classes.axis]), slope)
    return prims.cast(slope * classes.weighted(classes.cotangent(y_grad, reduction) / classes.classes), x.dtype)
