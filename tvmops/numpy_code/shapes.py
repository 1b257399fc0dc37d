"""The functions that give views."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import prims
from ..ir.graph import Node
from ..ir.sizes import hint, least
from ..library import diagonals
from ..prims import Window
from . import layouts, views
from .array import TracedArray, asarray
from .axes import along, axes_of, axis_of
from .dispatch import implements, lacking

implements("shape")(lambda a: a.shape)
implements("size")(lambda a, axis=None: a.size if axis is None else a.shape[axis])


@implements()
def reshape(a: Any, shape: Any = None, order: str = "C", *, newshape: Any = None, copy: bool | None = None) -> Any:
    a = asarray(a).copy() if copy else asarray(a)
    shape = layouts.resolved(a.shape, newshape if shape is None else shape)
    if a.is_scalar and not shape:
        return a
    if order == "F":
        return reshape(a.T, shape[::-1]).T
    if order != "C" and (a.ndim > 1 or not a.layout.flags.c_contiguous):  # NumPy may have laid it out otherwise
        raise lacking()
    layout = layouts.reshaped_layout(a.layout, shape)
    return reshape(a.copy(), shape) if layout is None else a.viewed(views.reshaped(shape), layout)


@implements()
def ravel(a: TracedArray, order: str = "C") -> Any:
    is_contiguous = a.layout.flags.f_contiguous if order == "F" else a.layout.flags.c_contiguous
    return reshape(a, -1, order) if is_contiguous else reshape(a, -1, order).copy()


def _regrouping(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that only adds or drops axes of size 1."""

    def regroup(a: Any, *args: Any, **kwargs: Any) -> Any:
        a = asarray(a)
        like, others = layouts.blank(tuple([1 + (n != 1) for n in a.shape])), (n for n in a.shape if n != 1)
        found = function(like, *args, **kwargs)
        return a if found is like else reshape(a, [1 if n == 1 else next(others) for n in found.shape])

    return regroup


def _permuting(function: Callable[..., Any]) -> Callable[..., Any]:
    def permute(a: TracedArray, *args: Any, **kwargs: Any) -> Any:
        order = function(np.empty(range(a.ndim), bool), *args, **kwargs).shape  # each axis's size is its number
        if not order:
            return a if a.is_scalar else a[...]
        return a.viewed(views.permuted(order), a.layout.transpose(order))

    return permute


def _for_each(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arrays: function(*arrays) if len(arrays) == 1 else tuple(map(function, arrays))


implements("squeeze")(_regrouping(np.squeeze))
implements("expand_dims")(lambda a, axis: _regrouping(np.expand_dims)(a[...] if a.is_scalar else a, axis))
for _name in "atleast_1d", "atleast_2d", "atleast_3d":
    implements(_name)(_for_each(_regrouping(getattr(np, _name))))
for _name in "transpose", "swapaxes", "moveaxis", "rollaxis":
    implements(_name)(_permuting(getattr(np, _name)))
implements("matrix_transpose")(lambda x: x.mT)


@implements()
def flip(m: TracedArray, axis: Any = None) -> Any:
    return m[tuple(slice(None, None, -1 if at in axes_of(m, axis) else 1) for at in range(m.ndim))]


implements("flipud")(lambda m: flip(m, axis_of(m, 0)))
implements("fliplr")(lambda m: flip(m, axis_of(m, 1)))


@implements()
def rot90(m: TracedArray, k: int = 1, axes: Any = (0, 1)) -> Any:
    np.rot90(np.empty((0,) * m.ndim), k, axes)  # which checks the arguments
    for _ in range(k % 4):
        m = np.swapaxes(flip(m, axes[1]), *axes)
    return m[...]


@implements()
def broadcast_to(array: TracedArray, shape: Any, subok: bool = False) -> Any:
    layout = layouts.broadcast_layout(array.layout, shape)
    return array.viewed(views.read_only(_broadcast, layout.shape), layout, is_writable=False)


def _broadcast(x: Node, shape: Any) -> Node:
    return prims.broadcast(x, shape)


@implements()
def broadcast_arrays(*args: Any) -> Any:
    shape = prims.broadcast_shapes((), *map(np.shape, args))
    return tuple(a if a.shape == shape and not a.is_scalar else broadcast_to(a, shape) for a in map(asarray, args))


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
    example = layouts.blank(tuple(map(hint, x.shape)))
    np.lib.stride_tricks.sliding_window_view(example, window_shape, axis)  # which checks the arguments
    axes = range(x.ndim) if axis is None else np.atleast_1d(axis) % x.ndim
    for size, at in zip(np.atleast_1d(window_shape).tolist(), map(int, axes)):
        layout = layouts.windows_layout(x.layout, size, at)
        x = x.viewed(views.read_only(_windows_along, size, at), layout, is_writable=False)
    return x


def _splitting(function: Callable[..., Any]) -> Callable[..., Any]:
    def split(ary: TracedArray, indices_or_sections: Any, axis: int = 0) -> Any:
        cuts = indices_or_sections
        if not np.ndim(cuts):
            each, larger = divmod(ary.shape[axis], (count := int(cuts)) or 1)
            function(layouts.blank((count * 2 + bool(larger),) if count > 0 else (0,)), count)  # which checks the count
            cuts = [at * each + least(at, larger) for at in range(1, count)]
        return [along(ary, axis, slice(*ends)) for ends in itertools.pairwise([0, *cuts, None])]

    return split


implements("split")(_splitting(np.split))
implements("array_split")(_splitting(np.array_split))


def _splitting_along(function: Callable[..., Any], axis: int) -> Callable[..., Any]:
    def split(ary: TracedArray, indices_or_sections: Any) -> Any:
        function(np.empty((0,) * ary.ndim), [])  # which checks the number of axes
        return np.split(ary, indices_or_sections, min(axis, ary.ndim - 1))

    return split


for _axis, _name in enumerate(["vsplit", "hsplit", "dsplit"]):
    implements(_name)(_splitting_along(getattr(np, _name), _axis))
implements("unstack")(lambda x, axis=0: tuple(np.moveaxis(x, axis, 0)))
