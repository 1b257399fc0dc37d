"""The basic arithmetic, comparisons and conversions."""

from __future__ import annotations

from .. import prims
from .._errors import warn
from ..ir.dtypes import DType
from ..ir.graph import Node
from .checks import Value
from .operands import converted


def add(input: Value, other: Value) -> Node:
    """`input + other`."""
    return prims.add(input, other)


def sub(input: Value, other: Value) -> Node:
    """`input - other`."""
    return prims.sub(input, other)


def mul(input: Value, other: Value) -> Node:
    """`input * other`."""
    return prims.mul(input, other)


def div(input: Value, other: Value) -> Node:
    """`input / other`. Integers truncate, and give 0 where `other` is 0."""
    return prims.div(input, other)


def neg(input: Node) -> Node:
    """`-input`."""
    return prims.neg(input)


def square(input: Node) -> Node:
    """`input * input`."""
    return input * input


def sqrt(input: Node) -> Node:
    """The square root."""
    return prims.sqrt(input)


def exp(input: Node) -> Node:
    """e to the power of `input`."""
    return prims.exp(input)


def log(input: Node) -> Node:
    """The natural logarithm."""
    return prims.log(input)


def erf(input: Node) -> Node:
    """The error function."""
    return prims.erf(input)


def maximum(input: Value, other: Value) -> Node:
    """The larger operand, or NaN where either is NaN."""
    return prims.maximum(input, other)


def minimum(input: Value, other: Value) -> Node:
    """The smaller operand, or NaN where either is NaN."""
    return prims.minimum(input, other)


def equal(input: Value, other: Value) -> Node:
    """`input == other`."""
    return prims.equal(input, other)


def not_equal(input: Value, other: Value) -> Node:
    """`input != other`."""
    return ~equal(input, other)


def less(input: Value, other: Value) -> Node:
    """`input < other`."""
    return prims.less(input, other)


def less_equal(input: Value, other: Value) -> Node:
    """`input <= other`."""
    return prims.less_equal(input, other)


def greater(input: Value, other: Value) -> Node:
    """`input > other`."""
    return less(other, input)


def greater_equal(input: Value, other: Value) -> Node:
    """`input >= other`."""
    return less_equal(other, input)


def select(condition: Node, input: Value, other: Value) -> Node:
    """`input` where `condition` holds and `other` elsewhere."""
    return prims.select(condition, input, other)


def cast(input: Value, dtype: DType) -> Node:
    """`input` converted to `dtype`. Floats truncate to integers, and complex numbers keep their real part."""
    if isinstance(input, Node) and input.dtype.is_complex and dtype.kind not in "bc":
        warn(f"Casting {input.dtype} to {dtype} drops the imaginary part. Call real() first if that is meant.")
        input = prims.real(input)
    return converted(input, dtype)
