"""NumPy's functions on `Ragged` arrays: pointwise work, reductions and products."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..frontend.tracing import positions
from .array import asarray
from .ragged import FUNCTIONS, Ragged, aligned, assign, cut, limited


def _implements(*functions: Any) -> Callable[[Any], Any]:
    def register(ours: Any) -> Any:
        FUNCTIONS.update(dict.fromkeys(functions, ours))
        return ours

    return register


def _shaped(value: Any) -> Any:
    return value if type(value) is Ragged else asarray(value)


def _pointwise(function: Callable[..., Any], *operands: Any, **options: Any) -> Any:
    padded, lengths = aligned(operands)
    return cut(function(*padded, **options), lengths)


@_implements("ufunc")
def _ufunc(ufunc: np.ufunc, *inputs: Any, out: Any = None, dtype: Any = None) -> Any:
    if ufunc.nout != 1 or (ufunc.signature and ufunc is not np.matmul):
        return NotImplemented
    result = _matmul(*inputs) if ufunc is np.matmul else _pointwise(ufunc, *inputs, dtype=dtype)
    if out is None or result is NotImplemented:
        return result
    if not np.can_cast(result.dtype, out[0].dtype, "same_kind") or type(out[0]) is np.ndarray:
        return NotImplemented
    assign(out[0], result)
    return out[0]


_implements(np.where)(lambda condition, x, y: _pointwise(np.where, condition, x, y))
_implements(np.clip)(
    lambda a, low, high: NotImplemented if low is None or high is None else _pointwise(np.clip, a, low, high)
)
_implements(np.zeros_like, np.empty_like)(lambda a, dtype=None: cut(np.zeros_like(a.padded(), dtype), a.shape))
_implements(np.ones_like)(lambda a, dtype=None: cut(np.ones_like(a.padded(), dtype), a.shape))
_implements(np.copy)(lambda a: a.copy())
_implements(np.transpose)(lambda a: a.T)
_implements(np.real)(lambda a: a.real)
_implements(np.imag)(lambda a: a.imag)
_implements(np.shape)(lambda a: a.shape)
_implements(np.ndim)(lambda a: a.ndim)
_implements(np.size)(lambda a: a.size)
_implements(np.flipud)(lambda a: a[::-1])
_implements(np.diff)(lambda a: a[..., 1:] - a[..., :-1] if a.dtype != bool else NotImplemented)


def _axes(a: Any, axis: Any) -> list[int]:
    given = range(a.ndim) if axis is None else axis if isinstance(axis, tuple) else (axis,)
    return [range(a.ndim)[each] for each in given]


@_implements(np.flip)
def _flip(a: Ragged, axis: Any = None) -> Any:
    return a[tuple(slice(None, None, -1 if at in _axes(a, axis) else 1) for at in range(a.ndim))]


def _extreme_value(dtype: np.dtype[Any], is_greatest: bool) -> Any:
    if dtype.kind in "iu":
        return int(np.iinfo(dtype).max if is_greatest else np.iinfo(dtype).min)
    return is_greatest if dtype.kind == "b" else math.inf if is_greatest else -math.inf


def _not_empty(lengths: Sequence[Any], axes: Sequence[int]) -> list[Any]:
    """NumPy has no extreme of nothing."""
    return [positions.checked(length - 1, length) + 1 if at in axes else length for at, length in enumerate(lengths)]


def _reduction(function: Callable[..., Any], filler: Callable[[np.dtype[Any]], Any], needs_one: bool = False) -> None:
    def reduce(a: Ragged, axis: Any = None, *, keepdims: bool = False) -> Any:
        if needs_one and a.dtype.kind == "c":
            return NotImplemented
        axes = _axes(a, axis)
        lengths = _not_empty(a.shape, axes) if needs_one else a.shape
        result = function(limited(a.padded(), lengths, filler(a.dtype)), axis, keepdims=keepdims)
        return cut(result, [1 if at in axes else x for at, x in enumerate(lengths) if keepdims or at not in axes])

    FUNCTIONS[function] = reduce


_function: Any
for _function, _identity in ((np.sum, 0), (np.prod, 1), (np.any, 0), (np.all, 1), (np.count_nonzero, 0)):
    _reduction(_function, lambda _, identity=_identity: identity)  # type: ignore[misc]
for _function in (np.max, np.amax, np.argmax):
    _reduction(_function, lambda dtype: _extreme_value(dtype, is_greatest=False), needs_one=True)
for _function in (np.min, np.amin, np.argmin):
    _reduction(_function, lambda dtype: _extreme_value(dtype, is_greatest=True), needs_one=True)


@_implements(np.mean)
def _mean(a: Ragged, axis: Any = None, *, keepdims: bool = False) -> Any:
    if a.dtype == np.float16:
        return NotImplemented
    floats = a if a.dtype.kind in "fc" else a.astype(np.float64)
    return np.sum(floats, axis, keepdims=keepdims) / math.prod(a.shape[at] for at in _axes(a, axis))


@_implements(np.var)
def _var(a: Ragged, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.mean(np.square(abs(a - np.mean(a, axis, keepdims=True))), axis, keepdims=keepdims)


_implements(np.std)(lambda a, axis=None, *, keepdims=False: np.sqrt(_var(a, axis, keepdims=keepdims)))


@_implements(np.linalg.norm)
def _norm(a: Ragged, *, axis: Any = None, keepdims: bool = False) -> Any:
    floats = a if a.dtype.kind in "fc" else a.astype(np.float64)
    return np.sqrt(np.sum(np.square(abs(floats)), axis, keepdims=keepdims))


@_implements(np.dot)
def _matmul(left: Any, right: Any) -> Any:
    left, right = _shaped(left), _shaped(right)
    if not (0 < left.ndim < 3 and 0 < right.ndim < 3) or np.result_type(left.dtype, right.dtype).itemsize < 4:
        return NotImplemented
    rows, depth = left.ndim - 1, positions.agreed(left.shape[-1], right.shape[0])
    lengths = [*left.shape[:-1], depth, *right.shape[1:]]
    first, second = (each.padded() if type(each) is Ragged else each for each in (left, right))
    most = min(first.shape[-1], second.shape[0])
    first, second = first[..., :most], second[:most]
    terms = (first[..., None] if right.ndim == 2 else first) * second
    return cut(np.sum(limited(terms, lengths), rows, terms.dtype), [*left.shape[:-1], *right.shape[1:]])


_implements(np.inner)(lambda a, b: _matmul(a, b) if np.ndim(a) == np.ndim(b) == 1 else NotImplemented)
_implements(np.vdot)(lambda a, b: _matmul(_shaped(a).conj(), b) if np.ndim(a) == np.ndim(b) == 1 else NotImplemented)
_implements(np.outer)(lambda a, b: _shaped(a)[:, None] * b if np.ndim(a) == np.ndim(b) == 1 else NotImplemented)
