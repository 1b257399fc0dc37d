"""Taking, sorting, searching and counting."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..library import complex_numbers, creation, selection, sorting
from ..library.checks import require_choice
from .array import TracedArray, asarray, compute
from .axes import along, axis_of, with_axis
from .dispatch import implements, lacking, stored
from .pointwise import promoted
from .rehearsal import rehearsed


@implements()
def take(a: Any, indices: Any, axis: int | None = None, mode: str = "raise") -> Any:
    require_choice("mode", mode, ("raise", "wrap", "clip"))
    (a, axis), indices = with_axis(a, axis), asarray(indices, np.intp)
    size = a.shape[axis]
    indices = indices % size if mode == "wrap" else indices.clip(0, size - 1) if mode == "clip" else indices
    return along(a, axis, np.copy(indices) if indices.is_scalar else indices)  # a scalar would give a view


def _key_along(a: TracedArray, indices: Any, axis: int) -> tuple[Any, ...]:
    if np.ndim(indices) != a.ndim:
        raise ValueError(f"the indices have {np.ndim(indices)} axes and the array {a.ndim}. Give them the same number.")
    counters = (
        compute(creation.arange, 0, size, 1, np.dtype(int)).reshape((-1,) + (1,) * (a.ndim - 1 - at))
        for at, size in enumerate(a.shape)
    )
    return tuple(indices if at == axis else counter for at, counter in enumerate(counters))


@implements()
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    a, axis = with_axis(arr, axis)
    return a[_key_along(a, indices, axis)]


@implements()
def put_along_axis(arr: Any, indices: Any, values: Any, axis: int) -> None:
    asarray(arr).require_writable()
    target = asarray(arr).copy()
    target[_key_along(target, indices, axis_of(target, axis))] = values
    stored(target, arr)


@implements()
def fill_diagonal(a: Any, val: Any) -> None:
    asarray(a).require_writable()
    target = asarray(a).copy()
    key = (np.arange(min(a.shape)),) * 2 if a.ndim == 2 else np.diag_indices_from(target)
    target[key] = np.resize(asarray(val, a.dtype), len(key[0]))
    stored(target, a)


@implements()
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    if src is dst:  # which NumPy allows even if it is read-only
        return
    asarray(dst).require_writable()
    if type(src) in (int, float, complex):
        number, src = src, np.empty((), dst.dtype)
        np.copyto(src, number, casting)
    source = asarray(src).astype(dst.dtype, casting=casting)
    while source.ndim > dst.ndim and source.shape[0] == 1:
        source = source[0]
    stored(source, dst, where)


@implements()
def repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    a, axis = with_axis(a, axis)
    if np.size(repeats) != 1:
        return compute(selection.repeated_by, a, asarray(repeats, np.intp), axis)
    before, after = a.shape[: axis + 1], a.shape[axis + 1 :]
    count = int(np.ravel(repeats)[0])
    copies = np.broadcast_to(np.expand_dims(a, axis + 1), (*before, count, *after))
    return copies.copy().reshape(*before[:-1], before[-1] * count, *after)


@implements()
def sort(a: Any, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Any:
    a, axis = with_axis(a, axis if axis is None else axis_of(asarray(a), axis))
    return take_along_axis(a, argsort(a, axis), axis) if a.dtype.kind == "c" else compute(sorting.sort, a, axis)[0]


@implements()
def argsort(a: Any, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Any:
    a, axis = with_axis(a, axis)
    if a.dtype.kind == "c":  # what holds a NaN comes last
        return np.lexsort((a.imag, a.real, 2 * np.isnan(a.real) + np.isnan(a.imag)), axis)
    return compute(sorting.sort, a, axis)[1]


@implements()
def sort_complex(a: Any) -> Any:
    return sort(a).astype(rehearsed(np.sort_complex, asarray(a)).dtype)


@implements()
def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> Any:
    a = asarray(a) if sorter is None else asarray(a)[sorter]
    require_choice("side", side, ("left", "right"))
    if np.ndim(a) != 1:
        raise ValueError(f"the sorted array has shape {np.shape(a)}. Pass a vector.")
    a, values = map(TracedArray, promoted(asarray(a), asarray(v)))
    return compute(sorting.search_sorted, a, values.ravel(), side == "right").reshape(values.shape)[()]


@implements()
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    (x, xp), fp = (asarray(each).astype(np.float64, casting="safe") for each in (x, xp)), asarray(fp)
    if xp.ndim != 1 or xp.shape != fp.shape or not xp.size:
        raise ValueError(f"`xp` has shape {xp.shape} and `fp` {fp.shape}. Pass vectors of one length, from 1.")
    if fp.dtype.kind == "c":
        parts = ([None if each is None else part(each) for each in (fp, left, right)] for part in (np.real, np.imag))
        return compute(complex_numbers.make_complex, *(interp(x, xp, *each) for each in parts))
    fp, upper = fp.astype(np.float64), np.clip(np.searchsorted(xp, x, "right"), min(1, len(xp) - 1), len(xp) - 1)
    inside = _on_line(x, xp[upper - 1], xp[upper], fp[upper - 1], fp[upper]) if len(xp) > 1 else fp[0]
    ends = [fp[0] if left is None else left, fp[-1] if right is None else right, fp[-1]]
    return np.select([x < xp[0], x > xp[-1], x == xp[-1]], ends, inside)[()]


def _on_line(x: Any, x0: Any, x1: Any, y0: Any, y1: Any) -> Any:
    """Where an infinity spoils the way from the left point: that point's own value, or the way from the right one."""
    slope = (y1 - y0) / (x1 - x0)
    from_left, from_right = slope * (x - x0) + y0, slope * (x - x1) + y1
    is_flat = np.isnan(from_right) & (y0 == y1) & ~np.isnan(x)
    return np.select([~np.isnan(from_left), (x == x0) | is_flat], [from_left, y0], from_right)


@implements()
def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    if np.iscomplexobj(x) or np.iscomplexobj(bins):
        raise TypeError("complex numbers have no bins. Pass real ones.")
    if not np.size(bins):
        return searchsorted(bins, x)
    side = "left" if right else "right"
    rising, falling = searchsorted(bins, x, side), len(bins) - searchsorted(bins[::-1], x, side)
    is_rising = np.logical_not(bins[0] > bins[-1])  # NaN is the largest
    return (
        np.where(is_rising, rising, falling)[()] if type(is_rising) is TracedArray else rising if is_rising else falling
    )


@implements()
def nonzero(a: Any) -> Any:
    rehearsed(np.nonzero, a := asarray(a))
    return compute(selection.nonzero, a)


implements("flatnonzero")(lambda a: nonzero(a.ravel())[0])
implements("argwhere")(lambda a: np.stack(nonzero(np.atleast_1d(a)), 1)[:, : a.ndim].copy())
implements("extract")(lambda condition, arr: take(arr, np.flatnonzero(asarray(condition))))


@implements()
def isin(element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False) -> Any:
    return np.copy(np.any(asarray(element)[..., None] == asarray(test_elements).ravel(), -1) != invert)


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
    x, weights = asarray(x), None if weights is None else asarray(weights)
    rehearsed(np.bincount, x, weights)
    counts = compute(
        selection.bincount, x.astype(np.intp), None if weights is None else weights.astype(float), minlength
    )
    return counts.astype(np.intp if weights is None else float)
