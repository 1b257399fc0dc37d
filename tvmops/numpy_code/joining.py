"""Joining, padding and repeating, and the parts of a matrix."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..ir.sizes import sizes_in
from ..library import diagonals, joining, padding, repeating, slicing
from . import layouts
from .array import TracedArray, asarray, compute
from .axes import axis_of
from .dispatch import implements, lacking, stored


@implements()
def concatenate(
    arrays: Any, axis: int | None = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    pieces = [asarray(piece).ravel() if axis is None else asarray(piece) for piece in arrays]
    dtype = dtype or (np.result_type(*(piece.dtype for piece in pieces)) if out is None else out.dtype)
    axis = axis_of(pieces[0], axis or 0)
    joined = compute(joining.concat, [piece.astype(dtype, casting=casting, copy=False) for piece in pieces], axis)
    return joined if out is None else stored(joined, out, may_broadcast=False)


@implements()
def stack(arrays: Any, axis: int = 0, out: Any = None, **options: Any) -> Any:
    pieces = [asarray(piece) for piece in arrays]
    if any(piece.shape != pieces[0].shape for piece in pieces):
        raise ValueError(f"the shapes are {[piece.shape for piece in pieces]}. Pass arrays of one shape.")
    return concatenate([np.expand_dims(piece, axis) for piece in pieces], axis, out, **options)


@implements()
def hstack(tup: Any, **options: Any) -> Any:
    pieces = [np.atleast_1d(asarray(piece)) for piece in tup]
    return concatenate(pieces, min(pieces[0].ndim - 1, 1), **options)


@implements()
def column_stack(tup: Any) -> Any:
    return concatenate([piece if piece.ndim > 1 else piece.reshape(-1, 1) for piece in map(asarray, tup)], 1)


@implements()
def append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return concatenate([arr, values], axis)


implements("vstack")(lambda tup, **options: concatenate([np.atleast_2d(asarray(x)) for x in tup], **options))
implements("dstack")(lambda tup: concatenate([np.atleast_3d(asarray(piece)) for piece in tup], 2))


@implements()
def roll(a: TracedArray, shift: Any, axis: Any = None) -> Any:
    if axis is None:
        return roll(a.ravel(), int(np.sum(shift)), 0).reshape(a.shape)
    for step, at in np.broadcast(np.array(shift, int), axis):
        a = compute(slicing.roll, a, int(step), int(at))
    return a


@implements()
def tile(A: Any, reps: Any) -> Any:
    return compute(
        repeating.tile,
        asarray(A),
        layouts.as_shape(reps) if sizes_in(reps) else np.array(reps, int).reshape(-1).tolist(),
    )


_STATISTICS = {"maximum": np.max, "minimum": np.min, "mean": np.mean, "median": np.median}


def _margin(inward: Any, width: int, mode: str, setting: Any) -> Any:
    """What goes before the first axis. `setting` is the value at the far end, or how many elements count."""
    if mode == "linear_ramp":
        return np.linspace(setting, inward[0], width, endpoint=False, dtype=inward.dtype)
    found = _STATISTICS[mode](inward[:setting], axis=0)  # type: ignore[operator]
    found = np.round(found) if inward.dtype.kind in "iu" else found
    return np.broadcast_to(found.astype(inward.dtype), (width, *inward.shape[1:]))


@implements()
def pad(
    array: Any,
    pad_width: Any,
    mode: str = "constant",
    constant_values: Any = 0,
    end_values: Any = 0,
    stat_length: Any = None,
) -> Any:
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap", "linear_ramp", *_STATISTICS):
        raise lacking()
    if not array.ndim:
        return np.copy(array)
    widths = np.broadcast_to(pad_width, (array.ndim, 2)).tolist()
    if min(map(min, widths), default=0) < 0:
        raise ValueError(f"`pad_width` is {pad_width}. Pass widths from 0.")
    if mode == "constant" and isinstance(constant_values, int | float):
        filler = np.pad(np.empty(0, array.dtype), 1, constant_values=constant_values)[0]  # as NumPy casts it
        return compute(padding.padded, array, widths, mode, np.real(filler).item())
    values = np.broadcast_to(constant_values, (array.ndim, 2))
    for axis, (before, after) in enumerate(widths):
        if mode == "constant":
            sides = zip((before, after), values[axis])
            first, last = (
                np.full_like(array, v, shape=(*array.shape[:axis], n, *array.shape[axis + 1 :])) for n, v in sides
            )
        elif mode == "linear_ramp" or mode in _STATISTICS:
            settings = np.broadcast_to(end_values if mode == "linear_ramp" else stat_length, (array.ndim, 2))[axis]
            first, last = (
                np.moveaxis(_margin(np.moveaxis(array, axis, 0)[::step], width, mode, setting)[::step], 0, axis)
                for step, width, setting in zip((1, -1), (before, after), settings.tolist())
            )
        else:
            sources = np.pad(np.arange(array.shape[axis]), (before, after), mode)  # type: ignore[call-overload]
            first, last = (np.take(array, part, axis) for part in (sources[:before], sources[len(sources) - after :]))
        array = concatenate([first, array, last], axis)
    return array


@implements()
def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> Any:
    shaped = np.meshgrid(*[np.empty(2)] * len(xi), sparse=True, copy=False, indexing=indexing)  # type: ignore[call-overload]
    grids = [asarray(x).reshape([1 if n == 1 else -1 for n in like.shape]) for x, like in zip(xi, shaped)]
    return tuple(grid.copy() for grid in (grids if sparse else np.broadcast_arrays(*grids)))


@implements()
def diag(v: TracedArray, k: int = 0) -> Any:
    if v.ndim not in (1, 2):
        raise ValueError(f"the shape is {v.shape}. Pass a vector or a matrix.")
    return compute(diagonals.diag_embed, v, k) if v.ndim == 1 else np.diagonal(v, k)


def _triangle(function: Callable[..., Any]) -> Callable[..., Any]:
    def triangle(m: TracedArray, k: int = 0) -> Any:
        if not m.ndim:
            raise TypeError("a 0-d array has no triangle. Pass a matrix.")
        return compute(function, np.broadcast_to(m, m.shape * 2) if m.ndim == 1 else m, k)

    return triangle


implements("tril")(_triangle(diagonals.tril))
implements("triu")(_triangle(diagonals.triu))
implements("trace")(lambda a, offset=0, axis1=0, axis2=1, dtype=None: a.diagonal(offset, axis1, axis2).sum(-1, dtype))
