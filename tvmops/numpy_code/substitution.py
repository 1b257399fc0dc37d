"""Gives a function, and the plain functions that it calls, a `numpy` whose constructors make traced arrays.

The function is copied with other globals. Nothing that other code can see is changed.
"""

from __future__ import annotations

import contextlib
import dis
import functools
import sys
import types
from typing import Any

import numpy as np

from ..frontend.calls.reflection import is_installed, package_of
from .callee import as_callee
from .creation import SUBSTITUTES
from .known import known


class _TracingNumpy(types.ModuleType):
    def __getattr__(self, name: str) -> Any:
        value = getattr(np, name)
        return SUBSTITUTES.get(id(value)) or as_callee(value, sys._getframe(1))


_NUMPY = _TracingNumpy("numpy")


def _substitute(value: Any) -> Any:
    if value is np:
        return _NUMPY
    return SUBSTITUTES.get(id(value), value)


@functools.lru_cache(maxsize=4096)
def _assigned(code: types.CodeType) -> frozenset[str]:
    """The kinds of outer variable that code assigns to."""
    inner = (_assigned(constant) for constant in code.co_consts if isinstance(constant, types.CodeType))
    steps = frozenset(step.opname for step in dis.get_instructions(code))
    return steps.union(*inner) & {"STORE_GLOBAL", "DELETE_GLOBAL"}


@functools.lru_cache(maxsize=4096)
def _assigns_nonlocal(code: types.CodeType) -> bool:
    steps = dis.get_instructions(code)
    return any(step.opname == "STORE_DEREF" and step.argval in code.co_freevars for step in steps) or any(
        _assigns_nonlocal(constant) for constant in code.co_consts if isinstance(constant, types.CodeType)
    )


def _contents(cell: types.CellType) -> Any:
    with contextlib.suppress(ValueError):  # it is still empty
        return cell.cell_contents
    return None


def _cells_may_change(function: types.FunctionType, seen: set[types.FunctionType]) -> bool:
    """A copy of a cell would miss that."""
    seen.add(function)
    inner = (value for value in map(_contents, function.__closure__ or ()) if type(value) is types.FunctionType)
    return _assigns_nonlocal(function.__code__) or any(_cells_may_change(f, seen) for f in inner if f not in seen)


def substituted(function: Any) -> Any:
    """What to call in place of `function`, in one trace. Functions among its arguments are copied too."""
    substitution = _Substitution(function)

    def argument(value: Any) -> Any:
        is_function = type(value) in (types.FunctionType, types.MethodType, functools.partial)
        return substitution.of(value) if is_function else value

    copy = substitution.of(function)
    return lambda *args, **kwargs: copy(*map(argument, args), **{name: argument(kwargs[name]) for name in kwargs})


class _Module(types.ModuleType):
    """A module of the user's, whose functions are copied as they are looked up."""

    def __init__(self, original: types.ModuleType, substitution: _Substitution) -> None:
        super().__init__(original.__name__)
        vars(self)["__original__"] = original, substitution

    def __getattr__(self, name: str) -> Any:
        original, substitution = vars(self)["__original__"]
        return substitution.of(getattr(original, name))

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(vars(self)["__original__"][0], name, value)


class _Globals(dict[str, Any]):
    def __init__(self, original: dict[str, Any], substitution: _Substitution) -> None:
        super().__init__({name: value for name, value in original.items() if name.startswith("__")})
        self._original, self._substitution = original, substitution

    def __missing__(self, name: str) -> Any:
        value = self._original[name]
        return as_callee(value, sys._getframe(1)) if value is np.ndarray else self._substitution.of(value)


class _Substitution:
    def __init__(self, root: object) -> None:
        function = getattr(root, "__func__", root)
        self._package = package_of(function) if isinstance(function, types.FunctionType) else ""
        self._copies: dict[types.FunctionType, types.FunctionType] = {}

    def of(self, value: Any) -> Any:
        if type(value) is types.MethodType:
            return types.MethodType(self.of(value.__func__), value.__self__)
        if type(value) is functools.partial:
            return functools.partial(self.of(value.func), *value.args, **value.keywords)
        if type(value) is types.ModuleType and self._is_users(value):
            return _Module(value, self)
        if type(value) is not types.FunctionType or isinstance(value.__globals__, _Globals):
            return known(_substitute(value))
        if not self._is_users(value) or _assigned(value.__code__):
            return _substitute(value)
        return self._copies.get(value) or self._copy(value)

    def _is_users(self, value: Any) -> bool:
        package = package_of(value)
        return package not in ("tvmops", "numpy") and (package == self._package or not is_installed(package))

    def _copy(self, function: types.FunctionType) -> types.FunctionType:
        are_fixed = not _cells_may_change(function, set())
        cells = [
            types.CellType() if are_fixed and _is_replaced(_contents(cell)) else cell
            for cell in function.__closure__ or ()
        ]
        scope = _Globals(function.__globals__, self)
        copy = types.FunctionType(function.__code__, scope, function.__name__, function.__defaults__, tuple(cells))
        copy.__kwdefaults__, copy.__dict__ = function.__kwdefaults__, function.__dict__
        self._copies[function] = copy
        for new, old in zip(cells, function.__closure__ or ()):
            if new is not old:
                new.cell_contents = self.of(old.cell_contents)
        return copy


def _is_replaced(value: Any) -> bool:
    return type(value) in (types.FunctionType, types.ModuleType, np.ndarray) or _substitute(value) is not value
