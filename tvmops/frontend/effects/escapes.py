"""Finds the traced values that a call has left behind, within the objects that it made."""

from __future__ import annotations

import collections
import contextlib
import functools
import types
from collections.abc import Callable, Iterator
from typing import Any

from ...ir import sizes
from ..tensors import tree
from ..tensors.spec import Shape, SizedShape
from .sites import contents_of, original_code
from .trust import ATOMS, Role, instance_dict, is_ours, nature_of, role_of
from .uses import is_tensor
from .writes import Writes, items_of, refill


def slots_of(kind: type) -> Iterator[Any]:
    """The descriptors of those that Python classes declare."""
    for base in kind.__mro__:
        if "__slots__" in vars(base):
            yield from (each for each in vars(base).values() if type(each) is types.MemberDescriptorType)


class Escapes:
    """Puts `replace(value)` in the place of each tensor or traced array."""

    def __init__(self, is_outer: Callable[[Any], bool], replace: Callable[[Any], Any]) -> None:
        self._is_outer, self._replace = is_outer, replace
        self._seen: dict[int, tuple[Any, Any]] = {}  # by id, each object and what has become of it
        self._pending = collections.deque[Any]()  # objects may nest more deeply than Python can recurse

    def in_call(self, result: Any, writes: Writes) -> Any:
        """Gives what becomes of the result."""
        result = self._of(result)
        for write in writes.log:
            self._of(write.operands)
        while self._pending:
            self._within(self._pending.popleft())
        writes.replace_values(self._of, functools.partial(self._in_container, of=self._known))
        return result

    def _known(self, value: Any) -> Any:
        return self._seen.get(id(value), (None, value))[1]

    def _of(self, value: Any) -> Any:
        if type(value) not in ATOMS and id(value) not in self._seen:
            self._seen[id(value)] = value, value
            if is_tensor(value):
                self._seen[id(value)] = value, self._replace(value)
            elif not self._is_outer(value):
                self._seen[id(value)] = value, self._local(value)
        return self._known(value)

    def _local(self, value: Any) -> Any:
        kind = type(value)
        if issubclass(kind, tuple):
            items = [*map(self._of, value)]
            is_same = all(new is old for new, old in zip(items, value))
            return (
                value
                if is_same
                else tuple.__new__(
                    kind if tree.is_named_tuple(value) else Shape if kind is SizedShape else tuple, items
                )
            )
        if kind is functools.partial:
            args, keywords = self._of(value.args), value.keywords
            self._in_container(keywords, self._of)
            self._of(value.func)
            return value if args is value.args else functools.partial(value.func, *args, **keywords)
        if kind is slice or is_ours(kind):  # it is kept as it is, and so can serve only these sizes
            sizes.mapped(sizes.fixed, (value, instance_dict(value)))
        self._pending.append(value)
        return value

    def _within(self, value: Any) -> None:
        kind = type(value)
        if kind is types.MethodType:
            self._of(value.__self__)
        elif kind is types.FunctionType:
            self._in_function(value)
        elif issubclass(kind, dict | list | collections.deque):
            self._in_container(value, self._of)
        if kind is types.SimpleNamespace or (not issubclass(kind, type) and role_of(kind) is Role.WATCHED):
            self._in_object(value)

    def _in_container(self, container: Any, of: Callable[[Any], Any]) -> None:
        old = items_of(container)
        if issubclass(nature_of(type(container)).container, dict):
            new: list[Any] = [pair if (value := of(pair[1])) is pair[1] else (pair[0], value) for pair in old]
        else:
            new = [*map(of, old)]
        if any(first is not second for first, second in zip(old, new)):
            refill(container, new)

    def _in_function(self, function: types.FunctionType) -> None:
        function.__code__ = original_code(function.__code__)
        function.__defaults__ = self._of(function.__defaults__)
        for cell in function.__closure__ or ():
            if not self._is_outer(cell) and (new := self._of(old := contents_of(cell))) is not old:
                cell.cell_contents = new

    def _in_object(self, instance: Any) -> None:
        if (own := instance_dict(instance)) is not None:
            self._in_container(own, self._of)
        for slot in slots_of(type(instance)):
            with contextlib.suppress(AttributeError):  # it is empty
                slot.__set__(instance, self._of(slot.__get__(instance)))
