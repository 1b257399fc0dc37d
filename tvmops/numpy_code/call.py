"""Calls a function of arrays through its graph."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._errors import explained, warn
from ..frontend.calls.compiled import Call, Compiled, Key, give_sizes, introduced
from ..frontend.calls.signature import Unkeyed
from ..frontend.calls.traced_call import TracedCall
from ..frontend.calls.varying_sizes import Sizing
from ..frontend.control.flow import Stalled
from ..frontend.effects.guards import Guards
from ..frontend.effects.sites import current
from ..frontend.tensors import tree
from ..frontend.tensors.active import recording
from ..frontend.tensors.foreign import Foreign, unwrapped
from ..frontend.tensors.tensor import Tensor
from ..frontend.tracing.numbers import Number
from ..frontend.tracing.trace import Trace
from .array import TracedArray
from .boundary import Boundary
from .dispatch import Lacking, trace
from .watcher import ArrayWatcher

_OVERLAP = "writes to an array that overlaps another one that it uses"
_OVERLAP_CURE = "Pass one array, and slice it inside."


class ArrayCall(Compiled):
    """Its entries get the call's `Boundary` last."""

    is_numpy = True

    def __init__(self, function: Callable[..., Any], name: str, unkeyed: Unkeyed | None = None) -> None:
        super().__init__(function, name, unkeyed)
        # By subject, the captured arrays that have been seen to change, and whether the function itself writes them.
        self._varying: dict[str, bool] = {}
        self._needed_as_constants: set[str] = set()
        self._has_overlapped = self._traces_constants = False
        self._stalled: set[Key] = set()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        call = self.call_for(args, kwargs)
        try:
            return self.dispatch(call)
        finally:
            call.found[-1].write_back()

    def call_for(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        boundary = Boundary()
        _, _, key, found, _ = self.signature(args, kwargs, boundary.tensor_for)
        return Call(args, kwargs, (*key, *[passed.form for passed in boundary.passed.values()]), [*found, boundary])

    def prepared(
        self, trace: Trace, call: Call, must_watch: bool, sizing: Sizing | None = None
    ) -> tuple[Call, ArrayWatcher]:
        *arguments, boundary = call.found
        # A guard that failed may have passed a captured array.
        boundary.passed = {key: x for key, x in boundary.passed.items() if any(x.tensor is each for each in arguments)}
        give_sizes(call, sizing)
        with recording(trace):
            watcher = ArrayWatcher(trace, guards := Guards(len(call.found)), boundary, self._varying)
        watcher.traces_constants = self._traces_constants
        if trace.may_stall:
            watcher.on_constants_written = functools.partial(setattr, self, "_traces_constants", True)
        watcher.reads.argument(boundary, guards.parameters[-1], "the arguments")
        return introduced(call._replace(found=arguments), watcher)._replace(found=call.found), watcher

    def dispatch(self, call: Call) -> Any:
        return self._in_numpy(call) if self._stalled and call.key in self._stalled else super().dispatch(call)

    def again(self, call: Call) -> Any:
        return self(*call.args, **call.kwargs)

    def new_trace(self) -> Trace:
        made = super().new_trace()
        made.may_stall = True
        return made

    def _in_numpy(self, call: Call) -> Any:
        call.found[-1].discard_copies()
        return self.function(*call.args, **call.kwargs)

    def after_fault(self, call: Call) -> Any:
        is_numpy = getattr(self.function, "__name__", "") != "_on_foreign"
        return self._in_numpy(call) if self.has_compiled_python and is_numpy else super().after_fault(call)

    def after_stall(self, call: Call, stall: Stalled) -> Any:
        self._leave_to_numpy(call, stall)
        return self._in_numpy(call)

    def _leave_to_numpy(self, call: Call, stall: Stalled) -> None:
        is_first, self._stalled = not self._stalled, {call.key, *self._stalled}
        if is_first:
            reason = f"it would take too long to trace, since this loop {stall.reason}"
            warn(f"{self.name} runs in NumPy: {reason}.\n  at {stall.line}", line=stall.line)

    def _note_retrace(self, call: Call, failures: Sequence[str]) -> None:
        self._varying = {**dict.fromkeys(set(failures) - self._needed_as_constants, False), **self._varying}
        super()._note_retrace(call, failures)

    def _keep_constant(self, subjects: set[str]) -> None:
        self._needed_as_constants |= subjects
        self._varying = {subject: x for subject, x in self._varying.items() if subject not in subjects}

    def instead(self, traced: TracedCall, call: Call, error: Exception | None) -> Callable[[], Any] | None:
        watcher = traced.watcher
        assert isinstance(watcher, ArrayWatcher)
        if watcher.flow is not None and watcher.flow.stalled is not None:
            self._leave_to_numpy(call, watcher.flow.stalled)
        if watcher.has_overlap():
            if not watcher.undo():
                raise explained(ValueError(f"{self.name} {_OVERLAP}. {_OVERLAP_CURE}"), "jit")
            if not self._has_overlapped:
                self._has_overlapped = True
                warn(f"{self.name} {_OVERLAP}, so NumPy runs it, which is slow. {_OVERLAP_CURE}")
            return functools.partial(self.function, *call.args, **call.kwargs)
        if isinstance(error, Lacking) and watcher.made_inputs and watcher.undo():  # NumPy could do that on constants
            self._keep_constant(watcher.made_inputs)
            return functools.partial(self, *call.args, **call.kwargs)
        return None

    def is_worth_keeping(self, traced: TracedCall) -> bool:
        watcher = traced.watcher
        assert isinstance(watcher, ArrayWatcher)
        if watcher.flow is not None and watcher.flow.stalled is not None:
            return False
        new = watcher.written.keys() - self._varying.keys() - self._needed_as_constants
        self._varying.update(dict.fromkeys(new, True))
        # Python may have read one of them, as it can a constant at no cost.
        only_read = {x for x in watcher.made_inputs if traced.trace.is_dynamic and not self._varying.get(x, True)}
        self._keep_constant(only_read)
        return not (new or only_read)


def as_traced(values: Any) -> Any:
    return tree.mapped(lambda leaf: TracedArray(leaf, is_scalar=False) if type(leaf) is Tensor else leaf, values)


def on_tensors(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of arrays as one of Tensors, for a transform such as `grad`."""

    def call(*args: Any, **kwargs: Any) -> Any:
        return unwrapped(current.observer.bound(function, *as_traced((args, kwargs)))())

    return call


def _as_stored(leaf: Any) -> Any:
    if type(leaf) is TracedArray and leaf.undecided:
        return leaf.base_tensor
    if type(leaf) is Number:
        return trace().tensor_for(leaf.node)
    return Tensor(leaf) if type(leaf) is np.ndarray else leaf


def exportable(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of arrays as one of Tensors, provided that a graph can do all that it does."""

    def call(*args: Any) -> Any:
        watcher, given = ArrayWatcher(trace(), Guards(0), None), as_traced(args)
        before = [(array, array.shape) for array in tree.leaves(given, Foreign)]
        watcher.reads.pin(given, "an argument")
        watcher.glance(given)
        try:
            result = watcher.run(function, given, {})
            changes = bool(watcher.writes.log) or any(array.shape != shape for array, shape in before)
        finally:
            watcher.undo()
        if watcher.unaccounted or changes:
            reason = watcher.unaccounted.reason if watcher.unaccounted else "changes Python objects"
            raise ValueError(
                f"the function {reason}, which a file cannot repeat. Pass such values as arrays, and return results."
            )
        return unwrapped(tree.mapped(_as_stored, result))

    return call
