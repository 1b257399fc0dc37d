"""A function of a function, as a callable."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from ..calls.jit import Jitted
from ..calls.one_graph import OneGraph
from ..cells.cell import Cell
from ..control.sources import has_loops
from ..tensors import foreign, tree
from ..tensors.active import this_thread
from ..tensors.foreign import Foreign, bridged
from ..tensors.tensor import Tensor


class Transformed(OneGraph):
    """`transform(fn, ...)`, such as the gradient of `fn`. Called with arrays only, it traces `fn` as NumPy code."""

    def __init__(self, transform: Callable[..., Any], fn: Callable[..., Any], name: str) -> None:
        super().__init__(functools.partial(transform, fn), name)
        self._transform, self._fn = transform, fn
        self._is_new = not has_loops(fn)  # only a call that is watched compiles them
        self._on_arrays: Jitted | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Transformed, (self._transform, self._fn, self.name)

    def _on_foreign(self, *args: Any, **kwargs: Any) -> Any:
        fn = self._fn if isinstance(self._fn, Cell | Sequence) else foreign.numpy_door().on_tensors(self._fn)
        return bridged(functools.partial(self._transform, fn), args, kwargs)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        trace = this_thread.trace
        if trace is None:
            if self._gets_arrays(args, kwargs) and not tree.leaves((args, kwargs), Tensor):
                self._on_arrays = self._on_arrays or Jitted(self._on_foreign, self.name)
                return self._on_arrays(*args, **kwargs)
        elif trace.has_foreign and tree.leaves((args, kwargs), Foreign):
            return self._on_foreign(*args, **kwargs)
        return super().__call__(*args, **kwargs)
