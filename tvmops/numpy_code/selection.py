"""Taking, sorting, searching and counting."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..library import selection, sorting
from ..library.checks import require_choice
from .array import TracedArray, asarray, compute
from .dispatch import implements, lacking, stored
from .pointwise import promoted
from .reductions import along, axes_of


def _along_axis(a: Any, axis: int | None) -> tuple[TracedArray, int]:
    """An axis of None means the flattened array."""
    a = asarray(a)
    return (a.ravel(), 0) if axis is None else (a, axes_of(a, axis)[0])


@implements()
def take(a: Any, indices: Any, axis: int | None = None, mode: str = "raise") -> Any:
    (a, axis), indices = _along_axis(a, axis), asarray(indices, np.intp)
    size = a.shape[axis]
    return along(
        a, axis, indices % size if mode == "wrap" else indices.clip(0, size - 1) if mode == "clip" else indices
    )


def _key_along(a: TracedArray, indices: Any, axis: int) -> tuple[Any, ...]:
    counters = (asarray(np.arange(size)).reshape((-1,) + (1,) * (a.ndim - 1 - at)) for at, size in enumerate(a.shape))
    return tuple(indices if at == axis else counter for at, counter in enumerate(counters))


@implements()
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    a, axis = _along_axis(arr, axis)
    return a[_key_along(a, indices, axis)]


@implements()
def put_along_axis(arr: Any, indices: Any, values: Any, axis: int) -> None:
    target = asarray(arr).copy()
    target[_key_along(target, indices, axes_of(target, axis)[0])] = values
    stored(target, arr)


@implements()
def repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    a, axis = _along_axis(a, axis)
    if np.size(repeats) != 1:
        return compute(selection.repeated_by, a, asarray(repeats, np.intp), axis)
    before, after = a.shape[: axis + 1], a.shape[axis + 1 :]
    count = int(np.ravel(repeats)[0])
    copies = np.broadcast_to(np.expand_dims(a, axis + 1), (*before, count, *after))
    return copies.copy().reshape(*before[:-1], before[-1] * count, *after)


@implements()
def sort(a: Any, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Any:
    return compute(sorting.sort, *_along_axis(a, axis))[0]


@implements()
def argsort(a: Any, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Any:
    return compute(sorting.sort, *_along_axis(a, axis))[1]


@implements()
def searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    require_choice("side", side, ("left", "right"))
    a, values = map(TracedArray, promoted(asarray(a), asarray(v)))
    return compute(sorting.search_sorted, a, values.ravel(), side == "right").reshape(values.shape)[()]


@implements()
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    x, xp, fp = (asarray(each, np.float64) for each in (x, xp, fp))
    upper = np.clip(np.searchsorted(xp, x, "right"), min(1, len(xp) - 1), len(xp) - 1)
    inside = (fp[upper] - fp[upper - 1]) / (xp[upper] - xp[upper - 1]) * (x - xp[upper - 1]) + fp[upper - 1]
    ends = [fp[0] if left is None else left, fp[-1] if right is None else right, fp[-1]]
    return np.select([x < xp[0], x > xp[-1], x == xp[-1]], ends, inside)[()]


@implements()
def quantile(a: Any, q: Any, axis: Any = None, *, method: str = "linear", keepdims: bool = False) -> Any:
    if method != "linear":
        raise lacking()
    a, fractions = asarray(a), np.asarray(q, float)
    if fractions.min(initial=0) < 0 or fractions.max(initial=0) > 1:
        raise ValueError(f"the quantiles are {fractions}. Pass fractions from 0 to 1.")
    axes = axes_of(a, axis)
    count, rest = math.prod(a.shape[at] for at in axes), [size for at, size in enumerate(a.shape) if at not in axes]
    ordered = np.sort(np.moveaxis(a, axes, range(-len(axes), 0)).reshape(*rest, count)) * 1.0
    results = []
    for place in (fractions.ravel() * (count - 1)).tolist():
        low, high, share = ordered[..., math.floor(place)], ordered[..., math.ceil(place)], place % 1
        between = low if not share else (low + high) / 2 if share == 0.5 else low + (high - low) * share
        results.append(np.where(np.isnan(ordered[..., -1]), np.nan, between))
    kept = [1 if at in axes else size for at, size in enumerate(a.shape)]
    return np.stack(results).reshape(*fractions.shape, *(kept if keepdims else rest))[()]


implements("percentile")(lambda a, q, *args, **kwargs: quantile(a, np.divide(q, 100), *args, **kwargs))
implements("median")(lambda a, axis=None, keepdims=False: quantile(a, 0.5, axis, keepdims=keepdims))
implements("digitize")(lambda x, bins, right=False: _digitize(x, bins, right))


def _digitize(x: Any, bins: Any, right: bool) -> Any:
    side = "left" if right else "right"
    rising, falling = searchsorted(bins, x, side), len(bins) - searchsorted(bins[::-1], x, side)
    is_rising = bins[0] <= bins[-1]
    return (
        np.where(is_rising, rising, falling)[()] if type(is_rising) is TracedArray else rising if is_rising else falling
    )


@implements()
def nonzero(a: Any) -> Any:
    return compute(selection.nonzero, asarray(a))


implements("flatnonzero")(lambda a: nonzero(a.ravel())[0])
implements("argwhere")(lambda a: np.stack(nonzero(a), 1))
implements("extract")(lambda condition, arr: asarray(arr).ravel()[asarray(condition, bool).ravel()])


@implements()
def isin(element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False) -> Any:
    return np.any(asarray(element)[..., None] == np.ravel(test_elements), -1) != invert


@implements()
def unique(
    ar: TracedArray,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: None = None,
) -> Any:
    if axis is not None:
        raise lacking()
    order = np.argsort(ar, None)
    ordered = ar.ravel()[order]
    is_first = np.ones_like(ordered, bool)
    is_first[1:] = (ordered[1:] != ordered[:-1]) & ~np.isnan(ordered[:-1])
    starts, inverse = np.flatnonzero(is_first), np.empty_like(order)
    inverse[order] = np.cumsum(is_first) - 1
    extras = order[starts], inverse.reshape(ar.shape), np.diff(starts, append=ar.size)
    wanted = [extra for extra, is_wanted in zip(extras, (return_index, return_inverse, return_counts)) if is_wanted]
    return (ordered[starts], *wanted) if wanted else ordered[starts]


@implements()
def bincount(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    counts = compute(selection.bincount, asarray(x), None if weights is None else asarray(weights, float), minlength)
    return counts.astype(np.intp if weights is None else float)
