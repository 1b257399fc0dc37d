"""The first layer of the watcher: what follows when the call reaches an outer object, or hands one to compiled code."""

from __future__ import annotations

import collections
import functools
import sys
import types
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..._errors import SourceLine, is_users, user_line
from ...ir.sizes import Size
from ..tensors import tree
from ..tensors.arrays import is_foreign
from ..tensors.foreign import Foreign
from ..tensors.tensor import Tensor
from ..tracing.numbers import Number
from ..tracing.trace import Trace
from .guards import Guards
from .reads import Reads
from .sites import MISSING, Observer, Site, contents_of, original_code, reporting_frame
from .swapping import Swaps
from .trust import (
    ATOMS,
    BUFFERS,
    QUERIES,
    Role,
    Wrapper,
    has_compiled_parts,
    is_installed,
    is_ours,
    module_of,
    nature_of,
    reason_for,
    role_of,
)
from .writes import Tally, Writes, items_of, settled

_PARTS: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__func__", "__self__"),
    functools.partial: ("func", "args", "keywords"),
    property: ("fget", "fset", "fdel"),
    **dict.fromkeys((staticmethod, classmethod), ("__func__",)),
    **dict.fromkeys((types.BuiltinMethodType, types.MethodWrapperType), ("__self__",)),
}
_CONSTRUCTORS = ("__new__", "__init__")
_NEVER_IMPLICIT = (*_CONSTRUCTORS, "__init_subclass__", "__getstate__", "__reduce__", "__post_init__", "__annotate__")
_OURS_WATCHED_ON_USE = ("__setattr__", "__delattr__", "__repr__")  # or never, for text; this speeds a first call up
_DICTS: tuple[dict[Any, Any], ...] = {}, collections.OrderedDict()
_DICT_VIEWS = tuple(type(view) for each in _DICTS for view in (each.keys(), each.values(), each.items()))
_CHANGING_METHODS = frozenset(
    """add append appendleft clear difference_update discard extend extendleft insert intersection_update move_to_end
    pop popitem popleft remove reverse rotate setdefault sort symmetric_difference_update update __delitem__ __iadd__
    __iand__ __imul__ __ior__ __isub__ __ixor__ __setitem__ __init__""".split()  # noqa: SIM905
)
REFLECTIVE = (getattr, setattr, delattr, hasattr, vars, id)


class Unaccounted(NamedTuple):
    """Why Python has to run on every call."""

    line: SourceLine
    reason: str
    cure: str

    def message(self, name: str) -> str:
        return f"{name} {self.reason}, so its Python runs on every call, which is slow. {self.cure}\n  at {self.line}"


def is_changing(container: Any, method: str) -> bool:
    return method in _CHANGING_METHODS and nature_of(type(container)).container not in (None, tuple, frozenset)


def is_tensor(value: Any) -> bool:
    return issubclass(type(value), (Tensor, Foreign, Number, Size))


class Uses(Observer):
    def __init__(self, trace: Trace, guards: Guards) -> None:
        self.trace, self.writes, self.swaps = trace, Writes(self.before_write), Swaps()
        self.reads = Reads(guards, self._reached, lambda: trace.is_dynamic or self.unaccounted is not None)
        self.unaccounted: Unaccounted | None = None
        self.has_spoken = self.identity_matters = False
        self.stand_ins: dict[int, Any] = {}  # what ops get in the place of each array that is a run-time input
        self.tallies: dict[Hashable, Tally] = {}
        # By subject, what makes an input of a number that has been seen to change.
        self.varying: Mapping[str, Callable[[Uses, Tally], Any]] = {}
        self.packages = {"tvmops"}  # they hold the model, and so are watched even if they have compiled parts
        self._classes: set[type] = set()
        self._plain_classes: set[type] = set()  # understood, and with Python's own lookup of attributes
        self._roles: dict[tuple[int, str], tuple[Any, Role, str]] = {}  # holding each keeps its id from being reused
        self._on_entering: defaultdict[int, list[Callable[[], None]]] = defaultdict(list)  # by the id of the code

    def is_outer(self, value: Any) -> bool:
        return id(value) in self.reads.outer

    def before_write(self) -> None:
        if self.trace.flow is not None and self.trace.journals:
            self.trace.flow.abandon("writes to an object that outlives the call")

    def speak(self) -> None:
        if self.trace.flow is not None:
            self.trace.flow.before_speech()
        self.has_spoken = True

    def refuse(self, reason: str, cure: str, line: SourceLine | None = None) -> None:
        if self.trace.flow is not None:
            self.trace.flow.before_effect(reason)
        self.trace.pin_sizes()
        self.unaccounted = self.unaccounted or Unaccounted(line or self.line(), reason, cure)

    def line(self) -> SourceLine:
        """The innermost that the user wrote, rather than a package that the user calls."""
        frame: Any = sys._getframe(1)
        while frame is not None and frame is not self.trace.caller:
            if is_users(frame) and self.is_in_model(frame):
                return SourceLine(frame.f_code.co_filename, frame.f_lineno)
            frame = frame.f_back
        return user_line()

    def is_in_model(self, frame: types.FrameType) -> bool:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        return package != "tvmops" and (package in self.packages or not is_installed(frame.f_code.co_filename))

    def role(self, definition: Any, name: str = "") -> Role:
        if (key := (id(definition), name)) not in self._roles:
            self._roles[key] = definition, role_of(definition, name), module_of(definition).partition(".")[0]
        _, role, package = self._roles[key]
        if role is not Role.WATCHED or package in self.packages:
            return role
        # Watching on would be of no use, except to NumPy code, whose arrays stay traced only in code that is watched.
        is_lost = self.unaccounted and not self.trace.has_foreign
        is_lost = is_lost and is_installed(getattr(sys.modules.get(package), "__file__", None) or "")
        return Role.UNKNOWN if is_lost or has_compiled_parts(package) else role

    # Reaching

    def _reached(self, value: Any) -> None:
        kind = type(value)
        if kind is types.FunctionType:
            for name, cell in zip(value.__code__.co_freevars, value.__closure__ or ()):
                self.reads.pin(cell, name)
        elif issubclass(kind, (type, types.ModuleType)):
            self.meet_class(kind)
        elif kind is Tensor:
            if self.trace.on_outer_tensor is not None and self.reads.is_found_by_path(value):
                self.trace.on_outer_tensor(value, self.reads.subject(value))
        else:
            for part in self._parts(value):
                self.reads.pin(part, self.reads.subject(value))
            self.meet_class(kind)
            for name in ("name", "requires_grad") if issubclass(kind, Tensor) else ():  # `grad` reads a Parameter's
                self.reads.fact(getattr, value, name, getattr(value, name, MISSING), f"a Parameter's {name}")

    def _parts(self, value: Any) -> Iterable[Any]:
        """Those of an object that is nothing else, and cannot be given others."""
        if issubclass(type(value), Wrapper):
            return value.wrapped()
        return [getattr(value, name) for name in _PARTS.get(nature_of(type(value)).base, ())]

    def meet_class(self, kind: type) -> None:
        """Python calls special methods by itself, so they have to be ready to report."""
        if kind in self._classes:
            return
        self._classes.add(kind)
        if any(map(is_ours, kind.__mro__)):
            self.packages.add(module_of(kind).partition(".")[0])
        self._watch_methods(kind, lambda name: name.startswith("__") and name not in _NEVER_IMPLICIT)

    def meet_constructors(self, kind: type) -> None:
        self.meet_class(kind)
        self.meet_class(type(kind))
        if self.reads.is_first("constructors", id(kind)):
            self._watch_methods(kind, _CONSTRUCTORS.__contains__)

    def _watch_methods(self, kind: type, is_wanted: Callable[[str], bool]) -> None:
        for base in kind.__mro__:
            for name, member in list(vars(base).items()) if self.role(base) is Role.WATCHED else ():
                function = member.__func__ if type(member) in (staticmethod, classmethod) else member
                if (
                    is_wanted(name)
                    and not (name in _OURS_WATCHED_ON_USE and is_ours(base))
                    and callable(function)
                    and (type(function) is types.FunctionType or name == "__call__")
                ):
                    self.reads.pin(function, f"{base.__name__}.{name}")
                    guard = functools.partial(self.class_attribute, kind, name)
                    self._on_entering[id(self._watch_method(function))].append(guard)

    def _watch_method(self, function: Any) -> object:
        self.use(function)
        return getattr(function, "__code__", None)

    def class_attribute(self, kind: type, name: str, after: type | None = None) -> Any:
        """As it lies in the class or in the first base that has it, perhaps only among those `after` one."""
        bases = kind.__mro__
        for base in bases[bases.index(after) + 1 if after else 0 :]:
            if (stored := self.writes.stored.get((id(base), name), self)) is not self:
                settled(stored)
            value = vars(base).get(name, MISSING)
            if stored is self and self.reads.is_first("class", id(base), name):
                subject = f"{base.__name__}.{name}"
                if self.role(base) is Role.WATCHED and (value is not MISSING or not is_ours(base)):
                    self.reads.pin(namespace := vars(base), base.__name__)
                    self.reads.place(types.MappingProxyType.get, namespace, name, value, subject)
                else:
                    self.reads.pin(value, subject)
            if value is not MISSING:
                return value
        return MISSING

    def watch(self, function: types.FunctionType) -> None:
        """Make a function that is to be watched report. One that this call made does so already."""
        if function in self.swaps.own_code:
            return
        if not self.is_outer(function) and original_code(function.__code__) is not function.__code__:
            return
        self.reads.pin(function, function.__name__)
        if self.swaps.instrument(function):
            self._on_entering[id(function.__code__)].append(functools.partial(self._guard_function, function))
        else:
            self.refuse(f"calls {function.__name__}, which has instructions that tvmops does not know", "Upgrade it.")

    def _guard_function(self, function: types.FunctionType) -> None:
        self.reads.fact(
            getattr, function, "__code__", self.swaps.own_code[function], f"the code of {function.__name__}"
        )
        for name in ("__defaults__", "__kwdefaults__"):
            if (defaults := getattr(function, name)) is not None:
                self.reads.place(getattr, function, name, defaults, f"the defaults of {function.__name__}")
                self.glance(defaults)

    def on_enter(self, site: Site) -> tuple[()]:
        for guard in self._on_entering.pop(id(reporting_frame().f_code), ()):
            guard()
        return ()

    # Using

    def glance(self, value: Any) -> None:
        """Compiled code goes over `value`, but not into its items."""
        if id(value) not in self.reads.outer or is_tensor(value):
            return
        kind = type(value)
        if nature_of(kind).container:
            self.writes.settle(value)
            self.reads.items(value, self.writes.initial(value))
        elif issubclass(kind, BUFFERS):
            self.reads.elements(value)
        else:
            self.require_understood(value)

    def require_understood(self, value: Any) -> bool:
        """Of an outer object."""
        kind = type(value)
        if issubclass(kind, Wrapper) or (nature_of(kind).is_understood and self.role(kind) is not Role.UNKNOWN):
            return True
        self.refuse(*reason_for(kind))
        return False

    def use(self, value: Any, attributes: bool = True) -> Any:
        """Compiled code does not look at `attributes` of objects, except through their special methods."""
        pending, seen = [value], dict[int, Any]()  # holding them keeps their ids from being used again
        while pending:
            each = pending.pop()
            if type(each) not in ATOMS and not is_tensor(each) and id(each) not in seen:
                seen[id(each)] = each
                pending += self._within(each, attributes)
        return value

    def pin(self, value: Any) -> None:
        self.reads.pin(value, "a constant")

    def has_written(self) -> bool:
        return bool(self.writes.log or self.unaccounted)

    def take_as_fixed(self, objects: Iterable[Any]) -> None:
        self.reads.guards.drop_facts({id(holder) for each in objects for holder in (each, vars(each))})

    def _within(self, value: Any, attributes: bool) -> Iterable[Any]:
        """Notes the use of one object, and gives those that are used with it."""
        kind = type(value)
        if nature_of(kind).container:
            self.glance(value)
            return items_of(value)
        if kind in _DICT_VIEWS and not self.is_outer(value):
            return list(value)
        if issubclass(kind, BUFFERS) or is_foreign(value):
            self.use_array(value)
            return list(value.flat) if kind is np.ndarray and value.dtype.hasobject else ()
        if kind is slice:
            return value.start, value.stop, value.step
        if issubclass(kind, type):
            self.meet_constructors(value)
            return ()
        if kind is types.FunctionType:
            return self._within_function(value)
        if parts := self._parts(value):
            return self._within_wrapper(value, parts)
        if kind in (np.ufunc, type(np.sum), types.MethodDescriptorType) and self.role(value) is Role.UNKNOWN:
            self.refuse(*reason_for(value))
        if issubclass(kind, QUERIES):
            self.refuse(*reason_for(kind))
        elif (not self.is_outer(value) or self.require_understood(value)) and attributes:
            return self.attributes_of(value)
        return ()

    def use_array(self, array: Any) -> None:
        if self.is_outer(array):
            try:
                self.reads.elements(array)
            except (TypeError, ValueError, RuntimeError):
                self.refuse(*reason_for(type(array)))

    def attributes_of(self, value: Any) -> Iterable[Any]:
        raise NotImplementedError

    def _within_function(self, function: types.FunctionType) -> Iterable[Any]:
        role = self.role(function)
        if role is Role.WATCHED:
            self.watch(function)
        elif role is Role.UNKNOWN:
            self.refuse(*reason_for(function))
        elif not hasattr(function, "is_op"):  # it may be a decorator's wrapper
            if role is Role.SPEAKS:
                self.speak()
            held = map(contents_of, function.__closure__ or ())
            return [each for each in held if type(each) is types.FunctionType and not is_ours(each)]
        return ()

    def _within_wrapper(self, value: Any, parts: Iterable[Any]) -> Iterable[Any]:
        if type(value) not in (types.BuiltinMethodType, types.MethodWrapperType):
            return parts
        owner = value.__self__
        if owner is None or type(owner) is types.ModuleType:
            role = Role.UNKNOWN if value in REFLECTIVE else self.role(value)
        else:
            is_write = self.is_outer(owner) and is_changing(owner, value.__name__)
            role = Role.UNKNOWN if is_write else self.role(nature_of(type(owner)).base, value.__name__)
        if role is Role.UNKNOWN:
            self.refuse(*reason_for(value))
        elif role is Role.SPEAKS:
            self.speak()
        return () if type(owner) is types.ModuleType else parts

    def standing_in(self, value: Any) -> Any:
        """What compiled code gets for `value`, which it does not look into."""
        return self.stand_ins.get(id(value), value)

    def handed_over(self, value: Any, attributes: bool) -> Any:
        """What compiled code gets for `value`, all of which it may use."""
        if type(value) in ATOMS or is_tensor(value):
            return value
        if issubclass(type(value), Iterator) and not self.is_outer(value):  # it may yield anything
            return map(functools.partial(self.handed_over, attributes=attributes), value)
        return self.use(self._with_stand_ins(value) if self.has_stand_ins() else value, attributes)

    def has_stand_ins(self) -> bool:
        return bool(self.stand_ins)

    def _with_stand_ins(self, value: Any) -> Any:
        """A container that holds an array with a stand-in is copied."""
        if type(value) in _DICT_VIEWS and not self.is_outer(value):
            items = list(value)
            return value if (new := self._with_stand_ins(items)) is items else new
        if type(value) not in (list, dict) and not issubclass(type(value), tuple):
            return self.standing_in(value)
        self.glance(value)
        old = list(value.values() if type(value) is dict else value)
        new = [item if type(item) in ATOMS else self._with_stand_ins(item) for item in old]
        if all(first is second for first, second in zip(old, new)):
            return value
        if type(value) is dict:
            return dict(zip(value, new))
        return value._make(new) if tree.is_named_tuple(value) else new if type(value) is list else tuple(new)
