"""Nested tuples, lists, dicts and dataclasses, as arguments and results have them."""

from __future__ import annotations

import copy
import dataclasses
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Any

from .spec import Shape


def is_record(value: object) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def is_named_tuple(value: object) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_make")


def mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """A new tree with `function(leaf)` for each leaf, visited in order."""
    kind = type(tree)
    if kind is tuple or kind is Shape:
        return tuple([mapped(function, item) for item in tree])
    if kind is list:
        return [mapped(function, item) for item in tree]
    if kind is dict or kind is OrderedDict:
        return kind((key, mapped(function, item)) for key, item in tree.items())
    if is_named_tuple(tree):
        return tree._make(mapped(function, item) for item in tree)
    if isinstance(tree, tuple):  # such as a ParameterTuple, whose items may not keep their type
        items = tuple(mapped(function, item) for item in tree)
        return tree if all(new is old for new, old in zip(items, tree)) else items
    if is_record(tree):
        record = copy.copy(tree)
        for field in dataclasses.fields(tree):
            object.__setattr__(record, field.name, mapped(function, getattr(tree, field.name)))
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
