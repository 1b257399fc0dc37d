"""Reductions, statistics and running results."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import prims
from ..ir.graph import Node
from ..library import extremes, indexing, reduction
from ..library.checks import axis_in
from ..library.composites.norms import moments
from . import views
from .array import TracedArray, asarray, compute
from .dispatch import UFUNC_METHODS, implements, lacking, operand, run, stored

_REDUCERS: dict[np.ufunc, reduction.Reducer] = {
    np.add: prims.reduce_sum,
    np.multiply: prims.reduce_prod,
    np.maximum: prims.reduce_max,
    np.minimum: prims.reduce_min,
    np.logical_or: prims.reduce_sum,
    np.logical_and: prims.reduce_prod,
}
_COMBINERS = {np.add: "add", np.multiply: "mul", np.maximum: "maximum", np.minimum: "minimum"}


def axes_of(a: TracedArray, axis: Any) -> tuple[int, ...]:
    """Distinct axes counted from the front; NumPy raises its own error for others."""
    if axis is None:
        return tuple(range(a.ndim))
    np.empty((0,) * a.ndim).any(axis)
    return tuple(int(each) % a.ndim for each in (axis if isinstance(axis, tuple) else (axis,)) if a.ndim)


def _reduced(reducer: reduction.Reducer, x: Node, axes: Any, keepdims: Any) -> Node:
    return reduction.reduced(reducer, x, axes, bool(keepdims))


def _reduce(
    ufunc: np.ufunc,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    if ufunc not in _REDUCERS:
        raise lacking()
    a, out = asarray(array), out[0] if isinstance(out, tuple) else out
    a = a.astype(ufunc.reduce(np.ones(1, a.dtype), dtype=dtype).dtype, copy=False)
    axes = axes_of(a, axis)
    if ufunc.identity is None and initial is None and (where is not True or not math.prod(a.shape[at] for at in axes)):
        raise ValueError(f"there may be nothing to reduce in shape {a.shape}, and no identity. Pass `initial`.")
    if where is not True:
        a = np.where(where, a, a.dtype.type(initial if ufunc.identity is None else ufunc.identity))
    is_empty = not a.size and ufunc.identity is None and initial is not None
    result = compute(_reduced, prims.reduce_sum if is_empty else _REDUCERS[ufunc], a, axes, keepdims)
    if initial is not None:
        result = np.full_like(result, initial) if is_empty else ufunc(result, asarray(initial, a.dtype))
    return result if out is None else stored(result, out)


def _by_ufunc(ufunc: np.ufunc, has_dtype: bool) -> Callable[..., Any]:
    def reduce(a: Any, axis: Any = None, *args: Any, **kwargs: Any) -> Any:
        args = args if has_dtype or not args else (None, *args)
        return _reduce(ufunc, a, axis, *args, **kwargs)

    return reduce


for _names, _ufunc in {
    "max amax": np.maximum,
    "min amin": np.minimum,
    "any": np.logical_or,
    "all": np.logical_and,
}.items():
    implements(*_names.split())(_by_ufunc(_ufunc, has_dtype=False))
implements("sum")(_by_ufunc(np.add, has_dtype=True))
implements("prod")(_by_ufunc(np.multiply, has_dtype=True))


def floating(a: Any, dtype: Any = None) -> TracedArray:
    a = asarray(a)
    return a.astype(dtype or (a.dtype if a.dtype.kind in "fcV" else np.float64), copy=False)


@implements()
def mean(a: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False, *, where: Any = True) -> Any:
    a = floating(a, dtype)
    if where is True:
        return compute(_reduced, reduction.mean_over, a, axes_of(a, axis), keepdims)
    count = np.sum(np.broadcast_to(asarray(where), a.shape), axis, keepdims=keepdims)
    return (np.sum(a, axis, keepdims=keepdims, where=where) / count).astype(a.dtype)


def _biased_variance(x: Node, axes: Any) -> Node:
    if x.dtype.is_complex:
        return _biased_variance(prims.real(x), axes) + _biased_variance(prims.imag(x), axes)
    return moments(x, axes)[1]


def _wide_variance(a: TracedArray, axis: Any, ddof: float, keepdims: bool) -> Any:
    axes = axes_of(a, axis)
    count, variance = math.prod(a.shape[at] for at in axes), compute(_reduced, _biased_variance, a, axes, keepdims)
    return variance * (count / (count - ddof) if count > ddof else math.inf) if ddof else variance


@implements()
def var(a: Any, axis: Any = None, dtype: Any = None, ddof: float = 0, keepdims: bool = False, where: Any = True) -> Any:
    a = floating(a, dtype)
    if where is not True:
        return _variance_of_some(a, np.broadcast_to(asarray(where), a.shape), axis, ddof, keepdims)
    return _wide_variance(a, axis, ddof, keepdims).astype(a.real.dtype)


@implements()
def std(a: Any, axis: Any = None, dtype: Any = None, ddof: float = 0, keepdims: bool = False, where: Any = True) -> Any:
    a = floating(a, dtype)
    if where is not True:
        return np.sqrt(var(a, axis, None, ddof, keepdims, where))
    return np.sqrt(_wide_variance(a, axis, ddof, keepdims)).astype(a.real.dtype)


@implements()
def average(a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False) -> Any:
    a = asarray(a)
    weights = np.ones_like(floating(a)) if weights is None else asarray(weights)
    if weights.shape != a.shape:
        if axis is None or weights.shape != (a.shape[axis],):
            raise ValueError(f"weights of shape {weights.shape} do not fit {a.shape}. Pass one for each along `axis`.")
        weights = np.moveaxis(weights.reshape((1,) * (a.ndim - 1) + (-1,)), -1, axis)
    weights = np.broadcast_to(weights, a.shape).astype(np.result_type(floating(a), weights))
    total = np.sum(weights, axis, keepdims=keepdims)
    result = np.sum(a * weights, axis, keepdims=keepdims) / total
    return (result, total) if returned else result


@implements("linalg.norm")
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = abs(floating(x))
    axes = axes_of(x, axis)
    if ord is None or (ord == 2 and len(axes) == 1) or (ord == "fro" and len(axes) == 2):
        wide = x.astype(np.float64)  # so that the squares of float32 do not overflow
        return np.sqrt(np.sum(wide * wide, axes, keepdims=keepdims)).astype(x.dtype)
    if len(axes) == 2 and ord in (1, -1, math.inf, -math.inf):
        x = np.sum(x, axes[abs(ord) != 1], keepdims=True)
    elif len(axes) != 1 or isinstance(ord, str):
        raise lacking()
    elif not math.isinf(ord):
        total = np.sum((x != 0).astype(x.dtype) if ord == 0 else x**ord, axes, keepdims=keepdims)
        return total if ord in (0, 1) else total ** (1 / ord)
    return (np.max if ord > 0 else np.min)(x, axes, keepdims=keepdims)


def _position(function: Callable[..., Any]) -> Callable[..., Any]:
    def position(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        a = asarray(a)
        axes = axes_of(a, axis)
        _, found = compute(function, a.ravel() if axis is None else a, 0 if axis is None else axes[0])
        sizes = (1 if at in axes else size for at, size in enumerate(a.shape) if keepdims or at not in axes)
        return found.reshape(tuple(sizes))[()]

    return position


implements("argmax")(_position(extremes.largest))
implements("argmin")(_position(extremes.smallest))
implements("ptp")(lambda a, axis=None, keepdims=False: a.max(axis, keepdims=keepdims) - a.min(axis, keepdims=keepdims))
implements("count_nonzero")(lambda a, axis=None, keepdims=False: np.sum(a.astype(bool), axis, keepdims=keepdims))


def _without_nan(function: Callable[..., Any], filler: float) -> Callable[..., Any]:
    def reduce(a: TracedArray, *args: Any, **kwargs: Any) -> Any:
        if a.dtype.kind not in "fc":
            return function(a, *args, **kwargs)
        result = function(np.where(np.isnan(a), filler, a), *args, **kwargs)
        if function in (np.max, np.min):
            return np.where(np.all(np.isnan(a), *args, **kwargs), np.nan, result)[()]
        return result

    return reduce


for _name, _filler in {"sum": 0, "prod": 1, "cumsum": 0, "cumprod": 1, "max": -np.inf, "min": np.inf}.items():
    implements(f"nan{_name}")(_without_nan(getattr(np, _name), _filler))


@implements()
def nanmean(a: TracedArray, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Any:
    return mean(a, axis, dtype, keepdims=keepdims, where=~np.isnan(a))


@implements()
def nanvar(a: TracedArray, axis: Any = None, dtype: Any = None, ddof: float = 0, keepdims: bool = False) -> Any:
    return _variance_of_some(floating(a, dtype), ~np.isnan(a), axis, ddof, keepdims)


def _variance_of_some(a: TracedArray, present: Any, axis: Any, ddof: float, keepdims: bool) -> Any:
    squares = np.sum(abs(a - mean(a, axis, keepdims=True, where=present)) ** 2, axis, keepdims=keepdims, where=present)
    freedom = np.sum(present, axis, keepdims=keepdims) - ddof
    return np.where(freedom > 0, squares / freedom, np.nan).astype(a.real.dtype)[()]


implements("nanstd")(lambda *args, **kwargs: np.sqrt(nanvar(*args, **kwargs)))


def _scanned(x: Node, axis: int, combiner: Any) -> Node:
    return prims.scan(x, axis_in(axis, x.ndim), combiner)


def _accumulate(ufunc: np.ufunc, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
    if ufunc not in _COMBINERS:
        raise lacking()
    a = asarray(array).ravel() if axis is None else asarray(array)
    a = a.astype(ufunc.accumulate(np.ones(1, a.dtype), dtype=dtype).dtype)
    result = compute(_scanned, a, axes_of(a, axis or 0)[0], _COMBINERS[ufunc])
    return result if out is None else stored(result, out[0])


implements("cumsum")(lambda a, axis=None, dtype=None: _accumulate(np.add, a, axis, dtype))
implements("cumprod")(lambda a, axis=None, dtype=None: _accumulate(np.multiply, a, axis, dtype))


def _at(ufunc: np.ufunc, a: Any, indices: Any, b: Any = None) -> None:
    if ufunc is np.subtract:
        ufunc, b = np.add, np.negative(b)
    if ufunc not in _COMBINERS:
        raise lacking()
    target = asarray(a)
    result = run(indexing.updated, target, views.prepared(indices), operand(b, target.dtype), _COMBINERS[ufunc])
    stored(TracedArray(result), a)


UFUNC_METHODS.update(reduce=_reduce, accumulate=_accumulate, at=_at)


def along(a: TracedArray, axis: int, key: Any) -> Any:
    return a[(slice(None),) * axes_of(a, axis)[0] + (key,)]


@implements()
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    a = asarray(a)
    edge = along(a, axis, slice(1)).shape
    parts = [
        part if np.ndim(part) else np.broadcast_to(asarray(part), edge)
        for part in (prepend, a, append)
        if part is not None
    ]
    a = np.concatenate(parts, axis)
    for _ in range(n):
        a = (np.not_equal if a.dtype == bool else np.subtract)(
            along(a, axis, slice(1, None)), along(a, axis, slice(-1))
        )
    return a


def _slopes(f: Any, step: Any, edge_order: int) -> Any:
    """Along the last axis, from the parabola through each three points. `step` may be their coordinates."""
    steps = np.diff(floating(step)) if np.ndim(step) else step
    chords = np.diff(f) / steps
    before, after = (steps[:-1], steps[1:]) if np.ndim(step) else (step, step)
    bends = np.diff(chords) / (before + after)
    inner = chords[..., :-1] + bends * before if np.ndim(step) else (f[..., 2:] - f[..., :-2]) / (2 * step)
    first, last = chords[..., :1], chords[..., -1:]
    if edge_order == 2:
        first, last = first - (bends * before)[..., :1], last + (bends * after)[..., -1:]
    return np.concatenate([first, inner, last], -1)


@implements()
def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: int = 1) -> Any:
    f, axes = floating(f), axes_of(f, axis)
    if edge_order not in (1, 2):
        raise ValueError(f"`edge_order` is {edge_order}. Pass 1 or 2.")
    results = []
    for at, step in zip(axes, varargs * len(axes) if len(varargs) == 1 else varargs or [1] * len(axes), strict=True):
        if f.shape[at] <= edge_order:
            raise ValueError(f"axis {at} has {f.shape[at]} points. Pass more than `edge_order`.")
        results.append(np.moveaxis(_slopes(np.moveaxis(f, at, -1), step, edge_order), -1, at).astype(f.dtype))
    return results[0] if len(results) == 1 else tuple(results)


@implements("trapezoid", "trapz")
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    y = np.moveaxis(asarray(y), axis, -1)
    steps = dx if x is None else np.diff(np.moveaxis(asarray(x), axis if np.ndim(x) > 1 else 0, -1))
    return np.sum(steps * (y[..., 1:] + y[..., :-1]) / 2.0, -1)
