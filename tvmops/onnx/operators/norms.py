"""Normalisations. Statistics are taken in float64, whatever `stash_type` asks for."""

from __future__ import annotations

import math

from ... import prims
from ...ir.graph import Node
from ...library import channel_norms, normalization, norms, sliding
from ...library.checks import require_at_least, require_least_rank
from ...library.gathering import axis_of
from ...library.operands import rounded_once
from ...library.repeating import broadcast_to, repeat_elements
from ...prims import Window
from ..element_types import dtype_for
from .table import op


@op("BatchNormalization")
def batch_norm(
    x: Node,
    scale: Node,
    bias: Node,
    mean: Node,
    variance: Node,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
) -> Node | tuple[Node, ...]:
    planes = x if x.ndim > 1 else prims.reshape(x, (x.size, 1))
    if not training_mode:
        y = channel_norms.batch_norm(planes, 1, scale, bias, (mean, variance), None, epsilon)[0]
        return prims.reshape(y, x.shape)
    y, *seen = channel_norms.batch_norm(planes, 1, scale, bias, (None, None), 1 - momentum, epsilon)
    running = (
        old * momentum + prims.cast(prims.reshape(new, (new.size,)), old.dtype) * (1 - momentum)
        for old, new in zip((mean, variance), seen)
    )
    return prims.reshape(y, x.shape), *running


@op("InstanceNormalization")
def instance_norm(x: Node, scale: Node, bias: Node, *, epsilon: float = 1e-5) -> Node:
    return channel_norms.instance_norm(x, scale, bias, (None, None), 0, epsilon)[0]


@op("GroupNormalization", since=21)
def group_norm(
    x: Node, scale: Node, bias: Node, *, num_groups: int, epsilon: float = 1e-5, stash_type: int = 1
) -> Node:
    return channel_norms.group_norm(x, num_groups, scale, bias, epsilon)


@op("GroupNormalization")
def group_norm_by_groups(x: Node, scale: Node, bias: Node, *, num_groups: int, epsilon: float = 1e-5) -> Node:
    """At first the scale and the bias were given for each group."""
    require_least_rank("X", x, 2)
    scale, bias = (repeat_elements(each, x.shape[1] // max(each.size, 1)) for each in (scale, bias))
    return channel_norms.group_norm(x, num_groups, scale, bias, epsilon)


def _trailing(x: Node, axis: int, *weights: Node | None) -> range:
    for weight in (weight for weight in weights if weight is not None):
        broadcast_to(weight, x.shape)
    return range(axis_of(x, axis), x.ndim)


@op("LayerNormalization")
def layer_norm(
    x: Node, scale: Node, bias: Node | None = None, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> tuple[Node, ...]:
    y, mean, variance = normalization.layer_norm(x, _trailing(x, axis, scale, bias), scale, bias, epsilon)
    return y, *(prims.cast(each, dtype_for(stash_type)) for each in (mean, 1 / prims.sqrt(variance + epsilon)))


@op("RMSNormalization SimplifiedLayerNormalization")
def rms_norm(x: Node, scale: Node, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1) -> tuple[Node, Node]:
    y, inverse = normalization.rms_norm(x, _trailing(x, axis, scale), scale, epsilon)
    return prims.cast(y, scale.dtype), inverse


@op("LpNormalization")
@rounded_once
def lp_norm(x: Node, *, axis: int = -1, p: int = 2) -> Node:
    norm = norms.vector_norm(x, [axis_of(x, axis)], p)
    return prims.select(prims.equal(norm, 0), 0, x / norm)


@op("LRN")
@rounded_once
def local_response_norm(x: Node, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0) -> Node:
    require_least_rank("X", x, 2)
    require_at_least("size", size, 1)
    squares = prims.reshape(x * x, (*x.shape[:2], math.prod(x.shape[2:])))
    taps = prims.windows(sliding.padded(squares, [((size - 1) // 2, size // 2), (0, 0)]), [Window(size), Window(1)])
    return x * prims.power(prims.reshape(prims.reduce_sum(taps, [1]), x.shape) * (alpha / size) + bias, -beta)
