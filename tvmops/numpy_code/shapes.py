"""Views, and joining, splitting, padding and repeating."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import prims
from ..ir.graph import Node
from ..library import diagonals, joining, padding, repeating, slicing
from ..prims import Window
from . import views
from .array import TracedArray, asarray, compute
from .dispatch import implements, lacking, stored
from .pointwise import promoted
from .reductions import along, axes_of

implements("shape")(lambda a: a.shape)
implements("size")(lambda a, axis=None: a.size if axis is None else a.shape[axis])


@implements()
def reshape(a: Any, shape: Any = None, order: str = "C", *, newshape: Any = None, copy: bool | None = None) -> Any:
    a = asarray(a).copy() if copy else asarray(a)
    shape = views.blank(a.shape).reshape(newshape if shape is None else shape).shape
    if order == "F":
        return reshape(a.T, shape[::-1]).T
    if order != "C" and (a.ndim > 1 or not a.layout.flags.c_contiguous):  # NumPy may have laid it out otherwise
        raise lacking()
    layout = views.reshaped_layout(a.layout, shape)
    return reshape(a.copy(), shape) if layout is None else a.viewed(views.reshaped(shape), layout)


@implements()
def ravel(a: TracedArray, order: str = "C") -> Any:
    is_contiguous = a.layout.flags.f_contiguous if order == "F" else a.layout.flags.c_contiguous
    return reshape(a, -1, order) if is_contiguous else reshape(a, -1, order).copy()


def _regrouping(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that only adds or drops axes of size 1."""
    return lambda a, *args, **kwargs: reshape(a, function(asarray(a).layout, *args, **kwargs).shape)


def _permuting(function: Callable[..., Any]) -> Callable[..., Any]:
    def permute(a: TracedArray, *args: Any, **kwargs: Any) -> Any:
        order = function(np.empty(range(a.ndim), bool), *args, **kwargs).shape  # each axis's size is its number
        return a.viewed(views.permuted(order), a.layout.transpose(order)) if order else a

    return permute


def _for_each(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arrays: function(*arrays) if len(arrays) == 1 else tuple(map(function, arrays))


for _name in "squeeze", "expand_dims":
    implements(_name)(_regrouping(getattr(np, _name)))
for _name in "atleast_1d", "atleast_2d", "atleast_3d":
    implements(_name)(_for_each(_regrouping(getattr(np, _name))))
for _name in "transpose", "swapaxes", "moveaxis", "rollaxis":
    implements(_name)(_permuting(getattr(np, _name)))
implements("matrix_transpose")(lambda x: x.mT)


@implements()
def flip(m: TracedArray, axis: Any = None) -> Any:
    return m[tuple(slice(None, None, -1 if at in axes_of(m, axis) else 1) for at in range(m.ndim))]


implements("flipud")(lambda m: flip(m, 0))
implements("fliplr")(lambda m: flip(m, 1))


@implements()
def rot90(m: TracedArray, k: int = 1, axes: Any = (0, 1)) -> Any:
    for _ in range(k % 4):
        m = np.swapaxes(flip(m, axes[1]), *axes)
    return m


@implements()
def broadcast_to(array: TracedArray, shape: Any, subok: bool = False) -> Any:
    layout = np.broadcast_to(array.layout, shape)
    return array.viewed(views.read_only(_broadcast, layout.shape), layout, is_writable=False)


def _broadcast(x: Node, shape: Any) -> Node:
    return prims.broadcast(x, shape)


@implements()
def broadcast_arrays(*args: Any) -> Any:
    shape = np.broadcast_shapes(*map(np.shape, args))
    return tuple(broadcast_to(asarray(array), shape) for array in args)


@implements()
def diagonal(a: TracedArray, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    layout = a.layout.diagonal(offset, axis1, axis2)
    return a.viewed(views.read_only(diagonals.diagonal, offset, axis1, axis2), layout, is_writable=False)


def _windows_along(x: Node, size: Any, axis: Any) -> Node:
    others = [at for at in range(x.ndim) if at != axis]
    taps = prims.windows(prims.transpose(x, [*others, axis]), [Window(size)])
    return prims.transpose(taps, [*range(axis), x.ndim, *range(axis, x.ndim)])


@implements("lib.stride_tricks.sliding_window_view")
def sliding_window_view(x: TracedArray, window_shape: Any, axis: Any = None) -> Any:
    np.lib.stride_tricks.sliding_window_view(x.layout, window_shape, axis)  # which checks the arguments
    axes = range(x.ndim) if axis is None else np.atleast_1d(axis) % x.ndim
    for size, at in zip(np.atleast_1d(window_shape).tolist(), map(int, axes)):
        layout = np.lib.stride_tricks.sliding_window_view(x.layout, size, at)
        x = x.viewed(views.read_only(_windows_along, size, at), layout, is_writable=False)
    return x


@implements()
def concatenate(arrays: Any, axis: int | None = 0, *, dtype: Any = None) -> Any:
    pieces = [asarray(piece).ravel() if axis is None else asarray(piece) for piece in arrays]
    joined = compute(joining.concat, promoted(*pieces), axes_of(pieces[0], axis or 0)[0])
    return joined.astype(dtype or joined.dtype, copy=False)


@implements()
def stack(arrays: Any, axis: int = 0, *, dtype: Any = None) -> Any:
    pieces = [asarray(piece) for piece in arrays]
    if len({piece.shape for piece in pieces}) > 1:
        raise ValueError(f"the shapes are {[piece.shape for piece in pieces]}. Pass arrays of one shape.")
    return concatenate([np.expand_dims(piece, axis) for piece in pieces], axis, dtype=dtype)


@implements()
def hstack(tup: Any, *, dtype: Any = None) -> Any:
    pieces = [np.atleast_1d(asarray(piece)) for piece in tup]
    return concatenate(pieces, min(pieces[0].ndim - 1, 1), dtype=dtype)


@implements()
def column_stack(tup: Any) -> Any:
    return concatenate([piece if piece.ndim > 1 else piece.reshape(-1, 1) for piece in map(asarray, tup)], 1)


@implements()
def append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return concatenate([arr, values], axis)


implements("vstack")(lambda tup, dtype=None: concatenate([np.atleast_2d(asarray(x)) for x in tup], dtype=dtype))
implements("dstack")(lambda tup: concatenate([np.atleast_3d(asarray(piece)) for piece in tup], 2))


def _splitting(function: Callable[..., Any]) -> Callable[..., Any]:
    def split(ary: TracedArray, indices_or_sections: Any, axis: int = 0) -> Any:
        cuts = indices_or_sections
        if not np.ndim(cuts):
            cuts = [*itertools.accumulate(map(len, function(views.blank((ary.shape[axis],)), int(cuts))))][:-1]
        return [along(ary, axis, slice(*ends)) for ends in itertools.pairwise([0, *cuts, None])]

    return split


implements("split")(_splitting(np.split))
implements("array_split")(_splitting(np.array_split))
implements("vsplit")(lambda ary, indices_or_sections: np.split(ary, indices_or_sections, 0))
implements("hsplit")(lambda ary, indices_or_sections: np.split(ary, indices_or_sections, min(ary.ndim - 1, 1)))
implements("dsplit")(lambda ary, indices_or_sections: np.split(ary, indices_or_sections, 2))
implements("unstack")(lambda x, axis=0: tuple(np.moveaxis(x, axis, 0)))


@implements()
def roll(a: TracedArray, shift: Any, axis: Any = None) -> Any:
    if axis is None:
        return roll(a.ravel(), int(np.sum(shift)), 0).reshape(a.shape)
    for step, at in np.broadcast(np.array(shift, int), axis):
        a = compute(slicing.roll, a, int(step), int(at))
    return a


@implements()
def tile(A: Any, reps: Any) -> Any:
    return compute(repeating.tile, asarray(A), np.array(reps, int).reshape(-1).tolist())


@implements()
def pad(array: TracedArray, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Any:
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        raise lacking()
    widths = np.broadcast_to(pad_width, (array.ndim, 2)).tolist()
    if min(map(min, widths), default=0) < 0:
        raise ValueError(f"`pad_width` is {pad_width}. Pass widths from 0.")
    if mode == "constant" and isinstance(constant_values, int | float):
        return compute(padding.padded, array, widths, mode, constant_values)
    values = np.broadcast_to(constant_values, (array.ndim, 2))
    for axis, (before, after) in enumerate(widths):
        if mode == "constant":
            sides = zip((before, after), values[axis])
            first, last = (
                np.full_like(array, v, shape=(*array.shape[:axis], n, *array.shape[axis + 1 :])) for n, v in sides
            )
        else:
            sources = np.pad(np.arange(array.shape[axis]), (before, after), mode)  # type: ignore[call-overload]
            first, last = (np.take(array, part, axis) for part in (sources[:before], sources[len(sources) - after :]))
        array = concatenate([first, array, last], axis)
    return array


@implements()
def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> Any:
    layouts = np.meshgrid(*(views.blank((np.size(x),)) for x in xi), sparse=True, copy=False, indexing=indexing)  # type: ignore[call-overload]
    grids = [asarray(x).reshape(layout.shape) for x, layout in zip(xi, layouts)]
    return tuple(grid.copy() for grid in (grids if sparse else broadcast_arrays(*grids)))


@implements()
def diag(v: TracedArray, k: int = 0) -> Any:
    return compute(diagonals.diag_embed, v, k) if v.ndim == 1 else diagonal(v, k)


@implements()
def fill_diagonal(a: Any, val: Any) -> None:
    target = asarray(a).copy()
    target[(np.arange(min(a.shape)),) * a.ndim] = val
    stored(target, a)


@implements()
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    source = asarray(src, dst.dtype) if type(src) in (int, float) else asarray(src).astype(dst.dtype, casting=casting)
    stored(source, dst, where)


implements("tril")(lambda m, k=0: compute(diagonals.tril, m, k))
implements("triu")(lambda m, k=0: compute(diagonals.triu, m, k))
implements("trace")(lambda a, offset=0, axis1=0, axis2=1, dtype=None: diagonal(a, offset, axis1, axis2).sum(-1, dtype))
