"""Random tensors and dropout. Each op's first argument is the generator's state, which it advances."""

from __future__ import annotations

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import DType
from ..ir.graph import Node, Shape
from .checks import Ints, Value, as_tuple, require_float, require_probability
from .generator import Generator
from .operands import converted, working_dtype


def _float_dtype(dtype: DType) -> DType:
    if not dtype.is_float:
        raise ValueError(f"the dtype is {dtype}. Pass a float type.")
    return dtype


def _shape_around(shape: Ints, *operands: Value) -> Shape:
    return prims.broadcast_shapes(as_tuple(shape), *(each.shape for each in operands if isinstance(each, Node)))


def standard_uniform(state: Node, shape: Ints, dtype: DType) -> Node:
    """Uniform from 0 up to 1."""
    return Generator(state, as_tuple(shape)).uniform(_float_dtype(dtype))


def standard_normal(state: Node, shape: Ints, dtype: DType) -> Node:
    """Normal with mean 0 and variance 1."""
    return Generator(state, as_tuple(shape)).normal(_float_dtype(dtype))


def uniform(state: Node, shape: Ints, low: Value, high: Value, dtype: DType) -> Node:
    """Floats from `low` up to `high`, which broadcast with `shape`."""
    start, end = (converted(bound, working_dtype(dtype)) for bound in (low, high))
    share = standard_uniform(state, _shape_around(shape, low, high), dtype)
    return prims.cast(prims.fma(prims.cast(share, start.dtype), end - start, start), dtype)


def normal(state: Node, shape: Ints, mean: Value, stddev: Value, dtype: DType) -> Node:
    """Normal with `mean` and `stddev`, which broadcast with `shape`."""
    wide = working_dtype(_float_dtype(dtype))
    drawn = standard_normal(state, _shape_around(shape, mean, stddev), wide)
    return prims.cast(prims.fma(drawn, converted(stddev, wide), converted(mean, wide)), dtype)


def integers(state: Node, shape: Ints, low: int, high: int, dtype: DType) -> Node:
    """Integers from `low` up to but without `high`."""
    if not dtype.is_integer:
        raise ValueError(f"the dtype is {dtype}. Pass an integer type.")
    least, greatest = dtypes.integer_range(dtype)
    if not least <= low < high <= greatest + 1:
        raise ValueError(f"the range is from {low} up to {high}. Pass one that is not empty and fits {dtype}.")
    return prims.cast(Generator(state, as_tuple(shape)).below(high - low), dtype) + low


def bernoulli(state: Node, input: Node, p: Value = 0.5) -> Node:
    """1 with probability `p` and otherwise 0, with the shape and dtype of `input`."""
    generator = Generator(state, input.shape)
    if not isinstance(p, Node):
        require_probability("p", p)
        return prims.cast(generator.chance(p), input.dtype)
    require_float(p)
    if prims.broadcast_shapes(input.shape, p.shape) != input.shape:
        raise ValueError(f"`p` has shape {p.shape}. Pass one that broadcasts to {input.shape}.")
    wide = working_dtype(p.dtype)
    return prims.cast(generator.uniform(wide) < prims.cast(p, wide), input.dtype)


def dropout(state: Node, x: Node, keep_prob: float, shared_axes: int = 0) -> tuple[Node, Node]:
    """Keeps elements with `keep_prob`, divided by that, and the last `shared_axes` whole. Also returns the mask."""
    require_probability("keep_prob", keep_prob)
    kept = Generator(state, (*x.shape[: x.ndim - shared_axes], *[1] * shared_axes)).chance(keep_prob)
    scaled = prims.cast(x, working_dtype(x.dtype)) * (1 / keep_prob if keep_prob else 0)
    return prims.select(kept, prims.cast(scaled, x.dtype), 0), prims.broadcast(kept, x.shape)
