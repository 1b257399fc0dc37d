"""Where a traced array's elements would lie. NumPy works that out on an array of bytes, unless a size is a symbol."""

from __future__ import annotations

import math
import mmap
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..ir.sizes import Size, as_index, fixed, length, sizes_in, sliced, span


class SizedLayout:
    """Has what the traced functions ask of a layout. For all else it becomes a real one, which fixes its sizes."""

    def __init__(self, shape: Sequence[int], strides: Sequence[int], offset: int) -> None:
        if any(size < 0 for size in shape):
            raise ValueError("negative dimensions are not allowed")
        self.shape, self.strides, self.offset = tuple(shape), tuple(strides), offset
        self.ndim, self.size = len(shape), math.prod(shape)

    @classmethod
    def of(cls, layout: Any) -> SizedLayout:
        if type(layout) is cls:
            return layout
        return cls(layout.shape, layout.strides, layout.ctypes.data - owner_of(layout).ctypes.data)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return blank(tuple(map(fixed, self.shape)), tuple(map(fixed, self.strides)))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.__array__(), name)

    @property
    def flags(self) -> Any:
        return SimpleNamespace(c_contiguous=self._is_packed(), f_contiguous=self._reversed()._is_packed())

    def _reversed(self) -> SizedLayout:
        return self.transpose(range(self.ndim)[::-1])

    def _is_packed(self) -> bool:
        return not self.size or all(n == 1 or a == b for n, a, b in zip(self.shape, self.strides, _packed(self.shape)))

    def transpose(self, order: Sequence[int]) -> SizedLayout:
        return SizedLayout([self.shape[at] for at in order], [self.strides[at] for at in order], self.offset)

    def __getitem__(self, key: tuple[Any, ...]) -> SizedLayout | None:
        """None for one element."""
        ellipses, spare = (
            [at for at, x in enumerate(key) if x is ...],
            self.ndim - sum(x is not None and x is not ... for x in key),
        )
        if spare < 0 or len(ellipses) > 1:
            raise IndexError("too many indices for array")
        cut = ellipses[0] if ellipses else len(key)
        axes, kept, offset = zip(self.shape, self.strides), [], self.offset
        for item in (*key[:cut], *[slice(None)] * spare, *key[cut + 1 :]):
            size, stride = (1, 0) if item is None else next(axes)
            if item is None or type(item) is slice:
                picked = sliced(span(size), item or slice(None))
                kept.append((length(picked), stride * picked.step))
            offset += stride * (picked.start if item is None or type(item) is slice else span(size)[item])
        return SizedLayout([n for n, _ in kept], [step for _, step in kept], offset) if kept or ellipses else None

    def reshaped(self, shape: Sequence[int]) -> SizedLayout | None:
        """Each new axis has to lie within one run of evenly spaced elements."""
        if self._is_packed():
            return SizedLayout(shape, _packed(shape), self.offset)
        runs: list[list[int]] = []
        for size, stride in zip(self.shape, self.strides):
            if size != 1 and runs and runs[-1][1] == size * stride:
                runs[-1] = [runs[-1][0] * size, stride]
            elif size != 1:
                runs.append([size, stride])
        strides, left, stride = [], 1, 1
        for size in reversed(shape):
            if left == 1 and size != 1:
                left, stride = runs.pop()
            if left % size:
                return None
            strides.append(stride)
            left, stride = left // size, stride * size
        return SizedLayout(shape, strides[::-1], self.offset)

    def broadcast(self, shape: Sequence[int]) -> SizedLayout:
        added = len(shape) - self.ndim
        if added < 0 or any(size != 1 and size != wanted for size, wanted in zip(self.shape, shape[added:])):
            raise ValueError(f"shape {self.shape} does not broadcast to {shape}")
        return SizedLayout(shape, [0] * added + [x * (n != 1) for n, x in zip(self.shape, self.strides)], self.offset)

    def diagonal(self, offset: int, first: int, second: int) -> SizedLayout:
        others = [at for at in range(self.ndim) if at not in (first % self.ndim, second % self.ndim)]
        corner: Any = self.transpose([*others, first, second])[..., max(-offset, 0) :, max(offset, 0) :]
        shape, strides = (*corner.shape[:-2], min(corner.shape[-2:])), (*corner.strides[:-2], sum(corner.strides[-2:]))
        return SizedLayout(shape, strides, corner.offset)


def _as_layout(layout: SizedLayout | None) -> Any:
    return layout


def _packed(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def blank(sizes: tuple[int, ...], strides: tuple[int, ...] | None = None) -> np.ndarray[Any, Any]:
    """Zero bytes in this shape. Pages that cannot be written take no memory, however many there are."""
    if Size in map(type, sizes):
        return _as_layout(SizedLayout(sizes, strides or _packed(sizes), 0))
    reaches = [(size - 1) * stride for size, stride in zip(sizes, strides or ())]
    span = math.prod(sizes) if strides is None else sum(map(abs, reaches)) + 1
    pages = mmap.mmap(-1, max(span, 1), mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, mmap.PROT_READ)
    return np.ndarray(sizes, np.uint8, pages, -sum(reach for reach in reaches if reach < 0), strides)


def owner_of(layout: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """The `blank` that it is a view of."""
    while isinstance(layout.base, np.ndarray):
        layout = layout.base
    return layout


def reshaped_layout(layout: np.ndarray[Any, Any], shape: tuple[int, ...]) -> np.ndarray[Any, Any] | None:
    """None where NumPy would have to copy."""
    if type(layout) is SizedLayout or Size in map(type, shape):
        return _as_layout(SizedLayout.of(layout).reshaped(shape))
    try:
        if np.lib.NumpyVersion(np.__version__) >= "2.1.0":
            return np.reshape(layout, shape, copy=False)
        other = layout.view()
        other.shape = shape
    except (ValueError, AttributeError):
        return None
    return other


def indexed_layout(layout: Any, key: tuple[Any, ...]) -> Any:
    """None for one element."""
    found = (SizedLayout.of(layout) if sizes_in(key) else layout)[key]
    return found if isinstance(found, np.ndarray | SizedLayout) else None


def broadcast_layout(layout: Any, shape: Any) -> Any:
    if type(layout) is SizedLayout or sizes_in(shape):
        return SizedLayout.of(layout).broadcast(as_shape(shape))
    return np.broadcast_to(layout, shape)


def windows_layout(layout: Any, size: int, axis: int) -> Any:
    if type(layout) is not SizedLayout:
        return np.lib.stride_tricks.sliding_window_view(layout, size, axis)
    if size > layout.shape[axis]:
        raise ValueError("window shape cannot be larger than input array shape")
    shape = [n - (size - 1) * (at == axis) for at, n in enumerate(layout.shape)]
    return SizedLayout((*shape, size), (*layout.strides, layout.strides[axis]), layout.offset)


def is_same_place(first: Any, second: Any) -> bool:
    """For two views of one tensor."""
    if SizedLayout not in (type(first), type(second)):
        return bool(first.__array_interface__ == second.__array_interface__)
    return vars(SizedLayout.of(first)) == vars(SizedLayout.of(second))


def as_shape(shape: Any) -> tuple[int, ...]:
    """From one size, or a sequence of them."""
    return tuple(map(as_index, shape if type(shape) is not Size and np.iterable(shape) else [shape]))


def resolved(old: tuple[int, ...], new: Any) -> tuple[int, ...]:
    """The shape that `reshape` gives."""
    if not sizes_in((old, new)):
        return blank(old).reshape(new).shape
    wanted, count = as_shape(new), math.prod(old)
    unknown = [size for size in wanted if size < 0]
    shape = tuple(count // (math.prod(wanted) // size) if size < 0 else size for size in wanted)
    if len(unknown) > 1 or math.prod(shape) != count:
        raise ValueError(f"cannot reshape array of size {count} into shape {wanted}")
    return shape
