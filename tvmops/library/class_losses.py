"""Losses over the scores of classes. A label that names no class raises IndexError, unless it is to be ignored."""

from __future__ import annotations

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .checks import counting_dtype, require_choice, require_float, require_rank, require_shape
from .losses import reduce_loss
from .operands import rounded_once, working_dtype
from .shape import without_axes


def class_axis(scores: Node) -> int:
    require_float(scores)
    if not scores.ndim or not scores.shape[min(scores.ndim - 1, 1)]:
        raise ValueError(f"the scores have shape {scores.shape}. Pass one of (classes,) or (samples, classes, ...).")
    return min(scores.ndim - 1, 1)


def _class_weights(weight: Node, scores: Node, axis: int) -> Node:
    require_shape("weight", weight, (scores.shape[axis],))
    shape = [extent if other == axis else 1 for other, extent in enumerate(scores.shape)]
    return prims.reshape(prims.cast(weight, working_dtype(scores.dtype)), shape)


class Labels:
    """The class of each sample. What it gives for a sample has size 1 along the axis of the classes."""

    def __init__(self, scores: Node, labels: Node, ignored: Node | None = None, weight: Node | None = None) -> None:
        self.axis = axis = class_axis(scores)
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

    def reduced(self, losses: Node, reduction: str) -> Node:
        return reduce_loss(without_axes(losses, [self.axis]), reduction)


class SoftmaxParts:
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


def is_class(labels: Node, value: int) -> Node:
    return prims.equal(prims.cast(labels, dtypes.int64), value)


def _require_smoothing(label_smoothing: float) -> None:
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"`label_smoothing` is {label_smoothing}. Pass a number from 0 to 1.")


def _likelihood_loss(classes: Labels, of_label: Node, of_all: Node, reduction: str, smoothing: float) -> Node:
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
    input: Node,
    target: Node,
    weight: Node | None,
    ignore_index: int,
    reduction: str,
    label_smoothing: float,
) -> Node:
    """Minus the log-probability in `input` of each sample's class. The classes lie along axis 1."""
    classes = Labels(input, target, is_class(target, ignore_index), weight)
    of_all = prims.cast(input, classes.dtype)
    return _likelihood_loss(classes, classes.picked(input), of_all, reduction, label_smoothing)


def cross_entropy(
    input: Node, target: Node, weight: Node | None, ignore_index: int, reduction: str, label_smoothing: float
) -> Node:
    """The cross-entropy of `softmax(input)` along axis 1, for integer labels."""
    axis = class_axis(input)
    classes, softmax = Labels(input, target, is_class(target, ignore_index), weight), SoftmaxParts(input, axis)
    of_label = softmax.log_of(classes.picked(input))
    return _likelihood_loss(classes, of_label, softmax.log_of(softmax.x), reduction, label_smoothing)


@rounded_once
def soft_cross_entropy(x: Node, target: Node, weight: Node | None, reduction: str, smoothing: float) -> Node:
    """The cross-entropy of `softmax(x)` along axis 1, for the probabilities in `target`."""
    axis = class_axis(x)
    _require_smoothing(smoothing)
    require_shape("target", target, x.shape)
    if smoothing:
        target = target * (1 - smoothing) + smoothing / x.shape[axis]
    if weight is not None:
        target = target * _class_weights(weight, x, axis)
    return reduce_loss(
        without_axes(-prims.reduce_sum(target * SoftmaxParts(x, axis).log_of(x), [axis]), [axis]), reduction
    )


def shortfalls(x: Node, target: Node, weight: Node | None, p: int, margin: float) -> tuple[Labels, Node]:
    """By how much each other class's score comes within `margin` of the label's."""
    require_rank("x", x, 1, 2)
    require_choice("p", p, (1, 2))
    classes = Labels(x, target, None, weight)
    excess = prims.cast(x, classes.dtype) - classes.picked(x) + margin
    return classes, prims.select(classes.is_label(), 0, prims.maximum(0, excess))


def multi_margin_loss(
    input: Node, target: Node, p: int = 1, margin: float = 1, weight: Node | None = None, reduction: str = "mean"
) -> Node:
    """The mean over classes of the p-th power of how far another class comes within `margin` of the label's score."""
    classes, shortfall = shortfalls(input, target, weight, p, margin)
    total = prims.reduce_sum(shortfall if p == 1 else shortfall * shortfall, [classes.axis])
    return prims.cast(classes.reduced(classes.weighted(total / classes.classes), reduction), input.dtype)
