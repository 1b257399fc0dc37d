"""The values that a kernel computes with. Their operators write code through the builder that made them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Union

from .deferred import T

Number = bool | int | float
Operand = Union["Val", Number]
Int = Union["Val", int]


def type_name(dtype: str, lanes: int) -> str:
    return dtype if lanes == 1 else f"{dtype}x{lanes}"


def bits_of(dtype: str) -> int:
    return 1 if dtype == "bool" else int(dtype.lstrip("abcdefghijklmnopqrstuvwxyz"))


def _method(name: str, reflected: bool = False) -> Callable[[Val, Operand], Val]:
    if reflected:
        return lambda self, other: getattr(self.builder, name)(other, self)
    return lambda self, other: getattr(self.builder, name)(self, other)


class Val:
    """A scalar or a vector. Scalars and Python numbers spread over the lanes of the other operand.

    Integer `+`, `-` and `*` must not overflow (see `Builder.wrapping`); `//` and `%` truncate.
    """

    __slots__ = ("builder", "expr", "dtype", "lanes")

    def __init__(self, builder: Any, expr: Any, dtype: str, lanes: int = 1) -> None:
        self.builder, self.expr, self.dtype, self.lanes = builder, expr, dtype, lanes

    def __bool__(self) -> bool:
        raise TypeError("a kernel's value is not known while its code is written; use select() or when()")

    @property
    def is_float(self) -> bool:
        return self.dtype.startswith("float")

    __add__, __radd__ = _method("add"), _method("add", True)
    __sub__, __rsub__ = _method("subtract"), _method("subtract", True)
    __mul__, __rmul__ = _method("multiply"), _method("multiply", True)
    __truediv__, __rtruediv__ = _method("divide"), _method("divide", True)
    __floordiv__, __rfloordiv__ = _method("divide"), _method("divide", True)
    __mod__, __rmod__ = _method("remainder"), _method("remainder", True)
    __lt__, __gt__ = _method("less"), _method("less", True)
    __le__, __ge__ = _method("less_equal"), _method("less_equal", True)
    __and__, __or__, __xor__ = _method("and_"), _method("or_"), _method("xor")
    __lshift__, __rlshift__ = _method("shift_left"), _method("shift_left", True)
    __rshift__ = _method("shift_right")

    def __neg__(self) -> Val:
        return self.builder.negate(self)

    def __abs__(self) -> Val:
        return self.builder.intrinsic("fabs", self)

    def __invert__(self) -> Val:
        return self.builder.invert(self)

    def equals(self, other: Operand) -> Val:
        return self.builder.apply(T.EQ, self, other, dtype="bool")

    def is_nan(self) -> Val:
        return self.builder.is_nan(self)

    def to(self, dtype: str) -> Val:
        """Convert as C does. A float must fit the integer type."""
        if dtype == self.dtype:
            return self
        return self.builder.bind(T.Cast(type_name(dtype, self.lanes), self.expr), dtype, self.lanes)

    def view(self, dtype: str) -> Val:
        """The same bits as another type of the same width."""
        return self if dtype == self.dtype else self.builder.reinterpret(self, dtype)
