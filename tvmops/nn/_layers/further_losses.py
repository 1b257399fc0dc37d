"""Losses for embeddings, likelihoods, sequences and segmentation."""

from __future__ import annotations

from typing import Any

from ... import ops
from ...frontend.calls.eager import op
from ...frontend.tensors.tensor import Tensor
from ...library import losses
from ...ops._promotion import in_float
from .._from_function import layer
from .activation_names import get_activation
from .loss import LossBase

__all__ = [
    "CTCLoss",
    "CosineEmbeddingLoss",
    "DiceLoss",
    "FocalLoss",
    "GaussianNLLLoss",
    "HingeEmbeddingLoss",
    "MarginRankingLoss",
    "MultiClassDiceLoss",
    "MultiLabelSoftMarginLoss",
    "PoissonNLLLoss",
    "TripletMarginWithDistanceLoss",
]

_reduced = op(losses.reduce_loss, "reduction")
_poisson = op(in_float(losses.poisson_nll_loss), "PoissonNLLLoss")


def _ctc(log_probs: Tensor, targets: Tensor, input_lengths: Any, target_lengths: Any, **settings: Any) -> Tensor:
    """Minus the log-likelihood of `targets` (N, S) under `log_probs` (T, N, C), or of one sequence under (T, C)."""
    if log_probs.ndim != 2:
        return ops.ctc_loss(log_probs, targets, input_lengths, target_lengths, **settings)[0]
    lengths = (Tensor(each).reshape(1) for each in (input_lengths, target_lengths))
    return ops.ctc_loss(log_probs[:, None], targets.reshape(1, -1), *lengths, **settings)[0].reshape(())


def _dice(logits: Tensor, label: Tensor, smooth: float = 1e-5) -> Tensor:
    """One less twice the overlap of two masks over the sum of their squares."""
    return 1 - (logits * label).sum() * 2 / ((logits * logits).sum() + (label * label).sum() + smooth)


def _dice_by_class(logits: Tensor, label: Tensor, weights: Tensor | None, ignore_indiex: Any, activation: Any) -> Any:
    """The mean of the Dice losses of the classes along axis 1, after `activation`."""
    activation = get_activation(activation.lower()) if isinstance(activation, str) else activation
    shares, classes = logits if activation is None else activation(logits), logits.shape[1]
    each = {at: _dice(shares[:, at], label[:, at]) for at in range(classes) if at != ignore_indiex}
    return sum(loss if weights is None else loss * weights[at] for at, loss in each.items()) / classes


def _focal(logits: Tensor, labels: Tensor, weight: Tensor | None, gamma: float, reduction: str) -> Tensor:
    """The cross-entropy along axis 1, times `(1 - p) ** gamma`. `labels` has one class there, or a share for each."""
    log_shares = ops.log_softmax(logits, 1)
    losses = -log_shares * ops.pow(-ops.expm1(log_shares), gamma)
    losses = losses if weight is None else losses * weight.reshape(-1, *[1] * (logits.ndim - 2))
    is_sparse = labels.shape[1] == 1
    losses = ops.gather_elements(losses, 1, labels.long()) if is_sparse else losses * labels
    losses = losses.reshape(*losses.shape[:2], -1).mean(2)
    return _reduced(losses[:, 0] if is_sparse else losses, reduction)


def _triplet(
    x: Tensor, positive: Tensor, negative: Tensor, distance_function: Any, swap: bool, reduction: str, margin: float
) -> Tensor:
    """By how much `negative` fails to be `margin` farther from `x` than `positive` is. The default distance is L2."""
    distance = distance_function or (lambda first, second: ops.norm(first - second, 2, -1))
    far = ops.minimum(distance(x, negative), distance(positive, negative)) if swap else distance(x, negative)
    return _reduced(ops.relu(distance(x, positive) - far + margin), reduction)


_MEAN = {"reduction": "mean"}
CTCLoss = layer("CTCLoss", _ctc, LossBase, blank=0, **_MEAN, zero_infinity=False)
CosineEmbeddingLoss = layer("CosineEmbeddingLoss", ops.cosine_embedding_loss, LossBase, margin=0.0, **_MEAN)
DiceLoss = layer("DiceLoss", _dice, LossBase, smooth=1e-5)
FocalLoss = layer("FocalLoss", _focal, LossBase, weight=None, gamma=2.0, **_MEAN)
GaussianNLLLoss = layer("GaussianNLLLoss", ops.gaussian_nll_loss, LossBase, full=False, eps=1e-6, **_MEAN)
HingeEmbeddingLoss = layer("HingeEmbeddingLoss", ops.hinge_embedding_loss, LossBase, margin=1.0, **_MEAN)
MarginRankingLoss = layer("MarginRankingLoss", ops.margin_ranking_loss, LossBase, margin=0.0, **_MEAN)
MultiClassDiceLoss = layer(
    "MultiClassDiceLoss", _dice_by_class, LossBase, weights=None, ignore_indiex=None, activation="softmax"
)
MultiLabelSoftMarginLoss = layer(
    "MultiLabelSoftMarginLoss", ops.multilabel_soft_margin_loss, LossBase, weight=None, **_MEAN
)
PoissonNLLLoss = layer("PoissonNLLLoss", _poisson, LossBase, log_input=True, full=False, eps=1e-8, **_MEAN)
TripletMarginWithDistanceLoss = layer(
    "TripletMarginWithDistanceLoss", _triplet, LossBase, distance_function=None, swap=False, **_MEAN, margin=1.0
)
