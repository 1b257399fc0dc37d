"""What layers share: checks of their constructors' arguments, and making their Parameters."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._errors import explained
from ...common.initializer import initializer
from ...frontend.cells.cell import Cell
from ...frontend.tensors.parameter import Parameter
from ...frontend.tracing.coercion import RULES


def require_type(annotation: str, **values: object) -> None:
    for name, value in values.items():
        RULES[annotation](name, value)


def require_counts(**counts: int) -> None:
    require_type("int", **counts)
    for name, count in counts.items():
        if count < 1:
            raise ValueError(f"`{name}` is {count}. Pass 1 or more.")


def number(layer: Cell, name: str, value: Any) -> Any:
    """`value`, unless it is no number."""
    if isinstance(value, bool) or not isinstance(value, int | float | np.number):
        raise explained(TypeError(f"`{name}` is {value!r}. Pass a number."), type(layer).__name__)
    return value


def weight(init: Any, shape: Any, dtype: Any, trained: bool = True) -> Parameter:
    return Parameter(initializer(init, shape, dtype), requires_grad=trained)
