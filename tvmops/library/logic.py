"""Logical and bitwise operations. To the logical ones, every value but zero is true."""

from __future__ import annotations

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .checks import Value
from .operands import converted


def _truth(value: Value) -> Node:
    return converted(value, dtypes.bool_)


def logical_and(input: Value, other: Value) -> Node:
    """Whether both are true."""
    return _truth(input) & _truth(other)


def logical_or(input: Value, other: Value) -> Node:
    """Whether either is true."""
    return _truth(input) | _truth(other)


def logical_xor(input: Value, other: Value) -> Node:
    """Whether exactly one is true."""
    return _truth(input) ^ _truth(other)


def logical_not(input: Value) -> Node:
    """Whether `input` is false."""
    return ~_truth(input)


def bitwise_and(input: Value, other: Value) -> Node:
    """`input & other`."""
    return prims.and_(input, other)


def bitwise_or(input: Value, other: Value) -> Node:
    """`input | other`."""
    return prims.or_(input, other)


def bitwise_xor(input: Value, other: Value) -> Node:
    """`input ^ other`."""
    return prims.xor(input, other)


def invert(x: Node) -> Node:
    """Flips every bit."""
    return ~x


def bitwise_left_shift(input: Value, other: Value) -> Node:
    """`input << other`. A count outside the dtype's width shifts every bit out."""
    return prims.shift_left(input, other)


def bitwise_right_shift(input: Value, other: Value) -> Node:
    """`input >> other`, which keeps the sign. A count outside the dtype's width shifts every bit out."""
    return prims.shift_right(input, other)
