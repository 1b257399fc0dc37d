"""What instrumented code calls. With nobody watching, each event does what the instruction that it replaces did."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable, Iterable
from types import CellType, CodeType, FrameType
from typing import Any


class _Marker:
    def __init__(self, name: str) -> None:
        self._name = name

    def __reduce__(self) -> str:
        return self._name


MISSING: Any = _Marker("MISSING")  # for a value that is absent; storing it deletes
NULL: Any = _Marker("NULL")  # on the stack, where the interpreter would have its own null pointer


class Site:
    """One instruction. Instrumented code evaluates `operands @ site`, which every Python can do in one step."""

    __slots__ = ("event", "name", "is_counting", "is_checking")

    def __init__(self, event: str, name: Any = None, is_checking: bool = False) -> None:
        self.event, self.name = event, name
        self.is_checking = is_checking  # it gives the operands back, and the instruction itself follows
        self.is_counting = False  # what it loads only goes through arithmetic and into a store

    def __rmatmul__(self, operands: tuple[Any, ...]) -> tuple[Any, ...]:
        result = getattr(current.observer, self.event)(self, *operands)
        return result[::-1] if self.is_checking else (result,)  # unpacking leaves the first item on top


def reporting_frame() -> FrameType:
    """That of the instruction whose event called this."""
    return sys._getframe(3)


class Observer:
    """Other threads may run a function while it is instrumented. They report to this class, which notes nothing."""

    # For our own code, which is not instrumented

    def attribute(self, holder: Any, name: str, *default: Any) -> Any:
        """`getattr`. A method that it gives reports what it does when it is called."""
        return getattr(holder, name, *default)

    def use(self, value: Any) -> Any:
        """Note that all within `value` may be read or called."""
        return value

    def pin(self, value: Any) -> None:
        """Note that a later call must find this very object where this one did."""

    def has_written(self) -> bool:
        """Whether the call may have changed an object that outlives it."""
        return True

    def take_as_fixed(self, objects: Iterable[Any]) -> None:
        """Note that nothing can change their attributes, so that those need no guards."""

    def bound(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Callable[[], Any]:
        """The call, ready to be made. It is made in the caller's frame, which `super()` and logging look at."""
        return functools.partial(function, *args, **kwargs) if callable(function) else function

    # Events that stand for an instruction

    def on_global(self, site: Site) -> Any:
        return global_value(reporting_frame(), site.name)

    def on_store_global(self, site: Site, value: Any = MISSING) -> None:
        store_item(reporting_frame().f_globals, site.name, value)

    def on_cell(self, site: Site, cell: CellType) -> Any:
        if (value := contents_of(cell)) is MISSING:
            raise NameError(f"the enclosing function's variable {site.name!r} has no value yet")
        return value

    def on_store_cell(self, site: Site, *value_and_cell: Any) -> None:
        *value, cell = value_and_cell
        store_attribute(cell, "cell_contents", *value)

    def on_attribute(self, site: Site, holder: Any) -> Any:
        return getattr(holder, site.name)

    def on_store_attribute(self, site: Site, *value_and_holder: Any) -> None:
        *value, holder = value_and_holder
        store_attribute(holder, site.name, *value)

    def on_super(self, site: Site, make: Any, *args: Any) -> Any:
        return self.attribute(make(*args), site.name)

    def on_special(self, site: Site, holder: Any) -> Any:
        if (method := getattr(type(holder), site.name, None)) is None:
            raise TypeError(f"{type(holder).__name__!r} object does not support the context manager protocol")
        return method

    def on_item(self, site: Site, holder: Any, key: Any) -> Any:
        return holder[key]

    def on_call(self, site: Site, *operands: Any) -> Callable[[], Any]:
        return self.bound(*call_parts(site, operands))

    # Events that come before an instruction, and give its operands

    def _unchanged(self, site: Site, *operands: Any) -> tuple[Any, ...]:
        return operands

    on_enter = on_return = on_operands = on_arithmetic = on_iterated = on_truth = on_identity = _unchanged
    on_contains = on_store_item = on_imported = on_name = on_unsupported = _unchanged


class _Current(threading.local):
    observer = Observer()


current = _Current()
UNPACKED = "*"  # as the name of a call's site: it has a sequence of arguments, and perhaps a mapping


def call_parts(site: Site, operands: tuple[Any, ...]) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    """The site's name is the tuple of keywords, or None if that is the last operand."""
    function, *args = [operand for operand in operands if operand is not NULL]
    if site.name is UNPACKED:
        return function, tuple(args[0]), dict(args[1]) if len(args) > 1 else {}
    keywords = args.pop() if site.name is None else site.name
    count = len(args) - len(keywords)
    return function, tuple(args[:count]), dict(zip(keywords, args[count:]))


def global_value(frame: FrameType, name: str) -> Any:
    for scope in (frame.f_globals, frame.f_builtins):
        if name in scope:
            return scope[name]
    raise NameError(f"name {name!r} is not defined", name=name)


def contents_of(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def store_item(holder: Any, key: Any, value: Any = MISSING) -> None:
    if value is MISSING:
        del holder[key]
    else:
        holder[key] = value


def store_attribute(holder: Any, name: str, value: Any = MISSING) -> None:
    if value is MISSING:
        delattr(holder, name)
    else:
        setattr(holder, name, value)


def original_code(code: CodeType) -> CodeType:
    """The code that an instrumented one was made from. Any other is its own."""
    entries = (each for each in code.co_consts if type(each) is Site and each.event == "on_enter")
    return next((each.name for each in entries), code)
