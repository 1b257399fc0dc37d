"""Measures of a network's results over a data set. NumPy computes them, on the host."""

from __future__ import annotations

from typing import Any

from .._errors import explained
from . import base, classification, similarity
from .base import Metric

BY_NAME: dict[str, Any] = {name: getattr(x, name) for x in (base, classification, similarity) for name in x.__all__}
_KNOWN = {
    "F1": "F1",
    "acc": "Accuracy",
    "accuracy": "Accuracy",
    "auc": "auc",
    "bleu_score": "BleuScore",
    "confusion_matrix": "ConfusionMatrix",
    "confusion_matrix_metric": "ConfusionMatrixMetric",
    "cosine_similarity": "CosineSimilarity",
    "dice": "Dice",
    "hausdorff_distance": "HausdorffDistance",
    "loss": "Loss",
    "mae": "MAE",
    "mean_surface_distance": "MeanSurfaceDistance",
    "mse": "MSE",
    "occlusion_sensitivity": "OcclusionSensitivity",
    "perplexity": "Perplexity",
    "precision": "Precision",
    "recall": "Recall",
    "roc": "ROC",
    "root_mean_square_distance": "RootMeanSquareDistance",
    "top_1_accuracy": "Top1CategoricalAccuracy",
    "top_5_accuracy": "Top5CategoricalAccuracy",
    "topk": "TopKCategoricalAccuracy",
}


def names() -> list[str]:
    """Those that `get_metric_fn` knows."""
    return list(_KNOWN)


def get_metric_fn(name: str, *args: Any, **kwargs: Any) -> Any:
    """The metric of that name, made with these arguments."""
    if name not in _KNOWN:
        raise explained(KeyError(f"{name!r} is no metric. Pass one of {', '.join(_KNOWN)}."), "get_metric_fn")
    return BY_NAME[_KNOWN[name]](*args, **kwargs)


def get_metrics(metrics: Any) -> dict[str, Metric] | None:
    """A dict of Metrics by name, from such a dict or from a set of `names`."""
    if metrics is None:
        return None
    if isinstance(metrics, set | list | tuple):
        metrics = {name: get_metric_fn(name) for name in (sorted(metrics) if isinstance(metrics, set) else metrics)}
    if not isinstance(metrics, dict) or not all(isinstance(each, Metric) for each in metrics.values()):
        raise explained(TypeError(f"got {metrics!r}. Pass a set of names, or a dict of Metrics."), "metrics")
    return metrics


BY_NAME.update(names=names, get_metric_fn=get_metric_fn, get_metrics=get_metrics)
