"""Writes the code with which a later call makes anew what the traced one returned or stored.

Outer objects stay themselves. Local ones are made as they were when the call ended, with the same sharing and cycles.
"""

from __future__ import annotations

import collections
import contextlib
import enum
import functools
import types
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..tensors.spec import Shape, SizedShape
from ..tensors.tensor import Tensor
from .escapes import slots_of
from .reads import Reads
from .sites import MISSING, contents_of, original_code
from .trust import Role, instance_dict, is_ours, is_value, nature_of, role_of
from .writes import Tally, Write, items_of, refill


class Unrepeatable(Exception):
    """Its argument is the type of an object that cannot be made anew."""


class Rebuilder:
    """`known` gives, by id, the expressions for what the plan computes. The code collects in `lines`."""

    def __init__(self, reads: Reads, known: Mapping[int, str]) -> None:
        self._reads, self._script, self._known = reads, reads.script, dict(known)
        self._kept: list[Any] = []  # so that no id is used again
        self.lines: list[str] = []

    def write(self, write: Write) -> str:
        """The statement that repeats it. Its operands are made by `lines`."""
        return self._call(write.function, (write.holder, *write.operands))

    def expression(self, value: Any) -> str:
        if id(value) in self._known:
            return self._known[id(value)]
        if type(value) is Tally:
            return value.variable
        if id(value) in self._reads.outer:
            return self._reads.name(value)
        if is_value(value) or self._never_changes(value):
            return self._script.constant(value)
        self._kept.append(value)
        return self._made(value)

    def _never_changes(self, value: Any) -> bool:
        kind = type(value)
        if issubclass(kind, type | types.ModuleType | enum.Enum) or kind in (np.ufunc, type(np.sum), object):
            return True
        if kind in (types.FunctionType, types.BuiltinFunctionType):
            is_bound = not issubclass(type(getattr(value, "__self__", None)), types.ModuleType | None)
            return role_of(value) is not Role.WATCHED and not is_bound
        return is_ours(kind) and role_of(kind) is Role.PURE and not issubclass(kind, Tensor | tuple)

    def _call(self, function: Any, args: Iterable[Any], keywords: Mapping[str, Any] = {}) -> str:
        parts = [*map(self.expression, args), *([f"**{self.expression(dict(keywords))}"] if keywords else ())]
        return f"{self._script.constant(function)}({', '.join(parts)})"

    def _named(self, value: Any, expression: str) -> str:
        if id(value) not in self._known:  # a tuple may have been made within a cycle that it is part of
            self._known[id(value)] = self._script.variable()
            self.lines.append(f"{self._known[id(value)]} = {expression}")
        return self._known[id(value)]

    def _tuple(self, items: Iterable[Any]) -> str:
        items = tuple(items)
        if all(is_value(item) and id(item) not in self._known for item in items):
            return self._script.constant(items)
        return f"({''.join(f'{self.expression(item)}, ' for item in items)})"

    def _made(self, value: Any) -> str:
        kind, constant = type(value), self._script.constant
        if kind is SizedShape:
            return self._named(value, f"{constant(Shape)}({self._tuple(value)})")
        if kind is tuple:
            return self._named(value, self._tuple(value))
        if kind is np.ndarray and not value.dtype.hasobject:
            return self._named(value, f"{constant(value.copy('K'))}.copy('K')")
        if kind is functools.partial:
            return self._named(value, self._call(kind, (value.func, *value.args), value.keywords))
        if kind is types.MethodType:
            return self._named(value, self._call(kind, (value.__func__, value.__self__)))
        if kind is types.FunctionType:
            return self._function(value)
        if kind is types.CellType:
            name = self._named(value, self._call(kind, ()))
            if contents_of(value) is not MISSING:
                self.lines.append(f"{name}.cell_contents = {self.expression(value.cell_contents)}")
            return name
        name = self._named(value, self._empty(value))
        if nature_of(kind).container not in (None, tuple, frozenset):
            self.lines.append(f"{constant(refill)}({name}, {self._tuple(items_of(value))})")
        self.attributes(value, name)
        return name

    def _empty(self, value: Any) -> str:
        """Or for an immutable container, the whole of it."""
        kind, constant = type(value), self._script.constant
        base, container, is_understood = nature_of(kind)
        if container in (tuple, frozenset):
            return f"{constant(container.__new__)}({constant(kind)}, {self._tuple(value)})"
        if kind is collections.deque:
            return self._call(kind, ((), value.maxlen))
        if kind is collections.defaultdict:
            return self._call(kind, (value.default_factory,))
        is_plain = base in (object, types.SimpleNamespace, list, dict, set, collections.OrderedDict)
        if not (is_understood and is_plain) or issubclass(kind, Tensor):
            raise Unrepeatable(kind)
        return self._call(base.__new__, (kind,))

    def attributes(self, instance: Any, name: str) -> None:
        if own := instance_dict(instance):
            self.lines.append(f"{name}.__dict__.update({self._tuple(own.items())})")
        for slot in () if issubclass(type(instance), Tensor) else slots_of(type(instance)):
            with contextlib.suppress(AttributeError):  # it is empty
                value = self.expression(slot.__get__(instance))
                self.lines.append(f"{self._script.constant(slot.__set__)}({name}, {value})")

    def _function(self, function: types.FunctionType) -> str:
        code, scope = (self._script.constant(x) for x in (original_code(function.__code__), function.__globals__))
        parts = ", ".join(map(self.expression, (function.__name__, function.__defaults__, function.__closure__)))
        name = self._named(function, f"{self._script.constant(types.FunctionType)}({code}, {scope}, {parts})")
        self.lines.append(f"{name}.__kwdefaults__ = {self.expression(function.__kwdefaults__)}")
        self.attributes(function, name)
        return name
