"""Running results, and differences between neighbours."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import prims
from ..ir.graph import Node
from ..library.checks import axis_in
from .array import asarray, compute
from .axes import along, axes_of, axis_of, with_axis
from .dispatch import UFUNC_METHODS, implements, lacking, stored
from .reductions import COMBINERS, floating, reduction_dtype, without_nan
from .rehearsal import rehearsed


def _scanned(x: Node, axis: int, combiner: Any) -> Node:
    return prims.scan(x, axis_in(axis, x.ndim), combiner)


def _accumulate(ufunc: np.ufunc, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
    if ufunc not in COMBINERS:
        raise lacking()
    a, out = asarray(array), out[0] if isinstance(out, tuple) else out
    rehearsed(ufunc.accumulate, a, axis)
    a = a.astype(reduction_dtype(ufunc, a, dtype, out))
    result = compute(_scanned, a, axis_of(a, axis or 0), COMBINERS[ufunc])
    return result if out is None else stored(result, out, may_broadcast=False)


UFUNC_METHODS.update(accumulate=_accumulate)


@implements()
def cumsum(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
    return _accumulate(np.add, *with_axis(a, axis), dtype, out)


@implements()
def cumprod(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
    return _accumulate(np.multiply, *with_axis(a, axis), dtype, out)


implements("nancumsum")(without_nan(cumsum, 0))
implements("nancumprod")(without_nan(cumprod, 1))


@implements()
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    a = asarray(a)
    if n < 0:
        raise ValueError(f"`n` is {n}. Pass an order from 0.")
    if not n:
        return a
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


@implements()
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    a = asarray(ary).ravel()
    parts = (asarray(part).ravel() for part in (to_begin, a[1:] - a[:-1], to_end) if part is not None)
    return np.concatenate([*parts], dtype=a.dtype)


def _parabola_slope(f: Any, before: Any, after: Any, at: Any) -> Any:
    """For three neighbours with these gaps, the slope at the distance `at` from the middle one."""
    span = before + after
    weights = (2 * at - after) / (before * span), (after - before - 2 * at) / (before * after)
    return weights[0] * f[..., :-2] + weights[1] * f[..., 1:-1] + (2 * at + before) / (after * span) * f[..., 2:]


def _slopes(f: Any, step: Any, edge_order: int) -> Any:
    """Along the last axis. `step` may be the coordinates."""
    gaps = np.diff(floating(step)) if np.ndim(step) else None
    before, after = (step, step) if gaps is None else (gaps[:-1], gaps[1:])
    inner = (f[..., 2:] - f[..., :-2]) / (2.0 * before)  # which leaves out the middle point, even an infinite one
    if gaps is not None:
        inner = np.where(np.all(gaps == gaps[0]), inner, _parabola_slope(f, before, after, 0))
    if edge_order == 2:
        first, last = _parabola_slope(f, before, after, -before), _parabola_slope(f, before, after, after)
    else:
        first = last = np.diff(f) / (step if gaps is None else gaps)
    return np.concatenate([first[..., :1], inner, last[..., -1:]], -1)


@implements()
def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: int = 1) -> Any:
    rehearsed(np.gradient, f := asarray(f), axis=axis, edge_order=edge_order)
    f, axes = floating(f), axes_of(f, axis)
    results = []
    for at, step in zip(axes, varargs * len(axes) if len(varargs) == 1 else varargs or [1] * len(axes), strict=True):
        if np.ndim(step) and np.shape(step) != (f.shape[at],):
            raise ValueError(
                f"axis {at} has {f.shape[at]} points and coordinates of shape {np.shape(step)}. Match them."
            )
        results.append(np.moveaxis(_slopes(np.moveaxis(f, at, -1), step, edge_order), -1, at).astype(f.dtype))
    return results[0] if len(results) == 1 else tuple(results)


@implements("trapezoid", "trapz")
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    y = np.moveaxis(asarray(y), axis, -1)
    steps = dx if x is None else np.diff(np.moveaxis(asarray(x), axis if np.ndim(x) > 1 else 0, -1))
    return np.sum(steps * (y[..., 1:] + y[..., :-1]) / 2.0, -1)
