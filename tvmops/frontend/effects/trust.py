"""Which code and which types are understood. All else makes Python run on every call: these lists only add speed."""

from __future__ import annotations

import array
import collections
import contextvars
import datetime
import enum
import functools
import importlib.machinery
import os
import re
import sys
import sysconfig
import threading
import types
import weakref
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...ir.dtypes import DType
from ..tensors.spec import Shape

F = TypeVar("F", bound=Callable[..., Any])


class Role(enum.Enum):
    """What is done about a call of a function."""

    WATCHED = enum.auto()  # it reports what it does
    PURE = enum.auto()  # it goes by its arguments alone, and changes none of them
    FORWARDS = enum.auto()  # it only passes its arguments on, and reports what else it reads
    SPEAKS = enum.auto()  # it prints or logs, which is done only while the call is traced
    UNKNOWN = enum.auto()


def with_role(role: Role) -> Callable[[F], F]:
    """For a function of ours whose role is not that of its module."""

    def mark(function: F) -> F:
        _MARKED[function.__code__] = role
        return function

    return mark


class Wrapper:
    """An object of ours whose own state, such as a cache, does not affect a trace."""

    def wrapped(self) -> Iterable[object]:
        """What does."""
        return ()


def _modules(names: str, role: Role) -> dict[str, Role]:
    return dict.fromkeys(names.split(), role)


# Ours, whose loops and branches are compiled as a program's are.
LOOPING_MODULES = (
    "tvmops.frontend.transforms.loop_forms",
    "tvmops.nn._layers.loss_scale",
    "tvmops.boost.grad_accumulation",
)
_MARKED: dict[types.CodeType, Role] = {}
# The longest prefix of a module's name counts. Python code that is not listed is watched; compiled code is unknown.
_ROLES = {
    **_modules("abc cmath copy copyreg dataclasses enum inspect itertools math numbers re reprlib typing", Role.PURE),
    **_modules("builtins ml_dtypes numpy unicodedata _abc _bisect _collections _functools _operator", Role.PURE),
    **_modules("_heapq _sre _statistics _struct _typing", Role.PURE),
    **_modules("logging warnings _py_warnings _warnings", Role.SPEAKS),
    **_modules("asyncio concurrent importlib multiprocessing numpy.random random subprocess threading", Role.UNKNOWN),
    **_modules("tvmops.cache tvmops.deploy tvmops.inspection tvmops.train tvmops.tuning", Role.UNKNOWN),
    **_modules("tvmops.dataset tvmops._metrics", Role.UNKNOWN),
    **_modules("tvmops tvmops.deploy.model", Role.PURE),
    **_modules("tvmops.amp tvmops.boost tvmops.common.sparse_tensor tvmops.mint tvmops._parallel", Role.WATCHED),
    **_modules("tvmops.common.initializer tvmops.context tvmops.frontend.cells tvmops.nn", Role.WATCHED),
    **_modules("tvmops.frontend.tensors.filling tvmops.frontend.tracing.seeds", Role.WATCHED),
    **dict.fromkeys(LOOPING_MODULES, Role.WATCHED),
}
# The exceptions within those modules, by package and name.
_FILE_FUNCTIONS = "load save savez savez_compressed loadtxt savetxt genfromtxt fromfile fromregex memmap tofile dump"
_NUMPY_SETTINGS = "seterr geterr seterrcall geterrcall setbufsize getbufsize set_printoptions get_printoptions"
_EXCEPTIONS = {
    **{("builtins", name): Role.UNKNOWN for name in ("open", "input", "eval", "exec", "globals", "locals", "dir")},
    **{("builtins", name): Role.UNKNOWN for name in ("breakpoint", "__import__", "memoryview")},
    **{("numpy", name): Role.UNKNOWN for name in (*_FILE_FUNCTIONS.split(), *_NUMPY_SETTINGS.split())},
    **{("inspect", name): Role.UNKNOWN for name in ("currentframe", "stack")},
    ("operator", "methodcaller"): Role.UNKNOWN,
    ("tvmops", "switch"): Role.UNKNOWN,
    ("builtins", "print"): Role.SPEAKS,
    ("collections", "namedtuple"): Role.PURE,
}
_ATOMS = (bool, int, float, complex, str, bytes, type(None), type(...), type(NotImplemented), range, DType, Shape)
ATOMS = frozenset((*_ATOMS, datetime.date, datetime.datetime, datetime.timedelta, re.Pattern))
CONTAINERS = (collections.OrderedDict, dict, list, tuple, set, frozenset, collections.deque, types.MappingProxyType)
BUFFERS = (np.ndarray, array.array, bytearray)
# Compiled classes whose instances keep all their state in attributes, or have none that changes.
_PLAIN: set[object] = {object, type, types.SimpleNamespace, threading.local}
_PLAIN |= {types.FunctionType, types.ModuleType, types.CellType}
_PLAIN |= {types.MethodType, types.BuiltinFunctionType, functools.partial, property, staticmethod, classmethod, super}
_PLAIN |= {collections.defaultdict, np.ufunc, type(np.sum), types.GenericAlias, types.UnionType, types.CodeType, slice}
_PLAIN |= {types.MethodDescriptorType, types.WrapperDescriptorType, types.MethodWrapperType, *ATOMS, *CONTAINERS}
QUERIES = (weakref.ref, contextvars.ContextVar, type(functools.cache(len)))  # asking one again is its own guard
_PLAIN |= set(QUERIES)
_COMPILED_MEMBERS = (types.WrapperDescriptorType, types.MethodDescriptorType, types.BuiltinFunctionType)
_INSTALLED = tuple({sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib")})


def is_value(value: Any) -> bool:
    """Whether it is immutable throughout, so that only what it equals matters."""
    kind = type(value)
    if kind in ATOMS:
        return True
    if kind is tuple or kind is slice:
        return all(map(is_value, value if kind is tuple else (value.start, value.stop, value.step)))
    return issubclass(kind, np.dtype) or (issubclass(kind, np.generic) and kind is not np.void)


def module_of(definition: Any) -> str:
    """Of a function or a class."""
    if type(definition) is types.FunctionType:  # `functools.wraps` copies `__module__`
        return str(definition.__globals__.get("__name__"))
    return str(getattr(definition, "__module__", None) or type(definition).__module__)


def is_ours(definition: Any) -> bool:
    return module_of(definition).startswith("tvmops.")


def instance_dict(instance: Any) -> Any:
    """Past any method that its class defines. None if it has none."""
    return object.__getattribute__(instance, "__dict__") if type(instance).__dictoffset__ else None


def is_installed(file: str) -> bool:
    return file.startswith((*_INSTALLED, "<frozen")) or "site-packages" in file


@functools.lru_cache(maxsize=4096)
def _listed_role(module: str) -> Role | None:
    return _ROLES.get(module) or (_listed_role(module.rpartition(".")[0]) if module else None)


@functools.cache
def has_compiled_parts(package: str) -> bool:
    """Watching an installed package such as pandas would only be a slow way to get to those."""
    modules = (module for name, module in list(sys.modules.items()) if name.partition(".")[0] == package)
    files = [str(getattr(module, "__dict__", {}).get("__file__")) for module in modules]
    compiled = (file for file in files if file.endswith(tuple(importlib.machinery.EXTENSION_SUFFIXES)))
    return package not in sys.stdlib_module_names and any(map(is_installed, compiled))


def role_of(definition: Any, name: str = "") -> Role:
    """Of a function or a class, or of the method `name` of a compiled class."""
    module, is_python = module_of(definition), type(definition) is types.FunctionType
    if is_python and definition.__code__ in _MARKED:
        return _MARKED[definition.__code__]
    if role := _EXCEPTIONS.get((module.partition(".")[0], name or getattr(definition, "__name__", ""))):
        return role
    if type(definition) is np.ufunc:
        return Role.UNKNOWN if "vectorized" in definition.__name__ else Role.PURE  # that kind calls Python
    if role := _listed_role(module):
        return role
    if not isinstance(definition, type):
        return Role.WATCHED if is_python else Role.UNKNOWN
    if not is_compiled(definition):
        return Role.WATCHED
    is_clock = name in ("now", "today", "utcnow")
    return (
        Role.PURE if (definition in _PLAIN or module in ("collections", "operator")) and not is_clock else Role.UNKNOWN
    )


def is_compiled(kind: type) -> bool:
    members = (member for member in vars(kind).values() if type(member) in _COMPILED_MEMBERS)
    return any(getattr(member, "__objclass__", getattr(member, "__self__", None)) is kind for member in members)


class Nature(NamedTuple):
    """What a class's instances are made of."""

    base: type  # the first compiled class among its bases
    container: Any  # which of `CONTAINERS` it is, or None
    is_understood: bool


def _nature_of(kind: type) -> Nature:
    compiled = [base for base in kind.__mro__ if is_compiled(base) and base.__module__ != "typing"]
    container = next((each for each in CONTAINERS if issubclass(kind, each)), None)
    is_plain = all(base in _PLAIN or issubclass(base, BaseException) for base in compiled)
    is_plain |= compiled[0].__module__ == "operator" and role_of(compiled[0]) is Role.PURE
    return Nature(compiled[0], container, is_plain or compiled[0].__name__ == "_tuplegetter")


nature_of: Callable[[type], Nature] = functools.lru_cache(maxsize=4096)(_nature_of)


def reason_for(definition: Any) -> tuple[str, str]:
    """What a program does that uses an unknown function or class, and the cure."""
    module = module_of(definition)
    name = f"{module}.{getattr(definition, '__name__', type(definition).__name__)}".removeprefix("builtins.")
    if "random" in name.lower():
        return "draws random numbers", "Draw them outside and pass them as an argument, or use tvmops's random ops."
    if module in ("time", "datetime"):
        return "reads a clock", "Read it outside the call."
    if module in ("io", "_io", "posix") or name == "open":
        return "uses a file or the operating system", "Do that outside the call, and pass the data as an argument."
    if isinstance(definition, type) and hasattr(definition, "__next__"):
        return "advances an iterator that outlives the call", "Advance it outside, and pass the item as an argument."
    return f"uses {name}, whose state tvmops cannot see", "Use it outside the call, and pass the result as an argument."
