"""The `axis` argument."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .array import TracedArray, asarray


def axes_of(a: TracedArray, axis: Any) -> tuple[int, ...]:
    """Distinct axes counted from the front; NumPy raises its own error for others."""
    if axis is None:
        return tuple(range(a.ndim))
    np.empty((0,) * a.ndim).any(axis)
    return tuple(int(each) % a.ndim for each in (axis if isinstance(axis, tuple) else (axis,)) if a.ndim)


def axis_of(a: TracedArray, axis: Any) -> int:
    """One axis, which a 0-d array does not have."""
    if not -a.ndim <= axis < a.ndim:
        raise np.exceptions.AxisError(axis, a.ndim)
    return range(a.ndim)[axis]


def with_axis(a: Any, axis: int | None) -> tuple[TracedArray, int]:
    """The array and one of its axes. It is flattened for an axis of None, and if it is 0-d."""
    a = asarray(a)
    a = a.ravel() if axis is None or not a.ndim else a
    return a, axis_of(a, axis or 0)


def along(a: TracedArray, axis: int, key: Any) -> Any:
    return a[(slice(None),) * axis_of(a, axis) + (key,)]


def lanes_of(a: Any, axis: Any, keepdims: bool) -> Any:
    """The axes of a reduction's result, and then one along which the reduced elements lie."""
    axes = axes_of(a, axis)
    kept = [1 if at in axes else size for at, size in enumerate(a.shape) if keepdims or at not in axes]
    return np.moveaxis(a, axes, range(-len(axes), 0)).reshape(*kept, math.prod(a.shape[at] for at in axes))
