"""Tensors made from shapes and numbers. They are formulas of the position, so a fused kernel never stores them."""

from __future__ import annotations

import math

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import DType, Scalar
from ..ir.graph import Node
from ..ir.sizes import whole
from .checks import Ints, Value, as_tuple, require_at_least
from .operands import converted


def single(name: str, value: Value) -> Value:
    """A number as it is, or a tensor's one element."""
    if not isinstance(value, Node):
        return value
    if value.size != 1:
        raise ValueError(f"`{name}` has shape {value.shape}. Pass a number, or a tensor with one element.")
    return prims.reshape(value, ())


def full(shape: Ints, value: Value, dtype: DType) -> Node:
    """A tensor with `value` everywhere."""
    require_at_least("shape", shape, 0)
    return prims.broadcast(converted(single("value", value), dtype), as_tuple(shape))


def eye(rows: int, columns: int, dtype: DType) -> Node:
    """A matrix with ones on its diagonal."""
    shape = rows, columns
    require_at_least("shape", shape, 0)
    return prims.cast(prims.equal(prims.iota(shape, 0), prims.iota(shape, 1)), dtype)


def arange(start: Scalar, stop: Scalar, step: Scalar, dtype: DType) -> Node:
    """The numbers from `start` up to `stop`, `step` apart. They are computed in int64 or float64, and then cast."""
    if not step:
        raise ValueError("the step is 0. Pass a positive or a negative one.")
    if any(isinstance(number, float) for number in (start, stop, step)):
        count, wide = math.ceil((stop - start) / step), dtypes.float64
    else:
        count, wide = -whole((start - stop) // step), dtypes.int64
    return prims.cast(prims.cast(prims.iota((max(count, 0),), 0), wide) * step + start, dtype)


def _spaced(start: Value, end: Value, steps: int) -> Node:
    """In float64. Each half is measured from its own end, so that both ends are exact."""
    require_at_least("steps", steps, 1)
    first = converted(single("start", start), dtypes.float64)
    last = converted(single("end", end), dtypes.float64)
    if steps == 1:
        return prims.reshape(first, (1,))
    place = prims.cast(prims.iota((steps,), 0), dtypes.float64)
    half_step = (last * 0.5 - first * 0.5) / (steps - 1)  # the whole span may overflow
    is_early = place < steps / 2
    return prims.select(is_early, first, last) + half_step * (2 * prims.select(is_early, place, place - (steps - 1)))


def linspace(start: Value, end: Value, steps: int, dtype: DType) -> Node:
    """`steps` evenly spaced numbers from `start` to `end`, both included."""
    return prims.cast(_spaced(start, end, steps), dtype)


def logspace(start: Value, end: Value, steps: int, base: float, dtype: DType) -> Node:
    """`base` to the power of each of `linspace(start, end, steps)`."""
    return prims.cast(prims.power(base, _spaced(start, end, steps)), dtype)
