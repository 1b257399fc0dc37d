"""The Python variables that a block may change: its frame's own, and the parts of objects that the call has made."""

from __future__ import annotations

import collections
import ctypes
import functools
import sys
import types
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from .flow import Abandoned, Flow
from .sequences import Range
from .values import UNBOUND, is_traced

Slot = Hashable  # a variable's name, or the id of an object and a key in it
_MOST_OBJECTS = 20_000
_UNCHANGING = (
    *(bool, int, float, complex, str, bytes, type(None), type(...), range, Range, type, types.ModuleType),
    *(np.generic, np.dtype, np.ufunc, types.CodeType, type(np.sum)),
)
_WRAPPERS = {
    **{slice: ("start", "stop", "step"), types.MethodType: ("__self__", "__func__")},
    **{functools.partial: ("func", "args", "keywords"), types.BuiltinMethodType: ("__self__",)},
    types.FunctionType: ("__closure__", "__defaults__", "__kwdefaults__"),
}


class Variables(NamedTuple):
    """A block's, by name."""

    live: tuple[str, ...]  # those that it assigns and that are read afterwards
    assigned: tuple[str, ...]
    read: tuple[str, ...]


def locals_of(frame: FrameType, names: Iterable[str]) -> dict[str, Any]:
    view = frame.f_locals
    found = {name: view.get(name, UNBOUND) for name in names}
    if sys.version_info < (3, 13) and not frame.f_trace:
        view.clear()  # it is a copy, which would keep dead values alive
    return found


def set_locals(frame: FrameType, values: Mapping[str, Any]) -> None:
    view = frame.f_locals
    if sys.version_info >= (3, 13):  # which cannot unbind a variable, so one that was gets what no program can use
        view.update({name: value for name, value in values.items() if value is not UNBOUND or name in view})
    else:
        checks_all_loads = sys.version_info < (3, 12)
        for name, value in values.items():
            if value is UNBOUND and (checks_all_loads or name not in view):
                view.pop(name, None)
            else:
                view[name] = value
        ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), ctypes.c_int(checks_all_loads))
        locals_of(frame, ())


def _parts(holder: Any) -> dict[Any, Any]:
    if isinstance(holder, dict):
        return dict(dict.items(holder))
    if type(holder) is types.CellType:
        return {"cell_contents": holder.cell_contents} if holder != types.CellType() else {}
    if isinstance(holder, list | collections.deque | set):
        return dict(enumerate(holder))
    return {name: getattr(holder, name) for name in _slot_names(type(holder)) if hasattr(holder, name)}


def _slot_names(kind: type) -> Iterator[str]:
    members = (each for base in kind.__mro__ if "__slots__" in vars(base) for each in vars(base).values())
    return (each.__name__ for each in members if type(each) is types.MemberDescriptorType)


def _put(holder: Any, key: Any, value: Any) -> None:
    store: Callable[..., None] = dict.__setitem__ if isinstance(holder, dict) else object.__setattr__
    (list.__setitem__ if isinstance(holder, list) else store)(holder, key, value)


def _refill(holder: Any, parts: Mapping[Any, Any]) -> None:
    if isinstance(holder, list | collections.deque | set):
        holder.clear()
        (holder.update if isinstance(holder, set) else holder.extend)(parts.values())
        return
    for key in _parts(holder).keys() - parts.keys():
        (dict.__delitem__ if isinstance(holder, dict) else object.__delattr__)(holder, key)
    for key, value in parts.items():
        _put(holder, key, value)


class State:
    """As it is before a block. Without a frame, the block is a call of one of the `roots`."""

    def __init__(self, flow: Flow, frame: FrameType | None, variables: Variables, roots: Iterable[Any] = ()) -> None:
        self._flow, self._frame, self._live = flow, frame, variables.live
        self._locals = locals_of(frame, variables.assigned) if frame else {}
        self._holders: dict[int, tuple[Any, dict[Any, Any]]] = {}
        self._arrays: list[tuple[Any, Any]] = []
        read = locals_of(frame, variables.read).values() if frame else ()
        pending, seen = [*roots, *read, *flow.account.left_in_outer_objects()], dict[int, Any]()
        while pending:
            value = pending.pop()
            if id(value) not in seen and not (value is UNBOUND or is_traced(value) or isinstance(value, _UNCHANGING)):
                seen[id(value)] = value
                pending += () if flow.account.is_outer(value) else self._within(value)
            if len(seen) > _MOST_OBJECTS:
                raise Abandoned("reaches too many Python objects")

    def _within(self, value: Any) -> Iterable[Any]:
        kind = type(value)
        if issubclass(kind, tuple | frozenset):
            return value
        if kind in _WRAPPERS:
            return [getattr(value, name) for name in _WRAPPERS[kind]]
        if kind is np.ndarray:
            self._arrays += [(value, value.tobytes())] * value.flags.writeable
            return ()
        if kind.__module__.startswith("tvmops.") and not hasattr(kind, "construct"):
            return ()  # ops, dtypes and compiled functions, whose state no program reads
        is_python = kind.__dictoffset__ or hasattr(kind, "__slots__")
        if kind.__module__.startswith("numpy.random"):
            raise Abandoned("draws random numbers")
        is_container = kind is collections.deque or issubclass(kind, dict | list | set | types.CellType)
        if hasattr(kind, "__next__") or not (is_python or is_container):
            raise Abandoned(f"reaches a {kind.__name__}, whose state cannot be taken back")
        self._holders[id(value)] = value, (parts := _parts(value))
        return [*parts.values(), *([object.__getattribute__(value, "__dict__")] if kind.__dictoffset__ else [])]

    def initial(self, slot: Slot) -> Any:
        return self._locals[slot] if isinstance(slot, str) else self._holders[slot[0]][1][slot[1]]  # type: ignore[index]

    def changes(self) -> dict[Slot, Any]:
        """The slots that matter later, and now hold something else."""
        now = locals_of(self._frame, self._live) if self._frame else {}
        found: dict[Slot, Any] = {name: value for name, value in now.items() if value is not self._locals[name]}
        for key, (holder, old) in self._holders.items():
            new = _parts(holder)
            changed = {(key, part): value for part, value in new.items() if value is not old.get(part, UNBOUND)}
            if new.keys() != old.keys() or (changed and isinstance(holder, set | collections.deque)):
                raise Abandoned(f"adds to or takes from a {type(holder).__name__}", may_settle=isinstance(holder, dict))
            found.update(changed)
        if any(array.tobytes() != old for array, old in self._arrays):
            self._flow.account.on_real_write()
            raise Abandoned("writes to an array that is not traced")
        return found

    def assign(self, values: Mapping[Slot, Any]) -> None:
        if self._frame is not None:
            set_locals(self._frame, {slot: value for slot, value in values.items() if isinstance(slot, str)})
        for slot, value in values.items():
            if isinstance(slot, tuple):
                _put(self._holders[slot[0]][0], slot[1], value)

    def restore(self) -> None:
        self.assign(self._locals)  # type: ignore[arg-type]
        for holder, old in self._holders.values():
            if (new := _parts(holder)).keys() != old.keys() or any(new[key] is not old[key] for key in old):
                _refill(holder, old)
        for array, old_bytes in self._arrays:
            array[...] = np.frombuffer(old_bytes, array.dtype).reshape(array.shape)

    def holds(self, container: Any) -> bool:
        """Whether it was there before the block, so that others may refer to it."""
        return id(container) in self._holders or self._flow.account.is_outer(container)
