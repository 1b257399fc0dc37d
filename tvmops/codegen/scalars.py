"""Scalar operations with tvmops's semantics, the same on every target and at every vector width."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable

from ..ir import dtypes
from ..ir.dtypes import DType
from . import halves
from .builder import Builder
from .math import FUNCTIONS
from .values import Val, bits_of


def register_type(dtype: DType) -> str:
    """How a kernel holds a value of `dtype`."""
    return "float32" if dtype.is_half else dtype.name


def memory_type(dtype: DType) -> str:
    return "uint16" if dtype.is_half else "uint8" if dtype is dtypes.bool_ else dtype.name


def from_memory(stored: Val, dtype: DType) -> Val:
    if dtype is dtypes.bool_:
        return stored > 0
    if dtype is dtypes.float16:
        return stored.builder.half_to_float(stored)
    return halves.bfloat16_from_bits(stored) if dtype is dtypes.bfloat16 else stored


def to_memory(value: Val, dtype: DType) -> Val:
    if dtype is dtypes.float16:
        return value.builder.float_to_half(value)
    return halves.bfloat16_bits(value) if dtype is dtypes.bfloat16 else value.to(memory_type(dtype))


def from_word(word: Val, dtype: DType) -> Val:
    """The inverse of `dtypes.to_word`."""
    if dtype is dtypes.bool_:
        return word > 0
    if dtype.is_float:
        return word.view("float64") if dtype is dtypes.float64 else word.to("int32").view("float32")
    return word.to(dtype.name)


def rounded(value: Val, dtype: DType) -> Val:
    """Round a float32 to a half type, so that a fused kernel gives the bits that separate ones would."""
    return from_memory(to_memory(value, dtype), dtype) if dtype.is_half else value


def cast(value: Val, dtype: DType) -> Val:
    if dtype is dtypes.bool_:
        return value if value.dtype == "bool" else ~value.equals(0)
    if value.dtype == "bool":
        return value.builder.select(value, value.builder.const(1, register_type(dtype)), 0)
    if dtype.is_integer:
        return _truncate(value, dtype) if value.is_float else value.to(dtype.name)
    if dtype is dtypes.float16 and value.dtype == "float64":
        return rounded(halves.float32_rounded_to_odd(value), dtype)
    return rounded(value.to(register_type(dtype)), dtype)


def _truncate(value: Val, dtype: DType) -> Val:
    """As x86 converts, on every target: through int32 or int64, whose minimum stands for NaN and for overflow."""
    b = value.builder
    if dtype is dtypes.uint64:
        high = value >= 2.0**63
        low = _truncate(b.select(high, value - 2.0**63, value), dtypes.int64)
        return b.select(high, low ^ -(1 << 63), low).to("uint64")
    through = "int64" if dtype in (dtypes.int64, dtypes.uint32) else "int32"
    limit = 2.0 ** (bits_of(through) - 1)
    return b.select(abs(value) < limit, value, -limit).to(through).to(dtype.name)


def _elementary(name: str, *operands: Val) -> Val:
    b = operands[0].builder
    return FUNCTIONS[name](*operands) if b.writes_own_math else b.libm(name, *operands)


def _arithmetic(
    op: str, of_floats: Callable[[Val, Val], Val], of_bools: Callable[[Val, Val], Val]
) -> Callable[..., Val]:
    def compute(left: Val, right: Val) -> Val:
        if left.dtype == "bool":
            return of_bools(left, right)
        return of_floats(left, right) if left.is_float else left.builder.wrapping(op, left, right)

    return compute


def _extreme(pick: Callable[[Builder, Val, Val], Val], of_bools: Callable[[Val, Val], Val]) -> Callable[..., Val]:
    def compute(left: Val, right: Val) -> Val:
        if left.dtype == "bool":
            return of_bools(left, right)
        picked = pick(left.builder, left, right)
        return left.builder.select(left.is_nan(), left, picked) if left.is_float else picked

    return compute


def _comparison(compare: Callable[[Val, Val], Val]) -> Callable[..., Val]:
    return lambda *operands: compare(*(value.to("uint8") if value.dtype == "bool" else value for value in operands))


def _divide_integers(left: Val, right: Val) -> tuple[Val, Val]:
    """Truncating quotient and remainder. The two divisors that would trap are replaced before dividing."""
    b, zero = left.builder, right.equals(0)
    minus_one = right.equals(-1) if left.dtype.startswith("int") else b.const(False, "bool")
    divisor = b.select(zero | minus_one, 1, right)
    quotient = left // divisor
    return b.select(zero, 0, b.select(minus_one, -left, quotient)), left - quotient * divisor


def _truncating_remainder(left: Val, right: Val) -> Val:
    return _elementary("fmod", left, right) if left.is_float else _divide_integers(left, right)[1]


def _floor_divmod(left: Val, right: Val) -> tuple[Val, Val]:
    b = left.builder
    if not left.is_float:
        quotient, rest = _divide_integers(left, right)
        overshot = ~rest.equals(0) & ((rest < 0) ^ (right < 0))
        return b.wrapping("sub", quotient, overshot.to(left.dtype)), rest + b.select(overshot, right, 0)
    # From the exact remainder, as Python does: floor(left / right) is wrong where the division rounds up.
    rest = _elementary("fmod", left, right)
    overshot = ~rest.equals(0) & ((rest < 0) ^ (right < 0))
    ratio = (left - rest) / right
    quotient = b.intrinsic("rint", b.select(overshot, ratio - 1, ratio))
    plain = left / right
    quotient = b.select(
        right.equals(0), plain, b.select(quotient.equals(0), b.intrinsic("copysign", 0, plain), quotient)
    )
    return quotient, b.select(rest.equals(0), b.intrinsic("copysign", 0, right), b.select(overshot, rest + right, rest))


def _power(base: Val, exponent: Val) -> Val:
    if base.is_float:
        return _elementary("pow", base, exponent)
    b = base.builder
    base, exponent = b.matched(base, exponent)

    def step(result: Val, square: Val, remaining: Val) -> tuple[Val, ...]:
        result = b.select((remaining & 1).equals(0), result, b.wrapping("mul", result, square))
        return result, b.wrapping("mul", square, square), remaining >> 1

    state = b.spread(1, base.lanes, base.dtype), base, b.select(exponent < 0, exponent & 1, exponent)
    result, _, _ = b.repeat(step, state, lambda *state: state[-1] > 0, bits_of(base.dtype))
    return b.select((exponent < 0) & ~_absolute(base).equals(1), 0, result)


def _greatest_common_divisor(left: Val, right: Val) -> Val:
    b = left.builder

    def step(dividend: Val, divisor: Val) -> tuple[Val, ...]:
        done = divisor.equals(0)
        return b.select(done, dividend, divisor), b.select(done, 0, _divide_integers(dividend, divisor)[1])

    most = bits_of(left.dtype) * 3 // 2 + 1  # Fibonacci numbers take the longest: 1.44 steps for each bit
    return _absolute(b.repeat(step, b.matched(left, right), lambda _, divisor: ~divisor.equals(0), most)[0])


def _absolute(value: Val) -> Val:
    if value.is_float:
        return abs(value)
    return value.builder.select(value < 0, -value, value) if value.dtype.startswith("int") else value


def _shift(value: Val, count: Val, left: bool) -> Val:
    """A count outside the type's width shifts every bit out."""
    b, last = value.builder, bits_of(value.dtype) - 1
    inside = (count >= 0) & (count <= last)
    count = b.select(inside, count, last)
    if left:
        return b.select(inside, value << count, 0)
    return value >> count if value.dtype.startswith("int") else b.select(inside, value >> count, 0)


def _exact(name: str) -> Callable[..., Val]:
    return lambda *operands: operands[0].builder.intrinsic(name, *operands)


# These pick or flip a value that is already rounded, or give no float.
_NEVER_ROUND: dict[str, Callable[..., Val]] = {
    **dict.fromkeys(("copy", "panel", "winograd"), lambda value, *_: value),
    "neg": Val.__neg__,
    "abs": _absolute,
    "maximum": _extreme(Builder.maximum, operator.or_),
    "minimum": _extreme(Builder.minimum, operator.and_),
    "select": lambda condition, first, second: condition.builder.select(condition, first, second),
    "equal": _comparison(Val.equals),
    "less": _comparison(Val.__lt__),
    "less_equal": _comparison(Val.__le__),
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": Val.__invert__,
    "shift_left": lambda value, count: _shift(value, count, left=True),
    "shift_right": lambda value, count: _shift(value, count, left=False),
    **{name: _exact(name) for name in ("floor", "ceil", "trunc", "rint", "copysign")},
}
_ROUND: dict[str, Callable[..., Val]] = {
    **{name: functools.partial(_elementary, name) for name in FUNCTIONS},
    "add": _arithmetic("add", Val.__add__, operator.or_),
    "sub": _arithmetic("sub", Val.__sub__, operator.xor),
    "mul": _arithmetic("mul", Val.__mul__, operator.and_),
    "div": lambda left, right: left / right if left.is_float else _divide_integers(left, right)[0],
    "rem": _truncating_remainder,
    "floor_div": lambda left, right: _floor_divmod(left, right)[0],
    "floor_mod": lambda left, right: _floor_divmod(left, right)[1],
    "pow": _power,
    "gcd": _greatest_common_divisor,
    "sqrt": _exact("sqrt"),
    "fma": lambda left, right, addend: left.builder.fma(left, right, addend),
}


def compute(op: str, dtype: DType, *operands: Val) -> Val:
    """Apply a scalar operation whose result has type `dtype`."""
    if op == "cast":
        return cast(operands[0], dtype)
    if op == "bitcast":
        return operands[0].view(dtype.name)
    if op in _NEVER_ROUND:
        return _NEVER_ROUND[op](*operands)
    return rounded(_ROUND[op](*operands), dtype)


def identity(b: Builder, combiner: str, dtype: DType) -> Val:
    """The value that a reduction starts from."""
    low, high = (-math.inf, math.inf) if dtype.is_float else dtypes.integer_range(dtype)
    return b.const({"add": 0, "mul": 1, "maximum": low, "minimum": high}[combiner], register_type(dtype))


def running_type(combiner: str, dtype: DType) -> DType:
    """The type in which blocks of a reduction are combined: wide enough that a long sum loses nothing."""
    return dtypes.float64 if dtype.is_float and combiner == "add" else dtype
