"""TVM's scalar operations, on nodes."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence

from ... import prims
from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import PRIMS, Node
from ...library import activation, elementary, rounding
from .terms import Term

_HALF_TO_SINGLE = 2.0**112  # between the exponent biases of float16 and float32


def _unsigned(x: Node) -> Node:
    """The bits of an integer, with zeros above them up to at least 32."""
    bits = 8 * x.dtype.itemsize
    return prims.cast(prims.cast(x, dtypes.named(f"uint{bits}")), dtypes.named(f"uint{max(bits, 32)}"))


def _population(x: Node) -> Node:
    """Counts the set bits of each 2, 4 and 8, and adds the bytes up with a product."""
    count = _unsigned(x)
    ones = dtypes.integer_range(count.dtype)[1]
    for width in 1, 2, 4:
        low = ones // ((1 << width) + 1)
        count = (count & low) + (count >> width & low)
    return prims.cast(count * (ones // 255) >> 8 * (count.dtype.itemsize - 1), x.dtype)


def _leading_zeros(x: Node) -> Node:
    bits, smeared = 8 * x.dtype.itemsize, _unsigned(x)
    for step in range(bits.bit_length() - 1):
        smeared = smeared | smeared >> (1 << step)
    return bits - _population(smeared)


def _fixed_point_product(x: Node, y: Node, left: Node, right: Node, fraction_bits: Node, *_: Node) -> Node:
    """`x * y * 2 ** (left - right - fraction_bits)`, with halves rounded up."""
    x, y, left, right, fraction_bits = (prims.cast(each, dtypes.int64) for each in (x, y, left, right, fraction_bits))
    shift = right + fraction_bits
    return (x << left) * y + prims.shift_left(1, shift - 1) >> shift


def _shift(shift: Callable[..., Node]) -> Callable[[Node, Node], Node]:
    return lambda x, count: shift(x, prims.cast(count, x.dtype))


_PRIMITIVES = """add sub mul div rem floor_div floor_mod pow fma abs maximum minimum copysign floor ceil trunc rint
sqrt exp exp2 log log2 log10 log1p tanh erf sin cos tan asin acos atan atan2
equal less less_equal and or xor not select"""
_ELEMENTARY = "rsqrt", "hypot", "ldexp", "sinh", "cosh", "asinh", "acosh", "atanh"
FUNCTIONS: dict[str, Callable[..., Node]] = {
    **{name: PRIMS[name] for name in _PRIMITIVES.split()},
    **{name: getattr(elementary, name) for name in _ELEMENTARY},
    "sigmoid": activation.sigmoid,
    "nextafter": rounding.nextafter,
    "exp10": lambda x: prims.power(10, x),
    "not_equal": lambda x, y: ~prims.equal(x, y),
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "isnan": lambda x: ~prims.equal(x, x),
    "isinf": lambda x: prims.equal(prims.absolute(x), math.inf),
    "isfinite": lambda x: prims.absolute(x) < math.inf,
    "shift_left": _shift(prims.shift_left),
    "shift_right": _shift(prims.shift_right),
    "popcount": _population,
    "ctpop": _population,
    "clz": _leading_zeros,
    "q_multiply_shift": lambda x, y, q, s: _fixed_point_product(x, y, prims.maximum(s, 0), prims.maximum(-s, 0), q),
    "q_multiply_shift_per_axis": _fixed_point_product,
}


def _half_to_bits(x: Node) -> Node:
    single = prims.cast(x, dtypes.float32)
    bits = prims.bitcast(single, dtypes.uint32)
    if x.dtype is dtypes.bfloat16:
        return bits >> 16
    finite = prims.bitcast(single / _HALF_TO_SINGLE, dtypes.uint32)
    return prims.select(prims.absolute(single) < math.inf, finite, bits) >> 13 & 0x7FFF | bits >> 16 & 0x8000


def _half_from_bits(bits: Node, dtype: DType) -> Node:
    if dtype is dtypes.bfloat16:
        return prims.bitcast(bits << 16, dtypes.float32)
    moved = (bits & 0x7FFF) << 13 | (bits & 0x8000) << 16
    finite, other = (prims.bitcast(each, dtypes.float32) for each in (moved, moved | 0x7F800000))
    return prims.select((bits & 0x7C00) < 0x7C00, finite * _HALF_TO_SINGLE, other)


def _reinterpreted(x: Node, dtype: DType) -> Node:
    """Kernels hold halves as float32, so their bits are computed."""
    if x.dtype.itemsize != dtype.itemsize:
        raise TypeError(f"reinterprets {x.dtype} as {dtype}. Use two types of one width.")
    if dtype.itemsize >= 4 or x.dtype is dtype:
        return prims.bitcast(x, dtype)
    bits = _half_to_bits(x) if x.dtype.is_half else _unsigned(x)
    return _half_from_bits(bits, dtype) if dtype.is_half else bits


def applied(term: Term, operands: Sequence[Node]) -> Node:
    """The value of any term but a variable or a read, given those of its arguments."""
    if term.op == "constant":
        return prims.constant(term.value, term.dtype)
    if term.op == "reinterpret":
        return prims.cast(_reinterpreted(operands[0], term.dtype), term.dtype)
    return prims.cast(operands[0] if term.op == "cast" else FUNCTIONS[term.op](*operands), term.dtype)
