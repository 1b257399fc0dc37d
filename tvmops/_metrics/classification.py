"""Metrics of predicted classes. Scores have the classes along axis 1; labels are class numbers or one-hot."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import explained, explaining
from ..library.checks import require_choice
from .base import Array, Summed

__all__ = [
    *(
        "F1",
        "ROC",
        "Accuracy",
        "ConfusionMatrix",
        "ConfusionMatrixMetric",
        "Fbeta",
        "Perplexity",
        "Precision",
        "Recall",
    ),
    *("Top1CategoricalAccuracy", "Top5CategoricalAccuracy", "TopKCategoricalAccuracy", "auc"),
]


def _labels(scores: Array, y: Array) -> Array:
    """A class number for each sample."""
    shape = scores.shape[:1] + scores.shape[2:]
    if scores.ndim < 2 or y.shape not in (shape, scores.shape, (*shape, 1)):
        raise ValueError(
            f"got scores {scores.shape} and labels {y.shape}. Pass (N, C, ...) and (N, ...), or one-hot labels."
        )
    return (y.argmax(1) if y.shape == scores.shape and scores.shape[1] > 1 else y.reshape(shape)).astype(np.int64)


def _ratio(part: Any, whole: Any) -> Any:
    return np.divide(part, whole, out=np.zeros(np.shape(part)), where=np.asarray(whole) != 0)


class _ByType(Summed):
    def __init__(self, eval_type: str = "classification") -> None:
        super().__init__()
        with explaining(type(self).__name__):
            require_choice("eval_type", eval_type, ("classification", "multilabel"))
        self._type = eval_type

    def _sums(self, y_pred: Array, y: Array) -> Sequence[Any]:
        """The true positives, the predicted and the real ones: by class, or with several labels by sample."""
        if self._type == "multilabel":
            predicted, real = self._masks(y_pred, y)
            return [each.sum(1).tolist() for each in (predicted & real, predicted, real)]
        predicted, real, classes = y_pred.argmax(1).ravel(), _labels(y_pred, y).ravel(), y_pred.shape[1]
        if real.min() < 0 or real.max() >= classes:
            raise ValueError(f"the labels run from {real.min()} to {real.max()}. Pass ones below {classes}.")
        return [np.bincount(each, minlength=classes) for each in (real[predicted == real], predicted, real)]

    def _masks(self, y_pred: Array, y: Array) -> list[Array]:
        if y_pred.shape != y.shape or not np.isin([y_pred, y], (0, 1)).all():
            raise ValueError(f"got shapes {y_pred.shape} and {y.shape}. Pass two of one shape, with only 0 and 1.")
        return [np.moveaxis(each, 1, -1).reshape(-1, y.shape[1]) == 1 for each in (y_pred, y)]


class Accuracy(_ByType):
    """The share of samples whose best class is their label, or for "multilabel", whose every class is right."""

    def _sums(self, y_pred: Array, y: Array) -> Sequence[Any]:
        if self._type == "multilabel":
            is_right = np.equal(*self._masks(y_pred, y)).all(1)
        else:
            is_right = _labels(y_pred, y) == y_pred.argmax(1)
        return is_right.sum(), is_right.size


class Precision(_ByType):
    """For each class, the share of its predictions that are right. `eval(average=True)` gives their mean."""

    def _measure(self, hits: Any, predicted: Any, real: Any, average: bool = False) -> Any:
        return _ratio(hits, predicted).mean() if average else _ratio(hits, predicted)


class Recall(Precision):
    """For each class, the share of its samples that are found. `eval(average=True)` gives their mean."""

    def _measure(self, hits: Any, predicted: Any, real: Any, average: bool = False) -> Any:
        return super()._measure(hits, real, predicted, average)


class Fbeta(Precision):
    """For each class, the harmonic mean of precision and recall, in which recall weighs `beta` squared."""

    def __init__(self, beta: float) -> None:
        super().__init__()
        if not beta > 0:
            raise explained(ValueError(f"`beta` is {beta}. Pass a number above 0."), "Fbeta")
        self.beta = beta

    def _measure(self, hits: Any, predicted: Any, real: Any, average: bool = False) -> Any:
        return super()._measure(hits * (1 + self.beta**2), predicted + real * self.beta**2, real, average)


class F1(Fbeta):
    """Fbeta for a `beta` of 1."""

    def __init__(self) -> None:
        super().__init__(1.0)


class TopKCategoricalAccuracy(Summed):
    """The share of samples whose label is among their `k` best classes."""

    def __init__(self, k: int) -> None:
        super().__init__()
        if type(k) is not int or k < 1:
            raise explained(ValueError(f"`k` is {k!r}. Pass an int from 1."), type(self).__name__)
        self.k = k

    def _sums(self, y_pred: Array, y: Array) -> Sequence[Any]:
        is_found = (np.argsort(-y_pred, 1, "stable")[:, : self.k] == _labels(y_pred, y)[:, None]).any(1)
        return is_found.sum(), is_found.size


class Top1CategoricalAccuracy(TopKCategoricalAccuracy):
    def __init__(self) -> None:
        super().__init__(1)


class Top5CategoricalAccuracy(TopKCategoricalAccuracy):
    def __init__(self) -> None:
        super().__init__(5)


class Perplexity(Summed):
    """The exponential of the mean surprise of the labels, under probabilities along the last axis."""

    def __init__(self, ignore_label: int | None = None) -> None:
        super().__init__()
        self.ignore_label = ignore_label

    def _sums(self, y_pred: Array, y: Array) -> Sequence[Any]:
        (kept,) = np.nonzero(y.ravel() != self.ignore_label)
        chances = y_pred.reshape(y.size, -1)[kept, y.ravel()[kept].astype(np.int64)]
        return -np.log(np.maximum(chances, 1e-10, dtype=np.float64)).sum(), len(kept)

    def _measure(self, surprise: float, count: int) -> float:
        return float(np.exp(surprise / count))


class ConfusionMatrix(Summed):
    """Counts by (label, prediction). `normalize` is "no_norm", "target", "prediction" or "all"."""

    def __init__(self, num_classes: int, normalize: str = "no_norm", threshold: float = 0.5) -> None:
        super().__init__()
        with explaining("ConfusionMatrix"):
            require_choice("normalize", normalize, ("no_norm", "target", "prediction", "all"))
        self.num_classes, self.normalize, self.threshold = num_classes, normalize, threshold

    def _sums(self, y_pred: Array, y: Array) -> Sequence[Any]:
        if y_pred.ndim > y.ndim:
            y_pred = y_pred.argmax(1)
        elif y_pred.dtype.kind == "f":
            y_pred = y_pred >= self.threshold
        counts = np.zeros((self.num_classes,) * 2)
        np.add.at(counts, (y.astype(np.int64), y_pred.astype(np.int64)), 1)
        return [counts]

    def _measure(self, counts: Array) -> Array:
        axes = {"target": 1, "prediction": 0, "all": None}
        return _ratio(counts, counts.sum(axes[self.normalize], keepdims=True)) if self.normalize in axes else counts


def _rates(tp: Any, fp: Any, tn: Any, fn: Any) -> dict[str, Any]:
    """Under each of their names."""
    tpr, tnr, ppv, npv = tp / (tp + fn), tn / (tn + fp), tp / (tp + fp), tn / (tn + fn)
    rates = {
        "sensitivity recall hit_rate true_positive_rate tpr": tpr,
        "specificity selectivity true_negative_rate tnr": tnr,
        "precision positive_predictive_value ppv": ppv,
        "negative_predictive_value npv": npv,
        "miss_rate false_negative_rate fnr": 1 - tpr,
        "fall_out false_positive_rate fpr": 1 - tnr,
        "false_discovery_rate fdr": 1 - ppv,
        "false_omission_rate for": 1 - npv,
        "prevalence_threshold pt": (np.sqrt(tpr * (1 - tnr)) + tnr - 1) / (tpr + tnr - 1),
        "threat_score critical_success_index ts csi": tp / (tp + fn + fp),
        "accuracy acc": (tp + tn) / (tp + tn + fp + fn),
        "balanced_accuracy ba": (tpr + tnr) / 2,
        "f1_score f1": 2 * tp / (2 * tp + fp + fn),
        "matthews_correlation_coefficient mcc": (tp * tn - fp * fn)
        / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
        "fowlkes_mallows_index fm": np.sqrt(ppv * tpr),
        "informedness bookmaker_informedness bm": tpr + tnr - 1,
        "markedness deltap mk": ppv + npv - 1,
    }
    return {name: rate for names, rate in rates.items() for name in names.split()}


class ConfusionMatrixMetric(Summed):
    """A rate such as "sensitivity" of binary masks (N, C, ...): of the counts, or with `calculation_method` by sample.

    `decrease` is "mean" or "sum" over the samples and channels, with "_batch" or "_channel" over just those, or "none".
    """

    def __init__(
        self,
        skip_channel: bool = True,
        metric_name: str = "sensitivity",
        calculation_method: bool = False,
        decrease: str = "mean",
    ) -> None:
        super().__init__()
        self.skip_channel, self.metric_name = skip_channel, metric_name.lower().replace(" ", "_")
        self.calculation_method, self.decrease = calculation_method, decrease
        with explaining("ConfusionMatrixMetric"):
            require_choice("metric_name", self.metric_name, _rates(4, 1, 3, 2))
            ways = [f"{how}{over}" for how in ("mean", "sum") for over in ("", "_batch", "_channel")]
            require_choice("decrease", decrease, (*ways, "none"))

    def _sums(self, y_pred: Array, y: Array) -> Sequence[Any]:
        first = int(self.skip_channel and y.shape[1] > 1)
        predicted, real = (each.reshape(*y.shape[:2], -1)[:, first:] != 0 for each in (y_pred, y))
        cases = predicted & real, predicted & ~real, ~predicted & ~real, ~predicted & real
        return [[each.sum(2, np.float64)] for each in cases]

    def _measure(self, *batches: list[Array]) -> Array:
        how, _, over = self.decrease.partition("_")

        def decreased(x: Array) -> Array:
            return x if how == "none" else getattr(np, f"nan{how}")(x, {"batch": 0, "channel": 1}.get(over))

        counts = [np.concatenate(each) for each in batches]
        with np.errstate(all="ignore"):
            rate = _rates(*(counts if self.calculation_method else map(decreased, counts)))[self.metric_name]
        return np.atleast_1d(decreased(rate) if self.calculation_method else rate)


def _curve(scores: Array, is_positive: Array) -> tuple[Array, Array, Array]:
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    hits, thresholds = np.append(0, np.cumsum(is_positive[order])[ends]), scores[order][ends]
    misses = np.append(0, ends + 1) - hits
    if not (hits[-1] and misses[-1]):
        raise explained(ValueError("a class has no positive or no negative samples. Pass some of each."), "ROC")
    return misses / misses[-1], hits / hits[-1], np.append(thresholds[0] + 1, thresholds)


class ROC(Summed):
    """The rates of false and of true positives, and their thresholds. With `class_num`, each is a list by class."""

    def __init__(self, class_num: int | None = None, pos_label: int | None = None) -> None:
        super().__init__()
        self.class_num, self.pos_label = class_num, pos_label

    def _sums(self, y_pred: Array, y: Array) -> Sequence[Any]:
        return [y_pred], [y]

    def _measure(self, scores: list[Array], labels: list[Array]) -> Any:
        y_pred, y = np.concatenate(scores), np.concatenate(labels)
        if y_pred.ndim == y.ndim:
            return _curve(y_pred.ravel(), y.ravel() == (1 if self.pos_label is None else self.pos_label))
        curves = (_curve(y_pred[:, at].ravel(), y.ravel() == at) for at in range(y_pred.shape[1]))
        return tuple(map(list, zip(*curves)))


def auc(x: Any, y: Any, reorder: bool = False) -> float:
    """The area under a curve by the trapezoid rule. Unless it is to `reorder` the points, `x` is monotonic."""
    x, y = (np.ravel(each)[np.lexsort((np.ravel(y), np.ravel(x))) if reorder else slice(None)] for each in (x, y))
    steps = np.diff(x)
    if len(x) < 2 or len(x) != len(y) or steps.min() < 0 < steps.max():
        raise explained(ValueError("the points are no curve. Pass two or more, in order or with reorder=True."), "auc")
    return float(abs(steps) @ (y[1:] + y[:-1]) / 2)
