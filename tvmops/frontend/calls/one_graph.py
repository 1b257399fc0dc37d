"""Runs a function as one graph even in PyNative mode, where it must behave as if it ran op by op.

There the function's Python runs on every call, and its plan is found by the graph's structure. The Python is skipped
only once a call has shown that nobody could tell: it reached nothing that guards do not cover, changed nothing that
they do, read no value, and left no tensor behind.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from ... import _settings
from ..cells.cell import Cell
from ..tensors import tree
from ..tensors.active import recording, this_thread
from ..tensors.foreign import Foreign, bridged, holds_arrays, numpy_code
from ..tensors.tensor import Tensor
from ..tracing.trace import Trace
from .compiled import Compiled, call_argument
from .guards import Guard, TooMuchState, reach_of
from .jit import Jitted
from .purity import is_self_contained
from .signature import Identity, key_of

_SIGNATURES_KEPT = 256
_EXAMINATIONS = 8  # in a row for one signature; after that its state is taken to change all the time


class _KeepingTrace(Trace):
    """Gives their values to the tensors that the function stored somewhere."""

    def __init__(self, name: str) -> None:
        super().__init__(name=name)
        self._tensors: list[weakref.ref[Tensor]] = []

    def note(self, tensor: Tensor) -> Tensor:
        self._tensors.append(weakref.ref(tensor))
        return tensor

    def call(self, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        try:
            with recording(self):
                result = function(*args, **kwargs)
                result = tree.mapped(lambda leaf: self.node_of(leaf) if isinstance(leaf, Tensor) else leaf, result)
                kept = [tensor for reference in self._tensors if (tensor := reference()) is not None]
                finished = self.finish((result, kept))
            result, values = self.run(finished)[1]
        finally:
            self.close()
        for tensor, value in zip(kept, values):
            tensor._spec, tensor._storage = value._spec, value._storage
        self.is_dynamic |= bool(kept)
        return result


class _History(NamedTuple):
    examinations: int = 0
    clean_under: Sequence[Guard] | None = None  # the state in which a call was found to have no effect of its own


class Whole(Compiled):
    """A callable. Within a trace it is just its function."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        super().__init__(function, name)
        self._histories: dict[Hashable, _History] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Whole, (self.function, self.name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if this_thread.trace is not None:
            return self.function(*args, **kwargs)
        if _settings.current.mode and holds_arrays((*args, *kwargs.values())):
            return _KeepingTrace(self.name).call(self.function, args, kwargs)
        return self.call(args, kwargs)

    def _first_call(self, key: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if not _settings.current.mode:  # GRAPH_MODE is 0
            return super()._first_call(key, args, kwargs)
        history, trace = self._histories.get(key), _KeepingTrace(self.name)
        if history is None:  # many gradients are called only once, so the first call spends nothing on guards
            if len(self._histories) >= _SIGNATURES_KEPT:
                self._histories.clear()
            self._histories[key] = _History()
        elif history.clean_under is not None and _hold(history.clean_under):
            self._histories[key] = _History()
            return super()._first_call(key, args, kwargs)
        elif history.examinations < _EXAMINATIONS:
            guards, given = self._complete_guards(args, kwargs), _contents(args, kwargs)
            result = trace.call(self.function, args, kwargs)
            is_repeatable = not (trace.is_dynamic or trace.has_initialized) and _contents(args, kwargs) == given
            is_clean = is_repeatable and guards is not None and _hold(guards)
            self._histories[key] = _History(history.examinations + 1, guards if is_clean else None)
            return result
        return trace.call(self.function, args, kwargs)

    def _complete_guards(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Sequence[Guard] | None:
        """None if the function can reach anything that guards do not cover."""
        leaves = tree.leaves((args, kwargs))
        tensors = {id(leaf) for leaf in leaves if type(leaf) is Tensor}
        try:
            reach = reach_of(
                {self.name: self.function, "an argument": tuple(x for x in leaves if id(x) not in tensors)}
            )
        except TooMuchState:
            return None
        if not tensors.isdisjoint(map(id, reach.objects)):
            return None  # storing that argument again would look like no change
        return reach.guards if is_self_contained(reach) else None

    def _note_retrace(self, *what: Any) -> None:
        if not _settings.current.mode:
            super()._note_retrace(*what)


def _contents(*arguments: Any) -> object:
    """Changes when a list, dict or dataclass among the arguments does."""
    leaves = [Identity(leaf) for leaf in tree.leaves(arguments)]
    return leaves, key_of(tree.mapped(lambda _: None, arguments), [], call_argument)


def _hold(guards: Iterable[Guard]) -> bool:
    return all(guard.holds() for guard in guards)


class Transformed(Whole):
    """`transform(fn, ...)`, such as the gradient of `fn`. Called with arrays only, it traces `fn` as NumPy code."""

    def __init__(self, transform: Callable[..., Any], fn: Callable[..., Any], name: str) -> None:
        super().__init__(functools.partial(transform, fn), name)
        self._transform, self._fn = transform, fn
        self._on_arrays: Jitted | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Transformed, (self._transform, self._fn, self.name)

    def _on_foreign(self, *args: Any, **kwargs: Any) -> Any:
        fn = self._fn if isinstance(self._fn, Cell | Sequence) else numpy_code().on_tensors(self._fn)
        return bridged(functools.partial(self._transform, fn), args, kwargs)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        trace = this_thread.trace
        if trace is None:
            if holds_arrays((*args, *kwargs.values())) and not tree.leaves((args, kwargs), Tensor):
                self._on_arrays = self._on_arrays or Jitted(self._on_foreign, self.name)
                return self._on_arrays(*args, **kwargs)
        elif trace.has_foreign and tree.leaves((args, kwargs), Foreign):
            return self._on_foreign(*args, **kwargs)
        return super().__call__(*args, **kwargs)
