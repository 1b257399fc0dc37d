"""Real arrays that a traced function captures or counts out, made able to take traced indices."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..frontend.tensors.foreign import Foreign
from .array import asarray


def _holds_traced(values: Any) -> bool:
    return any(isinstance(value, Foreign) for value in (values if type(values) is tuple else (values,)))


def _traced_if_needed(name: str) -> Callable[..., Any]:
    def method(self: Known, *args: Any, **kwargs: Any) -> Any:
        if any(map(_holds_traced, args)):
            return getattr(asarray(self), name)(*args, **kwargs)
        return getattr(np.ndarray, name)(self, *args, **kwargs)

    return method


class Known(np.ndarray[Any, Any]):
    """A view whose methods hand over to the trace. An ndarray's own would ask a traced argument for its values."""

    __getitem__ = _traced_if_needed("__getitem__")
    clip = _traced_if_needed("clip")
    dot = _traced_if_needed("dot")
    searchsorted = _traced_if_needed("searchsorted")
    take = _traced_if_needed("take")

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool | None = None) -> Any:
        if array is self:
            return self
        is_scalar = not array.ndim if return_scalar is None else return_scalar
        return array[()] if is_scalar else array.view(Known)

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))


def known(value: Any) -> Any:
    return value.view(Known) if type(value) is np.ndarray and value.dtype.kind in "biufc" else value
