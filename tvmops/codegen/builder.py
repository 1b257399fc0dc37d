"""Writes a TIR function statement by statement.

Nodes are made by their constructors and no simplifier ever sees them, so float arithmetic stays exactly as written.
A value is computed once however often it is used, so the code stays linear in size.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tvm import tirx

from .deferred import Block, Deferred, Named, T, realise
from .memory import Array, Variable, pointer_to
from .values import Int, Number, Operand, Val, bits_of, type_name

_UNBOUNDED = 1 << 60  # arrays are addressed by pointer; TIR still wants a length


class Builder(ABC):
    """The part of code generation that all targets share. A target fills in the abstract methods."""

    has_fma = True
    writes_own_math = True  # if not, elementary functions come from `libm`

    def __init__(self) -> None:
        self._blocks = [Block()]
        self._names = 0

    @abstractmethod
    def rounded_product(self, left: Val, right: Val) -> Val:
        """A float product that is never contracted into a following sum."""

    @abstractmethod
    def fma(self, left: Operand, right: Operand, addend: Operand) -> Val:
        """`left * right + addend`, rounded once where `has_fma`."""

    @abstractmethod
    def wrapping(self, op: str, left: Operand, right: Operand) -> Val:
        """Integer "add", "sub" or "mul" modulo the type's range."""

    @abstractmethod
    def intrinsic(self, name: str, *operands: Operand) -> Val:
        """An exact float operation: sqrt, fabs, floor, ceil, trunc, rint or copysign."""

    @abstractmethod
    def libm(self, name: str, *operands: Val) -> Val:
        """A function of the C math library, by its float64 name, called lane by lane."""

    @abstractmethod
    def any(self, mask: Val) -> Val:
        """Whether any lane is true."""

    @abstractmethod
    def half_to_float(self, bits: Val) -> Val:
        """The float32 for the uint16 bits of a float16."""

    @abstractmethod
    def float_to_half(self, value: Val) -> Val:
        """The uint16 bits of the float16 nearest to a float32."""

    # Values

    def fresh_name(self, stem: str) -> str:
        self._names += 1
        return f"{stem}{self._names}"

    def emit(self, statement: Any) -> None:
        self._blocks[-1].append(statement)

    def bind(self, expr: Any, dtype: str, lanes: int = 1, pure: bool = True, name: str = "") -> Val:
        """Compute `expr` here. One that reads memory or other threads is not `pure`. An unused one is dropped."""
        named = Named(expr, type_name(dtype, lanes), name or self.fresh_name("v"), pure, self._blocks[-1])
        self.emit(named)
        return Val(self, named, dtype, lanes)

    def effect(self, expr: Any, dtype: str, lanes: int = 1) -> Val:
        """Compute `expr` here even if its value is never used."""
        value = self.bind(expr, dtype, lanes, pure=False)
        value.expr.uses = 1
        return value

    def const(self, value: Number, dtype: str) -> Val:
        if dtype.startswith("float"):
            return Val(self, T.FloatImm(dtype, float(value)), dtype)
        if value >= 1 << 63:
            return self.const(value - (1 << 64), "int64").view(dtype)
        return Val(self, T.IntImm(dtype, int(value)), dtype)

    def reinterpret(self, value: Val, dtype: str) -> Val:
        return self.bind(T.reinterpret(type_name(dtype, value.lanes), value.expr), dtype, value.lanes)

    def spread(self, value: Operand, lanes: int, dtype: str = "") -> Val:
        """`value` in each of `lanes` lanes; a Python number takes `dtype`."""
        if not isinstance(value, Val):
            value = self.const(value, dtype)
        return value if value.lanes == lanes else Val(self, T.Broadcast(value.expr, lanes), value.dtype, lanes)

    def matched(self, *operands: Operand) -> list[Val]:
        """The operands with one dtype and one lane count. Python ints on their own are int64."""
        values = [operand for operand in operands if isinstance(operand, Val)]
        lanes = max((value.lanes for value in values), default=1)
        return [self.spread(operand, lanes, values[0].dtype if values else "int64") for operand in operands]

    def apply(self, node: Callable[..., Any], *operands: Operand, dtype: str = "") -> Val:
        values = self.matched(*operands)
        return self.bind(node(*(value.expr for value in values)), dtype or values[0].dtype, values[0].lanes)

    def add(self, left: Operand, right: Operand) -> Val:
        for value, other in ((left, right), (right, left)):
            if _is_int(other, 0) and isinstance(value, Val) and not value.is_float:
                return value
        return self.apply(T.Add, left, right)

    def subtract(self, left: Operand, right: Operand) -> Val:
        return self.apply(T.Sub, left, right)

    def multiply(self, left: Operand, right: Operand) -> Val:
        first, second = self.matched(left, right)
        if first.is_float:
            return self.rounded_product(first, second)
        return first if _is_int(right, 1) else second if _is_int(left, 1) else self.apply(T.Mul, first, second)

    def divide(self, left: Operand, right: Operand) -> Val:
        return self.apply(T.Div, left, right)

    def remainder(self, left: Operand, right: Operand) -> Val:
        return self.apply(T.Mod, left, right)

    def ceil_divide(self, left: Int, right: Int) -> Val:
        return self.divide(self.add(left, right) - 1, right)

    def negate(self, value: Val) -> Val:
        if not value.is_float:
            return self.wrapping("sub", 0, value)
        width = bits_of(value.dtype)
        return (value.view(f"int{width}") ^ -(1 << width - 1)).view(value.dtype)

    def less(self, left: Operand, right: Operand) -> Val:
        return self.apply(T.LT, left, right, dtype="bool")

    def less_equal(self, left: Operand, right: Operand) -> Val:
        return self.apply(T.LE, left, right, dtype="bool")

    def invert(self, value: Val) -> Val:
        return self.apply(T.Not if value.dtype == "bool" else T.BitwiseNot, value)

    def and_(self, left: Val, right: Operand) -> Val:
        return self.apply(T.And if left.dtype == "bool" else T.BitwiseAnd, left, right)

    def or_(self, left: Val, right: Operand) -> Val:
        return self.apply(T.Or if left.dtype == "bool" else T.BitwiseOr, left, right)

    def xor(self, left: Val, right: Operand) -> Val:
        if left.dtype == "bool":
            return (left | right) & ~(left & right)  # TVM compares vectors of bools as if they were floats
        return self.apply(T.BitwiseXor, left, right)

    def shift_left(self, left: Operand, right: Operand) -> Val:
        return self.apply(T.LShift, left, right)

    def shift_right(self, left: Operand, right: Operand) -> Val:
        return self.apply(T.RShift, left, right)

    def select(self, condition: Val, if_true: Operand, if_false: Operand) -> Val:
        first, second = self.matched(if_true, if_false)
        lanes = max(condition.lanes, first.lanes)
        parts = (self.spread(value, lanes).expr for value in (condition, first, second))
        return self.bind(T.Select(*parts), first.dtype, lanes)

    def minimum(self, left: Operand, right: Operand) -> Val:
        """`left if left < right else right`: a NaN on either side gives `right`."""
        return self.select(self.less(left, right), left, right)

    def maximum(self, left: Operand, right: Operand) -> Val:
        """`left if left > right else right`: a NaN on either side gives `right`."""
        return self.select(self.less(right, left), left, right)

    def is_nan(self, value: Val) -> Val:
        return ~value.equals(value)

    def is_finite(self, value: Val) -> Val:
        return abs(value) < math.inf

    def ramp(self, first: Int, step: Int, lanes: int, dtype: str = "int64") -> Val:
        return self.bind(T.Ramp(*(self.spread(part, 1, dtype).expr for part in (first, step)), lanes), dtype, lanes)

    def shuffle(self, vectors: Sequence[Val], picks: Sequence[int]) -> Val:
        """The lanes `picks` of `vectors` laid end to end."""
        if len(vectors) == 1 and list(picks) == list(range(vectors[0].lanes)):
            return vectors[0]
        while sum(vector.lanes for vector in vectors) < len(picks):  # TIR wants no more lanes out than in
            vectors = [*vectors, vectors[-1]]
        node = T.Shuffle([vector.expr for vector in vectors], [tirx.IntImm("int32", pick) for pick in picks])
        return self.bind(node, vectors[0].dtype, len(picks))

    def join(self, parts: Sequence[Val]) -> Val:
        return self.shuffle(parts, range(sum(part.lanes for part in parts)))

    def lane(self, value: Val, lane: int) -> Val:
        return value if value.lanes == 1 else self.shuffle([value], [lane])

    # Memory

    def variable(self, initial: Val) -> Variable:
        return Variable(initial)

    def array(self, address: Any, dtype: str, name: str = "") -> Array:
        """The elements at `address`, which is an int64 Val or a TIR pointer."""
        data = T.reinterpret(pointer_to(dtype), address.expr) if isinstance(address, Val) else address
        length, alignment = (tirx.IntImm("int64", _UNBOUNDED),), bits_of(dtype) // 8
        buffer = tirx.decl_buffer(
            length, dtype, name or self.fresh_name("array"), data_alignment=alignment, layout=None
        )
        self.emit(Deferred(lambda pointer: tirx.DeclBuffer(buffer, data=pointer), data))
        return Array(self, buffer, dtype)

    def local_array(self, length: int, dtype: str, scope: str = "local") -> Array:
        """A small array on the stack, or in another TIR storage scope."""
        buffer = tirx.decl_buffer(
            (tirx.IntImm("int64", length),), dtype, self.fresh_name(scope), scope=scope, layout=None
        )
        self.emit(T.AllocBuffer(buffer))
        return Array(self, buffer, dtype)

    # Control flow

    @contextmanager
    def block(self, wrap: Callable[[Any], Any]) -> Iterator[None]:
        """Collect statements, then emit `wrap(statements)`."""
        self._blocks.append(Block())
        yield
        body = self._blocks.pop()
        self.emit(wrap(body))

    @contextmanager
    def loop(
        self, start: Int, stop: Int, step: Int = 1, name: str = "i", kind: Any = tirx.ForKind.SERIAL
    ) -> Iterator[Val]:
        first, last, stride = self.matched(start, stop, step)
        counter = tirx.Var(self.fresh_name(name), first.dtype)
        extent = last.expr if _is_int(start, 0) else T.Sub(last.expr, first.expr)
        increment = None if _is_int(step, 1) else stride.expr
        with self.block(lambda body: T.For(counter, first.expr, extent, kind, body, None, None, increment)):
            yield Val(self, counter, first.dtype)

    @contextmanager
    def when(self, condition: Val) -> Iterator[None]:
        with self.block(lambda body: T.IfThenElse(condition.expr, body, None)):
            yield

    @contextmanager
    def while_(self, condition: Callable[[], Val]) -> Iterator[None]:
        going = self.variable(condition())
        with self.block(lambda body: T.While(going.register.value, body)):
            yield
            going.set(condition())

    def repeat(
        self, step: Callable[..., Sequence[Val]], state: Sequence[Val], going: Callable[..., Val], most: int
    ) -> Sequence[Val]:
        """`state = step(*state)` while `going(*state)`, which is `most` times at most. More steps must do no harm."""
        variables = [self.variable(value) for value in state]
        with self.while_(lambda: self.any(going(*(variable.get() for variable in variables)))):
            for variable, value in zip(variables, step(*(variable.get() for variable in variables))):
                variable.set(value)
        return [variable.get() for variable in variables]

    def rarely(self, mask: Val, usual: Val, exact: Callable[[], Val]) -> Val:
        """`exact()` in the lanes of `mask` and `usual` in the rest; `exact` runs only if some lane needs it."""
        result = self.variable(usual)
        with self.when(self.any(mask)):
            result.set(self.select(mask, exact(), usual))
        return result.get()

    def take_body(self) -> Any:
        """The statements written so far; the builder starts afresh."""
        body, self._blocks = realise(self._blocks[0]), [Block()]
        return body


def _is_int(value: Operand, wanted: int) -> bool:
    return type(value) is int and value == wanted
