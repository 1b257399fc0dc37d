"""Lets ops, Cells and transforms take the stand-ins for NumPy arrays, without loading the code that traces those."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from . import tree
from .arrays import is_foreign
from .tensor import Tensor


class Foreign:
    """A traced value with another library's rules. It is made from a Tensor, and gives one as `tensor`."""

    __slots__ = ()

    def __init__(self, tensor: Tensor) -> None:
        raise NotImplementedError

    @property
    def tensor(self) -> Tensor:
        raise NotImplementedError

    def storage(self) -> tuple[Tensor | None, bool]:
        """The tensor that a write to it would change, if it can be written, and whether it is only a view of that."""
        raise NotImplementedError

    def is_void(self) -> bool:
        raise NotImplementedError


def unwrapped(value: Any) -> Any:
    return tree.mapped(lambda leaf: leaf.tensor if isinstance(leaf, Foreign) else leaf, value)


def bridged(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Call a function of Tensors. If it is given foreign values, its results are foreign too."""
    given = tree.leaves((tuple(args), kwargs), Foreign)
    if not given:
        return function(*args, **kwargs)
    result = function(*unwrapped(tuple(args)), **unwrapped(kwargs))
    return tree.mapped(lambda leaf: type(given[0])(leaf) if isinstance(leaf, Tensor) else leaf, result)


def is_array(value: object) -> bool:
    """Whether it is an array of NumPy's, or of another library that speaks DLPack."""
    return isinstance(value, np.ndarray) or is_foreign(value)


def holds_arrays(values: Iterable[object]) -> bool:
    for value in values:
        if type(value) is not Tensor and (type(value) is np.ndarray or any(map(is_array, tree.leaves(value)))):
            return True
    return False


# Gives the package that traces NumPy code. That lies above this one and most programs never need it, so `tvmops`
# passes in a way to import it.
numpy_door: Callable[[], Any]
