"""What NumPy code does besides computing: it changes containers, keeps arrays, and draws random numbers."""

from __future__ import annotations

import contextlib
import dataclasses
import random
import sys
import types
from collections import OrderedDict, deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._errors import warn
from ..frontend.calls.guards import Reach, TooMuchState, reach_of
from ..frontend.tensors import tree
from . import dispatch
from .array import ALIVE, TracedArray
from .known import Known


class _Container(NamedTuple):
    """The list, dict or dataclass with this number among the arguments."""

    number: int


def _entries(value: Any) -> list[tuple[Any, Any]]:
    if type(value) is list or issubclass(type(value), tuple):
        return list(enumerate(value))
    if type(value) in (dict, OrderedDict):
        return list(value.items())
    fields = dataclasses.fields(value) if tree.is_record(value) else ()
    return [(field.name, getattr(value, field.name)) for field in fields]


def _containers(value: Any) -> Iterator[Any]:
    if type(value) in (list, dict, OrderedDict) or tree.is_record(value):
        yield value
    for _, item in _entries(value):
        yield from _containers(item)


class Containers:
    """Those among a call's arguments. The function gets copies, so its changes to them are returned, and then made."""

    def __init__(self, arguments: Any) -> None:
        self._before = [(container, _entries(container)) for container in _containers(arguments)]

    def changes(self) -> list[tuple[int, list[tuple[Any, Any]]]]:
        places = {id(container): _Container(number) for number, (container, _) in enumerate(self._before)}
        return [
            (number, [(key, places.get(id(item), item)) for key, item in _entries(container)])
            for number, (container, before) in enumerate(self._before)
            if [(key, id(item)) for key, item in _entries(container)] != [(key, id(item)) for key, item in before]
        ]

    def apply(self, changes: list[tuple[int, list[tuple[Any, Any]]]]) -> None:
        for number, entries in changes:
            container = self._before[number][0]
            items = {key: self._before[item.number][0] if type(item) is _Container else item for key, item in entries}
            if type(container) is list:
                container[:] = items.values()
            elif isinstance(container, dict):
                container.clear()
                container.update(items)
            else:
                for name, item in items.items():
                    object.__setattr__(container, name, item)


def _reach(*roots: object) -> Reach | None:
    with contextlib.suppress(TooMuchState):  # then every call is traced anyway
        return reach_of({str(number): root for number, root in enumerate(roots)})
    return None


class OuterState:
    """All else that a function can reach. A plan cannot change it, so a function that does is traced every time."""

    def __init__(self, function: Any, arguments: Any) -> None:
        leaves = tree.leaves(arguments)
        self._roots = function, tuple(leaf for leaf in leaves if not type(leaf).__module__.startswith("tvmops."))
        self._reach = _reach(*self._roots)
        self._draws = self._random_states()

    def _random_states(self) -> list[Any]:
        reach = self._reach
        states: list[Any] = []
        if reach is None:
            return []
        generators: list[Any] = list(reach.objects)
        if theirs := sys.modules.get("numpy.random"):
            generators += [theirs.mtrand._rand] if reach.names & {"random", "rvs"} else []
            for each in generators:
                if type(each) is theirs.Generator:
                    states.append(repr(each.bit_generator.state))
                elif type(each) is theirs.RandomState:
                    states.append(each.get_state(legacy=False))
                    states[-1]["state"] = {name: np.asarray(x).tobytes() for name, x in states[-1]["state"].items()}
        elif "random" in reach.names and np in _modules(generators):
            states.append(None)  # it differs from any state, should the function import numpy.random
        generators += [random] if random in _modules(generators) else []
        return states + [each.getstate() for each in generators if each is random or type(each) is random.Random]

    def settle(self, result: Any) -> None:
        """Call it once the function has returned, and its stand-ins are no longer held."""
        trace, reach = dispatch.trace(), self._reach
        if reach is not None and (reach.names & {"default_rng", "RandomState"} or self._draws != self._random_states()):
            trace.is_dynamic = True
            warn(
                f"jit: {trace.name} draws random numbers, so it is traced again on every call, which is slow. "
                "Draw them outside, and pass them as an array."
            )
        has_changed = reach is None or not all(guard.holds() for guard in reach.guards)
        trace.is_dynamic |= has_changed
        if (has_changed or ALIVE) and (now := _reach(*self._roots, result)):
            values = _RealValues()
            for holder in list(now.objects):
                values.put_into(holder)
            if values.made:
                trace.is_dynamic = True
                warn(
                    f"jit: {trace.name} keeps arrays in an object or variable, so it is traced again on every call, "
                    "which is slow. Pass them as arguments, and return them in a tuple, dict or dataclass."
                )


def _modules(values: list[Any]) -> list[Any]:
    return [value for value in values if type(value) is types.ModuleType]


class _RealValues:
    """Replaces the stand-ins that a function has left behind."""

    def __init__(self) -> None:
        self.made: dict[int, tuple[TracedArray, Any]] = {}

    def _of(self, value: Any) -> Any:
        if type(value) is Known:
            return value.view(np.ndarray)
        if type(value) is TracedArray and value.is_current:
            if id(value) not in self.made:
                self.made[id(value)] = value, value.computed()[()] if value.is_scalar else value.computed()
            return self.made[id(value)][1]
        if issubclass(type(value), tuple):
            items = [*map(self._of, value)]
            if any(new is not old for new, old in zip(items, value)):
                return value._make(items) if tree.is_named_tuple(value) else tuple(items)
        return value

    def _replaced(self, entries: Any) -> list[tuple[Any, Any]]:
        return [(key, new) for key, old in list(entries) if (new := self._of(old)) is not old]

    def put_into(self, holder: Any) -> None:
        if type(holder) is TracedArray:
            return
        if isinstance(holder, list | deque | dict):
            for key, value in self._replaced(holder.items() if isinstance(holder, dict) else enumerate(holder)):
                holder[key] = value
        if isinstance(holder, types.FunctionType):
            self.put_into(holder.__globals__)
            cells = (cell for cell in holder.__closure__ or () if cell != types.CellType())
            for cell, value in self._replaced((cell, cell.cell_contents) for cell in cells):
                cell.cell_contents = value
        slots = ((name, getattr(holder, name, None)) for name in getattr(type(holder), "__slots__", ()))
        for name, value in self._replaced([*getattr(holder, "__dict__", {}).items(), *slots]):
            (type if isinstance(holder, type) else object).__setattr__(holder, name, value)
