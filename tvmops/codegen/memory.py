"""Where a kernel keeps values: variables and arrays. A builder makes both."""

from __future__ import annotations

from typing import Any

from tvm import ir

from .deferred import Deferred, Register, T
from .values import Int, Operand, Val, type_name


def pointer_to(dtype: str) -> Any:
    return ir.PointerType(ir.PrimType(dtype), "global")


class Variable:
    """A mutable scalar or vector, which ends up in registers."""

    def __init__(self, initial: Val) -> None:
        self._builder, self.dtype, self.lanes = initial.builder, initial.dtype, initial.lanes
        self.register = Register(type_name(self.dtype, self.lanes), self._builder.fresh_name("var"))
        self._builder.emit(self.register.allocation)
        self.set(initial)

    def get(self) -> Val:
        return self._builder.bind(self.register.value, self.dtype, self.lanes, pure=False)

    def set(self, value: Operand) -> None:
        self._builder.emit(Deferred(self.register.store, self._builder.spread(value, self.lanes, self.dtype).expr))


class Array:
    """Memory of one element type. LLVM takes two Arrays never to overlap, so reach each byte through one only."""

    def __init__(self, builder: Any, buffer: Any, dtype: str) -> None:
        self.builder, self.buffer, self.dtype = builder, buffer, dtype

    def at(self, index: Int, lanes: int = 1) -> Any:
        """The TIR index of `lanes` neighbouring elements."""
        first = self.builder.spread(index, 1, "int64")
        return first.expr if lanes == 1 else T.Ramp(first.expr, T.IntImm(first.dtype, 1), lanes)

    def load(self, index: Int, lanes: int = 1) -> Val:
        return self.builder.bind(T.BufferLoad(self.buffer, [self.at(index, lanes)]), self.dtype, lanes, pure=False)

    def store(self, index: Int, value: Operand) -> None:
        stored = value if isinstance(value, Val) else self.builder.const(value, self.dtype)
        self.builder.emit(T.BufferStore(self.buffer, stored.expr, [self.at(index, stored.lanes)]))

    def pointer(self, index: Int) -> Any:
        return T.address_of(T.BufferLoad(self.buffer, [self.at(index)]))
