"""Calls a function through its graph: traced on first sight, and run from a prepared plan after that."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ... import _settings
from ..._errors import explained, warn
from ...compiler.targets import current_backend
from ...runtime import cache
from ..tensors import tree
from ..tensors.active import recording
from ..tensors.arrays import is_foreign
from ..tensors.spec import Spec
from ..tensors.tensor import Tensor, borrowed_tensor
from ..tracing.trace import Recording, Trace, move_to
from .entry import STALE, Entry, entry_for, guarded
from .guards import Guard, Opaque, TooMuchState, guards_for
from .signature import AsArgument, key_of

_SIGNATURES_KEPT = 256
_VARIANTS_KEPT = 8
_RETRACES_BEFORE_WARNING = 8
_KEYWORDS = object()  # in a key, it precedes the keyword arguments
_TRACE_AGAIN = object()  # returned by the entry of a call that reads values


@contextmanager
def traced(
    trace: Trace, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], as_argument: AsArgument
) -> Iterator[tuple[Recording, list[Tensor]]]:
    """Call `function` on stand-ins. Gives the recording and the run-time arguments, and then closes the trace."""
    arguments: list[Tensor] = []

    def stand_in(leaf: Any) -> Any:
        if isinstance(leaf, slice):
            return slice(*map(stand_in, (leaf.start, leaf.stop, leaf.step)))
        tensor = leaf if type(leaf) is Tensor else as_argument(leaf)
        if tensor is None:
            return leaf
        arguments.append(tensor)
        return trace.argument(tensor, len(arguments) - 1)

    try:
        args, kwargs = tree.mapped(stand_in, (tuple(args), dict(kwargs)))
        with recording(trace):
            finished = trace.finish(function(*args, **kwargs))
        yield finished, arguments
    finally:
        trace.close()
        arguments.clear()  # `stand_in` is a cycle, which would keep them until the next garbage collection


def moved_to_device(tensors: Sequence[Tensor]) -> bool:
    """Move arguments to the current device. Says whether that changed any, and with it the call's key."""
    memory, specs = current_backend().device.memory, [tensor._spec for tensor in tensors]
    for tensor in tensors:
        move_to(tensor, memory)
    return specs != [tensor._spec for tensor in tensors]


def call_argument(leaf: Any) -> Tensor | None:
    """A Parameter stays itself in a traced call, since its name and flags matter there."""
    if isinstance(leaf, np.ndarray):
        message = f"an argument is an ndarray of shape {leaf.shape}. Wrap it as Tensor(array), or call through `jit`."
        raise explained(TypeError(message), "graph mode")
    return borrowed_tensor(leaf) if is_foreign(leaf) else None


class _Variant(NamedTuple):
    entry: Entry
    guards: Sequence[Guard]


class Compiled(Opaque):
    """The plans of one function. Threads may share it: a race at worst traces twice."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self.function, self.name = function, name
        self._variants: dict[Hashable, tuple[_Variant, ...]] = {}
        self._retraces = 0
        self._last_key: tuple[Hashable, ...] = ()
        _everyone.add(self)

    def guarded(self) -> Iterable[object]:
        return (self.function,)

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self.function, self.name)

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        tensors: list[Tensor] = []
        parts: list[Hashable] = [_settings.current]
        for value in args:
            if type(value) is Tensor:
                tensors.append(value)
                parts.append(value._spec)
            else:
                parts.append(key_of(value, tensors, call_argument))
        if kwargs:
            parts += _KEYWORDS, key_of(kwargs, tensors, call_argument)
        key = tuple(parts)
        for variant in self._variants.get(key, ()):
            result = variant.entry(*tensors)
            if result is _TRACE_AGAIN:
                trace = self._new_trace()
                trace.is_repeated = True
                with traced(trace, self.function, args, kwargs, call_argument) as (finished, _):
                    return trace.run(finished)[1]
            if result is not STALE:
                return result
        return self.call(args, kwargs) if moved_to_device(tensors) else self._first_call(key, args, kwargs)

    def _new_trace(self) -> Trace:
        trace = Trace()
        trace.name = self.name
        return trace

    def _first_call(self, key: tuple[Hashable, ...], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        earlier = self._variants.get(key, ())
        self._note_retrace(key, earlier[0].guards if earlier else None)
        trace = self._new_trace()
        try:
            # Taken before the call, so that a function that changes its own state is traced every time.
            constants = tuple(leaf for leaf in tree.leaves((args, kwargs)) if not is_foreign(leaf))
            guards = guards_for({self.name: self.function, "an argument": constants})
        except TooMuchState:
            guards, trace.is_dynamic = [], True
        with traced(trace, self.function, args, kwargs, call_argument) as (finished, arguments):
            plan, result = trace.run(finished)
            if trace.is_dynamic or self._ran_in_numpy(finished, arguments):
                entry = guarded(guards, len(arguments), _TRACE_AGAIN)
            else:
                entry = entry_for(trace, finished, plan, arguments, guards)
        self._variants[key] = (_Variant(entry, guards), *earlier[: _VARIANTS_KEPT - 1])
        for oldest in list(self._variants)[:-_SIGNATURES_KEPT]:
            self._variants.pop(oldest, None)
        return result

    def _ran_in_numpy(self, finished: Recording, arguments: Sequence[Tensor]) -> bool:
        """Whether Python did work that no plan repeats. Calls would then share one array, or one random draw."""
        is_idle = not (arguments or finished.graph.outputs or finished.graph.writes)
        if is_idle and tree.leaves(finished.result, (np.ndarray, np.generic)):
            warn(f"{self.name} got no array, so nothing in it is compiled. Pass one, such as `np.array(x)` for x.")
        return is_idle or bool(tree.leaves(finished.result, np.ndarray))

    def _note_retrace(self, key: tuple[Hashable, ...], failed: Sequence[Guard] | None) -> None:
        """New shapes are expected. What else keeps changing is worth a warning."""
        last, self._last_key = self._last_key, key
        is_alike = len(last) == len(key) and last[0] is key[0] and _specs(last) == _specs(key)
        if failed is None and (not is_alike or last == key):  # equal keys come of threads that trace at once
            return
        self._retraces += 1
        if self._retraces != _RETRACES_BEFORE_WARNING:
            return
        if failed is None:
            position = next((at for at, (old, new) in enumerate(zip(last, key)) if old != new), 0)
            changed = "a keyword argument" if _KEYWORDS in key[:position] else f"argument {position}"
        else:
            changed = next((guard.subject for guard in failed if not guard.holds()), "a tensor that it captures")
        warn(
            f"{self.name} keeps being traced again, which is slow, because {changed} keeps changing. "
            "Keep a value that changes in a Parameter, or pass it as a Tensor or an array."
        )


def _specs(key: tuple[Hashable, ...]) -> list[Spec]:
    return tree.leaves(key, Spec)


def _forget() -> None:
    for compiled in list(_everyone):
        compiled._variants, compiled._retraces = {}, 0


_everyone: weakref.WeakSet[Compiled] = weakref.WeakSet()
cache.on_clear.append(_forget)
