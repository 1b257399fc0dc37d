"""Tensors from numbers and shapes. By default floats are float32 and integers int32."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import ops
from ..frontend.tensors import tree
from ..frontend.tensors.tensor import Tensor
from ..ir.dtypes import float32, float64, int32
from ._binding import as_tensor, bound, dtype_of

__all__ = [
    *("arange", "array", "asarray", "asfarray", "bartlett", "blackman", "diag_indices", "empty", "eye", "full"),
    *("geomspace", "hamming", "hanning", "identity", "indices", "linspace", "logspace", "mgrid", "ogrid", "ones"),
    *("rand", "randint", "randn", "tri", "tril_indices", "tril_indices_from", "triu_indices", "triu_indices_from"),
    "zeros",
]


def asarray(a: Any, dtype: Any = None) -> Tensor:
    """A Tensor of the numbers, arrays or Tensors in `a`."""
    if dtype is None:
        return as_tensor(a)
    return Tensor(as_tensor(a) if tree.leaves(a, Tensor) else a, dtype_of(dtype))


def array(obj: Any, dtype: Any = None, copy: bool = True, ndmin: int = 0) -> Tensor:
    """`asarray`, with leading axes up to `ndmin`."""
    made = asarray(obj, dtype)
    return made.reshape(*[1] * (ndmin - made.ndim), *made.shape) if copy or ndmin else made


def asfarray(a: Any, dtype: Any = float32) -> Tensor:
    """`asarray` in `dtype`, or if that is no float type, in float32."""
    return asarray(a, dtype if dtype_of(dtype).is_float else float32)


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Tensor:
    """`fill_value`, broadcast to `shape`."""
    return ops.broadcast_to(asarray(fill_value, dtype), (shape,) if isinstance(shape, int) else tuple(shape))


def zeros(shape: Any, dtype: Any = float32) -> Tensor:
    return ops.zeros(shape, dtype_of(dtype))


def ones(shape: Any, dtype: Any = float32) -> Tensor:
    return ops.ones(shape, dtype_of(dtype))


empty = zeros


def arange(start: Any, stop: Any = None, step: Any = None, dtype: Any = None) -> Tensor:
    """The numbers from `start` up to `stop`, `step` apart. One argument is the end."""
    bounds = (0, start, step or 1) if stop is None else (start, stop, 1 if step is None else step)
    is_float = any(each.dtype.is_float if isinstance(each, Tensor) else isinstance(each, float) for each in bounds)
    return ops.arange(bounds[0], bounds[1], bounds[2], dtype=dtype_of(dtype or (float if is_float else int)))


def _diagonals(rows: int, columns: int | None) -> Tensor:
    return arange(rows if columns is None else columns) - arange(rows)[:, None]


def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = float32) -> Tensor:
    """Ones on the diagonal `k`."""
    return ops.equal(_diagonals(N, M), k).astype(dtype_of(dtype))


def identity(n: int, dtype: Any = float32) -> Tensor:
    return eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = float32) -> Tensor:
    """Ones on and below the diagonal `k`."""
    return (_diagonals(N, M) <= k).astype(dtype_of(dtype))


def _spaced(start: Any, stop: Any, num: int, endpoint: bool, axis: int) -> tuple[Any, Any]:
    points, step = np.linspace(start, stop, num, endpoint, retstep=True)
    return np.moveaxis(points, 0, axis), step


_spaced_tensors = bound(_spaced, "linspace")


def linspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, retstep: bool = False, dtype: Any = None, axis: int = 0
) -> Any:
    """`num` evenly spaced points along `axis`, and with `retstep` their distance."""
    ends = asarray(start, float64), asarray(stop, float64)
    points, step = _spaced_tensors(*ends, num, endpoint, axis, dtype=dtype or float32)
    return (points, step) if retstep else points


def logspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: float = 10.0, dtype: Any = None, axis: int = 0
) -> Tensor:
    """`base` to the powers in `linspace`."""
    return ops.pow(base, linspace(start, stop, num, endpoint, False, float64, axis)).astype(dtype_of(dtype or float32))


def geomspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0) -> Tensor:
    """`num` points with equal ratios."""
    first, last = asarray(start, float64), asarray(stop, float64)
    points = first * logspace(0, ops.log2(last / first), num, endpoint, 2.0, float64)
    return points.movedim(0, axis).astype(dtype_of(dtype or float32))


def _window(function: Any) -> Any:
    def window(M: int) -> Tensor:
        return function(max(M, 0), False)

    window.__doc__ = f"The symmetric `ops.{function.__name__}` of `M` elements."
    return window


bartlett, blackman = _window(ops.bartlett_window), _window(ops.blackman_window)
hamming, hanning = _window(ops.hamming_window), _window(ops.hann_window)


class _Grid:
    """Indexed with a slice for each axis, it gives the coordinates of that grid. An imaginary step is a count."""

    def __init__(self, is_open: bool) -> None:
        self._is_open = is_open

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        axes = [
            linspace(each.start or 0, each.stop, int(abs(each.step)))
            if isinstance(each.step, complex)
            else arange(each.start or 0, each.stop, each.step)
            for each in (key if isinstance(key, tuple) else [key])
        ]
        axes = [each.float() for each in axes] if any(each.dtype.is_float for each in axes) else axes
        if not isinstance(key, tuple):
            return axes[0]
        spread = [each.reshape([-1 if at == axis else 1 for at in range(len(axes))]) for axis, each in enumerate(axes)]
        return spread if self._is_open else ops.stack([each.broadcast_to([*map(len, axes)]) for each in spread])


mgrid, ogrid = _Grid(is_open=False), _Grid(is_open=True)


def indices(dimensions: Sequence[int], dtype: Any = int32, sparse: bool = False) -> Any:
    """The coordinates of every element of a tensor of that shape."""
    grid = (ogrid if sparse else mgrid)[tuple(map(slice, dimensions))]
    return [each.astype(dtype_of(dtype)) for each in grid] if sparse else grid.astype(dtype_of(dtype))


def diag_indices(n: int, ndim: int = 2) -> tuple[Tensor, ...]:
    return (arange(n),) * ndim


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Tensor, ...]:
    return ops.tril_indices(n, n if m is None else m, k, dtype=int32).unbind()


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Tensor, ...]:
    return ops.triu_indices(n, n if m is None else m, k, dtype=int32).unbind()


def tril_indices_from(arr: Tensor, k: int = 0) -> tuple[Tensor, ...]:
    return tril_indices(arr.shape[-2], k, arr.shape[-1])


def triu_indices_from(arr: Tensor, k: int = 0) -> tuple[Tensor, ...]:
    return triu_indices(arr.shape[-2], k, arr.shape[-1])


def rand(*shape: Any, dtype: Any = float32) -> Tensor:
    return ops.rand(*shape, dtype=dtype_of(dtype))


def randn(*shape: Any, dtype: Any = float32) -> Tensor:
    return ops.randn(*shape, dtype=dtype_of(dtype))


def randint(minval: int, maxval: int | None = None, shape: Any = None, dtype: Any = int32) -> Tensor:
    """Integers from `minval` up to `maxval`, or from 0 up to `minval`."""
    bounds = (0, minval) if maxval is None else (minval, maxval)
    return ops.randint(*bounds, (1,) if shape is None else shape, dtype=dtype_of(dtype))
