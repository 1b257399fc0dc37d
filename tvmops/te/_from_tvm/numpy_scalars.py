"""Since NumPy 2.6 a scalar has `__dlpack__`, so TVM takes it for a tensor. `tvm.topi` passes it many."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from ..._host import import_quietly
from ...frontend.tensors import tree

# The modules through which expressions and tensors are built, and what each calls TVM's native functions.
_BUILDERS = {
    "tvm.ir._overload_prim_expr": "_prim_ffi_api",
    "tvm.runtime.object_generic": "_ffi_node_api",
    "tvm.te.operation": "_ffi_api",
}


def _number(leaf: Any) -> Any:
    return leaf.item() if isinstance(leaf, np.generic) else leaf


def _taking_numbers(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: function(*tree.mapped(_number, args))


class _Functions:
    def __init__(self, module: object) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return _taking_numbers(getattr(self._module, name))


@contextmanager
def scalars_as_numbers() -> Iterator[None]:
    with ExitStack() as undoing:

        def wrap(holder: object, name: str, wrapper: Callable[[Any], Any]) -> None:
            undoing.callback(setattr, holder, name, original := getattr(holder, name))
            setattr(holder, name, wrapper(original))

        if hasattr(np.float64, "__dlpack__"):
            wrap(import_quietly("tvm_ffi").Object, "__init_handle_by_constructor__", _taking_numbers)
            for module, name in _BUILDERS.items():
                wrap(import_quietly(module), name, _Functions)
        yield
