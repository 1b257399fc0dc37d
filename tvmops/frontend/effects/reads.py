"""The outer objects that a call has reached, how each was reached, and the guards on what was read from them.

A function, class, Cell or Parameter is *pinned*: a later call must find that very object. Any other is found again by
its path, so a new Tensor, tuple or settings object in the same place needs no new trace.
"""

from __future__ import annotations

import enum
import reprlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from types import MappingProxyType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from ..tensors import arrays, tree
from ..tensors.tensor import Tensor
from ..tracing.trace import Trace
from .guards import ANY, Fetch, Guards, are_same
from .sites import MISSING
from .trust import BUFFERS, Role, is_ours, is_value, nature_of, role_of


class Outer(NamedTuple):
    value: Any
    variable: str | None  # in the generated code; None if it is pinned
    subject: str  # for people


def item_at(sequence: Any, index: Any, _: object = None) -> Any:
    """Past any method that a subclass defines."""
    return (nature_of(type(sequence)).container or np.ndarray).__getitem__(sequence, index)


def fetch_for(mapping: Any) -> Fetch:
    return MappingProxyType.get if type(mapping) is MappingProxyType else dict.get


def is_pinned(value: Any) -> bool:
    kind = type(value)
    if callable(value) or issubclass(kind, (ModuleType, enum.Enum, property, classmethod)):
        return True
    if kind is Tensor or (tree.is_record(value) and role_of(kind) is Role.WATCHED):  # such as a sparse tensor
        return False
    return any(map(is_ours, kind.__mro__))


def elements_of(buffer: Any) -> np.ndarray[Any, Any]:
    """Of an array of any library."""
    if issubclass(type(buffer), BUFFERS):
        return np.asarray(buffer if issubclass(type(buffer), np.ndarray) else memoryview(buffer))
    return arrays.parsed(buffer, None)[0]


def has_contents(buffer: Any, old: np.ndarray[Any, Any]) -> bool:
    new = elements_of(buffer)
    if (new.shape, new.dtype) != (old.shape, old.dtype):
        return False
    if new.dtype.hasobject or not new.flags.c_contiguous:
        return new.tobytes() == old.tobytes()
    return bool(old.base.startswith(new.reshape(-1).view(np.uint8).data))  # type: ignore[union-attr]


class Reads:
    """`on_reached` is told of each outer object once. While `is_moot()`, guards are no longer worth collecting."""

    def __init__(self, guards: Guards, on_reached: Callable[[Any], None], is_moot: Callable[[], bool]) -> None:
        self.guards, self.script, self._on_reached, self._is_moot = guards, guards.script, on_reached, is_moot
        self.outer: dict[int, Outer] = {}
        self.contents: dict[int, np.ndarray[Any, Any]] = {}  # of the arrays that were read, as they were
        self._guarded: set[tuple[Any, ...]] = set()

    def name(self, value: Any) -> str:
        """For an outer object in the generated code."""
        return self.outer[id(value)].variable or self.script.constant(value)

    def is_found_by_path(self, value: Any) -> bool:
        return self.outer[id(value)].variable not in (None, *self.guards.parameters)

    def subject(self, value: Any) -> str:
        return self.outer[id(value)].subject

    def require(self, condition: str, subject: str) -> None:
        if not self._is_moot():
            self.guards.require(condition, subject)

    def assigned(self, expression: str, subject: str) -> str:
        variable = self.script.variable()
        if not self._is_moot():
            self.guards.assign(variable, expression, subject)
        return variable

    def is_first(self, *what: Any) -> bool:
        """Whether a guard has not been asked for before."""
        count = len(self._guarded)
        self._guarded.add(what)
        return len(self._guarded) > count

    def has_asked(self, *what: Any) -> bool:
        return what in self._guarded

    def argument(self, value: Any, variable: str, subject: str) -> None:
        if id(value) in self.outer:
            self.require(f"{variable} is {self.name(value)}", subject)
        else:
            self._reach(value, variable, subject)

    def pin(self, value: Any, subject: str) -> None:
        """For an object that follows from a pinned one, or whose identity has come to matter."""
        if (outer := self.outer.get(id(value))) is None:
            if not is_value(value) and value is not MISSING:
                self._reach(value, None, subject)
        elif outer.variable and self.is_first("pin", id(value)):
            self.require(f"{outer.variable} is {self.script.constant(value)}", outer.subject)

    def _reach(self, value: Any, variable: str | None, subject: str) -> None:
        self.outer[id(value)] = Outer(value, variable, subject)
        self._on_reached(value)

    def place(self, fetch: Fetch, holder: Any, key: Any, value: Any, subject: str, pins: bool = False) -> None:
        """Before the call, `fetch(holder, key, MISSING)` gave `value`."""
        if not self.is_first(fetch, id(holder), type(key), key if type(key) is not slice else repr(key)):
            return
        known = self.outer.get(id(value))
        is_fixed = value is MISSING or is_value(value) or (not known.variable if known else pins or is_pinned(value))
        cannot_raise = fetch in (getattr, dict.get, MappingProxyType.get) or issubclass(type(holder), tuple)
        if is_fixed and not self.outer[id(holder)].variable and cannot_raise:
            self.fact(fetch, holder, key, value, subject)
            self.pin(value, subject)
        else:
            self.result(self.script.fetched(fetch, self.name(holder), key, value is MISSING), value, subject, is_fixed)

    def fact(self, fetch: Fetch, holder: Any, key: Any, value: Any, subject: str) -> None:
        if not self._is_moot():
            self.guards.fact(fetch, holder, key, value, subject)

    def result(self, expression: str, value: Any, subject: str, is_fixed: bool = False) -> None:
        """Before the call, `expression` gave `value`."""
        if id(value) in self.outer:
            self.require(f"{expression} is {self.name(value)}", subject)
        elif is_fixed or is_value(value) or is_pinned(value):
            self.require(self.script.comparison(expression, value), subject)
            self.pin(value, subject)
        else:
            variable = self.assigned(expression, subject)
            self.require(f"type({variable}) is {self.script.constant(type(value))}", subject)
            self._reach(value, variable, subject)

    def item_subject(self, container: Any, key: Any) -> str:
        return f"{self.subject(container)}[{reprlib.repr(key) if is_value(key) else '...'}]"

    def query(self, function: Callable[..., Any], container: Any, expected: Any, *args: Any) -> None:
        """For a question such as the length, whose answer is a value."""
        if self.is_first(function, id(container), *args):
            names = self.name(container), *map(self.script.constant, args)
            call = f"{self.script.constant(function)}({', '.join(names)})"
            self.require(self.script.comparison(call, expected), f"the items of {self.subject(container)}")

    def items(self, container: Any, initial: Any) -> None:
        """All of a container, which had the items of `initial` before the call."""
        if not self.is_first("items", id(container)):
            return
        base = nature_of(type(container)).container
        is_mapping = hasattr(base, "values")
        keys = tuple(base.__iter__(initial))
        if base is tuple and not self.outer[id(container)].variable:  # the same tuple has the same items
            for item in keys:
                self.pin(item, f"an item of {self.subject(container)}")
            return
        if not keys and type(container) is base:
            self.require(f"not {self.name(container)}", f"the items of {self.subject(container)}")
            return
        if is_mapping or base in (set, frozenset):
            self._in_order(base.__iter__, container, keys)
        if is_mapping:
            self._in_order(base.values, container, tuple(base.values(initial)), fetch_for(container), keys)
        elif base not in (set, frozenset):
            self._in_order(base.__iter__, container, keys, item_at, range(len(keys)))

    def _in_order(
        self, walk: Any, container: Any, items: tuple[Any, ...], fetch: Fetch | None = None, keys: Iterable[Any] = ()
    ) -> None:
        """Items that can be fetched by their keys are found by path; the others are pinned."""
        subject, expected, by_path = f"the items of {self.subject(container)}", list(items), []
        for position, (key, item) in enumerate(zip(keys, items)):
            known = self.outer.get(id(item))
            if known.variable if known else not (is_value(item) or is_pinned(item)):
                expected[position] = ANY
                by_path.append((key, item))
        names = *map(self.script.constant, (are_same, walk)), self.name(container), self.script.constant(expected)
        self.require("{}({}({}), {})".format(*names), subject)
        for item in expected:
            self.pin(None if item is ANY else item, f"an item of {self.subject(container)}")
        for key, item in by_path if fetch else ():
            self.place(fetch, container, key, item, self.item_subject(container, key))  # type: ignore[arg-type]

    def elements(self, buffer: Any) -> None:
        if id(buffer) not in self.contents:
            values, subject = elements_of(buffer), self.subject(buffer)
            is_raw = not values.dtype.hasobject
            old = np.ndarray(values.shape, values.dtype, values.tobytes()) if is_raw else values.copy()
            self.contents[id(buffer)] = old
            names = self.script.constant(has_contents), self.name(buffer), self.script.constant(old)
            self.require("{}({}, {})".format(*names), subject)
            for item in () if is_raw else values.flat:
                self.pin(item, f"an item of {subject}")

    def distinct(self, matters: Callable[[type], bool]) -> None:
        """Objects that were found as two must not turn out to be one, for the types where that `matters`."""
        kinds: defaultdict[type, list[Outer]] = defaultdict(list)
        for outer in self.outer.values():
            kinds[type(outer.value)].append(outer)
        for kind, group in kinds.items():
            variables = [outer.variable for outer in group if outer.variable]
            if variables and len(group) > 1 and matters(kind):
                pinned = self.script.constant(frozenset(id(outer.value) for outer in group if not outer.variable))
                found = f"{{*map(id, ({', '.join(variables)},))}}"
                self.require(f"len({found} - {pinned}) == {len(variables)}", f"which {kind.__name__} is which")

    def specs(self, trace: Trace) -> None:
        """Last of all, since a trace moves the tensors that it uses to its device."""
        for value, variable, subject in self.outer.values():
            if (
                not issubclass(type(value), Tensor)
                or variable in self.guards.parameters
                or id(value) in trace.sized_specs
            ):
                continue
            spec = trace.outer_tensors[id(value)].spec if id(value) in trace.outer_tensors else value._spec
            if variable:
                self.require(f"{variable}._spec is {self.script.constant(spec)}", subject)
            else:
                self.fact(getattr, value, "_spec", spec, subject)
