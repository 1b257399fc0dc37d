"""Normalisation over a batch, an instance or a group, with an optional scale and bias for each channel.

Statistics keep their axes, and may be wider than the input.
"""

from __future__ import annotations

from collections.abc import Sequence

from .. import prims
from ..ir.graph import Node
from ..ir.sizes import greatest
from .checks import axis_in, require_float, require_least_rank, require_shape
from .composites.norms import standardized, standardized_by
from .operands import working_dtype
from .state import write


class Channels:
    """Where the channels of `x` lie."""

    def __init__(self, x: Node, axis: int = 1, least_rank: int = 2) -> None:
        require_least_rank("x", x, least_rank)
        self.axis = axis = axis_in(axis, x.ndim)
        self.count, self.dtype = x.shape[axis], working_dtype(x.dtype)
        self.other_axes = tuple(other for other in range(x.ndim) if other != axis)
        self.shape = tuple(self.count if other == axis else 1 for other in range(x.ndim))

    def spread(self, name: str, weight: Node) -> Node:
        """A weight in the working dtype, shaped to broadcast."""
        require_shape(name, weight, (self.count,))
        return prims.reshape(prims.cast(weight, self.dtype), self.shape)

    def affine(self, values: Node, scale: Node | None, bias: Node | None) -> Node:
        if scale is None:
            return values if bias is None else values + self.spread("bias", bias)
        scale = self.spread("scale", scale)
        return values * scale if bias is None else prims.fma(values, scale, self.spread("bias", bias))

    def total(self, x: Node) -> Node:
        """The sum for each channel."""
        return prims.reshape(prims.reduce_sum(x, self.other_axes), (self.count,))


Statistics = Sequence[Node | None]  # a running mean and variance


def _track(channels: Channels, moving: Statistics, seen: Sequence[Node], count: int, momentum: float) -> None:
    """Move the running mean and variance towards those `seen` in `count` values. The running variance is unbiased."""
    if not 0 <= momentum <= 1:
        raise ValueError(f"`momentum` is {momentum}. Pass a number from 0 to 1.")
    for name, old, new, factor in zip(("mean", "variance"), moving, seen, (1, count / greatest(count - 1, 1))):
        if old is not None and count:
            blend = channels.spread(name, old) * (1 - momentum) + prims.cast(new, channels.dtype) * (momentum * factor)
            write(old, prims.stop_gradient(prims.reshape(blend, old.shape)))


def batch_norm(
    x: Node,
    axis: int,
    scale: Node | None,
    bias: Node | None,
    running: Statistics,
    momentum: float | None,
    epsilon: float,
) -> tuple[Node, Node, Node]:
    """Normalises each channel, and also returns the mean and the biased variance that it used.

    Those are the `running` ones, or with a `momentum` the batch's, towards which the running ones move by that share.
    """
    require_float(x)
    if not epsilon >= 0:
        raise ValueError(f"`epsilon` is {epsilon}. Pass 0 or more.")
    channels, (mean, variance) = Channels(x, axis), running
    wide = prims.cast(x, channels.dtype)
    if momentum is not None:
        values, mean, variance = standardized(wide, channels.other_axes, epsilon)
        _track(channels, running, (mean, variance), x.size // max(channels.count, 1), momentum)
    elif mean is None or variance is None:
        raise TypeError("the mean or the variance is None. Pass both, or normalise by the batch in training mode.")
    else:
        mean, variance = channels.spread("mean", mean), channels.spread("variance", variance)
        values = standardized_by(wide, mean, variance, epsilon)
    return prims.cast(channels.affine(values, scale, bias), x.dtype), mean, variance


def instance_norm(
    x: Node, scale: Node | None, bias: Node | None, running: Statistics, momentum: float, epsilon: float
) -> tuple[Node, Node, Node]:
    """Normalises each channel of each sample, and also returns their means and biased variances.

    The `running` ones move towards the batch's average of those.
    """
    require_float(x)
    channels = Channels(x, least_rank=3)
    values, mean, variance = standardized(prims.cast(x, channels.dtype), range(2, x.ndim), epsilon)
    averages = [prims.reduce_sum(each, [0]) / x.shape[0] for each in (mean, variance)]
    _track(channels, running, averages, x.size // max(mean.size, 1), momentum)
    return prims.cast(channels.affine(values, scale, bias), x.dtype), mean, variance


def group_norm(
    input: Node, num_groups: int, weight: Node | None = None, bias: Node | None = None, eps: float = 1e-5
) -> Node:
    """Normalises each sample within each of `num_groups` groups of neighbouring channels."""
    require_float(input)
    channels = Channels(input)
    if num_groups < 1 or channels.count % num_groups:
        raise ValueError(f"{channels.count} channels do not make {num_groups} groups. Pass a divisor.")
    grouped_shape = input.shape[0], num_groups, channels.count // num_groups, *input.shape[2:]
    grouped = prims.reshape(prims.cast(input, channels.dtype), grouped_shape)
    values = standardized(grouped, range(2, grouped.ndim), eps).values
    return prims.cast(channels.affine(prims.reshape(values, input.shape), weight, bias), input.dtype)
