"""Nested tuples, lists, dicts and dataclasses, as arguments and results have them."""

from __future__ import annotations

import copy
import dataclasses
import functools
import operator
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Any

from .spec import Shape


def is_record(value: object) -> bool:
    return _is_record_type(type(value))  # type: ignore[arg-type]


@functools.lru_cache(maxsize=256)  # every leaf is asked, and a failed `hasattr` raises within
def _is_record_type(kind: type) -> bool:
    return hasattr(kind, "__dataclass_fields__")


def is_named_tuple(value: object) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_make")


def mapped(function: Callable[[Any], Any], tree: Any, leaf: type | None = None) -> Any:
    """A new tree with `function` of each leaf, visited in order. A named tuple of type `leaf` counts as one."""
    kind = type(tree)
    if kind is tuple or kind is Shape:
        return tuple([mapped(function, item, leaf) for item in tree])
    if kind is list:
        return [mapped(function, item, leaf) for item in tree]
    if kind is dict or kind is OrderedDict:
        return kind((key, mapped(function, item, leaf)) for key, item in tree.items())
    if isinstance(tree, tuple) and kind is not leaf:
        items = tuple([mapped(function, item, leaf) for item in tree])
        if is_named_tuple(tree):
            return kind._make(items)
        return tree if all(map(operator.is_, items, tree)) else items  # a ParameterTuple's items may change type
    if is_record(tree):
        record = copy.copy(tree)
        for field in dataclasses.fields(tree):
            object.__setattr__(record, field.name, mapped(function, getattr(tree, field.name), leaf))
        return record
    return function(tree)


def leaves(tree: Any, kind: type | tuple[type, ...] = object) -> list[Any]:
    """The leaves of one kind, in order."""
    found: list[Any] = []
    mapped(lambda leaf: found.append(leaf) if isinstance(leaf, kind) else None, tree)
    return found


def refilled(tree: Any, kind: type | tuple[type, ...], values: Iterable[Any]) -> Any:
    """The tree with `values` in the places of its leaves of one kind."""
    remaining = iter(values)
    return mapped(lambda leaf: next(remaining) if isinstance(leaf, kind) else leaf, tree)
