"""Functions that are short programs in the others."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import numpy_code, ops
from .._errors import explained
from ..frontend.tensors.tensor import Tensor
from ..ir.dtypes import DType
from ..ops._promotion import common_dtype
from ._binding import as_tensor, bound, dtype_of

__all__ = [
    *("apply_along_axis", "apply_over_axes", "array_equiv", "array_str", "choose", "cov", "histogram2d"),
    *("histogram_bin_edges", "histogramdd", "intersect1d", "isscalar", "piecewise", "polyadd", "polyder", "polyint"),
    *("polymul", "polysub", "promote_types", "ravel_multi_index", "result_type", "setdiff1d", "size", "unwrap"),
]

_array = numpy_code.asarray


def _in_range(index: Any, count: int, mode: str) -> Any:
    return np.take(_array(np.arange(count)), index, mode=mode)  # type: ignore[call-overload]


@bound
def choose(a: Any, choices: Any, mode: str = "clip") -> Any:
    index, *options = np.broadcast_arrays(_in_range(a, len(choices), mode), *map(_array, choices))
    return np.take_along_axis(np.stack(options), index[None], 0)[0]


@bound
def ravel_multi_index(multi_index: Any, dims: Sequence[int], mode: str = "clip", order: str = "C") -> Any:
    pairs = [(_in_range(_array(index), count, mode), count) for index, count in zip(multi_index, dims, strict=True)]
    return functools.reduce(lambda flat, pair: flat * pair[1] + pair[0], pairs[:: 1 if order == "C" else -1], 0)


@bound
def array_equiv(a1: Any, a2: Any) -> Any:
    fits = all(n == m or 1 in (n, m) for n, m in zip(np.shape(a1)[::-1], np.shape(a2)[::-1]))
    return np.all(a1 == a2) if fits else np.False_


@bound
def unwrap(p: Any, discont: float = math.pi, axis: int = -1) -> Any:
    steps = np.diff(p, axis=axis, prepend=np.take(p, [0], axis))
    wrapped = np.mod(steps + math.pi, 2 * math.pi) - math.pi
    wrapped = np.where((wrapped == -math.pi) & (steps > 0), math.pi, wrapped)
    return p + np.cumsum(np.where(abs(steps) < discont, 0, wrapped - steps), axis)


@bound
def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    values = ar1.ravel() if assume_unique else np.unique(ar1)
    return values[np.isin(values, ar2, invert=True)]


@bound
def intersect1d(ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False) -> Any:
    (first, in_first), (second, in_second) = (np.unique(_array(each), return_index=True) for each in (ar1, ar2))
    shared = np.isin(first, second)
    return (first[shared], in_first[shared], in_second[np.isin(second, first)]) if return_indices else first[shared]


@bound
def polyadd(a1: Any, a2: Any) -> Any:
    first, second = np.atleast_1d(a1), np.atleast_1d(_array(a2))
    length = max(len(first), len(second))
    return np.pad(first, (length - len(first), 0)) + np.pad(second, (length - len(second), 0))


def polysub(a1: Any, a2: Any) -> Tensor:
    """The difference of two polynomials, whose highest powers come first."""
    return polyadd(a1, -as_tensor(a2))


@bound
def polymul(a1: Any, a2: Any) -> Any:
    return np.convolve(np.atleast_1d(a1), np.atleast_1d(_array(a2)))


@bound
def polyder(p: Any, m: int = 1) -> Any:
    for _ in range(m):
        p = p[:-1] * np.arange(len(p) - 1, 0, -1)
    return p


@bound
def polyint(p: Any, m: int = 1, k: Any = None) -> Any:
    for constant in np.broadcast_to(_array(0 if k is None else k).ravel()[:m], (m,)):
        p = np.append(p / np.arange(len(p), 0, -1), constant)
    return p


def _edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Any:
    return np.histogram(a, bins, range)[1]


def _histogramdd(sample: Any, bins: Any = 10, range: Any = None, weights: Any = None, density: bool = False) -> Any:
    columns = [*map(_array, sample)] if isinstance(sample, tuple | list) else [*sample.reshape(len(sample), -1).T]
    each = zip(columns, [bins] * len(columns) if isinstance(bins, int) else bins, range or [None] * len(columns))
    edges, cell = [_edges(*settings) for settings in each], 0
    volume: Any = np.ones(())
    weights = np.ones_like(columns[0], np.float32) if weights is None else weights
    for column, edge in zip(columns, edges, strict=True):
        weights = np.where((column >= edge[0]) & (column <= edge[-1]), weights, 0)
        cell = cell * (len(edge) - 1) + np.clip(np.searchsorted(edge, column, "right") - 1, 0, len(edge) - 2)
        volume = np.multiply.outer(volume, np.diff(edge))
    counts = np.zeros_like(volume).ravel()
    np.add.at(counts, cell, weights)
    counts = counts.reshape(volume.shape)
    return counts / (volume * counts.sum()) if density else counts, edges


histogram_bin_edges, histogramdd = bound(_edges, "histogram_bin_edges"), bound(_histogramdd, "histogramdd")


def histogram2d(x: Any, y: Any, bins: Any = 10, range: Any = None, weights: Any = None, density: bool = False) -> Any:
    """The counts of the pairs in a grid of bins, and the edges along each axis."""
    bins = bins if isinstance(bins, int) or len(bins) == 2 else [bins, bins]
    counts, edges = histogramdd([as_tensor(x), as_tensor(y)], bins, range, weights, density)
    return counts, *edges


def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Any = None,
    aweights: Any = None,
    dtype: Any = None,
) -> Tensor:
    """The covariances of the rows of `m` and `y`, or without `rowvar` of their columns."""
    given = [as_tensor(each) for each in (m, y) if each is not None]
    rows = ops.vstack([each if rowvar or each.ndim < 2 else each.T for each in given])
    counts, importance = (None if each is None else as_tensor(each) for each in (fweights, aweights))
    found = ops.cov(rows, correction=1 - bias if ddof is None else ddof, fweights=counts, aweights=importance)
    return found if dtype is None else found.astype(dtype_of(dtype))


def apply_along_axis(func1d: Callable[..., Any], axis: int, arr: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """`func1d` of each line along `axis`. The axes of its result take that axis's place."""
    lines, axis = arr.movedim(axis, -1), axis % arr.ndim
    found = ops.stack([as_tensor(func1d(line, *args, **kwargs)) for line in lines.reshape(-1, lines.shape[-1])])
    found, new = found.reshape(*lines.shape[:-1], *found.shape[1:]), range(found.ndim - 1)
    return found.movedim([arr.ndim - 1 + at for at in new], [axis + at for at in new])


def apply_over_axes(func: Callable[[Tensor, int], Tensor], a: Tensor, axes: int | Sequence[int]) -> Tensor:
    """`func(a, axis)` for each axis in turn. An axis that it removes comes back with size 1."""
    for axis in [axes] if isinstance(axes, int) else axes:
        found = func(a, axis % a.ndim)
        a = found if found.ndim == a.ndim else found.expand_dims(axis % a.ndim)
    return a


def piecewise(x: Tensor, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> Tensor:
    """Where each condition holds, its function of `x` or its number. One more function is for everywhere else."""
    conditions = [condlist] if isinstance(condlist, Tensor) and condlist.ndim <= x.ndim else list(condlist)
    values = [each(x, *args, **kw) if callable(each) else each for each in funclist]
    if len(values) - len(conditions) not in (0, 1):
        message = f"got {len(values)} functions for {len(conditions)} conditions. Pass as many, or one more."
        raise explained(ValueError(message), "numpy.piecewise")
    found = ops.zeros_like(x) + (values[-1] if len(values) > len(conditions) else 0)
    for condition, value in zip(conditions, values):
        found = ops.where(as_tensor(condition), value, found)
    return found.astype(x.dtype)


def array_str(a: Tensor) -> str:
    """Its values as NumPy prints them."""
    return str(a)


def isscalar(element: object) -> bool:
    """Whether it is a Python number or string, which a Tensor never is."""
    return isinstance(element, int | float | complex | str)


def size(a: Any, axis: int | None = None) -> int:
    """The number of its elements, or of those along `axis`."""
    return as_tensor(a).size if axis is None else as_tensor(a).shape[axis]


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype in which ops would compute on these."""
    kinds = (dtype_of(x) if isinstance(x, DType | str | type) else as_tensor(x).dtype for x in arrays_and_dtypes)
    return functools.reduce(common_dtype, kinds)


def promote_types(type1: Any, type2: Any) -> DType:
    """The dtype in which ops would compute on tensors of these."""
    return result_type(type1, type2)
