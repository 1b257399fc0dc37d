"""The number that a model sees for a size while it is exported with dynamic axes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from .steps import ARITHMETIC, COMPARISONS
from .values import Reference


class SizeRecorder(Protocol):
    def compute(self, function: str, *operands: Any) -> Any:
        """Record one of `steps.NUMBER_FUNCTIONS`, and give its result as a Size."""

    def require(self, size: Size) -> Any:
        """Record that the size must always be what it is now, and give that."""


class Size:
    """Arithmetic on it is recorded. It is no subclass of int, so Python cannot get at its value unnoticed."""

    __slots__ = ("recorder", "value", "reference")
    __array_ufunc__ = None  # NumPy's scalars then leave arithmetic to us

    def __init__(self, recorder: SizeRecorder, value: Any, reference: Reference) -> None:
        self.recorder, self.value, self.reference = recorder, value, reference

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Lets `isinstance(size, int)` hold."""
        return type(self.value)

    def fixed(self) -> Any:
        """The value, on condition that it is the same whenever the model runs."""
        return self.recorder.require(self)

    def __index__(self) -> int:
        return self.fixed().__index__()

    def __int__(self) -> int:
        return int(self.fixed())

    def __float__(self) -> float:
        return float(self.fixed())

    def __hash__(self) -> int:
        return hash(self.fixed())

    def __bool__(self) -> bool:
        return self != 0

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.fixed(), dtype)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self.recorder.compute("floordiv", self, other), self.recorder.compute("mod", self, other)

    def __repr__(self) -> str:
        return repr(self.value)

    def __format__(self, format_spec: str) -> str:
        return format(self.value, format_spec)


def _operator(name: str, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Size, *others: Any) -> Any:
        if not all(isinstance(other, int | float | np.number) for other in others):
            return NotImplemented
        result = self.recorder.compute(name, *((*others, self) if reflected else (self, *others)))
        return bool(result.fixed()) if name in COMPARISONS else result

    return method


for _name in (*ARITHMETIC, *COMPARISONS, "neg", "abs", "floor", "ceil"):
    setattr(Size, f"__{_name}__", _operator(_name))
for _name in ARITHMETIC:
    setattr(Size, f"__r{_name}__", _operator(_name, reflected=True))
