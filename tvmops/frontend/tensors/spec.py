"""A tensor's shape, dtype and place as one object, so that a call compares them by identity."""

from __future__ import annotations

import math
import weakref
from typing import NamedTuple

from ...ir.dtypes import DType
from ...ir.sizes import Size
from ...runtime.device import Memory


class Shape(tuple[int, ...]):
    """A tuple that can also be called, since early MindSpore programs write `x.shape()`."""

    __slots__ = ()

    def __call__(self) -> tuple[int, ...]:
        return tuple(self)


class SizedShape(Shape):
    """One with a Size in it, which unlike a Shape is not the same value in every call."""

    __slots__ = ()


class Strided(NamedTuple):
    """How a view that is not contiguous lies in a span of memory. All three count elements."""

    strides: tuple[int, ...]
    start: int
    span: int


class Spec:
    __slots__ = ("shape", "dtype", "memory", "strided", "size", "nbytes", "__weakref__")

    def __init__(self, shape: tuple[int, ...], dtype: DType, memory: Memory | None, strided: Strided | None) -> None:
        self.shape = (SizedShape if Size in map(type, shape) else Shape)(shape)
        self.dtype, self.memory, self.strided, self.size = dtype, memory, strided, math.prod(shape)
        self.nbytes = self.size * dtype.itemsize


_specs: weakref.WeakValueDictionary[object, Spec] = weakref.WeakValueDictionary()


def spec_of(shape: tuple[int, ...], dtype: DType, memory: Memory | None, strided: Strided | None = None) -> Spec:
    """A traced tensor has no `memory`."""
    if Size in map(type, shape):
        return Spec(shape, dtype, memory, strided)
    key = shape, dtype, memory, strided
    return _specs.get(key) or _specs.setdefault(key, Spec(shape, dtype, memory, strided))
