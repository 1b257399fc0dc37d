"""Finds the Python state that a function can read, and how to tell later that it has not changed.

The walk is static. From the function it follows closures, defaults, the globals that its code names, and on every
object that it meets, the attributes that any code met so far names. It stops at other installed packages.
"""

from __future__ import annotations

import array
import contextlib
import contextvars
import functools
import operator
import sys
import types
import weakref
from collections import ChainMap, UserDict, UserList, deque
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...ir.dtypes import DType
from ..tensors import arrays
from ..tensors.tensor import Tensor
from .reflection import IMPLICIT_NAMES, REFLECTIVE_NAMES, is_installed, names_in, overridden, package_of, slots_of

_VALUES = (bool, int, float, complex, str, bytes, type(None), range, np.generic, np.dtype, DType)
_CALLABLE_WRAPPERS = (types.MethodType, functools.partial, functools.partialmethod, property, staticmethod, classmethod)
_DICT_VIEWS: tuple[type[Any], ...] = (type({}.keys()), type({}.values()), type({}.items()))
_UNSET = object()
_MAX_GUARDS = 100_000


class Guard(NamedTuple):
    """`test` is a Python expression with a `{}` for each of `values`. It may also fail by raising."""

    test: str
    values: tuple[Any, ...]
    subject: str

    def holds(self) -> bool:
        try:
            return bool(_as_function(self.test, len(self.values))(*self.values))
        except (LookupError, AttributeError, ValueError):
            return False


@functools.lru_cache(maxsize=256)
def _as_function(test: str, count: int) -> Any:
    names = [f"v{number}" for number in range(count)]
    return eval(f"lambda {', '.join(names)}: ({test.format(*names)})", {})


class Opaque:
    """An object of ours whose own state, such as a cache, does not affect a trace."""

    def guarded(self) -> Iterable[object]:
        """What does."""
        return ()


class TooMuchState(Exception):
    """Checking it all would cost more than tracing again."""


class Reach(NamedTuple):
    """All that a walk met."""

    guards: list[Guard]
    objects: Collection[object]
    names: set[str]  # that the user's code may use for attributes
    loaded: set[str]  # the globals and built-ins that it reads
    imported: set[str]  # the modules that it imports as it runs
    is_users: Callable[[str], bool]  # whether the walk goes into a package


def reach_of(roots: Mapping[str, object]) -> Reach:
    return _Walk().run(roots)


def guards_for(roots: Mapping[str, object]) -> list[Guard]:
    """Guards on the present state of all that can be reached from `roots`, which are given by name."""
    return reach_of(roots).guards


def _same_value(new: object, old: object) -> bool:
    return type(new) is type(old) and repr(new) == repr(old)


def _same_items(new: Any, old: tuple[object, ...]) -> bool:
    return len(new) == len(old) and all(map(operator.is_, new, old))


def _same_array(new: np.ndarray[Any, Any], old: tuple[Any, ...]) -> bool:
    shape, dtype, contents = old
    in_place = type(new) is np.ndarray and new.flags.c_contiguous and not new.dtype.hasobject
    same_type = (new.shape, new.dtype) == (shape, dtype)
    return same_type and contents.startswith(new.reshape(-1).view(np.uint8).data if in_place else new.tobytes())


def _same_foreign(new: object, old: tuple[Any, ...]) -> bool:
    return _same_array(arrays.parsed(new, None)[0], old)


class _Walk:
    def __init__(self) -> None:
        self._guards: list[Guard] = []
        self._seen: dict[int, object] = {}
        self._pending: deque[tuple[object, str]] = deque()
        self._names = set(IMPLICIT_NAMES)
        self._loaded: set[str] = set()
        self._imported: set[str] = set()
        self._unnamed: list[tuple[Mapping[str, Any], str, str]] = []  # attributes that no code has named yet
        self._guarded_entries: set[tuple[int, str]] = set()
        self._packages: set[str] = set()  # installed, but they hold the model itself

    def run(self, roots: Mapping[str, object]) -> Reach:
        for name, root in roots.items():
            function = getattr(root, "__func__", root)
            if isinstance(function, types.FunctionType):
                self._packages.add(package_of(function))
            self._pending.append((root, name))
        while self._pending:
            while self._pending:
                value, path = self._pending.popleft()
                if not isinstance(value, _VALUES) and id(value) not in self._seen:
                    self._seen[id(value)] = value
                    self._visit(value, path)
                if len(self._guards) > _MAX_GUARDS:
                    raise TooMuchState
            waiting, self._unnamed = self._unnamed, []
            reflects = not self._names.isdisjoint(REFLECTIVE_NAMES)
            for attributes, name, path in waiting:
                if name in self._names or (reflects and not name.startswith("__")):
                    self._entry(attributes, name, path)
                else:
                    self._unnamed.append((attributes, name, path))
        return Reach(self._guards, self._seen.values(), self._names, self._loaded, self._imported, self._enters)

    def _is_users(self, value: Any) -> bool:
        return self._enters(package_of(value))

    def _enters(self, package: str) -> bool:
        return package != "tvmops" and (package in self._packages or not is_installed(package))

    def _guard(self, place: str, holders: tuple[Any, ...], value: object, path: str) -> None:
        """`place`, an expression over `holders`, must still give `value`."""
        if isinstance(value, _VALUES) and not isinstance(value, bool | None):
            test = f"(now := {place}) is {{}} or {{}}(now, {{}})"
            self._guards.append(Guard(test, (*holders, value, _same_value, value), path))
        else:
            self._guards.append(Guard(f"{place} is {{}}", (*holders, value), path))
            self._pending.append((value, path))
            if isinstance(value, type):  # code that names a class may call it
                self._follow((vars(base).get("__init__") for base in value.__mro__), f"{path}.__init__")

    def _entry(self, attributes: Mapping[str, Any], name: str, path: str) -> None:
        if name in attributes and (id(attributes), name) not in self._guarded_entries:
            self._guarded_entries.add((id(attributes), name))
            self._guard("{}[{}]", (attributes, name), attributes[name], path)

    def _follow(self, values: Iterable[object], path: str) -> None:
        self._pending.extend((value, path) for value in values)

    def _visit(self, value: Any, path: str) -> None:
        if isinstance(value, Opaque):
            self._follow(value.guarded(), path)
        elif isinstance(value, types.FunctionType):
            self._function(value, path)
        elif isinstance(value, _CALLABLE_WRAPPERS):
            parts = ("__func__", "__self__", "func", "args", "keywords", "fget")
            self._follow((getattr(value, part, None) for part in parts), path)
        elif isinstance(value, types.BuiltinMethodType):
            self._follow([value.__self__], path)
        elif isinstance(value, weakref.ref):
            self._follow([value()], path)
        elif isinstance(value, _DICT_VIEWS):
            self._follow([value.mapping], path)
        elif isinstance(value, contextvars.ContextVar):
            self._guard("{}.get({})", (value, _UNSET), value.get(_UNSET), path)
        elif isinstance(value, np.ndarray):
            self._contents(_same_array, value, value, path)
            self._follow(value.flat if value.dtype == object else (), f"an item of {path}")
        elif isinstance(value, array.array) or arrays.is_foreign(value):
            with contextlib.suppress(TypeError, ValueError, RuntimeError):  # then no op can read it either
                self._contents(_same_foreign, value, arrays.parsed(value, None)[0], path)
        elif isinstance(value, types.ModuleType | type):
            self._namespace(value, path)
        elif type(value) is not Tensor:
            self._items(value, path)
            self._attributes(value, path)

    def _contents(self, is_same: Callable[..., bool], holder: object, values: arrays.Array, path: str) -> None:
        contents = values.shape, values.dtype, values.tobytes()
        self._guards.append(Guard("{}({}, {})", (is_same, holder, contents), f"the contents of {path}"))

    def _namespace(self, owner: types.ModuleType | type, path: str) -> None:
        self._follow(getattr(owner, "__bases__", ()), path)
        if not self._is_users(owner):
            return
        attributes = vars(owner)
        # A new attribute may hide an inherited one, or change what `hasattr` says.
        self._guards.append(Guard("len({}) == {}", (attributes, len(attributes)), f"the attributes of {path}"))
        self._unnamed += ((attributes, name, f"{owner.__name__}.{name}") for name in attributes)
        if isinstance(owner, type):
            self._names |= overridden(owner)

    def _function(self, function: types.FunctionType, path: str) -> None:
        if getattr(function, "is_op", False):
            return
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            if cell != types.CellType():  # else it is still empty
                if self._is_users(function):
                    self._guard("{}.cell_contents", (cell,), cell.cell_contents, name)
                elif package_of(function) == "tvmops" or callable(cell.cell_contents):
                    self._follow([cell.cell_contents], path)
        if not self._is_users(function):
            return
        self._guards.append(Guard("{}.__code__ is {}", (function, function.__code__), f"the code of {path}"))
        for name in "__defaults__", "__kwdefaults__":
            if (defaults := getattr(function, name)) is not None:
                self._guard(f"{{}}.{name}", (function,), defaults, f"the defaults of {path}")
        self._unnamed += ((vars(function), name, f"{path}.{name}") for name in vars(function))
        loaded, names, imported = names_in(function.__code__)
        self._names |= names
        self._loaded |= loaded
        self._imported |= imported
        for name in sorted(loaded):
            self._entry(function.__globals__, name, name)
            if name not in function.__globals__:  # a global of that name would hide the built-in
                self._guards.append(Guard("{} not in {}", (name, function.__globals__), name))
        self._follow((sys.modules[name] for name in sorted(imported) if name in sys.modules), path)

    def _items(self, container: Any, path: str) -> None:
        views = (container.keys(), container.values()) if isinstance(container, dict | types.MappingProxyType) else ()
        for view in (container,) if isinstance(container, list | set | deque | bytearray) else views:
            self._guards.append(Guard("{}({}, {})", (_same_items, view, tuple(view)), f"the items of {path}"))
            self._follow(view, f"an item of {path}")
        if isinstance(container, tuple | frozenset):
            self._follow(container, f"an item of {path}")

    def _attributes(self, instance: Any, path: str) -> None:
        kind = type(instance)
        own_bases = {base.__name__ for base in kind.__mro__ if package_of(base) == "tvmops"}
        if own_bases:
            self._packages.add(package_of(kind))
        self._follow([kind], path)
        for name in slots_of(kind) if self._is_users(kind) else ():
            value = getattr(instance, name, _UNSET)
            self._guard("getattr({}, {}, {})", (instance, name, _UNSET), value, f"{path}.{name}")
        attributes = getattr(instance, "__dict__", None)
        if not isinstance(attributes, dict):
            return
        test = "(now := {}.__dict__) is {} and len(now) == {}"  # each thread finds another in a `threading.local`
        self._guards.append(Guard(test, (instance, attributes, len(attributes)), f"the attributes of {path}"))
        # Neither our own code nor the standard library's is scanned for names, so all that it may read is guarded.
        reads_all = own_bases - {"Cell", "Hooked"} or isinstance(instance, ChainMap | UserDict | UserList)
        for name, value in attributes.items():
            if reads_all or (own_bases and instance._is_structural(name, value)):
                self._entry(attributes, name, f"{path}.{name}")
            else:
                self._unnamed.append((attributes, name, f"{path}.{name}"))
