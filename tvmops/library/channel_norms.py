"""Ops with one weight for each channel: a bias, and normalisation over a batch, an instance or a group."""

from __future__ import annotations

from collections.abc import Sequence

from .. import prims
from ..ir.graph import Node
from .checks import require_choice, require_float, require_least_rank, require_shape
from .composites.norms import standardized, standardized_by
from .operands import working_dtype
from .promotion import promoted
from .state import write


class Channels:
    """Where the channels of `x` lie."""

    def __init__(self, x: Node, data_format: str = "NCHW", least_rank: int = 2) -> None:
        require_choice("data_format", data_format, ("NCHW", "NHWC", "NCDHW"))
        require_least_rank("x", x, least_rank)
        axis = x.ndim - 1 if data_format == "NHWC" else 1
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


def bias_add(input_x: Node, bias: Node, data_format: str = "NCHW") -> Node:
    """Adds one value to each channel."""
    channels = Channels(input_x, data_format)
    require_shape("bias", bias, (channels.count,))
    return prims.add(*promoted(input_x, prims.reshape(bias, channels.shape)))


def bias_add_grad(dout: Node, data_format: str = "NCHW") -> Node:
    """The sum over all axes but that of the channels."""
    return Channels(dout, data_format).total(dout)


def _track(
    channels: Channels, moving: Sequence[Node | None], seen: Sequence[Node], count: int, momentum: float
) -> None:
    """Move the running mean and variance towards those `seen` in `count` values. The running variance is unbiased."""
    if not 0 <= momentum <= 1:
        raise ValueError(f"`momentum` is {momentum}. Pass a number from 0 to 1.")
    for name, old, new, factor in zip(("mean", "variance"), moving, seen, (1, count / max(count - 1, 1))):
        if old is not None and count:
            blend = channels.spread(name, old) * (1 - momentum) + prims.cast(new, channels.dtype) * (momentum * factor)
            write(old, prims.stop_gradient(prims.reshape(blend, old.shape)))


def batch_norm_with_statistics(
    x: Node,
    scale: Node | None,
    bias: Node | None,
    mean: Node | None,
    variance: Node | None,
    is_training: bool = False,
    epsilon: float = 1e-5,
    momentum: float = 0.1,
    data_format: str = "NCHW",
) -> tuple[Node, ...]:
    """Normalises each channel: by `mean` and `variance`, or in training by the batch's, towards which those two move.

    Returns the result, and then twice the mean and the biased variance that it used.
    """
    require_float(x)
    if not epsilon >= 0:
        raise ValueError(f"`epsilon` is {epsilon}. Pass 0 or more.")
    channels = Channels(x, data_format)
    wide = prims.cast(x, channels.dtype)
    if is_training:
        values, *used = standardized(wide, channels.other_axes, epsilon)
        _track(channels, (mean, variance), used, x.size // max(channels.count, 1), momentum)
    elif mean is None or variance is None:
        raise TypeError("the mean or the variance is None. Pass both, or normalise by the batch in training mode.")
    else:
        used = [channels.spread("mean", mean), channels.spread("variance", variance)]
        values = standardized_by(wide, used[0], used[1], epsilon)
    statistics = [prims.reshape(prims.cast(each, channels.dtype), (channels.count,)) for each in used]
    return prims.cast(channels.affine(values, scale, bias), x.dtype), *statistics, *statistics


def batch_norm(
    input_x: Node,
    running_mean: Node | None,
    running_var: Node | None,
    weight: Node | None,
    bias: Node | None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    data_format: str = "NCHW",
) -> Node:
    """Normalises each channel: by the running statistics, or in `training` by the batch's, towards which they move."""
    weights = weight, bias, running_mean, running_var
    return batch_norm_with_statistics(input_x, *weights, training, eps, momentum, data_format)[0]


def instance_norm(
    input_x: Node, gamma: Node, beta: Node, mean: Node, variance: Node, epsilon: float = 1e-5, momentum: float = 0.1
) -> tuple[Node, ...]:
    """Normalises each channel of each sample, and moves `mean` and `variance` towards the batch's average of theirs.

    Returns the result, and flat over samples and channels the mean and `1 / sqrt(variance + epsilon)`.
    """
    require_float(input_x)
    channels = Channels(input_x, least_rank=3)
    values, *own = standardized(prims.cast(input_x, channels.dtype), range(2, input_x.ndim), epsilon)
    averages = [prims.reduce_sum(each, [0]) / input_x.shape[0] for each in own]
    _track(channels, (mean, variance), averages, input_x.size // max(own[0].size, 1), momentum)
    saved = own[0], 1 / prims.sqrt(own[1] + epsilon)
    result = prims.cast(channels.affine(values, gamma, beta), input_x.dtype)
    return result, *(prims.reshape(prims.cast(each, channels.dtype), (each.size,)) for each in saved)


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
