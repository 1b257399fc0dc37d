"""Python values as JSON. None, bools, ints and strings stand for themselves; the rest is `[tag, ...]`."""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import prims
from ..frontend.tensors import tree
from ..ir import dtypes
from ..ir.dtypes import DType
from ..ir.sizes import span


class Reference(NamedTuple):
    """A value that is known only when the model runs: one of its "input"s, "weight"s or computed "value"s."""

    table: str
    number: int


Refer = Callable[[Any], Reference | None]
Tables = Mapping[str, Sequence[Any]]


def encoded(value: Any, refer: Refer = lambda _: None) -> Any:
    """`refer` picks out the leaves that are references."""

    def each(items: Any) -> list[Any]:
        return [encoded(item, refer) for item in items]

    if (reference := refer(value)) is not None:
        return list(reference)
    if isinstance(value, np.generic):
        return ["scalar", value.dtype.name, encoded(value.item())]
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, float):
        return ["float", value.hex()]
    if isinstance(value, complex):
        return ["complex", *each((value.real, value.imag))]
    if tree.is_named_tuple(value):
        return ["named", type(value).__name__, list(value._fields), *each(value)]
    if isinstance(value, tuple | list):
        return ["tuple" if isinstance(value, tuple) else "list", *each(value)]
    if isinstance(value, dict):
        return ["dict", *each(value.items())]
    if isinstance(value, slice | range):
        return [value.__class__.__name__, *each((value.start, value.stop, value.step))]
    if value is ...:
        return ["ellipsis"]
    if isinstance(value, DType | np.dtype | type):
        return ["dtype", dtypes.as_dtype(value).name]
    raise TypeError(
        f"a {type(value).__name__} cannot be stored in a model. "
        "Pass and return only Tensors, numbers, strings, and tuples, lists and dicts of them."
    )


@functools.cache
def _named_tuple(name: str, fields: tuple[str, ...]) -> Any:
    ours = getattr(prims, name, None)
    return ours if getattr(ours, "_fields", None) == fields else collections.namedtuple(name, fields, rename=True)


_BUILDERS: dict[str, Callable[..., Any]] = {
    "tuple": lambda *items: items,
    "list": lambda *items: list(items),
    "dict": lambda *pairs: dict(pairs),
    "scalar": lambda dtype, value: dtypes.to_numpy(dtypes.named(dtype)).type(value),
    "float": float.fromhex,
    "complex": complex,
    "slice": slice,
    "range": span,
    "ellipsis": lambda: ...,
    "dtype": dtypes.named,
}


def decoded(data: Any, tables: Mapping[str, Sequence[Any]] = {}) -> Any:
    if not isinstance(data, list):
        return data
    tag, *parts = data
    if tag in tables:
        return tables[tag][parts[0]]
    if tag == "named":
        return _named_tuple(parts[0], tuple(parts[1]))._make(decoded(part, tables) for part in parts[2:])
    return _BUILDERS[tag](*(decoded(part, tables) for part in parts))
