"""`np.fft`. Its `fftfreq` and `rfftfreq` take no array, and need no version of ours."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..library import fourier as library
from .array import TracedArray, asarray, compute
from .dispatch import implements, stored
from .host_steps import on_host

_FROM_HALF = ("irfft", "hfft")


def _axis(a: TracedArray, axis: int) -> int:
    if not -a.ndim <= axis < a.ndim:
        raise IndexError(f"shape {a.shape} has no axis {axis}. Pass one that it has.")
    return range(a.ndim)[axis]


def _transformed(name: str, a: Any, axes: Sequence[int], sizes: Sequence[int | None], norm: Any, out: Any) -> Any:
    a = asarray(a)
    axes = [_axis(a, axis) for axis in axes]
    usual = [a.shape[axis] for axis in axes]
    if name in _FROM_HALF:
        usual[-1] = 2 * (usual[-1] - 1)
    sizes = [default if size is None else operator.index(size) for size, default in zip(sizes, usual)]
    dtype = getattr(np.fft, name)(np.ones(2, a.dtype)).dtype  # which differs between releases
    wide = np.result_type(dtype, np.complex64)
    a = a.astype(wide if a.dtype.kind == "c" else np.finfo(wide).dtype, copy=False)
    result = on_host(getattr(library, name), a, axes, sizes, "backward" if norm is None else norm).astype(
        dtype, copy=False
    )
    if out is not None and not np.can_cast(dtype, out.dtype, "same_kind"):
        raise TypeError(f"the result is {dtype} and `out` is {out.dtype}. Pass an `out` that can hold it.")
    return result if out is None else stored(result, out, may_broadcast=False)


def _along_one(name: str) -> Callable[..., Any]:
    return lambda a, n=None, axis=-1, norm=None, out=None: _transformed(name, a, [axis], [n], norm, out)


def _along_several(name: str, usual_axes: tuple[int, ...] | None) -> Callable[..., Any]:
    def transform(a: Any, s: Any = None, axes: Any = usual_axes, norm: Any = None, out: Any = None) -> Any:
        a = asarray(a)
        axes = range(-(a.ndim if s is None else len(s)), 0) if axes is None else axes
        if s is not None and len(s) != len(axes):
            raise ValueError(f"`s` is {s} and `axes` is {axes}. Pass a size for each axis.")
        if not len(axes):
            if "r" in name:
                raise IndexError("there is no axis to transform. Pass one or more.")
            return a
        given = [None] * len(axes) if s is None else s
        sizes = [a.shape[_axis(a, axis)] if size == -1 else size for axis, size in zip(axes, given)]
        return _transformed(name, a, axes, sizes, norm, out)

    return transform


def _shift(function: Callable[..., Any]) -> Callable[..., Any]:
    def shift(x: TracedArray, axes: Any = None) -> Any:
        picked = range(x.ndim) if axes is None else np.atleast_1d(axes)
        return compute(function, x, [_axis(x, axis) for axis in picked])

    return shift


for _name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
    implements(f"fft.{_name}")(_along_one(_name))
    implements(f"fft.{_name}2")(_along_several(_name, (-2, -1)))
    implements(f"fft.{_name}n")(_along_several(_name, None))
implements("fft.fftshift")(_shift(library.fftshift))
implements("fft.ifftshift")(_shift(library.ifftshift))
