"""Tensors made from shapes and numbers, with MindSpore's default dtypes."""

from __future__ import annotations

from ... import prims
from ...ir import dtypes
from ...ir.dtypes import DType, Scalar
from ...ir.graph import Node, building
from ...ir.sizes import is_finite
from ...library import creation as library
from ...library.checks import Ints, Value, require_at_least
from .._promotion import float_dtype, result_dtype


def full(size: Ints, fill_value: Value, *, dtype: DType | None = None) -> Node:
    """A tensor with `fill_value` everywhere, in `dtype` or that of the value."""
    return library.full(size, fill_value, dtype or result_dtype(fill_value))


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
    return library.eye(n, n if m is None else m, dtype or dtypes.float32)


def _number(name: str, value: Value) -> Scalar:
    element = library.single(name, value)
    number = building.evaluate(element).item() if isinstance(element, Node) else element
    if not is_finite(number):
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
    return library.arange(first, stop, stride, dtype or (natural if natural.is_float else dtypes.int64))


def bounded_range(start: Value, end: Value, step: Value, maxlen: int = 1_000_000) -> Node:
    """The numbers from `start` up to `end`, `step` apart. `maxlen` reserves nothing here, and sets no limit."""
    require_at_least("maxlen", maxlen, 1)
    return arange(start, end, step)


def linspace(start: Value, end: Value, steps: int, *, dtype: DType | None = None) -> Node:
    """`steps` evenly spaced numbers from `start` to `end`, both included."""
    return library.linspace(start, end, steps, dtype or float_dtype(start, end))


def logspace(start: Value, end: Value, steps: int, base: float = 10, *, dtype: DType = dtypes.float32) -> Node:
    """`base` to the power of each of `linspace(start, end, steps)`."""
    return library.logspace(start, end, steps, base, dtype)
