"""Tests of values: NaN, infinity, sign and closeness."""

from __future__ import annotations

import math

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .checks import Value
from .operands import alike


def _nowhere(x: Node) -> Node:
    prims.require_real(x)
    return prims.constant(False, dtypes.bool_, x.shape)


def isnan(input: Node) -> Node:
    """Whether each element is NaN."""
    return ~prims.equal(input, input)


def isinf(input: Node) -> Node:
    """Whether each element is an infinity."""
    if input.dtype.is_complex:
        return isinf(prims.real(input)) | isinf(prims.imag(input))
    return isposinf(prims.absolute(input))


def isposinf(input: Node) -> Node:
    """Whether each element is positive infinity."""
    return prims.equal(input, math.inf) if input.dtype.is_float else _nowhere(input)


def isneginf(input: Node) -> Node:
    """Whether each element is negative infinity."""
    return prims.equal(input, -math.inf) if input.dtype.is_float else _nowhere(input)


def isfinite(input: Node) -> Node:
    """Whether each element is neither NaN nor an infinity."""
    if input.dtype.is_complex:
        return isfinite(prims.real(input)) & isfinite(prims.imag(input))
    return prims.absolute(input) < math.inf if input.dtype.is_float else ~_nowhere(input)


def signbit(input: Node) -> Node:
    """Whether each element is negative or -0.0."""
    return (prims.copysign(1, input) if input.dtype.is_float else input) < 0


def isclose(input: Value, other: Value, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Node:
    """Whether `|input - other| <= atol + rtol * |other|`. An infinity is close only to itself."""
    x, y = alike(input, other)
    wide = dtypes.float32 if x.dtype.is_float and x.dtype is not dtypes.float64 else dtypes.float64
    x, y = prims.cast(x, wide), prims.cast(y, wide)
    distance = prims.absolute(x - y)
    close = prims.equal(x, y) | (isfinite(distance) & (distance <= prims.absolute(y) * rtol + atol))
    return close | (isnan(x) & isnan(y)) if equal_nan else close


def all_close(input: Value, other: Value, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Node:
    """Whether `isclose` holds everywhere."""
    close = isclose(input, other, rtol, atol, equal_nan)
    if not close.size:
        return prims.constant(True, dtypes.bool_)
    return prims.reshape(prims.reduce_min(close, range(close.ndim)), ())
