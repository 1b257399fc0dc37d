"""Metrics of how alike masks, vectors and texts are, and of what a prediction depends on."""

from __future__ import annotations

import functools
import math
import operator
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import explained, explaining
from ..frontend.tensors.tensor import Tensor
from ..library.checks import require_choice
from .base import Array, Summed

__all__ = [
    *("BleuScore", "CosineSimilarity", "Dice", "HausdorffDistance", "MeanSurfaceDistance", "OcclusionSensitivity"),
    "RootMeanSquareDistance",
]


class Dice(Summed):
    """Twice the overlap of two masks over the sum of their squares, summed over batches and divided by the samples."""

    def __init__(self, smooth: float = 1e-5) -> None:
        super().__init__()
        self.smooth = smooth

    def _sums(self, y_pred: Array, y: Array) -> Sequence[Any]:
        if y_pred.shape != y.shape:
            raise ValueError(f"got shapes {y_pred.shape} and {y.shape}. Pass equal ones.")
        first, second = y_pred.astype(np.float64).ravel(), y.astype(np.float64).ravel()
        return 2 * (first @ second) / (first @ first + second @ second + self.smooth), len(y)


class _Latest(Summed):
    """It measures the last batch alone."""

    def update(self, *inputs: Any) -> None:
        self.clear()
        super().update(*inputs)

    def _measure(self, value: Any) -> Any:
        return value


class CosineSimilarity(_Latest):
    """The cosines, or for "dot" the products, of each row with each. `reduction` is along the rows of that matrix."""

    def __init__(self, similarity: str = "cosine", reduction: str = "none", zero_diagonal: bool = True) -> None:
        super().__init__()
        with explaining("CosineSimilarity"):
            require_choice("similarity", similarity, ("cosine", "dot"))
            require_choice("reduction", reduction, ("none", "sum", "mean"))
        self.similarity, self.reduction, self.zero_diagonal = similarity, reduction, zero_diagonal

    def _sums(self, rows: Array) -> Sequence[Any]:
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True) if self.similarity == "cosine" else rows
        matrix = rows @ rows.T * (1 - np.eye(len(rows), dtype=rows.dtype) * self.zero_diagonal)
        return [matrix if self.reduction == "none" else getattr(matrix, self.reduction)(-1)]


class _SurfaceDistance(_Latest):
    """`update` takes two label maps and the label whose surfaces to compare. It needs SciPy."""

    _takes_arrays = False

    def __init__(self, symmetric: bool = False, distance_metric: str = "euclidean") -> None:
        super().__init__()
        with explaining(type(self).__name__):
            require_choice("distance_metric", distance_metric, ("euclidean", "chessboard", "taxicab"))
        self.symmetric, self.distance_metric = symmetric, distance_metric

    def _sums(self, y_pred: Any, y: Any, label_idx: int) -> Sequence[Any]:
        from scipy import ndimage

        masks = [each if each.dtype == bool else each == label_idx for each in map(self._convert_data, (y_pred, y))]
        surfaces = [mask ^ ndimage.binary_erosion(mask) for mask in masks]
        if not all(surface.any() for surface in surfaces):
            return [math.inf]
        transform = functools.partial(ndimage.distance_transform_cdt, metric=self.distance_metric)
        transform = ndimage.distance_transform_edt if self.distance_metric == "euclidean" else transform
        pairs = [surfaces, surfaces[::-1]][: 1 + self.symmetric]
        return [float(self._summary([transform(~other)[own] for own, other in pairs]))]

    def _summary(self, distances: Sequence[Array]) -> Any:
        raise NotImplementedError


class MeanSurfaceDistance(_SurfaceDistance):
    """The mean distance from the predicted surface to the real one, or if `symmetric` the mean of both ways."""

    def _summary(self, distances: Sequence[Array]) -> Any:
        return np.mean([each.mean() for each in distances])


class RootMeanSquareDistance(_SurfaceDistance):
    """As MeanSurfaceDistance, with the root of the mean square."""

    def _summary(self, distances: Sequence[Array]) -> Any:
        return np.sqrt(np.mean([(each**2).mean() for each in distances]))


class HausdorffDistance(_SurfaceDistance):
    """The greatest distance from one surface to the other, or that `percentile`. Unless `directed`, of both ways."""

    def __init__(
        self,
        distance_metric: str = "euclidean",
        percentile: float | None = None,
        directed: bool = False,
        crop: bool = True,
    ) -> None:
        super().__init__(not directed, distance_metric)
        self.percentile = percentile

    def _summary(self, distances: Sequence[Array]) -> Any:
        return max(np.percentile(each, self.percentile or 100) for each in distances)


class BleuScore(Summed):
    """`update` takes lists of words, and for each a list of reference lists."""

    _takes_arrays = False

    def __init__(self, n_gram: int = 4, smooth: bool = False) -> None:
        super().__init__()
        if not 1 <= n_gram <= 4:
            raise explained(ValueError(f"`n_gram` is {n_gram}. Pass from 1 to 4."), "BleuScore")
        self.n_gram, self.smooth = n_gram, smooth

    def _phrases(self, words: Sequence[Any]) -> Counter[tuple[Any, ...]]:
        return Counter(tuple(words[at : at + n]) for n in range(1, self.n_gram + 1) for at in range(len(words) - n + 1))

    def _sums(self, candidates: Sequence[Any], references: Sequence[Any]) -> Sequence[Any]:
        matched, offered, wanted = np.zeros(self.n_gram), np.zeros(self.n_gram), 0
        for candidate, others in zip(candidates, references, strict=True):
            wanted += min(map(len, others), key=lambda length: abs(length - len(candidate)))
            allowed = functools.reduce(operator.or_, map(self._phrases, others))
            for phrase, count in self._phrases(candidate).items():
                matched[len(phrase) - 1] += min(count, allowed[phrase])
                offered[len(phrase) - 1] += count
        return matched, offered, wanted

    def _measure(self, matched: Array, offered: Array, wanted: int) -> float:
        if not matched.all():
            return 0.0
        precisions = (matched + self.smooth) / (offered + self.smooth)
        return math.exp(np.log(precisions).mean() + min(1 - wanted / offered[0], 0))


class OcclusionSensitivity(_Latest):
    """`update` takes a network, a batch of one and a class. For each element: how much that class's score falls when
    all within `margin` of it is `pad_val`. `b_box` has a first and a last index for each axis, or -1 for its end."""

    _takes_arrays = False

    def __init__(self, pad_val: float = 0.0, margin: Any = 2, n_batch: int = 128, b_box: Any = None) -> None:
        super().__init__()
        self.pad_val, self.margin, self.n_batch, self.b_box = pad_val, margin, n_batch, b_box

    def _sums(self, model: Any, y_pred: Any, label: Any) -> Sequence[Any]:
        (image,), label = self._convert_data(y_pred), np.asarray(label).item()
        box = np.reshape([-1] * 2 * image.ndim if self.b_box is None else self.b_box, (-1, 2))
        first, last = np.maximum(box[:, 0], 0), np.where(box[:, 1] < 0, np.subtract(image.shape, 1), box[:, 1])

        def occluded(centre: Array) -> Array:
            copy = image.copy()
            copy[tuple(map(slice, np.maximum(centre - self.margin, 0), centre + self.margin))] = self.pad_val
            return copy

        def scores(images: Sequence[Array]) -> Array:
            return np.asarray(model(Tensor(np.stack(images))))[:, label]

        centres = first + np.argwhere(np.ones(last + 1 - first))
        batches = (centres[at : at + self.n_batch] for at in range(0, len(centres), self.n_batch))
        found = np.concatenate([scores([*map(occluded, batch)]) for batch in batches])
        return [(scores([image]) - found).reshape(last + 1 - first).squeeze()]
