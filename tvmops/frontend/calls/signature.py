"""Sums up a call's arguments as a key: calls with equal keys trace to the same graph."""

from __future__ import annotations

import dataclasses
import enum
import struct
from collections import OrderedDict
from collections.abc import Callable, Container, Hashable, Iterable
from types import MethodType
from typing import Any

import numpy as np

from ..._errors import explained
from ...ir.dtypes import DType
from ..effects.reads import is_pinned
from ..effects.trust import ATOMS
from ..tensors import tree
from ..tensors.arrays import is_foreign
from ..tensors.foreign import is_array
from ..tensors.tensor import Tensor, borrowed_tensor

_OWN_KEYS = frozenset({int, str, bytes, type(None), type(...), DType, range})
_NO_ARRAYS = ATOMS | {Tensor}
_UNKEYED_KEPT = 64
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


def call_argument(leaf: Any) -> Tensor | None:
    """A Parameter stays itself in a traced call, since its name and flags matter there."""
    if isinstance(leaf, np.ndarray):
        message = f"an argument is an ndarray of shape {leaf.shape}. Wrap it as Tensor(array), or call through `jit`."
        raise explained(TypeError(message), "graph mode")
    return borrowed_tensor(leaf) if is_foreign(leaf) else None


class Unkeyed(dict[int, tuple[Any, bool]]):
    """By id, the containers among a function's arguments that are large or keep growing, and whether each held arrays.

    They count by their type alone, and what is read from them is guarded.
    """

    def add(self, container: Any, as_given: Any) -> None:
        self[id(container)] = container, self.holds_arrays(as_given)
        if len(self) > _UNKEYED_KEPT:
            del self[next(iter(self))]

    def holds_arrays(self, value: Any) -> bool:
        kind = type(value)
        if kind in _NO_ARRAYS or id(value) in self:
            return kind not in _NO_ARRAYS and self[id(value)][1]
        return is_array(value) or any(map(self.holds_arrays, parts_of(value)))


def parts_of(value: Any) -> Iterable[Any]:
    """Those of an argument that its key looks into."""
    if type(value) is list or isinstance(value, tuple):
        return value
    if type(value) in (dict, OrderedDict):
        return value.values()
    return [getattr(value, field.name) for field in dataclasses.fields(value)] if tree.is_record(value) else ()


def argument_key(value: Any, found: list[Any], as_argument: AsArgument, unkeyed: Container[int]) -> Hashable:
    """Also appends to `found` what an entry gets: the tensors within `value`, and then any object, itself."""
    key = key_of(value, found, as_argument, unkeyed)
    if type(value) is Tensor or type(value) in ATOMS:
        return key
    found.append(value)
    kind: Any = type(value)
    return kind if type(key) is Identity and not is_pinned(value) else key


def key_of(value: Any, tensors: list[Tensor], as_argument: AsArgument, unkeyed: Container[int] = ()) -> Hashable:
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
    if id(value) in unkeyed:
        return kind
    if kind is list or isinstance(value, tuple):
        return kind, *[key_of(item, tensors, as_argument, unkeyed) for item in value]
    if kind is dict or kind is OrderedDict:
        return kind, *[(type(name), name, key_of(item, tensors, as_argument, unkeyed)) for name, item in value.items()]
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
        return kind, *[key_of(part, tensors, as_argument, unkeyed) for part in parts_of(value)]
    if kind is MethodType:  # each lookup makes a new one
        return Identity(value.__func__), Identity(value.__self__)
    return Identity(value)
