"""Turns an initializer, its name or a number into a tensor's first values."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import checked_size
from .active import this_thread
from .arrays import Array

BY_NAME: dict[str, type[Initializer]] = {}  # lower case, without underscores; `common.initializer` fills it


class Initializer:
    """Fills a new tensor. A subclass defines `_initialize(arr)`, which writes to the ndarray in place."""

    def __init__(self, **kwargs: Any) -> None:
        vars(self).update(kwargs)

    def _initialize(self, arr: Array) -> None:
        raise NotImplementedError(f"{type(self).__name__} fills nothing. Define `_initialize(self, arr)`.")

    def __call__(self, arr: Array) -> None:
        self._initialize(arr)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


def checked_shape(shape: object) -> tuple[int, ...]:
    sizes = tuple(shape) if isinstance(shape, tuple | list) else (shape,)
    if not all(isinstance(size, int | np.integer) and not isinstance(size, bool) and size >= 0 for size in sizes):
        raise ValueError(f"the shape is {shape!r}. Pass an int or a tuple of ints, none of them negative.")
    return tuple(map(int, sizes))


def filled(init: object, shape: object, dtype: DType) -> Array:
    sizes = checked_shape(shape)
    checked_size(sizes)
    if isinstance(init, str):
        kind = BY_NAME.get(init.lower().replace("_", ""))
        if kind is None:
            raise ValueError(f"no initializer is called {init!r}. Pass one of {', '.join(BY_NAME)}.")
        init = kind()
    array = np.zeros(sizes, dtypes.to_numpy(dtype))
    if isinstance(init, int | float | complex | np.number):
        array[...] = init
    elif not isinstance(init, Initializer):
        raise TypeError(f"`init` got {type(init).__name__}. Pass an Initializer, its name or a number.")
    elif array.size:
        if this_thread.trace is not None and this_thread.trace.on_callback:
            this_thread.trace.on_callback(type(init))
        init(array)
    return array
