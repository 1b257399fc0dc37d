"""`jit`, also under its older name, and `_no_grad`."""

from __future__ import annotations

import contextlib

from ..frontend.calls.jit import jit
from ..frontend.tensors.active import this_thread

ms_function = jit

__all__ = ["jit", "ms_function"]


class _no_grad(contextlib.ContextDecorator):
    """No gradient passes through the results of the ops within. It is also a decorator."""

    def __init__(self) -> None:
        self._outer: list[int] = []

    def __enter__(self) -> None:
        if (trace := this_thread.trace) is not None:
            self._outer.append(trace.without_gradient_at)
            trace.without_gradient_at = trace.open_transforms

    def __exit__(self, *error: object) -> None:
        if (trace := this_thread.trace) is not None:
            trace.without_gradient_at = self._outer.pop()
