"""The norms of `np.linalg`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..library import norms as library
from .array import TracedArray, asarray
from .axes import axes_of
from .dispatch import implements
from .host_steps import on_host
from .reductions import floating
from .rehearsal import rehearsed


@implements("linalg.norm")
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    rehearsed(np.linalg.norm, x := asarray(x), ord, axis)
    axes = axes_of(x, axis)
    if ord is None or ord in ("fro", "f") or len(axes) != 2:
        return _vector_norm(x, 2 if ord is None or isinstance(ord, str) else ord, axes, keepdims)
    if ord in ("nuc", 2, -2):
        return np.sum(on_host(library.matrix_norm, floating(x), axes, ord), axes, keepdims=keepdims)
    return _vector_norm(_vector_norm(x, 1, (axes[abs(ord) != 1],), True), math.inf * ord, axes, keepdims)


def _vector_norm(x: TracedArray, ord: float, axes: tuple[int, ...], keepdims: bool) -> Any:
    x = abs(floating(x))
    if ord == 2:
        wide = x.astype(np.float64)  # so that the squares of float32 do not overflow
        return np.sqrt(np.sum(wide * wide, axes, keepdims=keepdims)).astype(x.dtype)
    if math.isinf(ord):
        return np.max(x, axes, keepdims=keepdims, initial=0) if ord > 0 else np.min(x, axes, keepdims=keepdims)
    total = np.sum((x != 0).astype(x.dtype) if ord == 0 else x**ord, axes, keepdims=keepdims)
    return total if ord in (0, 1) else total ** (1 / ord)


@implements("linalg.vector_norm")
def vector_norm(x: TracedArray, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    rehearsed(np.linalg.vector_norm, x, axis=axis, ord=ord)
    return _vector_norm(x, 2 if ord is None else ord, axes_of(x, axis), keepdims)


implements("linalg.matrix_norm")(lambda x, *, keepdims=False, ord="fro": norm(x, ord, (-2, -1), keepdims))
