"""Histograms, covariance, and order statistics beyond a plain sort."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .array import TracedArray, asarray
from .axes import lanes_of
from .dispatch import implements, lacking
from .reductions import floating
from .rehearsal import conformed, rehearsed


def _edges(a: TracedArray, count: int, limits: Any) -> Any:
    if count < 1:
        raise ValueError(f"`bins` is {count}. Pass a number from 1.")
    low, high = limits if limits is not None else (a.min(), a.max()) if a.size else (0, 1)
    dtype = np.result_type(low, high, a)
    low, high = (np.where(low == high, end + margin, end) for end, margin in ((low, -0.5), (high, 0.5)))
    return np.linspace(low, high, count + 1, dtype=dtype if dtype.kind == "f" else float)


@implements()
def histogram(a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    if isinstance(bins, str):
        raise lacking()
    if weights is not None and np.shape(weights) != np.shape(a):
        raise ValueError(f"the weights have shape {np.shape(weights)}. Pass one for each value: {np.shape(a)}.")
    a = asarray(a).ravel()
    if weights is not None:
        rehearsed(np.histogram, a, [0, 1] if np.ndim(bins) else 1, weights=asarray(weights).ravel())
    edges = asarray(bins if np.ndim(bins) else _edges(a, int(bins), range))
    places = np.searchsorted(edges, a, "right") - (a == edges[-1])  # the last bin has both of its edges
    amounts = asarray(1 if weights is None else np.ravel(weights))
    totals = asarray(np.zeros(len(edges) + 1, amounts.dtype))  # with a bin at each end for what lies outside
    np.add.at(totals, places, amounts)
    counts = totals[1:-1].copy()
    return counts / np.diff(edges).astype(float) / counts.sum() if density else counts, edges


@implements()
def cov(m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: int | None = None) -> Any:
    parts = [asarray(part) for part in (m, y) if part is not None]
    if max(part.ndim for part in parts) > 2:
        raise ValueError(f"the shapes are {[part.shape for part in parts]}. Pass vectors or matrices.")
    # A `y` of one row is one variable, whatever `rowvar` says.
    parts = [part if rowvar or (at and part.shape[:1] == (1,)) else part.T for at, part in enumerate(parts)]
    if not len(np.atleast_2d(parts[0])):
        return asarray(np.empty((0, 0)))
    rows = np.concatenate([np.atleast_2d(part) for part in parts])
    rows = rows.astype(np.result_type(rows, np.float64))
    centered, freedom = rows - rows.mean(1, keepdims=True), rows.shape[1] - (not bias if ddof is None else ddof)
    return np.squeeze(centered @ centered.T.conj() / max(freedom, 0))


@implements()
def corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Any:
    covariance = cov(x, y, rowvar)
    if not covariance.ndim:
        return covariance / covariance
    spread = np.sqrt(np.diagonal(covariance).real)
    ratios = covariance / spread[:, None] / spread
    return ratios if ratios.dtype.kind == "c" else np.clip(ratios, -1, 1)


def _sorted_lanes(a: Any, axis: Any, keepdims: bool) -> Any:
    """NaN comes last."""
    return np.sort(lanes_of(a, axis, keepdims))


def _unless_nan(result: Any, lanes: Any) -> Any:
    return np.where(np.isnan(lanes[..., -1]), np.nan, result) if lanes.dtype.kind not in "biu" else result


@implements()
def quantile(a: Any, q: Any, axis: Any = None, *, method: str = "linear", keepdims: bool = False) -> Any:
    if method != "linear":
        raise lacking(f"the method {method!r}")
    a, q = asarray(a), q if type(q) in (int, float) else np.asarray(q)
    like, lanes = rehearsed(np.quantile, a, q, axis, keepdims=keepdims), _sorted_lanes(a, axis, keepdims)
    results, last = [], lanes.shape[-1] - 1
    for place in (np.ravel(q) * last).tolist():
        result = low = lanes[..., math.floor(place)]
        if type(place) is float:  # from the nearer end, with NumPy's roundings
            high, share = lanes[..., min(math.floor(place) + 1, last)], place % 1
            gap = (high - low).astype(like.dtype)
            result = low + gap * share if share < 0.5 else high - gap * (1 - share)
        results.append(_unless_nan(result, lanes))
    return conformed(np.stack(results).reshape(np.shape(q) + lanes.shape[:-1]), like)


@implements()
def percentile(a: Any, q: Any, axis: Any = None, *, method: str = "linear", keepdims: bool = False) -> Any:
    return quantile(
        a, q / 100 if type(q) in (int, float) else np.divide(q, 100), axis, method=method, keepdims=keepdims
    )


@implements()
def median(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    lanes = _sorted_lanes(asarray(a), axis, keepdims)
    count = lanes.shape[-1]
    middle = np.mean(lanes[..., (count - 1) // 2 : count // 2 + 1], -1)
    result = _unless_nan(middle, lanes)[()] if count else middle
    return np.copy(result) if keepdims and axis is not None and result.is_scalar else result


@implements()
def nanmedian(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    if not (a := floating(a)).size:
        return np.mean(a, axis, keepdims=keepdims)
    lanes = _sorted_lanes(a, axis, keepdims)
    count = np.sum(~np.isnan(lanes), -1, keepdims=True)
    return np.mean(np.take_along_axis(lanes, np.concatenate([(count - 1) // 2, count // 2], -1), -1), -1)


def _position_without_nan(function: Callable[..., Any], filler: float) -> Callable[..., Any]:
    def position(a: TracedArray, axis: int | None = None, *, keepdims: bool = False) -> Any:
        if a.dtype.kind in "biu":
            return function(a, axis, keepdims=keepdims)
        if a.size and np.any(np.all(np.isnan(a), axis)):
            raise ValueError("a slice has only NaN. Pass one with a number.")
        return function(np.where(np.isnan(a), filler, a), axis, keepdims=keepdims)

    return position


implements("nanargmax")(_position_without_nan(np.argmax, -np.inf))
implements("nanargmin")(_position_without_nan(np.argmin, np.inf))


def _partition(sort: Callable[..., Any]) -> Callable[..., Any]:
    """A full sort is a partition about every element."""

    def partition(a: TracedArray, kth: Any, axis: int | None = -1) -> Any:
        result = sort(a, axis)
        size, places = result.shape[axis or 0], np.ravel(kth)
        if result.size and type(places) is not TracedArray and np.any((places < -size) | (places >= size)):
            raise ValueError(f"`kth` is {kth}, for {size} elements. Pass the position of one.")
        return result

    return partition


implements("partition")(_partition(np.sort))
implements("argpartition")(_partition(np.argsort))


@implements()
def lexsort(keys: Any, axis: int = -1) -> Any:
    first, *others = map(asarray, keys)
    if any(key.shape != first.shape for key in others):
        raise ValueError("the keys differ in shape. Give them one.")
    order = np.argsort(first, axis)
    for key in others:
        order = np.take_along_axis(order, np.argsort(np.take_along_axis(key, order, axis), axis), axis)
    return order
