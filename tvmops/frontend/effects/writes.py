"""What a call has written to outer objects, in order."""

from __future__ import annotations

import collections
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from ..._errors import SourceLine
from .reads import Reads, item_at
from .sites import MISSING
from .trust import nature_of

Place = tuple[int, Hashable]  # the id of a dict, list, class or object with slots, and a key in it


class Tally:
    """A number that is on its way from a load, through arithmetic, to a store, as in `self.calls += 1`.

    A later call repeats the arithmetic on whatever number it finds. Only if something else looks at the result is the
    loaded number guarded, by `settled`. The program never sees a Tally: `instrument` has checked where it goes.
    """

    __slots__ = ("value", "variable", "subject", "_reads", "_guard")

    def __init__(self, value: float, variable: str, subject: str, reads: Reads, guard: Callable[[], None]) -> None:
        self.value, self.variable, self.subject, self._reads, self._guard = value, variable, subject, reads, guard

    def settled(self) -> float:
        self._guard()
        return self.value

    def _after(self, value: float, symbol: str, other: float) -> Tally:
        variable = self._reads.assigned(f"{self.variable} {symbol} {self._reads.script.constant(other)}", "a counter")
        return Tally(value, variable, self.subject, self._reads, self._guard)

    def __add__(self, other: float) -> Tally:
        return self._after(self.value + other, "+", other)

    def __sub__(self, other: float) -> Tally:
        return self._after(self.value - other, "-", other)

    def __mul__(self, other: float) -> Tally:
        return self._after(self.value * other, "*", other)

    def __floordiv__(self, other: float) -> Tally:
        return self._after(self.value // other, "//", other)

    def __mod__(self, other: float) -> Tally:
        return self._after(self.value % other, "%", other)


def settled(value: Any) -> Any:
    return value.settled() if type(value) is Tally else value


def plain(value: Any) -> Any:
    return value.value if type(value) is Tally else value


class Write(NamedTuple):
    """`function(holder, *operands)` makes it. The holder is outer; the operands may be anything."""

    function: Callable[..., Any]
    holder: Any
    operands: tuple[Any, ...]
    line: SourceLine


def items_of(container: Any) -> list[Any]:
    """For a mapping, pairs. No method of a subclass is called."""
    base = nature_of(type(container)).container
    return list(base.items(container) if hasattr(base, "items") else base.__iter__(container))


def refill(container: Any, items: Any) -> None:
    base = nature_of(type(container)).container
    base.clear(container)
    if issubclass(base, dict):
        for key, value in items:
            base.__setitem__(container, key, value)
    else:
        (base.update if base is set else base.extend)(container, items)


def _holds(within: Any, key: Any, value: Any) -> bool:
    """Code that is not watched may have put something else there."""
    if issubclass(type(within), dict):
        return dict.get(within, key) is value
    if nature_of(type(within)).container:
        return key < len(within) and item_at(within, key) is value
    return getattr(within, key, None) is value


class Store(NamedTuple):
    """How to put a value into one place, and take it out."""

    put: Callable[[Any, Any, Any], object]
    remove: Callable[[Any, Any], object]

    def __call__(self, holder: Any, key: Any, value: Any) -> None:
        self.remove(holder, key) if value is MISSING else self.put(holder, key, value)


class Writes:
    def __init__(self, before_each: Callable[[], None] = lambda: None) -> None:
        self._before_each = before_each
        self.log: list[Write] = []
        self.stored: dict[Place, Any] = {}  # the latest value in each place that was assigned to
        self.reshaped: dict[int, Any] = {}  # the containers that a method has changed
        self._initial: dict[int, Any] = {}
        self._positions: dict[Place, int] = {}  # in the log
        self._undo: list[Callable[[], object]] = []
        self._stores: dict[Place, tuple[Store, Any, Any, Any]] = {}

    def initial(self, container: Any) -> Any:
        """With the items that it had before the call."""
        return self._initial.get(id(container), container)

    def _remember(self, container: Any) -> None:
        if id(container) not in self._initial:
            base = nature_of(type(container)).container
            self._initial[id(container)] = base(items_of(container))

    def store(
        self,
        store: Store,
        holder: Any,
        key: Any,
        value: Any,
        old: Any,
        within: Any,
        line: SourceLine,
        later: Store | None = None,
    ) -> None:
        """Make an assignment or a deletion, which `later` calls may make in another way.

        `within` is what keeps the value: for an attribute, often a dict.
        """
        self._before_each()
        if issubclass(type(within), dict | list | collections.deque):
            self._remember(within)
        store(holder, key, plain(value))
        self.stored[id(within), key], self._stores[id(within), key] = value, (store, holder, key, within)
        self._undo.append(lambda: store(holder, key, old))
        put, remove = later or store
        place, write = (id(within), key), Write(put, holder, (key, value), line)
        if value is MISSING:
            self._positions.pop(place, None)
            self.log.append(Write(remove, holder, (key,), line))
        elif place in self._positions and id(within) not in self.reshaped:  # the earlier value need not be computed
            self.log[self._positions[place]] = write
        else:
            self._positions[place] = len(self.log)
            self.log.append(write)

    def before_method(self, container: Any) -> None:
        """Call it before a method changes a container."""
        self._before_each()
        self._remember(container)
        if id(container) not in self.reshaped:
            self.reshaped[id(container)], items = container, items_of(container)
            self._undo.append(lambda: refill(container, items))

    def settle(self, container: Any) -> None:
        """Something looks at all of a container."""
        if id(container) in self._initial:
            for value in [value for (within, _), value in self.stored.items() if within == id(container)]:
                settled(value)

    def replace_values(self, replace: Callable[[Any], Any], refresh: Callable[[Any], object]) -> None:
        """Store `replace(value)` for each value that was assigned, and `refresh` each container that was changed."""
        for place, value in self.stored.items():
            store, holder, key, within = self._stores[place]
            if place[0] not in self.reshaped and (new := replace(value)) is not value and _holds(within, key, value):
                store(holder, key, new)
        for container in self.reshaped.values():
            refresh(container)

    def undo(self) -> None:
        while self._undo:
            self._undo.pop()()
