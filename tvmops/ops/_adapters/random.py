"""Random tensors and dropout. Each op's first argument is the generator's state, which its binding supplies."""

from __future__ import annotations

from ... import prims
from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import Node
from ...library import random as library
from ...library.checks import Ints, Value, require_float, require_probability, require_rank, require_shape
from ...library.operands import working_dtype
from .._promotion import float_dtype, in_float
from .arguments import spread


def rand(state: Node, *size: Ints, dtype: DType | None = None) -> Node:
    """Uniform from 0 up to 1, in float32 by default."""
    return library.standard_uniform(state, spread(size), dtype or dtypes.float32)


def randn(state: Node, *size: Ints, dtype: DType | None = None) -> Node:
    """Standard normal, in float32 by default."""
    return library.standard_normal(state, spread(size), dtype or dtypes.float32)


def randint(state: Node, low: int, high: int, size: Ints, *, dtype: DType | None = None) -> Node:
    """Integers from `low` up to but without `high`, in int64 by default."""
    return library.integers(state, size, low, high, dtype or dtypes.int64)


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
    return library.normal(state, shape, mean, stddev, working_dtype(float_dtype(mean, stddev)))


def uniform(state: Node, shape: Ints, minval: Value, maxval: Value, *, dtype: DType = dtypes.float32) -> Node:
    """Floats from `minval` up to `maxval`, which broadcast with `shape`."""
    return library.uniform(state, shape, minval, maxval, dtype)


def dropout_with_mask(state: Node, x: Node, keep_prob: float = 0.5) -> tuple[Node, Node]:
    """Keeps each element with `keep_prob`, divided by that. Also returns the mask of 1s and 0s, in the dtype of `x`."""
    require_float(x)
    result, kept = library.dropout(state, x, keep_prob)
    return result, prims.cast(kept, x.dtype)


def dropout(state: Node, input: Node, p: float = 0.5) -> Node:
    """While `training`, zeroes each element with probability `p` and divides the rest by `1 - p`."""
    require_probability("p", p)
    return dropout_with_mask(state, input, 1 - p)[0]


def channel_dropout_with_mask(state: Node, x: Node, keep_prob: float, rank: int) -> tuple[Node, Node]:
    """Keeps or drops whole channels, which are the last `rank` axes. Also returns the Bool mask."""
    require_rank("x", x, rank + 2)
    return library.dropout(state, x, keep_prob, rank)


def channel_dropout(state: Node, input: Node, p: float, rank: int) -> Node:
    """While `training`, zeroes each channel with probability `p` and divides the rest by `1 - p`."""
    require_probability("p", p)
    require_rank("input", input, *((2, 3) if rank == 1 else (rank + 2,)))
    return library.dropout(state, input, 1 - p, rank)[0]


@in_float
def dropout_grad(dy: Node, mask: Node, keep_prob: float = 0.5) -> Node:
    """`dy * mask / keep_prob`."""
    require_probability("keep_prob", keep_prob)
    require_shape("mask", mask, dy.shape)
    return dy * mask * (1 / keep_prob if keep_prob else 0)
