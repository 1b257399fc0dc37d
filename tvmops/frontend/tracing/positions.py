"""Indexing with `Number`s: a slice may start anywhere, and have a length that only the plan knows."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node, Shape
from ...ir.sizes import type_of
from . import numbers
from .numbers import Number, bounds_of
from .weak_operands import as_number

_KNOWN = 1 << 30  # a bound beyond this is only that of a type


def _extreme(choose: Callable[..., int], prim: prims.Elementwise, first: Any, second: Any) -> Any:
    """Of two ints, either of which may be a Number."""
    pair, place = (first, second), int(choose is max)  # that of the result, where the pair is in order
    if type(is_less := first <= second) is bool:
        return pair[place if is_less else 1 - place]
    if (first >= second) is True:
        return pair[1 - place]
    bounds: Any = tuple(map(choose, bounds_of(first), bounds_of(second)))
    return numbers.derived(choose, pair, lambda: Number(prim(*(numbers.node_of(x, int) for x in pair)), bounds))


least, greatest = functools.partial(_extreme, min, prims.minimum), functools.partial(_extreme, max, prims.maximum)


def _from_the_start(index: Any, size: Any) -> Any:
    if type(is_negative := index < 0) is bool:
        return index + size if is_negative else index
    return index + size * is_negative


class Run(NamedTuple):
    """The elements along one axis: `length` of them, from `start` on. An int has no `step`, and drops the axis."""

    start: Any
    step: int
    length: Any

    @classmethod
    def of(cls, item: Any, size: Any, may_vary: bool) -> Run:
        """A window whose length is the same wherever it fits is assumed to fit, unless it is known not to."""
        if type(item) is not slice:
            return cls(item, 0, 1)
        step = 1 if item.step is None else int(item.step)
        if not step:
            raise ValueError("a slice's step is 0. Use a positive or a negative step.")
        is_traced = type(item.start) is type(item.stop) is Number
        if step > 0 and is_traced and type_of(span := item.stop - item.start) is int:
            sticks_out = -_KNOWN < item.start.bounds[0] < 0 or bounds_of(size)[1] < item.stop.bounds[1] < _KNOWN
            if type_of(size) is int and 0 < span <= size and not sticks_out:
                return cls(_fitted(item.start, size - span), step, -(-span // step))
        low, high = (0, size) if step > 0 else (-1, size - 1)
        ends = (item.start, low if step > 0 else high), (item.stop, high if step > 0 else low)
        start, stop = (end if x is None else least(greatest(_from_the_start(x, size), low), high) for x, end in ends)
        span = stop - start if step > 0 else start - stop
        length = greatest(span if abs(step) == 1 else (span + abs(step) - 1) // abs(step), 0)
        if type(length) is Number and not may_vary:
            return cls.of(numbers.plain(item), numbers.plain(size), may_vary)
        return cls(start, step, length)

    def within(self, outer: Run) -> Run:
        """For a run of the elements of `outer`."""
        return Run(outer.start + self.start * outer.step, self.step * outer.step, self.length)


def _fitted(start: Number, last: int) -> Any:
    inside = least(greatest(start, 0), last)
    if inside is start:
        return start
    with numbers.arithmetic():
        node = numbers.node_of(inside, int)
        return Number(numbers.assumed(node, prims.equal(node, start.node)), (0, last))


def checked(index: Any, size: Any) -> Any:
    """An index as one from 0, which is assumed to be below `size`."""
    place = _from_the_start(index, size)
    if (holds := (place >= 0) & (place < size)) is False:
        raise IndexError("an index is out of range. Keep it below the length of its axis.")
    if holds is True:
        return place
    with numbers.arithmetic():
        node = numbers.node_of(greatest(least(place, size - 1), 0), int)
        return Number(numbers.assumed(node, holds.node), (0, max(bounds_of(size)[1] - 1, 0)))


def agreed(first: Any, second: Any) -> Any:
    """The length of two axes that are assumed to be equally long."""
    if (are_equal := first == second) is False:
        raise ValueError("two slices differ in length. Give them one.")
    if are_equal is True:
        return first
    with numbers.arithmetic():
        shorter = least(first, second)
        length = Number(numbers.assumed(numbers.node_of(shorter, int), are_equal.node), bounds_of(shorter))
    known = first if type(first) is Number else second
    length.terms, length.offset, length.hint = known.terms, known.offset, known.hint if are_equal.hint else None
    return length


def has_moving_slice(key: Sequence[Any]) -> bool:
    return any(type(item) is slice and Number in (type(item.start), type(item.stop)) for item in key)


def runs_of(key: Sequence[Any], sizes: Sequence[Any], may_vary: bool) -> list[Run | None] | None:
    """A run for each axis, and None for each new one. It gives None for a key that is not of ints and slices."""
    key = [as_number(item) for item in key]
    if not all(item is None or item is ... or numbers.kind_of(item) in (int, slice) for item in key):
        return None
    spare = len(sizes) - sum(item is not None and item is not ... for item in key)
    ellipses = [at for at, item in enumerate(key) if item is ...]
    if spare < 0 or len(ellipses) > 1:
        return None
    at, remaining = ellipses[0] if ellipses else len(key), iter(sizes)
    items = *key[:at], *[slice(None)] * spare, *key[at + 1 :]
    return [None if item is None else Run.of(item, next(remaining), may_vary) for item in items]


class Window:
    """Runs along every axis of a tensor. Its elements are padded to the greatest lengths that those may have."""

    def __init__(self, runs: Sequence[Run | None], shape: Shape) -> None:
        self._runs = [run for run in runs if run is not None]
        for run, size in zip(self._runs, shape):
            if not run.step and (not size or (type_of(run.start) is int and not -size <= run.start < size)):
                raise IndexError(f"an index is out of range for an axis of size {size}. Keep it below that.")
        # The check of an index into one element would be simplified away.
        self._runs = [
            x._replace(start=checked(x.start, 1)) if not x.step and size == 1 else x
            for x, size in zip(self._runs, shape)
        ]
        self._padded = tuple(_most(run, size) for run, size in zip(self._runs, shape))
        most = iter(self._padded)
        sizes = [(1, 1, True) if run is None else (run.length, next(most), run.step) for run in runs]
        self.lengths = tuple(length for length, _, is_kept in sizes if is_kept)
        self.shape = tuple(size for _, size, is_kept in sizes if is_kept)
        self._steps = tuple(run.step for run in self._runs)
        # An empty run may start beyond the end.
        starts = (least(greatest(x.start, 0), size - 1) if x.step else x.start for x, size in zip(self._runs, shape))
        with numbers.arithmetic():
            self._starts = [numbers.node_of(start, int) for start in starts]

    def read(self, x: Node) -> Node:
        if 0 in self.shape:
            return prims.constant(0, x.dtype, self.shape)
        return prims.reshape(prims.shifted(x, self._starts, self._steps, self._padded), self.shape)

    def written(self, x: Node, value: Node) -> Node:
        if 0 in self.shape:
            return x
        updates = prims.reshape(prims.broadcast(value, self.shape), self._padded)
        where = counted([run.length for run in self._runs], self._padded)
        if where.prim is not prims.constant:
            updates = prims.limited(where, updates, prims.constant(0, x.dtype))
        return prims.overwritten(x, updates, where, self._starts, self._steps)


def _most(run: Run, size: int) -> int:
    return max(0, min(bounds_of(run.length)[1], -(-size // abs(run.step)))) if run.step else 1


def counted(lengths: Sequence[Any], shape: Shape) -> Node:
    """Which elements of a padded tensor lie within `lengths`."""
    varying = {axis: length.node for axis, length in enumerate(lengths) if type(length) is Number}
    return prims.prefix([*varying.values()], shape, tuple(varying)) if varying else prims.constant(True, dtypes.bool_)
