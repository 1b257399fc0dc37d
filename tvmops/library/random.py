"""Random tensors and dropout. Each op's first argument is the generator's state, which its binding supplies."""

from __future__ import annotations

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import DType
from ..ir.graph import Node, Shape
from .checks import Ints, Value, as_tuple, require_float, require_rank, require_shape
from .generator import Generator
from .promotion import converted, float_dtype, in_float, working_dtype
from .shape import spread


def require_probability(name: str, value: object) -> None:
    if not isinstance(value, int | float):
        raise TypeError(f"`{name}` is {value!r}. Pass a number from 0 to 1.")
    if not 0 <= value <= 1:
        raise ValueError(f"`{name}` is {value}. Pass a number from 0 to 1.")


def _float_dtype(dtype: DType) -> DType:
    if not dtype.is_float:
        raise ValueError(f"the dtype is {dtype}. Pass a float type.")
    return dtype


def _shape_around(shape: Ints, *operands: Value) -> Shape:
    return prims.broadcast_shapes(as_tuple(shape), *(each.shape for each in operands if isinstance(each, Node)))


def rand(state: Node, *size: Ints, dtype: DType | None = None) -> Node:
    """Uniform from 0 up to 1, in float32 by default."""
    return Generator(state, spread(size)).uniform(_float_dtype(dtype or dtypes.float32))


def randn(state: Node, *size: Ints, dtype: DType | None = None) -> Node:
    """Standard normal, in float32 by default."""
    return Generator(state, spread(size)).normal(_float_dtype(dtype or dtypes.float32))


def randint(state: Node, low: int, high: int, size: Ints, *, dtype: DType | None = None) -> Node:
    """Integers from `low` up to but without `high`, in int64 by default."""
    dtype = dtype or dtypes.int64
    if not dtype.is_integer:
        raise ValueError(f"the dtype is {dtype}. Pass an integer type.")
    least, greatest = dtypes.integer_range(dtype)
    if not least <= low < high <= greatest + 1:
        raise ValueError(f"the range is from {low} up to {high}. Pass one that is not empty and fits {dtype}.")
    return prims.cast(Generator(state, as_tuple(size)).below(high - low), dtype) + low


def rand_like(state: Node, input: Node, *, dtype: DType | None = None) -> Node:
    """Uniform from 0 up to 1, with the shape and by default the dtype of `input`."""
    return rand(state, input.shape, dtype=dtype or input.dtype)


def randn_like(state: Node, input: Node, *, dtype: DType | None = None) -> Node:
    """Standard normal with the shape of `input`, in float32 by default."""
    return randn(state, input.shape, dtype=dtype)


def randint_like(state: Node, input: Node, low: int, high: int, *, dtype: DType | None = None) -> Node:
    """Integers from `low` up to but without `high`, with the shape and by default the dtype of `input`."""
    return randint(state, low, high, input.shape, dtype=dtype or input.dtype)


def standard_normal(state: Node, shape: Ints) -> Node:
    """Standard normal, in float32."""
    return randn(state, shape)


def uniform_int(state: Node, shape: Ints, minval: int, maxval: int) -> Node:
    """Integers from `minval` up to but without `maxval`, in int32."""
    return randint(state, minval, maxval, shape, dtype=dtypes.int32)


def normal(state: Node, shape: Ints, mean: Value, stddev: Value) -> Node:
    """Normal with `mean` and `stddev`, which broadcast with `shape`."""
    dtype = working_dtype(float_dtype(mean, stddev))
    drawn = Generator(state, _shape_around(shape, mean, stddev)).normal(dtype)
    return prims.fma(drawn, converted(stddev, dtype), converted(mean, dtype))


def uniform(state: Node, shape: Ints, minval: Value, maxval: Value, *, dtype: DType = dtypes.float32) -> Node:
    """Floats from `minval` up to `maxval`, which broadcast with `shape`."""
    start, end = (converted(bound, working_dtype(dtype)) for bound in (minval, maxval))
    share = Generator(state, _shape_around(shape, minval, maxval)).uniform(dtype)
    return prims.cast(prims.fma(prims.cast(share, start.dtype), end - start, start), dtype)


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


def _dropped(state: Node, x: Node, keep_prob: float, shared_axes: int = 0) -> tuple[Node, Node]:
    """The result and the Bool mask. The last `shared_axes` are kept or dropped together."""
    require_probability("keep_prob", keep_prob)
    kept = Generator(state, (*x.shape[: x.ndim - shared_axes], *[1] * shared_axes)).chance(keep_prob)
    scaled = prims.cast(x, working_dtype(x.dtype)) * (1 / keep_prob if keep_prob else 0)
    return prims.select(kept, prims.cast(scaled, x.dtype), 0), prims.broadcast(kept, x.shape)


def dropout_with_mask(state: Node, x: Node, keep_prob: float = 0.5) -> tuple[Node, Node]:
    """Keeps each element with `keep_prob`, divided by that. Also returns the mask of 1s and 0s, in the dtype of `x`."""
    require_float(x)
    result, kept = _dropped(state, x, keep_prob)
    return result, prims.cast(kept, x.dtype)


def dropout(state: Node, input: Node, p: float = 0.5) -> Node:
    """While `training`, zeroes each element with probability `p` and divides the rest by `1 - p`."""
    require_probability("p", p)
    return dropout_with_mask(state, input, 1 - p)[0]


def channel_dropout_with_mask(state: Node, x: Node, keep_prob: float, rank: int) -> tuple[Node, Node]:
    """Keeps or drops whole channels, which are the last `rank` axes. Also returns the Bool mask."""
    require_rank("x", x, rank + 2)
    return _dropped(state, x, keep_prob, rank)


def channel_dropout(state: Node, input: Node, p: float, rank: int) -> Node:
    """While `training`, zeroes each channel with probability `p` and divides the rest by `1 - p`."""
    require_probability("p", p)
    require_rank("input", input, *((2, 3) if rank == 1 else (rank + 2,)))
    return _dropped(state, input, 1 - p, rank)[0]


@in_float
def dropout_grad(dy: Node, mask: Node, keep_prob: float = 0.5) -> Node:
    """`dy * mask / keep_prob`."""
    require_probability("keep_prob", keep_prob)
    require_shape("mask", mask, dy.shape)
    return dy * mask * (1 / keep_prob if keep_prob else 0)
