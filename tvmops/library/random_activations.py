"""Activations that draw random numbers. The first argument is the generator's state, which they advance."""

from __future__ import annotations

from .. import prims
from ..ir.graph import Node
from .activation import softmax
from .checks import axis_in, require_float
from .operands import working_dtype
from .random import uniform

_LEAST_SHARE = 2.0**-100  # a draw of exactly 0 would give infinite noise


def rrelu(state: Node, input: Node, lower: float = 1 / 8, upper: float = 1 / 3) -> Node:
    """`leaky_relu` with a slope for each element that is drawn uniformly from `lower` up to `upper`."""
    require_float(input)
    if lower > upper:
        raise ValueError(f"`lower` {lower} exceeds `upper` {upper}. Swap them.")
    return prims.select(input > 0, input, input * uniform(state, input.shape, lower, upper, input.dtype))


def gumbel_softmax(state: Node, logits: Node, tau: float = 1.0, hard: bool = False, dim: int = -1) -> Node:
    """A soft sample from the distribution `softmax(logits)`. If `hard`, it is one-hot but keeps the soft gradient."""
    require_float(logits)
    if not tau > 0 or not logits.ndim:
        raise ValueError(f"got tau={tau} and shape {logits.shape}. Pass a positive `tau` and at least one axis.")
    axis, dtype = axis_in(dim, logits.ndim), working_dtype(logits.dtype)
    noise = -prims.log(-prims.log(uniform(state, logits.shape, _LEAST_SHARE, 1, dtype)))
    sample = softmax((prims.cast(logits, dtype) + noise) / tau, [axis])
    if hard and logits.size:
        position, largest = prims.iota(logits.shape, axis), prims.equal(sample, prims.reduce_max(sample, [axis]))
        first = prims.reduce_min(prims.select(largest, position, logits.shape[axis]), [axis])
        sample = prims.custom_gradient(prims.cast(prims.equal(position, first), dtype), [sample], lambda dy, _: [dy])
    return prims.cast(sample, logits.dtype)
