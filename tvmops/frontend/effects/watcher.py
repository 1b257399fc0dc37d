"""The watcher's top layer, for calls: it finds out what is called, and accounts for it by its `Role`."""

from __future__ import annotations

import builtins
import collections
import contextlib
import contextvars
import copy
import functools
import itertools
import math
import operator
import sys
import types
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from ...ir.sizes import hint
from ..control import special_calls
from ..control.flow import Flow, Pass
from ..tensors.active import recording, this_thread
from ..tensors.tensor import Tensor
from ..tracing.numbers import Hint, Number, plain
from ..tracing.trace import Recording
from .items import Items
from .reads import has_contents
from .sites import MISSING, UNPACKED, Observer, Site, call_parts, current
from .trust import ATOMS, BUFFERS, QUERIES, Role, Wrapper, is_compiled, is_value, module_of, nature_of, reason_for
from .uses import is_tensor
from .writes import Store, Writes

_NO_SITE = Site("")
Args = tuple[Any, ...]
Keywords = dict[str, Any]
Thunk = Callable[[], Any]
_UNBOUND = (types.MethodDescriptorType, types.WrapperDescriptorType)
_BOUND = (types.BuiltinMethodType, types.MethodWrapperType)
# Compiled functions that do not look at their arguments, and those that do not look into their arguments' items.
_HOLDING: Args = (isinstance, issubclass, callable, type, super, functools.partial, slice, property)
_HOLDING += (types.MethodType, types.SimpleNamespace, itertools.repeat, weakref.ref, object, staticmethod, classmethod)
_LISTING: Args = (list, tuple, enumerate, zip, reversed, iter, next, collections.deque, itertools.chain)
_LISTING += (itertools.islice, itertools.zip_longest, itertools.product, itertools.pairwise, itertools.cycle)
_LISTING += (tuple.__new__,)
_HOLDING_IDS, _LISTING_IDS = (frozenset(map(id, group)) for group in (_HOLDING, _LISTING))
_ON_NUMBERS = frozenset(map(id, (abs, min, max, round, int, float, range, *filter(callable, vars(math).values()))))
_CHANGING_THEIR_FIRST: Args = ("heap", "insort", "_count", "setitem", "delitem")
_CHANGING_THEIR_FIRST += ("iadd", "iconcat", "ior", "iand", "isub", "ixor")


@contextlib.contextmanager
def observed_by(observer: Observer) -> Iterator[None]:
    before, current.observer = current.observer, observer
    try:
        yield
    finally:
        current.observer = before


def _method_of(function: Any, args: Args) -> tuple[Any, Any, Args] | None:
    """For a compiled method: that of the class, the object, and the other arguments."""
    if type(function) in _UNBOUND and args:
        return function, args[0], args[1:]
    owner = function.__self__ if type(function) in _BOUND else None
    if owner is None or issubclass(type(owner), types.ModuleType):
        return None
    members = (vars(base).get(function.__name__, MISSING) for base in type(owner).__mro__)
    method = next((each for each in members if type(each) in _UNBOUND and each.__get__(owner) == function), None)
    return None if method is None else (method, owner, args)


class Watcher(Items):
    flow: Flow | None = None

    def run(self, function: Any, args: Args, kwargs: Keywords) -> Any:
        """Make the traced call. Its arguments that are not pinned have been given to `reads`."""
        root = getattr(function, "__func__", function)
        self.packages.add(module_of(root).partition(".")[0] if type(root) is types.FunctionType else "")
        self.trace.caller, self.trace.on_callback = sys._getframe(), self.use
        outer_flow = self.trace.flow
        self.flow = self.trace.flow = Flow(self.trace, self) if self.trace.compiles_control else None
        try:
            with observed_by(self):
                self.reads.pin(function, self.trace.name)
                return self.bound(function, args, kwargs)()
        finally:
            self.trace.caller, self.trace.on_callback, self.trace.flow = None, None, outer_flow
            self.swaps.restore()
            for key, old in self.reads.contents.items():
                if not has_contents(array := self.reads.outer[key].value, old):
                    self.refuse_array_write(array)

    def tensor_of(self, leaf: Any) -> Tensor | None:
        """For a traced value that the call has left behind, what the plan has to compute."""
        if type(leaf) is Number:
            return self.trace.tensor_for(leaf.node)
        return leaf if type(leaf) is Tensor and self.trace.owns(leaf) else None

    def real_value(self, leaf: Any, computed: Tensor | None) -> Any:
        """What takes the place of a traced value. A Tensor is given its value where it is."""
        return computed.item() if type(leaf) is Number and computed is not None else hint(leaf)

    def real_expression(self, leaf: Any, computed: str | None) -> str | None:
        """The same for generated code."""
        return f"{computed}.item()" if type(leaf) is Number else computed

    # For compiled loops and branches

    def can_undo(self) -> bool:
        return self.unaccounted is None

    def hand_over(self) -> None:
        """Let the rest of the call run as if it were not compiled."""

    def on_real_write(self) -> None:
        """Told that a speculation writes to an array that is not traced."""

    def require_hint(self, hint: Hint) -> None:
        tensors = ", ".join(self.reads.name(source.tensor) for source in hint.sources.values())
        self.reads.require(f"{self.reads.script.constant(hint.holds_for)}({tensors})", "a test on a number")

    def tested(self, value: Any) -> Any:
        return self.on_truth(_NO_SITE, value)[0]

    def iterated(self, value: Any) -> Any:
        return self.on_iterated(_NO_SITE, value)[0]

    def left_in_outer_objects(self) -> list[Any]:
        return [write.operands for write in self.writes.log]

    def on_item(self, site: Site, holder: Any, key: Any) -> Any:
        flow = self.trace.flow if type(key) is Number and type(holder) in (list, tuple) else None
        if flow is not None and (item := special_calls.looked_up(flow, holder, key)) is not special_calls.DECLINED:
            return item
        return super().on_item(
            site, holder, key if is_tensor(holder) or issubclass(type(holder), BUFFERS) else plain(key)
        )

    def _on_traced_numbers(self, flow: Flow, function: Any, args: Args) -> Any:
        if special := special_calls.SPECIAL.get(id(function)):
            return special(flow, *args)
        is_item = type(function) is types.MethodType and function.__name__ == "item" and is_tensor(function.__self__)
        return special_calls.item_of(flow, function.__self__) if is_item and not args else special_calls.DECLINED

    def undo(self) -> bool:
        """Take back what the call has done to Python's state, if all of that is known. Says whether it was."""
        if self.unaccounted is None:
            self.writes.undo()
        return self.unaccounted is None

    def close(self) -> None:
        """Its parts refer to each other, and would keep the arguments until the next garbage collection."""
        self.reads.outer.clear()
        self.stand_ins.clear()
        self.tallies.clear()
        self.writes = Writes()

    def finish_guards(self, finished: Recording) -> None:
        written = {type(write.holder) for write in self.writes.log} | ({Tensor} if finished.graph.writes else set())

        def matters(kind: type) -> bool:
            is_object = not (nature_of(kind).container or issubclass(kind, (Tensor, *BUFFERS)))
            return self.identity_matters or is_object or kind in written

        self.reads.distinct(matters)
        self.reads.specs(self.trace)

    def on_call(self, site: Site, *operands: Any) -> Thunk:
        if type(operands[0]) is types.MethodType and type(operands[0].__self__) is Pass:
            return functools.partial(operands[0], *operands[1:])
        if site.name is UNPACKED:
            for operand in operands[1:]:
                self.glance(None if callable(operand) else operand)
        function, args, kwargs = call_parts(site, operands)
        flow = self.trace.flow if not kwargs and this_thread.trace is self.trace else None
        if flow is not None and (result := self._on_traced_numbers(flow, function, args)) is not special_calls.DECLINED:
            return lambda: result
        if id(function) in _ON_NUMBERS and not kwargs and ATOMS.issuperset(map(type, args)):
            return functools.partial(function, *args)
        return self.bound(function, args, kwargs, site.is_counting)

    def bound(self, function: Any, args: Args, kwargs: Keywords, counts: bool = False) -> Thunk:
        kind = type(function)
        if not callable(function):
            return function  # calling it gives Python's own error
        if kind is types.MethodType:
            return self.bound(function.__func__, (function.__self__, *args), kwargs)
        if kind is functools.partial:
            self.glance(function.args), self.glance(function.keywords)  # type: ignore[func-returns-value]
            return self.bound(function.func, (*function.args, *args), {**function.keywords, **kwargs})
        if kind is types.FunctionType:
            if function in (copy.copy, copy.deepcopy):
                self.copied(args[:1])
            return self._by_role(self.role(function), function, function, args, kwargs)
        if special := _SPECIAL.get(id(function)):
            return special(self, *args, **kwargs)
        if issubclass(kind, QUERIES):
            return self._query(function, function, args, kwargs)
        if issubclass(kind, type):
            return self._construction(function, args, kwargs)
        if method := _method_of(function, args):
            return self._method(*method, kwargs, counts)
        if (
            not is_compiled(kind)
            and type(call := self.class_attribute(kind, "__call__")) is not types.WrapperDescriptorType
        ):
            if self.is_outer(function):
                self.require_understood(function)
            self.meet_class(kind)
            if issubclass(kind, Wrapper):
                self.use(function)
            return self.bound(call.__get__(function, kind) if hasattr(call, "__get__") else call, args, kwargs)
        owner: Any = function.__self__ if kind in _BOUND else None
        if issubclass(type(owner), type):  # as in `dict.fromkeys`
            role = self.role(nature_of(owner).base, function.__name__)
            return (
                self._compiled(role, function, function, args, kwargs)
                if role is Role.PURE
                else self._by_role(role, function, owner, args, kwargs)
            )
        is_getter = module_of(kind) == "operator"
        return self._compiled(self.role(kind if is_getter else function), function, function, args, kwargs)

    def _by_role(self, role: Role, function: Any, culprit: Any, args: Args, kwargs: Keywords) -> Thunk:
        is_python = type(function) is types.FunctionType
        if role is Role.WATCHED:
            self.watch(function)
        elif role is Role.UNKNOWN:
            self.refuse(*reason_for(culprit))
            return self.unwatched_call(function, args, kwargs)
        elif role is Role.SPEAKS:
            args, kwargs = self._spoken(function, args, kwargs)
        elif role is Role.PURE or self.trace.has_foreign or self.stand_ins:  # then it copies the containers
            if is_python:
                self.use(function)
            looks = is_python or function is str.format
            args = tuple([self.handed_over(each, looks) for each in args])
            kwargs = {name: self.handed_over(each, looks) for name, each in kwargs.items()}
        return functools.partial(function, *args, **kwargs)

    def unwatched_call(self, function: Any, args: Args, kwargs: Keywords) -> Thunk:
        args, kwargs = self._with_stand_ins((args, kwargs)) if self.has_stand_ins() else (args, kwargs)
        return functools.partial(function, *args, **kwargs)

    def _spoken(self, function: Any, args: Args, kwargs: Keywords) -> tuple[Args, Keywords]:
        self.speak()
        if function is print and kwargs.get("file") not in (None, sys.stdout, sys.stderr):
            self.refuse(*reason_for(builtins.open))
        return tuple(x if self.role(type(x)) is Role.SPEAKS else self.handed_over(x, False) for x in args), kwargs

    def _compiled(self, role: Role, function: Any, culprit: Any, args: Args, kwargs: Keywords) -> Thunk:
        """A compiled function, or the part of a class's construction that is."""
        if id(culprit) in _HOLDING_IDS or id(function) in _HOLDING_IDS:
            return functools.partial(function, *args, **kwargs)
        if {id(culprit), id(function)} & _LISTING_IDS and not (function is iter and len(args) > 1):
            args = tuple(map(self.standing_in, args))
            for each in args:
                self.glance(None if issubclass(type(each), type) else each)
            return functools.partial(function, *args, **kwargs)
        if (
            args
            and self.is_outer(args[0])
            and module_of(function) in ("_operator", "_heapq", "_bisect", "_collections")
        ):
            role = Role.UNKNOWN if function.__name__.startswith(_CHANGING_THEIR_FIRST) else role
        return self._by_role(role, function, culprit, args, kwargs)

    def _construction(self, kind: Any, args: Args, kwargs: Keywords) -> Thunk:
        self.reads.pin(kind, kind.__name__)
        role, base = self.role(kind), nature_of(kind).base
        if role is Role.WATCHED:
            self.meet_constructors(kind)
            is_own = any(type(getattr(kind, name)) is types.FunctionType for name in ("__new__", "__init__"))
            if self.role(base) is Role.PURE and is_own:  # it passes what it likes to its base, and we see that
                return functools.partial(kind, *args, **kwargs)
            role = self.role(base)
        elif base is not kind:
            return self._by_role(role, functools.partial(kind), kind, self.use(args), self.use(kwargs))
        if issubclass(base, dict) and not (args and callable(args[0])):
            return functools.partial(kind, *map(self._pairs, args), **kwargs)
        return self._compiled(role, kind, base, args, kwargs)

    def _pairs(self, value: Any) -> Any:
        items = self.listed(value)
        for pair in items if type(items) is list else ():
            self.glance(pair)
        return items

    def _method(self, method: Any, holder: Any, args: Args, kwargs: Keywords, counts: bool) -> Thunk:
        name, base = method.__name__, method.__objclass__
        if name in ("__setattr__", "__delattr__") and not kwargs:
            store = Store(base.__setattr__, base.__delattr__)
            return lambda: self.set_directly(holder, args[0], args[1] if len(args) > 1 else MISSING, store)
        if name == "__getattribute__":
            self.note_attribute(holder, args[0], is_direct=True)
        elif name == "__call__" and base is type:
            self.meet_constructors(holder)
        elif name == "__call__":
            return self.bound(holder, args, kwargs)
        elif base is contextvars.ContextVar and name == "get":
            return self._query(holder, method, (holder, *args), kwargs)
        elif nature_of(base).container:
            return self.container_method(method, holder, args, kwargs, counts)
        elif not (base is object and name == "__init__"):
            role = Role.UNKNOWN if issubclass(base, QUERIES) else self.role(base, name)
            if issubclass(base, Iterator) and not self.is_outer(holder) and role is Role.PURE:
                return functools.partial(method, holder, *args, **kwargs)
            if is_tensor(stand_in := self.standing_in(holder)) and stand_in is not holder:
                return self.bound(getattr(stand_in, name), args, kwargs)
            return self._by_role(role, method, base, (holder, *args), kwargs)
        return functools.partial(method, holder, *args, **kwargs)

    def _query(self, holder: Any, function: Any, args: Args, kwargs: Keywords) -> Thunk:
        """Asking a cache, a weak reference or a context variable again gives the same object, or the guard fails."""
        operands, reads = (*args, *kwargs.values()), self.reads
        if not self.is_outer(holder):
            return (
                self.bound(holder.__wrapped__, args, kwargs)
                if hasattr(holder, "__wrapped__")
                else lambda: function(*args)
            )
        if not all(is_value(each) or (self.is_outer(each) and not is_tensor(each)) for each in operands):
            return self._by_role(Role.UNKNOWN, function, holder, args, kwargs)
        with recording(None), observed_by(Observer()):  # what a cache keeps has to outlast this call
            result = function(*args, **kwargs)
        names = [reads.name(each) if self.is_outer(each) else reads.script.constant(each) for each in operands]
        keywords = "".join(f"**{{{reads.script.constant(key)}: {x}}}, " for key, x in zip(kwargs, names[len(args) :]))
        callee = reads.name(holder) if function is holder else reads.script.constant(function)
        expression = f"{callee}({''.join(f'{name}, ' for name in names[: len(args)])}{keywords})"
        reads.result(expression, result, f"{reads.subject(holder)}()")
        return lambda: result

    # Built-in functions that reach into objects.

    def _getattr(self, holder: Any, name: str, *default: Any) -> Thunk:
        self.note_attribute(holder := self.standing_in(holder), name)
        return functools.partial(getattr, holder, name, *default)

    def _hasattr(self, holder: Any, name: str) -> Thunk:
        self.note_attribute(holder := self.standing_in(holder), name)
        return functools.partial(hasattr, holder, name)

    def _setattr(self, holder: Any, name: str, *value: Any) -> Thunk:
        return functools.partial(self.set_attribute, holder, name, *value)

    def _vars(self, *holder: Any) -> Thunk:
        if not holder:
            self.refuse(*reason_for(locals))
            return vars
        self.note_attribute(holder[0], "__dict__")
        return functools.partial(vars, *holder)

    def _len(self, value: Any) -> Thunk:
        self.note_size(value := self.standing_in(value), len)
        return functools.partial(len, value)

    def _id(self, value: Any) -> Thunk:
        if self.is_outer(value):
            self.reads.pin(value, "")
        return functools.partial(id, value)

    def _attrgetter(self, *paths: str) -> Thunk:
        def get(holder: Any) -> Any:
            found = [functools.reduce(current.observer.attribute, path.split("."), holder) for path in paths]
            return found[0] if len(found) == 1 else tuple(found)

        return lambda: get

    def copied(self, value: Any) -> None:
        """Unlike our own code, `copy` goes into Cells."""
        pending, seen = [value], dict[int, Any]()
        while pending:
            if id(each := pending.pop()) not in seen and not is_value(each) and not is_tensor(each):
                seen[id(each)] = each
                is_object = not is_compiled(type(each)) and not issubclass(type(each), type)
                pending += self.attributes_of(each, with_cells=True) if is_object else ()
                pending += self._within(each, attributes=False)


_SPECIAL: dict[int, Callable[..., Thunk]] = {
    id(getattr): Watcher._getattr,
    id(hasattr): Watcher._hasattr,
    id(setattr): Watcher._setattr,
    id(delattr): Watcher._setattr,
    id(vars): Watcher._vars,
    id(len): Watcher._len,
    id(id): Watcher._id,
    id(operator.attrgetter): Watcher._attrgetter,
}
