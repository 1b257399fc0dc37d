"""Tensors made from shapes and numbers. They are formulas of the position, so a fused kernel never stores them."""

from __future__ import annotations

import math

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import DType, Scalar
from ..ir.graph import Node, building
from .checks import Ints, Value, as_tuple, require_at_least
from .promotion import converted, float_dtype, result_dtype


def _single(name: str, value: Value) -> Value:
    if not isinstance(value, Node):
        return value
    if value.size != 1:
        raise ValueError(f"`{name}` has shape {value.shape}. Pass a number, or a tensor with one element.")
    return prims.reshape(value, ())


def full(size: Ints, fill_value: Value, *, dtype: DType | None = None) -> Node:
    """A tensor with `fill_value` everywhere, in `dtype` or that of the value."""
    require_at_least("shape", size, 0)
    value = converted(_single("value", fill_value), dtype or result_dtype(fill_value))
    return prims.broadcast(value, as_tuple(size))


def fill(type: DType, shape: Ints, value: Value) -> Node:
    """A tensor of the given dtype and shape with `value` everywhere."""
    return full(shape, value, dtype=type)


def ones(shape: Ints, dtype: DType | None = None) -> Node:
    """A tensor of ones, in `dtype` or float32."""
    return full(shape, 1.0, dtype=dtype)


def zeros(size: Ints, dtype: DType | None = None) -> Node:
    """A tensor of zeros, in `dtype` or float32."""
    return full(size, 0.0, dtype=dtype)


def new_full(x: Node, size: Ints, fill_value: Value, *, dtype: DType | None = None) -> Node:
    """A tensor with `fill_value` everywhere, in `dtype` or that of `x`."""
    return full(size, fill_value, dtype=dtype or x.dtype)


def new_ones(x: Node, size: Ints, dtype: DType | None = None) -> Node:
    """A tensor of ones, in `dtype` or that of `x`."""
    return new_full(x, size, 1, dtype=dtype)


def new_zeros(x: Node, size: Ints, dtype: DType | None = None) -> Node:
    """A tensor of zeros, in `dtype` or that of `x`."""
    return new_full(x, size, 0, dtype=dtype)


def full_like(input: Node, fill_value: Value, *, dtype: DType | None = None) -> Node:
    """A tensor like `input` with `fill_value` everywhere."""
    return new_full(input, input.shape, fill_value, dtype=dtype)


def fills(x: Node, value: Value) -> Node:
    """A tensor like `x` with `value` everywhere."""
    return full_like(x, value)


def ones_like(input: Node, *, dtype: DType | None = None) -> Node:
    """Ones in the shape of `input`, in `dtype` or its own."""
    return full_like(input, 1, dtype=dtype)


def zeros_like(input: Node, *, dtype: DType | None = None) -> Node:
    """Zeros in the shape of `input`, in `dtype` or its own."""
    return full_like(input, 0, dtype=dtype)


def scalar_to_tensor(input_x: float, dtype: DType = dtypes.float32) -> Node:
    """A number as a 0-d tensor."""
    return prims.constant(input_x, dtype)


def eye(n: int, m: int | None = None, dtype: DType | None = None) -> Node:
    """A matrix of `n` rows and `m` columns with ones on its diagonal, in `dtype` or float32."""
    shape = n, n if m is None else m
    require_at_least("shape", shape, 0)
    return prims.cast(prims.equal(prims.iota(shape, 0), prims.iota(shape, 1)), dtype or dtypes.float32)


def _number(name: str, value: Value) -> Scalar:
    single = _single(name, value)
    number = building.evaluate(single).item() if isinstance(single, Node) else single
    if not math.isfinite(number):
        raise ValueError(f"`{name}` is {number}. Pass a finite number.")
    return number


def arange(start: Value = 0, end: Value | None = None, step: Value = 1, *, dtype: DType | None = None) -> Node:
    """The numbers from `start` up to `end`, `step` apart: int64 if all three are integers. One argument is the end."""
    if end is None:
        start, end = 0, start
    first, stop, stride = _number("start", start), _number("end", end), _number("step", step)
    if stride == 0 or (stop - first) * stride < 0:
        raise ValueError(f"a step of {stride} does not lead from {first} to {stop}. Pass one that does.")
    natural = result_dtype(start, end, step, wrapping=True)
    if natural.is_float:
        count, wide = math.ceil((stop - first) / stride), dtypes.float64
    else:
        count, natural, wide = -int((first - stop) // stride), dtypes.int64, dtypes.int64
    return prims.cast(prims.cast(prims.iota((count,), 0), wide) * stride + first, dtype or natural)


def bounded_range(start: Value, end: Value, step: Value, maxlen: int = 1_000_000) -> Node:
    """The numbers from `start` up to `end`, `step` apart. `maxlen` reserves nothing here, and sets no limit."""
    require_at_least("maxlen", maxlen, 1)
    return arange(start, end, step)


def _spaced(start: Value, end: Value, steps: int) -> Node:
    """In float64. Each half is measured from its own end, so that both ends are exact."""
    require_at_least("steps", steps, 1)
    first = converted(_single("start", start), dtypes.float64)
    last = converted(_single("end", end), dtypes.float64)
    if steps == 1:
        return prims.reshape(first, (1,))
    place = prims.cast(prims.iota((steps,), 0), dtypes.float64)
    half_step = (last * 0.5 - first * 0.5) / (steps - 1)  # the whole span may overflow
    is_early = place < steps / 2
    return prims.select(is_early, first, last) + half_step * (2 * prims.select(is_early, place, place - (steps - 1)))


def linspace(start: Value, end: Value, steps: int, *, dtype: DType | None = None) -> Node:
    """`steps` evenly spaced numbers from `start` to `end`, both included."""
    return prims.cast(_spaced(start, end, steps), dtype or float_dtype(start, end))


def logspace(start: Value, end: Value, steps: int, base: float = 10, *, dtype: DType = dtypes.float32) -> Node:
    """`base` to the power of each of `linspace(start, end, steps)`."""
    return prims.cast(prims.power(base, _spaced(start, end, steps)), dtype)
