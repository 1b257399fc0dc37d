"""Calls code that is not watched. It gets real arrays, since it may keep them, or need their memory."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..frontend.effects.writes import refill
from ..frontend.tensors import tree
from ..frontend.tracing.numbers import Number
from .array import TracedArray, asarray
from .ragged import Ragged


def _values(container: Any) -> list[Any]:
    return list(container.values() if type(container) is dict else container)


class Loan:
    """For one call. What the code changes in the arrays and containers that it got is then changed in the originals."""

    def __init__(self, standing_in: Callable[[Any], Any]) -> None:
        self._standing_in = standing_in
        self._lent: dict[int, tuple[Any, Any]] = {}  # by id, each original and what the code gets for it
        self._returns: list[Callable[[], None]] = []

    def prepared(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Callable[[], Any]:
        """With nothing to lend, no frame of ours comes between: `eval` looks at its caller's."""
        call = functools.partial(function, *self._real(args), **self._real(kwargs))
        return call if all(original is lent for original, lent in self._lent.values()) else lambda: self._made(call)

    def _made(self, call: Callable[[], Any]) -> Any:
        try:
            result = call()
        finally:
            for take_back in self._returns:
                take_back()
        return next((original for original, lent in self._lent.values() if lent is result), result)

    def _real(self, value: Any) -> Any:
        if id(value) not in self._lent:
            self._lent[id(value)] = value, value  # which ends a cycle
            self._lent[id(value)] = value, self._copy(self._standing_in(value))
        return self._lent[id(value)][1]

    def _copy(self, value: Any) -> Any:
        if type(value) in (TracedArray, Ragged):
            return self._array(asarray(value))
        if type(value) is Number:
            return value.value()
        if type(value) not in (list, dict, tuple) and not tree.is_named_tuple(value):
            return value
        old = _values(value)
        new = [*map(self._real, old)]
        if all(first is second for first, second in zip(old, new)):
            return value
        if isinstance(value, tuple):
            return tuple.__new__(type(value), new)
        copy = dict(zip(value, new)) if type(value) is dict else [*new]
        originals = dict(zip(map(id, new), old))

        def take_back() -> None:
            items = [originals.get(id(item), item) for item in _values(copy)]
            refill(value, zip(copy, items) if type(value) is dict else items)

        self._returns.append(take_back)
        return copy

    def _array(self, array: TracedArray) -> Any:
        values = array.computed()
        if array.is_scalar:
            return values[()]
        before = values.tobytes()

        def take_back() -> None:
            if values.tobytes() != before:
                array[...] = np.array(values)

        self._returns.append(take_back)
        return values
