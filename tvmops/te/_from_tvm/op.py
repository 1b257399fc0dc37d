"""The op that `from_tvm` returns."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

from ..._errors import explained
from ...frontend.calls.eager import op
from ...frontend.effects.trust import Wrapper
from ...frontend.tensors import tree
from ...ir.graph import Node
from .reader import read
from .translation import translated


class TvmOp(Wrapper):
    """Like every op, it is taken to depend on its arguments alone, so guards do not look into its function."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        name = getattr(function.func if isinstance(function, functools.partial) else function, "__name__", "")
        # A stored model could not run the function again for other sizes.
        self._op = op(self._on_nodes, name if name.isidentifier() else "from_tvm", is_storable=False)

    def _on_nodes(self, *args: Any, keywords: Mapping[str, Any] = {}) -> Any:
        program, result = read(self._function, args, keywords)
        return tree.refilled(result, int, translated(program, tree.leaves((args, keywords), Node)))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        # As one argument, the function's keywords are not taken for MindSpore's spellings of ours.
        return self._op(*args, keywords=kwargs) if kwargs else self._op(*args)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_tvm, (self._function,)


def from_tvm(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Make an op from a function of `tvm.te` tensors, such as `topi.nn.softmax`.

    The op takes the function's arguments, with a Tensor or an array for each `tvm.te` tensor, and returns Tensors.
    It fuses with its neighbours, and works under `grad`, `vmap` and `export`. `fn` runs only while a call is traced,
    and must depend on nothing but its arguments.

        dense = te.from_tvm(topi.nn.dense)
        y = ops.relu(dense(x, weight, bias))
    """
    if not callable(fn) or type(fn).__module__ == "tvm.te.tensor":  # whose tensors can be called
        raise explained(TypeError(f"got a {type(fn).__name__}. Pass a function of tvm.te tensors."), "from_tvm")
    return TvmOp(fn)
