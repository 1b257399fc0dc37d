"""Normalisation, and the bias of a channel."""

from __future__ import annotations

from ... import prims
from ...ir.graph import Node
from ...library import channel_norms
from ...library import normalization as library
from ...library.channel_norms import Channels
from ...library.checks import axis_in, require_choice, require_float, require_shape
from ...library.operands import working_dtype
from .._promotion import promoted


def channels_of(x: Node, data_format: str) -> Channels:
    require_choice("data_format", data_format, ("NCHW", "NHWC", "NCDHW"))
    return Channels(x, -1 if data_format == "NHWC" else 1)


def bias_add(input_x: Node, bias: Node, data_format: str = "NCHW") -> Node:
    """Adds one value to each channel."""
    channels = channels_of(input_x, data_format)
    require_shape("bias", bias, (channels.count,))
    return prims.add(*promoted(input_x, prims.reshape(bias, channels.shape)))


def bias_add_grad(dout: Node, data_format: str = "NCHW") -> Node:
    """The sum over all axes but that of the channels."""
    return channels_of(dout, data_format).total(dout)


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
    channels = channels_of(x, data_format)
    share = momentum if is_training else None
    result, *used = channel_norms.batch_norm(x, channels.axis, scale, bias, (mean, variance), share, epsilon)
    statistics = [prims.reshape(prims.cast(each, channels.dtype), (channels.count,)) for each in used]
    return result, *statistics, *statistics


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
    result, *own = channel_norms.instance_norm(input_x, gamma, beta, (mean, variance), momentum, epsilon)
    saved = own[0], 1 / prims.sqrt(own[1] + epsilon)
    return result, *(prims.reshape(prims.cast(each, working_dtype(result.dtype)), (each.size,)) for each in saved)


def layer_norm(
    input_x: Node, gamma: Node, beta: Node, begin_norm_axis: int = 1, begin_params_axis: int = 1, epsilon: float = 1e-7
) -> tuple[Node, Node, Node]:
    """Normalises over the axes from `begin_norm_axis` on. Returns the result, the mean and the biased variance."""
    require_float(input_x)
    axes = range(axis_in(begin_norm_axis, input_x.ndim), input_x.ndim)
    for name, weight in (("gamma", gamma), ("beta", beta)):
        require_shape(name, weight, input_x.shape[axis_in(begin_params_axis, input_x.ndim) :])
    result, mean, variance = library.layer_norm(input_x, axes, gamma, beta, epsilon)
    return result, prims.cast(mean, working_dtype(result.dtype)), prims.cast(variance, working_dtype(result.dtype))
