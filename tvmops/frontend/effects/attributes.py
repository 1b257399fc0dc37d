"""The watcher's layer for variables and attributes. It follows Python's order of lookup, and guards each step."""

from __future__ import annotations

import collections
import enum
import functools
import sys
import threading
import types
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..tensors.active import this_thread
from ..tensors.foreign import Foreign
from ..tensors.tensor import Tensor
from .guards import Fetch
from .reads import fetch_for
from .sites import MISSING, Site, contents_of, global_value, reporting_frame, store_attribute
from .trust import ATOMS, BUFFERS, Role, Wrapper, instance_dict, is_ours, module_of, nature_of, reason_for
from .uses import Uses
from .writes import Place, Store, Tally, plain, settled

_SLOTS = (types.MemberDescriptorType, types.GetSetDescriptorType, type(collections.namedtuple("_", "x").x))  # type: ignore[attr-defined]
_ARRAY_FACTS = ("shape", "dtype", "ndim", "size", "itemsize", "nbytes")
_IN_DICT = Store(dict.__setitem__, dict.__delitem__)


def _declared(kind: type, name: str) -> Any:
    """As `Uses.class_attribute`, without a guard."""
    for base in kind.__mro__:
        if name in (members := base.__dict__):
            return members[name]
    return MISSING


def _is_data_descriptor(member: Any) -> bool:
    return hasattr(type(member), "__set__") or hasattr(type(member), "__delete__")


def _is_borrowed(member: Any, name: str) -> bool:
    """Whether it is a compiled method with another job, as in `__getattr__ = dict.get`."""
    return type(member) in (types.MethodDescriptorType, types.WrapperDescriptorType) and member.__name__ != name


def _own_dict(holder: Any) -> Any:
    """Past any method that its class defines."""
    if issubclass(type(holder), threading.local):
        return threading.local.__getattribute__(holder, "__dict__")
    return instance_dict(holder)


class Attributes(Uses):
    def loaded(
        self, fetch: Fetch, holder: Any, key: Any, value: Any, place: Place, subject: str, counts: bool = False
    ) -> Any:
        """Notes a load from an outer `holder`. Gives a Tally where one can do without a guard, and otherwise None."""
        if self.unaccounted is not None:  # what is in that place may have changed unseen
            self.reads.pin(value, subject)
            return None
        if place in self.writes.stored:
            stored = self.writes.stored[place]
            if counts and type(stored) is Tally:
                return stored
            settled(stored)
            return None
        guard = functools.partial(self.reads.place, fetch, holder, key, value, subject)
        is_number = type(value) in (int, float) or (type(value) is np.float64 and subject in self.varying)
        if not counts or not is_number or place[0] in self.writes.reshaped:
            guard()
            return None
        if (known := (id(holder), *place)) not in self.tallies:
            variable = self.reads.assigned(self.reads.script.fetched(fetch, self.reads.name(holder), key), subject)
            self.reads.require(f"type({variable}) is {self.reads.script.constant(type(value))}", subject)
            self.tallies[known] = Tally(value, variable, subject, self.reads, guard)
        return self.tallies[known]

    def takes_tally(self, site: Site) -> bool:
        """If so, what it loads has to go through `delivered`."""
        return site.is_counting or (bool(self.varying) and any(each.endswith(site.name) for each in self.varying))

    def delivered(self, site: Site, value: Any) -> Any:
        return self.number_of(value) if type(value) is Tally and not site.is_counting else value

    def number_of(self, tally: Tally) -> Any:
        """One that has been seen to change becomes an input of the plan, while the call can be traced again."""
        is_traced = self.trace.flow is not None and this_thread.trace is self.trace and not self.has_spoken
        make = self.varying.get(tally.subject) if is_traced and self.unaccounted is None else None
        return tally.settled() if make is None else make(self, tally)

    def entry(self, mapping: Any, key: Any, subject: str, counts: bool = False) -> Any:
        """`loaded`, for one key of an outer mapping."""
        fetch = fetch_for(mapping)
        value = fetch(self.writes.initial(mapping), key, MISSING)
        return self.loaded(fetch, mapping, key, value, (id(mapping), key), subject, counts)

    # Variables

    def on_global(self, site: Site) -> Any:
        frame = reporting_frame()
        place, counts = (id(frame.f_globals), site.name), self.takes_tally(site)
        if not (counts or place in self.writes.stored or self.reads.is_first("global", place)):
            return global_value(frame, site.name)
        self.reads.pin(frame.f_globals, "globals()")
        if site.name not in frame.f_globals:
            self.reads.pin(frame.f_builtins, "builtins")
            self.entry(frame.f_builtins, site.name, site.name)
        tally = self.entry(frame.f_globals, site.name, site.name, counts)
        return self.delivered(site, tally) if tally else global_value(frame, site.name)

    def on_name(self, site: Site, value: Any) -> tuple[Any]:
        """The body of a class has looked a name up."""
        self.reads.pin(scope := reporting_frame().f_globals, "globals()")
        self.entry(scope, site.name, site.name)
        return (value,)

    def on_store_global(self, site: Site, value: Any = MISSING) -> None:
        self.reads.pin(scope := reporting_frame().f_globals, "globals()")
        if value is MISSING:
            self.entry(scope, site.name, site.name)
        self.writes.store(_IN_DICT, scope, site.name, value, scope.get(site.name, MISSING), scope, self.line())

    def on_cell(self, site: Site, cell: types.CellType) -> Any:
        value = super().on_cell(site, cell)
        if not self.is_outer(cell):
            return value
        place = id(cell), "cell_contents"
        tally = self.loaded(getattr, cell, "cell_contents", value, place, site.name, self.takes_tally(site))
        return self.delivered(site, tally) if tally else value

    def on_store_cell(self, site: Site, *value_and_cell: Any) -> None:
        *given, cell = value_and_cell
        value = given[0] if given else MISSING
        if self.is_outer(cell):
            self.writes.store(
                Store(setattr, delattr), cell, "cell_contents", value, contents_of(cell), cell, self.line()
            )
        else:
            store_attribute(cell, "cell_contents", settled(value))

    # Loading attributes

    def on_attribute(self, site: Site, holder: Any) -> Any:
        holder = self.standing_in(holder)
        tally = self.note_attribute(holder, site.name, self.takes_tally(site))
        return self.delivered(site, tally) if tally else getattr(holder, site.name)

    def on_imported(self, site: Site, module: Any, value: Any) -> tuple[Any, Any]:
        self.note_attribute(module, site.name)
        return module, value

    def attribute(self, holder: Any, name: str, *default: Any) -> Any:
        self.note_attribute(holder, name)
        value = getattr(holder, name, *default)
        if type(value) is types.MethodType:
            self.use(value.__func__)
        return value

    def note_attribute(self, holder: Any, name: str, counts: bool = False, is_direct: bool = False) -> Any:
        """Call it before the lookup, which `is_direct` if it passes over a `__getattribute__`. It may give a Tally."""
        kind = type(holder)
        if kind in self._plain_classes and id(holder) in self.reads.outer:
            return self._note_on_instance(holder, name, counts)
        if kind in ATOMS or issubclass(kind, Foreign) or holder is this_thread:
            return None
        if kind is super:
            if holder.__self_class__ is not None:
                self._note_descriptor(self.class_attribute(holder.__self_class__, name, holder.__thisclass__))
            return None
        if kind is types.ModuleType and not self.is_outer(holder):  # the call has imported it
            self.reads.fact(dict.get, sys.modules, holder.__name__, sys.modules.get(holder.__name__, MISSING), name)
        if issubclass(kind, (type, types.ModuleType)):
            self.reads.pin(holder, holder.__name__)
        if issubclass(kind, BUFFERS):
            return self._note_on_array(holder, name)
        is_outer = self.is_outer(holder)
        if is_outer and not self.require_understood(holder):
            return None
        if not is_direct and type(kind.__getattribute__) is types.FunctionType:
            self.meet_class(kind)
            return None
        if issubclass(kind, type):
            return self._note_on_class(holder, name, counts)
        if is_outer:
            if not (is_direct or issubclass(kind, types.ModuleType)):
                self._plain_classes.add(kind)
            return self._note_on_instance(holder, name, counts)
        if kind is not Tensor and kind is not nature_of(kind).base:
            self.meet_class(kind)
            self._note_descriptor(self.class_attribute(kind, name))
        return None

    def _note_on_array(self, array: Any, name: str) -> None:
        if not self.is_outer(array):
            return
        if name in _ARRAY_FACTS and issubclass(type(array), np.ndarray):
            self.reads.place(getattr, array, name, getattr(array, name), f"{self.reads.subject(array)}.{name}")
        elif name in ("base", "ctypes", "__array_interface__") or nature_of(type(array)).base is not type(array):
            self.refuse(*reason_for(type(array)))
        else:
            self.use_array(array)

    def _note_descriptor(self, member: Any) -> None:
        """Python is about to call it."""
        if issubclass(type(member), property) and type(member.fget) is types.FunctionType:
            self.use(member.fget)

    def _note_on_class(self, kind: type, name: str, counts: bool) -> Any:
        if _is_data_descriptor(of_metaclass := _declared(type(kind), name)):
            if type(of_metaclass) in _SLOTS and name != "__class__":
                self.reads.place(getattr, kind, name, getattr(kind, name, MISSING), f"{kind.__name__}.{name}")
            return self._note_descriptor(self.class_attribute(type(kind), name))
        if counts and name in vars(kind):
            value, place = vars(kind)[name], (id(kind), name)
            if type(value) in (int, float):
                return self.loaded(getattr, kind, name, value, place, f"{kind.__name__}.{name}", counts)
        if self.class_attribute(kind, name) is MISSING:
            self.class_attribute(type(kind), name)
        return None

    def _note_on_instance(self, holder: Any, name: str, counts: bool) -> Any:
        kind, member = type(holder), _declared(type(holder), name)
        owner = self.reads.subject(holder) if module_of(kind) in ("builtins", "types") else kind.__name__
        subject = f"{owner}.{name}"
        if member is not MISSING and issubclass(kind, Tensor) and hasattr(Tensor, name):
            return None
        if type(member) in _SLOTS:
            if name == "__dict__":
                self._outer_dict(holder)
            elif name != "__class__":
                value = getattr(holder, name, MISSING)
                return self.loaded(getattr, holder, name, value, (id(holder), name), subject, counts)
            return None
        if not _is_data_descriptor(member) and (own := _own_dict(holder)) is not None:
            value, place = self.writes.initial(own).get(name, MISSING), (id(own), name)
            is_default = value is MISSING and member is not MISSING and not hasattr(type(member), "__get__")
            if is_default and not any((id(base), name) in self.writes.stored for base in kind.__mro__):
                value = member
            if value is not MISSING and self.writes.stored.get(place) is not MISSING:
                return self.loaded(getattr, holder, name, value, place, subject, counts)
            if tally := self.entry(self._outer_dict(holder), name, subject, counts):
                return tally
            if name in own:
                return None
        self._note_descriptor(self.class_attribute(kind, name))
        if member is MISSING and _is_borrowed(fallback := _declared(kind, "__getattr__"), "__getattr__"):
            self.bound(fallback, (holder, name), {})
        return None

    def _outer_dict(self, holder: Any) -> Any:
        own = _own_dict(holder)
        is_fixed = not self.reads.outer[id(holder)].variable and not issubclass(type(holder), threading.local)
        self.reads.place(getattr, holder, "__dict__", own, f"vars({self.reads.subject(holder)})", is_fixed)
        return own

    def attributes_of(self, value: Any, with_cells: bool = False) -> Iterable[Any]:
        """Our own classes that are watched, such as Cell, report for themselves."""
        kind = type(value)
        is_watched = any(is_ours(base) and self.role(base) is Role.WATCHED for base in kind.__mro__)
        if (
            issubclass(kind, Wrapper | types.ModuleType | enum.Enum)
            or self.role(kind) is Role.SPEAKS
            or (is_watched and not with_cells)
        ):
            return ()
        if not self.is_outer(value) and self.role(kind) is not Role.WATCHED:
            return (
                [*(getattr(value, "__dict__", None) or {}).values()] if module_of(kind).startswith("tvmops.ops") else ()
            )
        self.meet_constructors(kind)
        names = [*(_own_dict(value) or ())]
        if self.is_outer(value) and _own_dict(value) is not None:
            self.reads.query(_attribute_count, value, len(self.writes.initial(_own_dict(value))))
        for base in kind.__mro__:
            for name, member in vars(base).items() if self.role(base) is Role.WATCHED and not is_watched else ():
                self._note_descriptor(member)
                names += [name] * (type(member) is types.MemberDescriptorType)
        for name in names:
            self.note_attribute(value, name, is_direct=True)
        return [getattr(value, name, None) for name in names]

    # Storing attributes

    def on_store_attribute(self, site: Site, *value_and_holder: Any) -> None:
        *value, holder = value_and_holder
        self.set_attribute(self.standing_in(holder), site.name, *value)

    def set_attribute(self, holder: Any, name: str, value: Any = MISSING) -> None:
        kind = type(holder)
        setter = _declared(kind, method := "__delattr__" if value is MISSING else "__setattr__")
        if _is_borrowed(setter, method):
            self.bound(setter, (holder, name) if value is MISSING else (holder, name, settled(value)), {})()
        elif type(setter) is not types.FunctionType:
            self.set_directly(holder, name, value, Store(setattr, delattr))
        elif self.is_outer(holder) and getattr(setter, "only_stores", _never)(holder, name, plain(value)):
            self.set_directly(
                holder, name, value, Store(setattr, delattr), Store(object.__setattr__, object.__delattr__)
            )
        else:
            self.meet_class(kind)
            self.use(setter)
            store_attribute(holder, name, settled(value))

    def set_directly(self, holder: Any, name: str, value: Any, store: Store, now: Store | None = None) -> None:
        """No `__setattr__` in Python is in the way of `store`, or there is a way round it for `now`."""
        kind, member = type(holder), _declared(type(holder), name)
        if issubclass(kind, (type, types.ModuleType)):
            self.reads.pin(holder, holder.__name__)
        if _is_data_descriptor(member) and type(member) not in _SLOTS:
            self.use(self.class_attribute(kind, name), attributes=False)
        elif self.is_outer(holder) and self.require_understood(holder):
            if name not in ("__class__", "__dict__"):
                self._log_attribute(holder, name, value, store, now, type(member) in _SLOTS)
                return
            self.refuse(f"replaces an object's {name}", "Do that outside the call.")
        (now or store)(holder, name, settled(value))

    def _log_attribute(
        self, holder: Any, name: str, value: Any, store: Store, now: Store | None, is_slot: bool
    ) -> None:
        if value is MISSING:
            self.note_attribute(holder, name, is_direct=True)
        if is_slot:
            within, old = holder, getattr(holder, name, MISSING)
        else:
            within = holder if issubclass(type(holder), type) else _own_dict(holder)
            old = (vars(holder) if within is holder else within or {}).get(name, MISSING)
        self.writes.store(now or store, holder, name, value, old, within, self.line(), store)


def _never(*_: Any) -> bool:
    return False


def _attribute_count(holder: Any) -> int:
    return len(_own_dict(holder))
