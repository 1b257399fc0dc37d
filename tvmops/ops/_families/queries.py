"""Questions about values, and helpers on Python's own, that MindSpore's graph mode needs as ops."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ...frontend.tensors.tensor import Tensor
from ...ir import dtypes
from .._bind import exported, methods, python_primitive


@exported
def is_tensor(obj: object) -> bool:
    """Whether it is a Tensor or a Parameter."""
    return isinstance(obj, Tensor)


@exported
def is_floating_point(input: Tensor) -> bool:
    """Whether its dtype is a real float type."""
    return input.is_floating_point()


@exported
def isconstant(value: object) -> bool:
    """Whether the value is known while a call is traced, which all but Tensors are."""
    return not isinstance(value, Tensor)


@exported
def make_tuple(*items: Any) -> tuple[Any, ...]:
    """Its arguments."""
    return items


@exported
def tuple_len(items: Sequence[Any]) -> int:
    """The number of items."""
    return len(items)


@exported
def shape_mul(shape: Sequence[int]) -> int:
    """The number of elements of a tensor of that shape."""
    return math.prod(shape)


@exported
def scalar_cast(input_x: float | Tensor, input_y: object) -> Any:
    """A number as the Python type that matches the dtype `input_y`."""
    return (
        dtypes.to_numpy(dtypes.as_dtype(input_y))
        .type(input_x.item() if isinstance(input_x, Tensor) else input_x)
        .item()
    )


@exported
def print_(*input_x: object) -> None:
    """Prints each value on a line of its own. A compiled call that prints a Tensor is traced every time."""
    for value in input_x:
        print(repr(value) if isinstance(value, Tensor) else value)


Print = python_primitive("Print", print_)

methods(type_as=lambda self, other: self.astype(other.dtype))
