"""Tensor methods about its bytes, its type and its place."""

from __future__ import annotations

import math
from typing import Any

from ..._errors import explained
from ...frontend.tensors.parameter import assign
from ...frontend.tensors.tensor import Tensor
from .._bind import methods


def get_bytes(self: Tensor) -> bytes:
    """The elements in row-major order."""
    return self.asnumpy().tobytes()


def is_signed(self: Tensor) -> bool:
    """Whether its dtype has negative numbers."""
    return self.dtype.kind in "ifc"


def stride(self: Tensor, dim: int | None = None) -> Any:
    """`strides` in elements, or that of one axis."""
    steps = [step // self.itemsize for step in self.strides]
    return steps if dim is None else steps[dim]


def type(self: Tensor, dtype: Any = None) -> Any:
    """The name of its dtype, or the tensor cast to one."""
    return str(self.dtype) if dtype is None else self.astype(dtype)


def new_empty(self: Tensor, size: Any, *, dtype: Any = None) -> Tensor:
    """A tensor whose values the program is to set. They start as zeros."""
    return self.new_zeros(size, dtype=dtype)


def itemset(self: Tensor, *args: Any) -> Tensor:
    """A copy with one element set to the last argument. A lone int before that counts through the flattened tensor."""
    *place, value = args
    if not place and self.size != 1:
        raise explained(ValueError(f"the tensor has shape {self.shape}. Pass a position and a value."), "itemset")
    key = place[0] if len(place) == 1 else tuple(place) or 0
    copy = Tensor(self.ravel() if isinstance(key, int) else self)
    copy[key] = value
    return copy.reshape(self.shape)


def resize(self: Tensor, *new_shape: Any) -> Tensor:
    """The elements in another shape: as many as fit, followed by zeros."""
    shape = tuple(new_shape[0]) if new_shape and isinstance(new_shape[0], tuple | list) else new_shape or self.shape
    count = math.prod(shape)
    resized = self.new_zeros((count,))
    resized[: min(count, self.size)] = self.ravel()[:count]
    return resized.reshape(shape)


def assign_value(self: Tensor, value: Tensor) -> Tensor:
    """Overwrites its elements, and returns it."""
    assign(self, value)
    return self


methods(get_bytes, is_signed, stride, type, new_empty, itemset, resize, assign_value, value=lambda self: Tensor(self))
methods(positive=lambda self: +self)
