"""Sums up a call's arguments as a key: calls with equal keys trace to the same graph."""

from __future__ import annotations

import dataclasses
import enum
import struct
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ...ir.dtypes import DType
from ..tensors import tree
from ..tensors.tensor import Tensor

_OWN_KEYS = frozenset({int, str, bytes, type(None), type(...), DType, range})
_float_bits = struct.Struct("d").pack


class Identity:
    """Stands for one object, which it keeps alive so that no other gets its id."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return type(other) is Identity and other.value is self.value


# Says which leaves, besides plain Tensors, are run-time arguments: it gives their Tensor, and None for the rest.
AsArgument = Callable[[Any], "Tensor | None"]


def key_of(value: Any, tensors: list[Tensor], as_argument: AsArgument) -> Hashable:
    """Also appends the run-time arguments to `tensors`, in the order of `tree.mapped`."""
    kind: Any = type(value)
    if kind is Tensor:
        tensors.append(value)
        return value._spec
    if kind in _OWN_KEYS:
        return value
    if kind is float:
        return kind, _float_bits(value)  # 0.0 equals -0.0, and NaN does not equal itself
    if kind is bool:
        return kind, value
    if kind is list or isinstance(value, tuple):
        return kind, *[key_of(item, tensors, as_argument) for item in value]
    if kind is dict or kind is OrderedDict:
        return kind, *[(type(name), name, key_of(item, tensors, as_argument)) for name, item in value.items()]
    if kind is slice:
        return kind, *[key_of(part, tensors, as_argument) for part in (value.start, value.stop, value.step)]
    if (tensor := as_argument(value)) is not None:
        tensors.append(tensor)
        return tensor._spec
    if isinstance(value, np.generic | complex):
        return kind, np.asarray(value).tobytes()
    if isinstance(value, enum.Enum | np.dtype):
        return kind, value
    if tree.is_record(value):
        return kind, *[key_of(getattr(value, field.name), tensors, as_argument) for field in dataclasses.fields(value)]
    return Identity(value)
