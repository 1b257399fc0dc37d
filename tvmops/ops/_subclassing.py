"""For primitives that users declare as MindSpore's own are declared."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from ._bind import Primitive


def prim_attr_register(fn: Callable[..., None]) -> Callable[..., None]:
    """Decorates a primitive's `__init__`, so that each argument becomes an attribute."""
    signature = inspect.signature(fn)

    @functools.wraps(fn)
    def initialise(self: Primitive, *args: Any, **kwargs: Any) -> None:
        bound = signature.bind(self, *args, **kwargs)
        bound.apply_defaults()
        for name, value in list(bound.arguments.items())[1:]:
            self.add_prim_attr(name, value)
        fn(self, *args, **kwargs)

    return initialise


class PrimitiveWithInfer(Primitive):
    """A Primitive. Its `infer_shape` and `infer_dtype` are not called, since both follow from what it computes."""


class PrimitiveWithCheck(Primitive):
    """A Primitive. Its `check_shape` and `check_dtype` are not called."""
