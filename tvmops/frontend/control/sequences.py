"""What a compiled loop can go over: anything with a count, and an item for each number below that."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...ir.sizes import type_of
from ..tensors import foreign
from ..tensors.active import this_thread
from ..tensors.foreign import Foreign
from ..tensors.tensor import Tensor
from ..tracing import numbers
from ..tracing.numbers import Number
from ..tracing.positions import greatest, least


class Range:
    """A `range` with a Number for a bound. All but a compiled loop get the range of their values."""

    def __init__(self, start: Any, stop: Any, step: Any) -> None:
        self.start, self.stop, self.step = start, stop, step

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return range

    def value(self) -> range:
        return range(self.start, self.stop, self.step)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.value(), name)


for _name in ("iter", "len", "getitem", "contains", "reversed", "eq", "hash", "repr", "bool"):
    setattr(Range, f"__{_name}__", lambda self, *args, name=_name: getattr(self.value(), f"__{name}__")(*args))


class Items:
    """It is also the iterator that `enumerate`, `zip` or `reversed` would have given."""

    def __init__(self, count: Any, at: Callable[[Any], Any], plain: Callable[[], Iterator[Any]]) -> None:
        self.count, self.at, self._plain = count, at, plain
        self.iterator: Iterator[Any] | None = None

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        if self.iterator is None:
            self.iterator = self._plain()
        return next(self.iterator)


def _within(number: Any, low: int, high: int) -> Any:
    if type(number) is Number:
        number.bounds = max(number.bounds[0], low), min(number.bounds[1], high)
    return number


def _of_range(values: Any) -> Items:
    start, stop, step = values.start, values.stop, values.step
    if type(is_rising := step > 0) is not bool:  # it is taken to rise
        with numbers.arithmetic():
            step, is_rising = Number(numbers.assumed(step.node, is_rising.node), (1, step.bounds[1])), True
    span, stride = (stop - start, step) if is_rising else (start - stop, -step)
    count = greatest(span if type_of(stride) is int and stride == 1 else (span + stride - 1) // stride, 0)
    (first_low, first_high), (last_low, last_high) = numbers.bounds_of(start), numbers.bounds_of(stop)
    low, high = (first_low, last_high - 1) if is_rising else (last_low + 1, first_high)

    def at(number: Any) -> Any:
        if type(number) is not Number:
            return start + number * step
        # It lies between the ends, so the checks for overflow would be in vain.
        with numbers.arithmetic():
            node = number.node if type_of(step) is int and step == 1 else number.node * numbers.node_of(step, int)
            node = node if type_of(start) is int and not start else node + numbers.node_of(start, int)
        is_plain = type(values) is range and len(values)
        return Number(
            node, (min(values[0], values[-1]), max(values[0], values[-1])) if is_plain else (low, max(low, high))
        )

    return Items(count, at, functools.partial(iter, values))


def items_of(value: Any) -> Items | None:
    """None for what has to be iterated by Python."""
    kind, trace = type(value), this_thread.trace
    if kind is Items:
        return value if value.iterator is None else None
    if kind is Range or (kind is range and max(abs(value.start), abs(value.stop)) < numbers.LIMIT // 2):
        return _of_range(value)
    if kind is np.ndarray and value.ndim and value.dtype.kind in "biufc" and trace.has_foreign:

        def at(number: Any) -> Any:
            return (foreign.numpy_door().constant(value) if type(number) is Number else value)[number]

        return Items(len(value), at, functools.partial(iter, value))
    if issubclass(kind, Foreign | Tensor) and value.ndim:
        return Items(value.shape[0], functools.partial(operator.getitem, value), functools.partial(iter, value))
    return None


def enumerated(items: Items, start: Any = 0) -> Items:
    return Items(items.count, lambda number: (number + start, items.at(number)), lambda: enumerate(items, start))


def zipped(each: Sequence[Items]) -> Items:
    count = functools.reduce(least, (items.count for items in each))
    return Items(count, lambda number: tuple([items.at(number) for items in each]), lambda: zip(*each))


def backwards(items: Items, value: Any) -> Items:
    last = items.count - 1

    def at(number: Any) -> Any:
        return items.at(_within(last - number, 0, numbers.bounds_of(last)[1]))

    return Items(items.count, at, functools.partial(reversed, value))
