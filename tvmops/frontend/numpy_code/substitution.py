"""Gives a function, and the plain functions that it calls, a `numpy` whose constructors make traced arrays.

The function is copied with other globals. Nothing that other code can see is changed.
"""

from __future__ import annotations

import contextlib
import dis
import functools
import types
from typing import Any

import numpy as np

from ..guards import is_installed, package_of
from .creation import SUBSTITUTES


class _TracingNumpy(types.ModuleType):
    def __getattr__(self, name: str) -> Any:
        return _substitute(getattr(np, name))


_NUMPY = _TracingNumpy("numpy")


def _substitute(value: Any) -> Any:
    if value is np:
        return _NUMPY
    is_numpys = callable(value) and getattr(value, "__module__", None) == "numpy" and not isinstance(value, type)
    return SUBSTITUTES.get(value, value) if is_numpys else value


@functools.lru_cache(maxsize=4096)
def _assigned(code: types.CodeType) -> frozenset[str]:
    """The kinds of outer variable that code assigns to."""
    inner = (_assigned(constant) for constant in code.co_consts if isinstance(constant, types.CodeType))
    return frozenset(step.opname for step in dis.get_instructions(code)).union(*inner) & {
        "STORE_GLOBAL",
        "DELETE_GLOBAL",
    }


def substituted(function: Any) -> Any:
    """The copy of `function` to call in one trace."""
    return _Substitution(function).of(function)


class _Globals(dict[str, Any]):
    def __init__(self, original: dict[str, Any], substitution: _Substitution) -> None:
        super().__init__({name: value for name, value in original.items() if name.startswith("__")})
        self._original, self._substitution = original, substitution

    def __missing__(self, name: str) -> Any:
        return self._substitution.of(self._original[name])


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
        if type(value) is not types.FunctionType or isinstance(value.__globals__, _Globals):
            return _substitute(value)
        package = package_of(value)
        if package == "tvmops" or (package != self._package and is_installed(package)) or _assigned(value.__code__):
            return _substitute(value)
        return self._copies.get(value) or self._copy(value)

    def _copy(self, function: types.FunctionType) -> types.FunctionType:
        cells = [types.CellType() if self._is_replaced(cell) else cell for cell in function.__closure__ or ()]
        scope = _Globals(function.__globals__, self)
        copy = types.FunctionType(function.__code__, scope, function.__name__, function.__defaults__, tuple(cells))
        copy.__kwdefaults__, copy.__dict__ = function.__kwdefaults__, function.__dict__
        self._copies[function] = copy
        for new, old in zip(cells, function.__closure__ or ()):
            if new is not old:
                new.cell_contents = self.of(old.cell_contents)
        return copy

    def _is_replaced(self, cell: types.CellType) -> bool:
        with contextlib.suppress(ValueError):  # it is still empty
            value = cell.cell_contents
            return type(value) is types.FunctionType or _substitute(value) is not value
        return False
