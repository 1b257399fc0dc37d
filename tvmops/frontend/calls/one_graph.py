"""Runs a function as one graph even in PyNative mode, where it must behave as if it ran op by op."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ... import _settings
from ..tensors.active import this_thread
from ..tensors.tensor import Tensor
from .compiled import Call, Compiled
from .traced_call import TracedCall
from .varying_sizes import Family


class OneGraph(Compiled):
    """A callable. Within a trace it is just its function."""

    _is_new = True

    def __reduce__(self) -> tuple[Any, ...]:
        return OneGraph, (self.function, self.name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if this_thread.trace is not None:
            return self.function(*args, **kwargs)
        if _settings.current.mode and self._gets_arrays(args, kwargs):  # an op takes those, as constants
            with TracedCall(self.new_trace(), None) as traced:
                traced.record(self.function, args, kwargs)
                return traced.run()
        return self.call(args, kwargs)

    def _gets_arrays(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        for value in (*args, *kwargs.values()) if kwargs else args:
            if type(value) is not Tensor and self.unkeyed.holds_arrays(value):
                return True
        return False

    def _watched(self, call: Call, family: Family) -> Any:
        is_new, self._is_new = self._is_new, False
        # Many gradients are called only once, so the first call spends nothing on guards.
        return self._unwatched(call) if is_new and _settings.current.mode else super()._watched(call, family)

    def can_skip_python(self, traced: TracedCall) -> bool:
        is_heard = _settings.current.mode and traced.watcher is not None and traced.watcher.has_spoken
        return not is_heard and super().can_skip_python(traced)

    def _note_retrace(self, call: Call, failures: Sequence[str]) -> None:
        if not _settings.current.mode:  # GRAPH_MODE is 0
            super()._note_retrace(call, failures)
