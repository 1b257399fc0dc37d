"""Writes scalar operations as plain expressions that stock TVM compiles, for any of its targets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tvm import tirx

from ..builder import Builder
from ..deferred import T, made
from ..values import Operand, Val, bits_of

_TVM_NAMES = {"rint": "nearbyint", "exp_nonpositive": "exp", "fabs": "abs", "pow": "power"}
_ONLY_IN_C = ("expm1", "erfc", "fmod")
_TANH_SERIES = (-17 / 315, 2 / 15, -1 / 3, 1.0)
_TANH_SERIES_HOLDS = {"float32": 2.0**-3, "float64": 2.0**-7}


class StockBuilder(Builder):
    """It writes no statements. `keep(expression)` gives a value a compute of its own, and returns a read of that."""

    has_fma = writes_own_math = False

    def __init__(self, keep: Callable[[Any], Any]) -> None:
        super().__init__()
        self._keep = keep

    def bind(self, expr: Any, dtype: str, lanes: int = 1, pure: bool = True, name: str = "") -> Val:
        return Val(self, made(expr), dtype)

    def repeat(
        self, step: Callable[..., Sequence[Val]], state: Sequence[Val], going: Callable[..., Val], most: int
    ) -> Sequence[Val]:
        for _ in range(most):
            state = [self.bind(self._keep(value.expr), value.dtype) for value in step(*state)]
        return state

    def is_nan(self, value: Val) -> Val:
        return self.apply(T.isnan, value, dtype="bool")

    def invert(self, value: Val) -> Val:
        if value.dtype != "bool":
            return super().invert(value)
        return value.to("int8").equals(0)  # TVM would turn `not a == b` into a comparison that NaN fails

    def rounded_product(self, left: Val, right: Val) -> Val:
        return self.apply(T.Mul, left, right)

    def fma(self, left: Operand, right: Operand, addend: Operand) -> Val:
        return self.multiply(left, right) + addend

    def wrapping(self, op: str, left: Operand, right: Operand) -> Val:
        """TVM lets LLVM assume that types of 32 bits and more never overflow, which makes an unsigned `0 - x` zero."""
        first, second = self.matched(left, right)
        wide = "uint64" if (op, first.dtype) == ("mul", "uint32") else "int64"
        wide = first.dtype if bits_of(first.dtype) < 32 else wide
        node = {"add": T.Add, "sub": T.Sub, "mul": T.Mul}[op]
        return self.apply(node, first.to(wide), second.to(wide)).to(first.dtype)

    def intrinsic(self, name: str, *operands: Operand) -> Val:
        values = self.matched(*operands)
        dtype, arguments = values[0].dtype, [made(value.expr) for value in values]
        if name in _ONLY_IN_C:
            return Val(self, tirx.call_pure_extern(dtype, name + "f" * (dtype == "float32"), *arguments), dtype)
        return Val(self, getattr(tirx, _TVM_NAMES.get(name, name))(*arguments), dtype)

    def libm(self, name: str, *operands: Val) -> Val:
        result, x = self.intrinsic(name, *operands), operands[0]
        if name != "tanh":
            return result
        series = self.const(_TANH_SERIES[0], x.dtype)  # TVM's own loses its digits near zero
        for coefficient in _TANH_SERIES[1:]:
            series = series * (x * x) + coefficient
        return self.select(abs(x) < _TANH_SERIES_HOLDS[x.dtype], series * x, result)

    def any(self, mask: Val) -> Val:
        return mask

    def half_to_float(self, bits: Val) -> Val:
        return bits.view("float16").to("float32")

    def float_to_half(self, value: Val) -> Val:
        return value.to("float16").view("uint16")
