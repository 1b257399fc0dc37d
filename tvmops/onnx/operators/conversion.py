"""Changes of element type, and tensors made from attributes and shapes."""

from __future__ import annotations

import math

import numpy as np

from ... import prims
from ...frontend.tensors import arrays
from ...frontend.tensors.arrays import Array
from ...ir import dtypes
from ...ir.graph import Node
from ...ir.sizes import sizes_in
from ...library import arithmetic, combining, creation, indexing
from ...library.checks import require_rank
from ...library.shape import reinterpreted
from ..element_types import ElementType, dtype_for, element_type
from .table import ints, number, op

_EXPONENT_BITS = 0x7F800000


def _power_below(magnitude: Node) -> Node:
    """Of a float32, by dropping its fraction."""
    return prims.bitcast(prims.bitcast(magnitude, dtypes.int32) & _EXPONENT_BITS, dtypes.float32)


def rounded_to_narrow_float(x: Node, element: ElementType, saturate: bool) -> Node:
    """The nearest value of a float type of 8 bits or fewer, with ties to even."""
    limits, x = element.limits, prims.cast(x, dtypes.float32)
    largest, overflow = float(limits.max), float(np.float32(np.inf).astype(element.numpy))
    spacing = combining.clamp(_power_below(x), float(limits.smallest_normal), largest) * float(limits.eps)
    rounded = prims.rint(x / spacing) * spacing
    beyond = prims.copysign(prims.constant(largest if saturate else overflow, x.dtype), x)
    return prims.cast(prims.select(prims.absolute(rounded) > largest, beyond, rounded), element.dtype)


def _rounded_to_power(x: Node, element: ElementType, saturate: bool, mode: str) -> Node:
    x = prims.absolute(prims.cast(x, dtypes.float32))
    below, least, largest = _power_below(x), 2.0**-127, 2.0**127
    is_raised = {"up": x > prims.maximum(below, least), "nearest": x >= prims.maximum(below, least) * 1.5}.get(mode)
    below = prims.maximum(below, least)
    power = below if is_raised is None else prims.select(is_raised, below * 2, below)
    is_valid = prims.equal(x, x) if saturate else (x >= least) & (power <= largest)
    return prims.select(is_valid, prims.minimum(power, largest), math.nan)


@op("Cast")
def cast(x: Node, *, to: int, saturate: int = 1, round_mode: str = "up") -> Node:
    element = element_type(to)
    if not element.narrow:
        return arithmetic.cast(x, element.dtype)
    if element.dtype.is_integer:
        low, high = int(element.limits.min), int(element.limits.max)
        if x.dtype.is_float:  # out of range it is undefined, and ml_dtypes gives 0
            return prims.cast(prims.select((x > low - 1) & (x < high + 1), x, 0), element.dtype)
        return prims.cast((prims.cast(x, dtypes.int32) - low & high - low) + low, element.dtype)
    if not element.limits.nmant:
        return _rounded_to_power(x, element, bool(saturate), round_mode)
    return rounded_to_narrow_float(x, element, bool(saturate))


@op("CastLike")
def cast_like(x: Node, like: Node, *, to: int = 0, saturate: int = 1, round_mode: str = "up") -> Node:
    """The reader sets `to` where `like` only holds a narrower type."""
    return cast(x, to=to, saturate=saturate, round_mode=round_mode) if to else arithmetic.cast(x, like.dtype)


@op("BitCast")
def bit_cast(x: Node, *, to: int) -> Node:
    element = element_type(to)
    if not element.narrow and x.dtype.itemsize == element.dtype.itemsize:
        if x.dtype.itemsize >= 4:
            return reinterpreted(x, element.dtype)
        if not (x.dtype.is_float or element.dtype.is_float):
            return prims.cast(x, element.dtype)
    raise NotImplementedError(f"tvmops cannot view {x.dtype.name} as {element.name}. Use types of 32 or 64 bits.")


@op("Constant")
def constant(
    *,
    value: Array | None = None,
    sparse_value: Array | None = None,
    value_float: float | None = None,
    value_floats: list[float] | None = None,
    value_int: int | None = None,
    value_ints: list[int] | None = None,
) -> Array:
    forms = [value, sparse_value, value_float, value_floats, value_int, value_ints]
    given = [(x, dtype) for x, dtype in zip(forms, [None] * 2 + [np.float32] * 2 + [np.int64] * 2) if x is not None]
    if len(given) != 1:
        raise ValueError(f"it has {len(given)} values. Give it one.")
    return np.asarray(*given[0])


@op("ConstantOfShape")
def constant_of_shape(shape: Node, *, value: Array | None = None) -> Node:
    if value is None:
        return creation.full(ints(shape), 0, dtypes.float32)
    return creation.full(ints(shape), value.item(), arrays.dtype_of(value))


@op("Shape")
def shape(x: Node, *, start: int = 0, end: int | None = None) -> Array | Node:
    part = x.shape[start:end]
    return indexing.stacked(part, dtypes.int64) if sizes_in(part) else np.array(part, np.int64)


@op("Size")
def size(x: Node) -> Node:
    return prims.constant(x.size, dtypes.int64)


@op("Range")
def arange(start: Node, limit: Node, delta: Node, *, stash_type: int = 1) -> Node:
    return creation.arange(number(start), number(limit), number(delta), start.dtype)


@op("EyeLike")
def eye_like(x: Node, *, dtype: int = 0, k: int = 0) -> Node:
    require_rank("input", x, 2)
    on_diagonal = prims.equal(prims.iota(x.shape, 0) + k, prims.iota(x.shape, 1))
    return prims.cast(on_diagonal, dtype_for(dtype) if dtype else x.dtype)
