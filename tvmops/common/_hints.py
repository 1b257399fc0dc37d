"""What MindSpore's compiler has to be told. A trace needs none of it, so these change nothing."""

from __future__ import annotations

from typing import Any, TypeVar

T = TypeVar("T")


def mutable(input_data: T, dynamic_len: bool = False) -> T:
    """Returns `input_data`. Tensors in a tuple, list or dict are run-time inputs anyway."""
    return input_data


def jit_class(cls: T) -> T:
    """Returns the class. A compiled function may use any object."""
    return cls


def lazy_inline(fn: Any = None, attrs: Any = None, policy: Any = None) -> Any:
    """Returns the `__init__` that it decorates. Cells with the same ops share their kernels anyway."""
    return lazy_inline if fn is None else fn


class JitConfig:
    """Options of MindSpore's compilers, which `jit` and `Cell.set_jit_config` accept and ignore."""

    def __init__(self, jit_level: str = "", exc_mode: str = "auto", **options: Any) -> None:
        self.jit_config_dict = {"jit_level": jit_level, "exc_mode": exc_mode, **options}
