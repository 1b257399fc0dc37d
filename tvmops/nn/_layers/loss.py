"""Losses as Cells. `reduction` is "mean", "sum" or "none"."""

from __future__ import annotations

import math
from typing import Any

from ... import ops
from ..._errors import explaining
from ...frontend.calls.eager import op
from ...frontend.cells.cell import Cell
from ...frontend.tensors.tensor import Tensor
from ...library.checks import require_choice, require_probability
from ...library.losses import REDUCTIONS
from ...ops._adapters import class_losses, losses
from ._settings import require_type

__all__ = [
    "BCELoss",
    "BCEWithLogitsLoss",
    "CrossEntropyLoss",
    "HuberLoss",
    "KLDivLoss",
    "L1Loss",
    "L1Regularizer",
    "LossBase",
    "MAELoss",
    "MSELoss",
    "MultiMarginLoss",
    "NLLLoss",
    "RMSELoss",
    "SmoothL1Loss",
    "SoftMarginLoss",
    "SoftmaxCrossEntropyWithLogits",
    "TripletMarginLoss",
]

_weighted_loss = op(losses.weighted_loss, "get_loss")
_l1_penalty = op(losses.l1_penalty, "L1Regularizer")
_softmax_cross_entropy = op(class_losses.reduced_softmax_cross_entropy, "SoftmaxCrossEntropyWithLogits")


class LossBase(Cell):
    """The base of losses. A subclass computes a loss for each element in `construct`, and returns `get_loss` of it."""

    _reductions: tuple[str, ...] = REDUCTIONS

    def __init__(self, reduction: str = "mean") -> None:
        super().__init__()
        with explaining(self.cls_name):
            require_choice("reduction", reduction, self._reductions)
        self.reduction = reduction
        # Subclasses written for MindSpore use these without making them.
        self.reduce_mean, self.reduce_sum, self.mul, self.cast = (
            ops.ReduceMean(),
            ops.ReduceSum(),
            ops.Mul(),
            ops.Cast(),
        )

    def get_axis(self, x: Tensor) -> tuple[int, ...]:
        """All the axes of `x`."""
        return tuple(range(x.ndim))

    def get_loss(self, x: Tensor, weights: Tensor | float = 1.0) -> Tensor:
        """`x * weights`, reduced, in the dtype of `x` if that is a float type."""
        return _weighted_loss(x, weights, self.reduction)


class MSELoss(LossBase):
    """The squared difference."""

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.mse_loss(logits, labels, self.reduction)


class RMSELoss(LossBase):
    """The root of the mean squared difference."""

    def __init__(self) -> None:
        super().__init__()

    def construct(self, logits: Tensor, label: Tensor) -> Tensor:
        return ops.sqrt(ops.mse_loss(logits, label))


class L1Loss(LossBase):
    """The absolute difference."""

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.l1_loss(logits, labels, self.reduction)


MAELoss = L1Loss


class SmoothL1Loss(LossBase):
    """The absolute difference less `beta / 2`, joined to a parabola within `beta` of 0."""

    def __init__(self, beta: float = 1.0, reduction: str = "none") -> None:
        super().__init__(reduction)
        self.beta = beta

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.smooth_l1_loss(logits, labels, self.beta, self.reduction)


class HuberLoss(LossBase):
    """Half the squared difference within `delta` of 0, continued by straight lines."""

    def __init__(self, reduction: str = "mean", delta: float = 1.0) -> None:
        super().__init__(reduction)
        self.delta = delta

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.huber_loss(logits, labels, self.reduction, self.delta)


class SoftMarginLoss(LossBase):
    """`log(1 + exp(-labels * logits))`, for labels of 1 and -1."""

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.soft_margin_loss(logits, labels, self.reduction)


class KLDivLoss(LossBase):
    """The divergence of log-probabilities from `labels`. `reduction` may also be "batchmean"."""

    _reductions = (*REDUCTIONS, "batchmean")

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.kl_div(logits, labels, self.reduction)


class BCELoss(LossBase):
    """The cross-entropy of two outcomes, from probabilities."""

    def __init__(self, weight: Tensor | None = None, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.weight = weight

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.binary_cross_entropy(logits, labels, self.weight, self.reduction)


class BCEWithLogitsLoss(LossBase):
    """The cross-entropy of `sigmoid(input)`. `pos_weight` scales the term of the positive outcome."""

    def __init__(self, reduction: str = "mean", weight: Tensor | None = None, pos_weight: Tensor | None = None) -> None:
        super().__init__(reduction)
        self.weight, self.pos_weight = weight, pos_weight

    def construct(self, input: Tensor, target: Tensor) -> Tensor:
        return ops.binary_cross_entropy_with_logits(input, target, self.weight, self.pos_weight, self.reduction)


class SoftmaxCrossEntropyWithLogits(LossBase):
    """The cross-entropy of each row's softmax. Labels are probabilities, or if `sparse`, the numbers of classes."""

    def __init__(self, sparse: bool = False, reduction: str = "none", *, is_grad: bool = False) -> None:
        """`is_grad` chose a kernel in early releases, and means nothing here."""
        super().__init__(reduction)
        with explaining(self.cls_name):
            require_type("bool", sparse=sparse)
        self.sparse = sparse

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return _softmax_cross_entropy(logits, labels, self.sparse, self.reduction)


class NLLLoss(LossBase):
    """Minus the log-probability of each sample's class. The classes lie along axis 1."""

    def __init__(self, weight: Tensor | None = None, ignore_index: int = -100, reduction: str = "mean") -> None:
        super().__init__(reduction)
        with explaining(self.cls_name):
            require_type("int", ignore_index=ignore_index)
            if not isinstance(weight, Tensor | None):
                raise TypeError(f"`weight` is a {type(weight).__name__}. Pass a Tensor or None.")
        self.weight, self.ignore_index = weight, ignore_index

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.nll_loss(logits, labels, self.weight, self.ignore_index, self.reduction)


class CrossEntropyLoss(NLLLoss):
    """The cross-entropy of the softmax along axis 1. Labels are the numbers of classes, or float probabilities."""

    def __init__(
        self,
        weight: Tensor | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        label_smoothing: float = 0.0,
    ) -> None:
        super().__init__(weight, ignore_index, reduction)
        with explaining(self.cls_name):
            require_probability("label_smoothing", label_smoothing)
        self.label_smoothing = label_smoothing

    def construct(self, logits: Tensor, labels: Tensor) -> Tensor:
        return ops.cross_entropy(logits, labels, self.weight, self.ignore_index, self.reduction, self.label_smoothing)


class MultiMarginLoss(LossBase):
    """The mean over classes of the p-th power of how far another class comes within `margin` of the label's score."""

    def __init__(self, p: int = 1, margin: float = 1.0, reduction: str = "mean", weight: Tensor | None = None) -> None:
        super().__init__(reduction)
        self.p, self.margin, self.weight = p, margin, weight

    def construct(self, x: Tensor, target: Tensor, weight: Tensor | None = None) -> Tensor:
        weight = weight if self.weight is None else self.weight
        return ops.multi_margin_loss(x, target, self.p, self.margin, weight, self.reduction)


class TripletMarginLoss(LossBase):
    """By how much `negative` fails to be `margin` farther from `x` than `positive` is."""

    def __init__(
        self, p: int = 2, swap: bool = False, eps: float = 1e-6, reduction: str = "mean", margin: Any = 1.0
    ) -> None:
        super().__init__(reduction)
        self.p, self.swap, self.eps, self.margin = p, swap, eps, margin

    def construct(self, x: Tensor, positive: Tensor, negative: Tensor, margin: Any = None) -> Tensor:
        margin = self.margin if margin is None else margin
        return ops.triplet_margin_loss(x, positive, negative, margin, self.p, self.eps, self.swap, self.reduction)


class L1Regularizer(Cell):
    """`scale` times the sum of the magnitudes."""

    def __init__(self, scale: float) -> None:
        super().__init__()
        with explaining(self.cls_name):
            require_type("float", scale=scale)
            if not 0 < scale < math.inf:
                raise ValueError(f"`scale` is {scale}. Pass a finite number above 0.")
        self.scale = scale

    def construct(self, weights: Tensor) -> Tensor:
        return _l1_penalty(weights, self.scale)
