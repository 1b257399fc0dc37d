"""Histograms, covariance, and order statistics beyond a plain sort."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .array import TracedArray, asarray
from .dispatch import implements, lacking
from .reductions import axes_of, floating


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
    a = asarray(a).ravel()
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
    rows = np.concatenate([np.atleast_2d(part if rowvar else part.T) for part in parts])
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


@implements()
def nanmedian(a: TracedArray, axis: int | None = None, keepdims: bool = False) -> Any:
    if isinstance(axis, tuple):
        raise lacking()
    ordered, at = np.sort(floating(a), axis), 0 if axis is None else axes_of(a, axis)[0]  # NaN comes last
    count = np.sum(~np.isnan(ordered), at, keepdims=True)
    low, high = (np.take_along_axis(ordered, place, at) for place in ((count - 1) // 2, count // 2))
    return ((low + high) / 2).reshape(np.shape(np.any(a, axis, keepdims=keepdims)))[()]


def _position_without_nan(function: Callable[..., Any]) -> Callable[..., Any]:
    def position(a: TracedArray, axis: int | None = None, *, keepdims: bool = False) -> Any:
        is_best = a == function(a, axis, keepdims=True)
        if not np.all(np.any(is_best, axis)):
            raise ValueError("a slice has only NaN. Pass one with a number.")
        return np.argmax(is_best, axis, keepdims=keepdims)

    return position


implements("nanargmax")(_position_without_nan(np.nanmax))
implements("nanargmin")(_position_without_nan(np.nanmin))
# A full sort is a partition about every element.
implements("partition")(lambda a, kth, axis=-1: np.sort(a, axis))
implements("argpartition")(lambda a, kth, axis=-1: np.argsort(a, axis))


@implements()
def lexsort(keys: Any, axis: int = -1) -> Any:
    first, *others = map(asarray, keys)
    order = np.argsort(first, axis)
    for key in others:
        order = np.take_along_axis(order, np.argsort(np.take_along_axis(key, order, axis), axis), axis)
    return order
