"""Reductions, means and variances."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import prims
from ..ir.graph import Node
from ..library import extremes, reduction
from ..library.composites.norms import biased_variance
from .array import TracedArray, asarray, compute
from .axes import axes_of, lanes_of, with_axis
from .dispatch import UFUNC_METHODS, implements, lacking, stored

_REDUCERS: dict[np.ufunc, reduction.Reducer] = {
    np.add: prims.reduce_sum,
    np.multiply: prims.reduce_prod,
    np.maximum: prims.reduce_max,
    np.minimum: prims.reduce_min,
    np.logical_or: prims.reduce_sum,
    np.logical_and: prims.reduce_prod,
}
COMBINERS = {np.add: "add", np.multiply: "mul", np.maximum: "maximum", np.minimum: "minimum"}


def reduction_dtype(ufunc: np.ufunc, a: TracedArray, dtype: Any, out: Any) -> np.dtype[Any]:
    if dtype is None and out is not None and ufunc in COMBINERS:
        return np.result_type(a.dtype, out.dtype)
    return ufunc.reduce(np.ones(1, a.dtype), dtype=dtype).dtype


def _reduced(reducer: reduction.Reducer, x: Node, axes: Any, keepdims: Any) -> Node:
    return reduction.reduced(reducer, x, axes, bool(keepdims))


def _mask(where: Any, a: TracedArray) -> Any:
    return np.broadcast_to(asarray(where).astype(bool, casting="safe", copy=False), a.shape)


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
    a = a.astype(reduction_dtype(ufunc, a, dtype, out), copy=False)
    axes = axes_of(a, axis)
    if ufunc.identity is None and initial is None and (where is not True or not math.prod(a.shape[at] for at in axes)):
        raise ValueError(f"there may be nothing to reduce in shape {a.shape}, and no identity. Pass `initial`.")
    if where is not True:
        a = np.where(_mask(where, a), a, asarray(initial if ufunc.identity is None else ufunc.identity, a.dtype))
    is_empty = not a.size and ufunc.identity is None
    if a.dtype.kind == "c" and ufunc.identity is None and a.size:
        lanes = lanes_of(a, axis, keepdims)
        result = np.take_along_axis(lanes, _complex_position(ufunc, lanes, -1)[..., None], -1).squeeze(-1)[()]
    else:
        result = compute(_reduced, prims.reduce_sum if is_empty else _REDUCERS[ufunc], a, axes, keepdims)
    if initial is not None:
        result = (
            np.full_like(result, asarray(initial, a.dtype))[()]
            if is_empty
            else ufunc(result, asarray(initial, a.dtype))
        )
    return result if out is None else stored(result, out, may_broadcast=False)


def _complex_position(extreme: np.ufunc, a: Any, axis: int) -> Any:
    """NumPy orders by the real part and then by the imaginary one, and takes the first NaN if there is any."""
    a, is_nan = a if extreme is np.maximum else -a, np.isnan(a)
    leads = a.real == a.real.max(axis, keepdims=True)
    leads &= a.imag == np.where(leads, a.imag, -np.inf).max(axis, keepdims=True)
    return asarray(np.argmax(np.where(is_nan.any(axis, keepdims=True), is_nan, leads), axis))


def _by_ufunc(ufunc: np.ufunc) -> Callable[..., Any]:
    def reduce(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, **options: Any) -> Any:
        return _reduce(ufunc, a, axis, dtype, out, **options)

    return reduce


implements("sum")(_by_ufunc(np.add))
implements("prod")(_by_ufunc(np.multiply))
implements("max", "amax")(_by_ufunc(np.maximum))
implements("min", "amin")(_by_ufunc(np.minimum))
implements("any")(_by_ufunc(np.logical_or))
implements("all")(_by_ufunc(np.logical_and))


def floating(a: Any, dtype: Any = None) -> TracedArray:
    a = asarray(a)
    return a.astype(dtype or (a.dtype if a.dtype.kind in "fcV" else np.float64), copy=False)


@implements()
def mean(a: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False, *, where: Any = True) -> Any:
    a = floating(a, dtype)
    if where is True:
        return compute(_reduced, reduction.mean_over, a, axes_of(a, axis), keepdims)
    count = np.sum(_mask(where, a), axis, keepdims=keepdims)
    return (np.sum(_widened(a), axis, keepdims=keepdims, where=where) / count).astype(a.dtype)


def _widened(a: TracedArray) -> Any:
    """For a sum that would overflow float16 on the way to a mean."""
    return a.astype(np.float32) if a.dtype == np.float16 else a


def _biased_variance(x: Node, axes: Any) -> Node:
    if x.dtype.is_complex:
        return _biased_variance(prims.real(x), axes) + _biased_variance(prims.imag(x), axes)
    return biased_variance(x, axes)


def _wide_variance(a: TracedArray, axis: Any, ddof: float, keepdims: bool) -> Any:
    axes = axes_of(a, axis)
    count, variance = math.prod(a.shape[at] for at in axes), compute(_reduced, _biased_variance, a, axes, keepdims)
    return variance * (count / (count - ddof) if count > ddof else math.inf) if ddof else variance


@implements()
def var(a: Any, axis: Any = None, dtype: Any = None, ddof: float = 0, keepdims: bool = False, where: Any = True) -> Any:
    a = floating(a, dtype)
    if where is not True:
        return _variance_of_some(a, _mask(where, a), axis, ddof, keepdims)[0]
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
    if weights is None:
        result = mean(a, axis, keepdims=keepdims)
        return (result, np.full_like(result, a.size / result.size)[()]) if returned else result
    weights = asarray(weights)
    if weights.shape != a.shape:
        axes = axes_of(a, axis)
        if axis is None or weights.shape != tuple(a.shape[at] for at in axes):
            kind = TypeError if axis is None else ValueError
            raise kind(f"weights of shape {weights.shape} do not fit {a.shape}. Pass one for each along `axis`.")
        weights = np.moveaxis(weights[(...,) + (None,) * (a.ndim - len(axes))], range(len(axes)), axes)
    weights = np.broadcast_to(weights, a.shape).astype(np.result_type(floating(a), weights))
    total = np.sum(weights, axis, keepdims=keepdims)
    result = np.sum(a * weights, axis, keepdims=keepdims) / total
    return (result, total) if returned else result


def _position(function: Callable[..., Any], extreme: np.ufunc) -> Callable[..., Any]:
    def position(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        a = asarray(a)
        axes = axes_of(a, axis)
        if a.dtype.kind == "c":
            found = _complex_position(extreme, *with_axis(a, axis))
        else:
            _, found = compute(function, *with_axis(a, axis))
        sizes = (1 if at in axes else size for at, size in enumerate(a.shape) if keepdims or at not in axes)
        return found.reshape(tuple(sizes))[()]

    return position


implements("argmax")(_position(extremes.largest, np.maximum))
implements("argmin")(_position(extremes.smallest, np.minimum))
implements("ptp")(lambda a, axis=None, keepdims=False: a.max(axis, keepdims=keepdims) - a.min(axis, keepdims=keepdims))
implements("count_nonzero")(lambda a, axis=None, keepdims=False: np.sum(a.astype(bool), axis, keepdims=keepdims))


def without_nan(function: Callable[..., Any], filler: float) -> Callable[..., Any]:
    def reduce(a: Any, *args: Any, out: Any = None, **kwargs: Any) -> Any:
        a = asarray(a)
        return function(np.where(np.isnan(a), filler, a) if a.dtype.kind in "fc" else a, *args, out=out, **kwargs)

    return reduce


implements("nansum")(without_nan(np.sum, 0))
implements("nanprod")(without_nan(np.prod, 1))


def _extreme_without_nan(ufunc: np.ufunc, skipping_nan: np.ufunc, filler: float) -> Callable[..., Any]:
    def reduce(a: Any, axis: Any = None, *, keepdims: bool = False, initial: Any = None, where: Any = True) -> Any:
        a = asarray(a)
        if a.dtype.kind not in "fc":
            return _reduce(ufunc, a, axis, None, None, keepdims, initial, where)
        is_nan, start = np.isnan(a), None if initial is None else filler
        result = _reduce(ufunc, np.where(is_nan, filler, a), axis, None, None, keepdims, start, where)
        result = np.where(np.all(is_nan, axis, keepdims=keepdims, where=where), np.nan, result)[()]
        return result if initial is None else skipping_nan(result, asarray(initial, a.dtype))

    return reduce


implements("nanmax")(_extreme_without_nan(np.maximum, np.fmax, -np.inf))
implements("nanmin")(_extreme_without_nan(np.minimum, np.fmin, np.inf))


@implements()
def nanmean(a: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False, *, where: Any = True) -> Any:
    return mean(a, axis, dtype, keepdims=keepdims, where=~np.isnan(a) & where)


@implements()
def nanvar(
    a: TracedArray, axis: Any = None, dtype: Any = None, ddof: float = 0, keepdims: bool = False, where: Any = True
) -> Any:
    if a.dtype.kind in "biu":
        return var(a, axis, dtype, ddof, keepdims, where)
    variance, freedom = _variance_of_some(floating(a, dtype), ~np.isnan(a) & where, axis, ddof, keepdims)
    return np.where(freedom > 0, variance, np.nan)[()]


def _variance_of_some(a: TracedArray, present: Any, axis: Any, ddof: float, keepdims: bool) -> tuple[Any, Any]:
    """The variance of the elements that are present, and its degrees of freedom."""
    deviations = _widened(a) - mean(_widened(a), axis, keepdims=True, where=present)
    squares = np.sum(abs(deviations) ** 2, axis, keepdims=keepdims, where=present)
    freedom = np.maximum(np.sum(present, axis, keepdims=keepdims) - ddof, 0)
    return (squares / freedom).astype(a.real.dtype), freedom


implements("nanstd")(lambda *args, **kwargs: np.sqrt(nanvar(*args, **kwargs)))
UFUNC_METHODS.update(reduce=_reduce)
