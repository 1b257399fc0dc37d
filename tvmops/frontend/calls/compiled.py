"""Calls a function through its graph: traced on first sight, and run from a prepared plan after that."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ... import _settings
from ..._errors import SourceLine, warn
from ..._host import collection_spaced
from ...compiler.targets import current_backend
from ...ir.cases import Narrowed, Symbols
from ...runtime import cache
from ...runtime.eviction import evict
from ..control.flow import Faulted, Redo, Retrace, Stalled
from ..effects.guards import STALE, Guards
from ..effects.reads import is_pinned
from ..effects.trust import Wrapper, is_value
from ..effects.watcher import Watcher
from ..tensors import tree
from ..tensors.active import recording
from ..tensors.spec import Spec
from ..tensors.tensor import Tensor
from ..tracing.trace import Trace, move_to, observers
from .entry import FAULTED, Entry, returning
from .signature import AsArgument, Unkeyed, argument_key, call_argument, parts_of
from .traced_call import TracedCall
from .varying_numbers import Place, VaryingNumbers, with_values
from .varying_sizes import SIZES, Family, Sizing, family_key

Key = tuple[Hashable, ...]
_SIGNATURES_KEPT = 256
_VARIANTS_KEPT = 32  # for one signature; one that has needed twice as many is taken to change all the time
_RETRACES_BEFORE_WARNING = 8
_MOST_ITEMS_KEYED = 256
_KEYWORDS = object()  # in a key, it precedes the keyword arguments
_RUN_PYTHON = object()  # returned by the entry of a call that no plan can repeat


def moved_to_device(tensors: Sequence[Tensor]) -> bool:
    """Move arguments to the current device. Says whether that changed any, and with it the call's key."""
    memory, specs = current_backend().device.memory, [tensor._spec for tensor in tensors]
    for tensor in tensors:
        move_to(tensor, memory)
    return specs != [tensor._spec for tensor in tensors]


class Call(NamedTuple):
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    key: Key
    found: list[Any]  # what an entry gets
    numbers: Mapping[Place, Tensor | int] = {}  # for the arguments that vary; `found` starts with these


class _Variant(NamedTuple):
    entry: Entry
    guards: Guards


class Compiled(Wrapper):
    """The plans of one function. Threads may share it: a race at worst traces twice."""

    is_numpy = False

    def __init__(self, function: Callable[..., Any], name: str, unkeyed: Unkeyed | None = None) -> None:
        self.function, self.name = function, name
        self.unkeyed = Unkeyed() if unkeyed is None else unkeyed
        self._variants: dict[Key, tuple[_Variant, ...]] = {}
        self._traces = Counter[Key]()
        self._numbers = VaryingNumbers(function, self.is_numpy)
        self._families: dict[Key, Family] = {}
        self._is_repeatable = False  # whether the last trace gave a plan that needs no Python
        self._retraces = 0
        self._last_key: Key = ()
        self.has_compiled_python = False  # whether some trace had a loop or a branch, which only a watcher finds
        self._slow_lines: dict[SourceLine, bool] = {}  # those that were unaccounted, and whether that has been said
        _everyone.add(self)

    def wrapped(self) -> Iterable[object]:
        return (self.function,)

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self.function, self.name)

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        found: list[Any] = []
        parts: list[Hashable] = [_settings.current]
        for value in args:  # as `signature` does, but this is the path of every warm call
            if type(value) is Tensor:
                found.append(value)
                parts.append(value._spec)
            else:
                parts.append(argument_key(value, found, call_argument, self.unkeyed))
        if kwargs:
            parts += self._keyword_keys(kwargs, found, call_argument)
        key = tuple(parts)
        for variant in self._variants.get(key, ()):
            if (result := variant.entry(*found)) is not STALE:
                if result is _RUN_PYTHON or result is FAULTED:
                    return self._instead_of_plan(Call(args, kwargs, key, found), result)
                return result
        if moved_to_device([each for each in found if type(each) is Tensor]):
            return self.call(args, kwargs)
        return self._missed(Call(args, kwargs, key, found))

    def _keyword_keys(self, kwargs: dict[str, Any], found: list[Any], as_argument: AsArgument) -> list[Hashable]:
        return [_KEYWORDS, *kwargs, *[argument_key(x, found, as_argument, self.unkeyed) for x in kwargs.values()]]

    def signature(self, args: tuple[Any, ...], kwargs: dict[str, Any], as_argument: AsArgument) -> Call:
        found: list[Any] = []
        parts = [argument_key(value, found, as_argument, self.unkeyed) for value in args]
        keywords = self._keyword_keys(kwargs, found, as_argument) if kwargs else ()
        return Call(args, kwargs, (_settings.current, *parts, *keywords), found)

    def call_for(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        return self.signature(args, kwargs, call_argument)

    def dispatch(self, call: Call) -> Any:
        """`call`, for a subclass that has worked out the signature by itself."""
        for variant in self._variants.get(call.key, ()):
            if (result := variant.entry(*call.found)) is not STALE:
                return self._instead_of_plan(call, result) if result is _RUN_PYTHON or result is FAULTED else result
        return self._missed(call)

    def _missed(self, call: Call) -> Any:
        if call.numbers or not (numbers := self._numbers.among(call.args, call.kwargs)):
            return self._for_any_size(call)
        args, kwargs, tensors = self._numbers.generalised(call.args, call.kwargs, numbers)
        key = self.rekeyed(call, args, kwargs)
        return self.dispatch(Call(call.args, call.kwargs, key, [*tensors.values(), *call.found], tensors))

    def _for_any_size(self, call: Call) -> Any:
        family = self._families.setdefault(family_key(call.key), Family())
        evict(self._families, _SIGNATURES_KEPT)
        for variant in (each for each in family.variants if each not in self._variants.get(call.key, ())):
            if (result := variant.entry(*call.found)) is not STALE:
                self._keep(call.key, variant)
                return self.after_fault(call) if result is FAULTED else result
        return self._watched(call, family)

    def rekeyed(self, call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Key:
        """The key for `call` with other numbers among its arguments."""
        parts, first_keyword = list(call.key), 2 + len(args) + len(kwargs)
        places = [
            *enumerate(zip(args, call.args), 1),
            *enumerate(zip(kwargs.values(), call.kwargs.values()), first_keyword),
        ]
        for at, (new, old) in places:
            parts[at] = parts[at] if new is old else new
        return tuple(parts)

    # Running the function's Python

    def new_trace(self) -> Trace:
        return Trace(name=self.name)

    def prepared(
        self, trace: Trace, call: Call, must_watch: bool, sizing: Sizing | None = None
    ) -> tuple[Call, Watcher | None]:
        """The call as the function gets it, and its watcher. Other libraries' arrays need one, for their stand-ins."""
        borrowed: dict[int, Tensor] = {}

        def as_argument(leaf: Any) -> Tensor | None:
            tensor = call_argument(leaf)
            return None if tensor is None else borrowed.setdefault(id(leaf), tensor)

        found = self.signature(call.args, call.kwargs, as_argument).found
        call = call._replace(found=[*call.numbers.values(), *found])
        give_sizes(call, sizing)
        if not (must_watch or borrowed):
            return call, None
        watcher = Watcher(trace, Guards(len(call.found)))
        watcher.stand_ins.update(borrowed)
        return introduced(call, watcher), watcher

    def _instead_of_plan(self, call: Call, outcome: object) -> Any:
        return self.after_fault(call) if outcome is FAULTED else self._unwatched(call)

    def after_fault(self, call: Call) -> Any:
        """Checking at once raises the error at its own line, with the writes before it made and no others."""
        return self._unwatched(call, checks_at_once=True)

    def after_stall(self, call: Call, stall: Stalled) -> Any:
        raise NotImplementedError

    def _unwatched(self, call: Call, checks_at_once: bool = False) -> Any:
        trace = self.new_trace()
        trace.is_repeated = trace.is_dynamic = True
        trace.checks_at_once, trace.compiles_control = checks_at_once, not checks_at_once
        return self._run_python(call, trace)()

    def _watched(self, call: Call, family: Family) -> Any:
        earlier = self._variants.get(call.key, ())
        if earlier and self._traces[call.key] > 2 * _VARIANTS_KEPT:
            return self._unwatched(call)
        latest = (earlier or family.variants)[:1]
        failures = [subject for each in latest for subject in each.guards.failures(call.found) if subject != SIZES]
        self._numbers.note_changes(failures)
        self._note_retrace(call, failures)
        family.note_arguments(call.found)
        with collection_spaced():
            may_generalise = self._is_repeatable and family.pays and not observers  # a dump shows plain sizes
            outcome = family.generalised(partial(self._with_symbols, call, family)) if may_generalise else None
            if not family.pays:
                self._numbers.give_up_sizes(call.numbers)
            return (outcome or self._run_python(call, self.new_trace(), family))()

    def _with_symbols(self, call: Call, family: Family, symbols: Symbols) -> Callable[[], Any]:
        return self._run_python(call, trace := self.new_trace(), family, Sizing(family, trace, symbols))

    def _run_python(
        self, call: Call, trace: Trace, family: Family | None = None, sizing: Sizing | None = None
    ) -> Callable[[], Any]:
        """Gives what ends the call, once the trace is closed. With a `family`, the trace is kept."""
        if family is not None and sizing is None:
            trace.on_outer_tensor = lambda tensor, subject: family.varying_axes(subject, tensor)
        must_watch = family is not None or (self.has_compiled_python and trace.compiles_control)
        with TracedCall(trace, None, sizing) as traced:
            given, traced.watcher = self.prepared(trace, call, must_watch, sizing)
            trace.take_arguments([each for each in given.found if type(each) is Tensor])
            trace.can_be_redone, watcher = True, traced.watcher
            if family is not None and watcher is not None:
                watcher.varying = self._numbers.in_state()
                given = self._with_traced_numbers(trace, given, watcher, sizing)
            try:
                instead = self._recorded(traced, given, call)
            except (Redo, Narrowed) as redo:
                assert watcher is not None
                watcher.undo()
                if isinstance(redo, Narrowed):
                    raise
                instead = self._after(redo, call)
            self.has_compiled_python |= traced.has_compiled_python
            if instead is not None:
                return instead
            try:
                result = traced.run()
            except (IndexError, ValueError):
                if watcher is None or not watcher.undo() or not traced.can_be_redone or trace.checks_at_once:
                    raise
                return partial(self.after_fault, call)
            if family is not None:
                self._remember(traced, given, call, family)
            return lambda: result

    def _with_traced_numbers(self, trace: Trace, call: Call, watcher: Watcher, sizing: Sizing | None) -> Call:
        values, numbers = dict(enumerate(call.args)) | call.kwargs, {}
        for at, (place, given) in enumerate(call.numbers.items()):
            if not isinstance(given, int):
                with recording(trace):
                    numbers[place] = self._numbers.traced(trace, place, values[place], given)
            elif sizing is not None:
                numbers[place] = sizing.number(given, at)
            else:
                watcher.reads.require(f"{watcher.reads.guards.parameters[at]} == {given:d}", SIZES)
        args, kwargs = with_values(call.args, call.kwargs, numbers)
        return call._replace(args=args, kwargs=kwargs)

    def _after(self, redo: Redo, call: Call) -> Callable[[], Any]:
        if isinstance(redo, Retrace):
            return partial(self.again, call)
        return partial(self.after_stall, call, redo) if isinstance(redo, Stalled) else partial(self.after_fault, call)

    def again(self, call: Call) -> Any:
        return self.call(call.args, call.kwargs)

    def _recorded(self, traced: TracedCall, given: Call, call: Call) -> Callable[[], Any] | None:
        """Another way to make the call, if the trace will not do."""
        try:
            traced.record(self.function, given.args, given.kwargs)
        except Exception as error:
            traced.trace.pin_sizes(is_needed=isinstance(error, TypeError))  # it may be the symbols' doing
            if isinstance(error, TypeError) and traced.watcher is not None and traced.watcher.can_undo():
                with recording(trace := traced.trace):  # a real number may do, as the result of `__float__` for one
                    for fix in trace.varying_numbers.values():
                        fix()
            if instead := self.instead(traced, call, error):
                return instead
            if traced.has_compiled_python and traced.watcher is not None and traced.watcher.can_undo():
                raise Faulted from None  # a fault that the plan would have met may come first
            traced.run_as_far_as_recorded()
            raise
        if (symbols := traced.trace.symbols) is not None:
            if not (traced.is_repeatable and traced.finished.graph.results):
                symbols.pin_all()
            symbols.confirm()
        return self.instead(traced, call, None)

    @contextmanager
    def rehearsed(self, trace: Trace, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[TracedCall]:
        """A call that is traced and not run. What it wrote to Python's state is taken back, where that can be."""
        given, watcher = self.prepared(trace, self.call_for(args, kwargs), must_watch=True)
        assert watcher is not None
        trace.take_arguments([each for each in given.found if type(each) is Tensor])
        with TracedCall(trace, watcher) as traced:
            try:
                traced.record(self.function, given.args, given.kwargs)
                yield traced
            finally:
                watcher.undo()

    def instead(self, traced: TracedCall, call: Call, error: Exception | None) -> Callable[[], Any] | None:
        """A subclass may find that a trace will not do, undo it, and give another way to make the call."""
        return None

    def is_worth_keeping(self, traced: TracedCall) -> bool:
        """Whether the next call may do as this one did."""
        return True

    def can_skip_python(self, traced: TracedCall) -> bool:
        graph = traced.finished.graph
        is_idle = not (graph.outputs or graph.writes or traced.trace.outer_tensors or traced.trace.has_foreign)
        if is_idle and not traced.trace.is_dynamic and tree.leaves(traced.result, (np.ndarray, np.generic)):
            warn(f"{self.name} got no array, so nothing in it is compiled. Pass one, such as `np.array(x)` for x.")
            return False
        return traced.is_repeatable

    def _remember(self, traced: TracedCall, given: Call, call: Call, family: Family) -> None:
        watcher = traced.watcher
        assert watcher is not None
        guards = watcher.reads.guards
        self._unkey((call.args, tuple(call.kwargs.values())), watcher)
        if not self.is_worth_keeping(traced):
            return
        if unaccounted := watcher.unaccounted:
            # What a first call does once, such as making a layer, changes the state that it is guarded on.
            was_said = self._slow_lines.get(unaccounted.line)
            is_lasting = was_said is not None or not guards.failures(given.found)
            self._slow_lines[unaccounted.line] = is_lasting
            if is_lasting and not was_said:
                warn(unaccounted.message(self.name), line=unaccounted.line)
        self._is_repeatable = self.can_skip_python(traced)
        variant = _Variant(traced.entry(given.found) if self._is_repeatable else returning(guards, _RUN_PYTHON), guards)
        if self._is_repeatable and traced.sizing is not None:
            family.variants = variant, *family.variants[: _VARIANTS_KEPT - 1]
        self._traces[call.key] += 1
        self._keep(call.key, variant)

    def _keep(self, key: Key, variant: _Variant) -> None:
        self._variants[key] = variant, *self._variants.get(key, ())[: _VARIANTS_KEPT - 1]
        for dropped in evict(self._variants, _SIGNATURES_KEPT):
            self._traces.pop(dropped, None)

    def _unkey(self, value: Any, watcher: Watcher) -> None:
        """A container that the call appends to would make a new key each time, and a large one a slow key."""
        if id(value) in self.unkeyed:
            return
        if type(value) in (list, dict):
            has_grown = len(value) > len(watcher.writes.initial(value)) and type(value) is list
            is_large = len(value) > _MOST_ITEMS_KEYED and not self.unkeyed.holds_arrays(value)
            if has_grown or (is_large and not tree.leaves(value, Tensor)):
                self.unkeyed.add(value, watcher.writes.initial(value))
                return
        for part in parts_of(value):
            self._unkey(part, watcher)

    def _note_retrace(self, call: Call, failures: Sequence[str]) -> None:
        """New shapes are expected. What else keeps changing is worth a warning."""
        changed = failures[0] if failures else None
        key, last, self._last_key = call.key, self._last_key, call.key
        is_alike = len(last) == len(key) and last[0] is key[0] and _specs(last) == _specs(key)
        if changed is None and (not is_alike or last == key):  # equal keys come of threads that trace at once
            return
        self._retraces += 1
        if self._retraces != _RETRACES_BEFORE_WARNING or self._slow_lines:
            return
        if changed is None:
            position = next((at for at, (old, new) in enumerate(zip(last, key)) if old != new), 0)
            changed = "a keyword argument" if _KEYWORDS in key[:position] else f"argument {position}"
        warn(
            f"{self.name} keeps being traced again, which is slow, because {changed} keeps changing. "
            "Keep a value that changes in a Parameter, or pass it as a Tensor or an array."
        )


def give_sizes(call: Call, sizing: Sizing | None) -> None:
    for place, value in enumerate(call.found):
        if sizing is not None and type(value) is Tensor:
            sizing.give(value, place)


def introduced(call: Call, watcher: Watcher) -> Call:
    """Tell the watcher of a call's arguments. Gives the call with stand-ins for those that have them."""
    for value, variable in zip(call.found, watcher.reads.guards.parameters):
        if type(value) is not Tensor and (is_pinned(value) or is_value(value)):  # the key says which it is
            watcher.reads.pin(value, "an argument")
        else:
            watcher.reads.argument(value, variable, "an argument")
    kwargs = {name: watcher.standing_in(value) for name, value in call.kwargs.items()}
    return call._replace(args=tuple(map(watcher.standing_in, call.args)), kwargs=kwargs)


def _specs(key: Key) -> list[Spec]:
    return tree.leaves(key, Spec)


def _forget() -> None:
    for compiled in list(_everyone):
        compiled._variants, compiled._families, compiled._retraces = {}, {}, 0
        compiled._traces.clear()


_everyone: weakref.WeakSet[Compiled] = weakref.WeakSet()
cache.on_clear.append(_forget)
