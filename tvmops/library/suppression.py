"""Non-maximum suppression. Each choice depends on all earlier ones, so it is a host step."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node, TensorType
from .checks import require_float, require_shape

Array = np.ndarray[Any, Any]


class _Suppress(prims.HostPrim):
    def result_types(self, operands: Sequence[TensorType], *options: Any) -> Sequence[TensorType]:
        return [TensorType((*operands[1].shape[:-1], options[0]), dtypes.int64)]

    def compute(self, operands: Sequence[Array], *options: Any) -> Sequence[Any]:
        (corners, scores), (most, overlap, least_score) = operands, options
        kept = np.full((*scores.shape[:-1], most), -1, np.int64)
        is_candidate = scores == scores if least_score is None else scores > least_score
        for line in map(tuple, np.argwhere(is_candidate.any(-1))):
            candidates = np.flatnonzero(is_candidate[line])
            candidates = candidates[np.argsort(-scores[line][candidates], kind="stable")]
            for place in range(most):
                kept[line][place], rest = candidates[0], candidates[1:]
                candidates = rest[~(_overlaps(corners[line][candidates[0]], corners[line][rest]) > overlap)]
                if not candidates.size:
                    break
        return [kept]


def _overlaps(box: Array, others: Array) -> Array:
    """Intersection over union."""
    shared = (np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])).clip(0).prod(1)
    with np.errstate(all="ignore"):
        return shared / ((box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(1) - shared)


_suppress = _Suppress("non_maximum_suppression")


def best_boxes(corners: Node, scores: Node, most: int, overlap: float, least_score: float | None) -> Node:
    """The numbers of up to `most` boxes along the last axis of `scores`, best first, and then -1.

    `corners` has each box's low and then its high corner. A box is dropped if it scores no more than `least_score`, or
    overlaps a better one that was kept by more than `overlap` of their union.
    """
    require_float(corners, scores)
    require_shape("corners", corners, (*scores.shape, 4))
    most = max(min(most, scores.shape[-1]), 0)
    if not (most and scores.size):
        return prims.constant(-1, dtypes.int64, (*scores.shape[:-1], most))
    return _suppress([corners, scores], most, overlap, least_score)[0]
