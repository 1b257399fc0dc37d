"""Activations."""

from __future__ import annotations

from ... import prims
from ...ir.dtypes import DType
from ...ir.graph import Node
from ...library import activation as library
from ...library.checks import Ints, Value, require_rank
from .._promotion import floats, floats_only
from .arguments import axes_or_all
from .combining import clamp


def tanh(input: Node) -> Node:
    """The hyperbolic tangent."""
    return library.tanh(*floats(input))


def softmax(input: Node, axis: Ints = -1, *, dtype: DType | None = None) -> Node:
    """`exp(input)` scaled to sum to 1 along `axis`. With `dtype`, the input is first cast to that."""
    return library.softmax(prims.cast(input, dtype or input.dtype), axes_or_all(axis, input.ndim))


@floats_only
def log_softmax(logits: Node, axis: int = -1) -> Node:
    """The logarithm of `softmax`, without underflow."""
    return library.log_softmax(logits, axes_or_all(axis, logits.ndim))


def softmin(x: Node, axis: Ints = -1, *, dtype: DType | None = None) -> Node:
    """`softmax(-x)`, computed in `dtype`."""
    return softmax(-prims.cast(x, dtype or x.dtype), axis)


def softmax2d(x: Node) -> Node:
    """`softmax` over the channels of an image (C, H, W) or of a batch (N, C, H, W)."""
    require_rank("x", x, 3, 4)
    return softmax(x, -3)


def hardtanh(input: Node, min_val: Value = -1.0, max_val: Value = 1.0) -> Node:
    """`input` clamped to [min_val, max_val], in its own dtype."""
    return prims.cast(clamp(input, min_val, max_val), input.dtype)
