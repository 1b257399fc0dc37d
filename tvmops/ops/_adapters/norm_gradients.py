"""The gradient primitives of normalisation, which are given the statistics that the forward pass saved."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ... import prims
from ...ir.graph import Node
from ...library.channel_norms import Channels
from ...library.checks import axis_in, require_float, require_shape
from ...library.operands import working_dtype
from .normalization import channels_of

_LAYER_NORM_EPSILON = 1e-7  # LayerNorm's default; its gradient primitives are not told the one in use


class _Saved(NamedTuple):
    """`values = (x - mean) * scale`, with statistics over `axes`; with None they did not come from x."""

    values: Node
    scale: Node
    axes: Sequence[int] | None

    def mean(self, term: Node) -> Node:
        assert self.axes is not None
        return prims.reduce_sum(term, self.axes) / math.prod(term.shape[axis] for axis in self.axes)

    def pulled(self, cotangent: Node) -> Node:
        """The cotangent of x for one of the values. This linear map is its own transpose."""
        if self.axes is not None:
            cotangent = cotangent - self.mean(cotangent) - self.values * self.mean(cotangent * self.values)
        return cotangent * self.scale

    def second_order(self, dy: Node, gamma: Node, d_dx: Node, d_dgamma: Node, d_dbeta: Node) -> tuple[Node, ...]:
        """The cotangents of x, dy and gamma (not yet summed), for those of the three gradients."""
        pushed, of_x = self.pulled(d_dx), self.pulled(d_dgamma * dy)
        if self.axes is not None:
            weighted = dy * gamma
            dx = self.pulled(weighted)
            turn = pushed * self.mean(weighted * self.values) + dx * self.mean(d_dx * self.values)
            of_x = of_x - (self.values * self.mean(d_dx * dx) + turn) * self.scale
        return of_x, gamma * pushed + d_dgamma * self.values + d_dbeta, dy * pushed


def _widened(x: Node, shape: Sequence[int], /, **tensors: Node) -> list[Node]:
    """Tensors that must have `shape`, in the working dtype for `x`."""
    require_float(x)
    for name, tensor in tensors.items():
        require_shape(name, tensor, shape)
    return [prims.cast(tensor, working_dtype(x.dtype)) for tensor in tensors.values()]


def _rounded(results: Sequence[Node], *likes: Node) -> tuple[Node, ...]:
    return tuple(prims.reshape(prims.cast(each, like.dtype), like.shape) for each, like in zip(results, likes))


def _statistic(name: str, given: Node, x: Node, first_axis: int) -> Node:
    shape = (*x.shape[:first_axis], *[1] * (x.ndim - first_axis))
    if given.size != math.prod(shape):
        require_shape(name, given, shape)
    return prims.reshape(prims.cast(given, x.dtype), shape)


def _saved_layer(x: Node, mean: Node, variance: Node, begin_norm_axis: int, epsilon: float) -> _Saved:
    first = axis_in(begin_norm_axis, x.ndim)
    scale = 1 / prims.sqrt(_statistic("variance", variance, x, first) + epsilon)
    return _Saved((x - _statistic("mean", mean, x, first)) * scale, scale, range(first, x.ndim))


def layer_norm_grad(
    x: Node,
    dy: Node,
    variance: Node,
    mean: Node,
    gamma: Node,
    begin_norm_axis: int = 1,
    begin_params_axis: int = 1,
    epsilon: float = _LAYER_NORM_EPSILON,
) -> tuple[Node, ...]:
    """LayerNorm's gradients for `x`, `gamma` and `beta`."""
    lead = axis_in(begin_params_axis, x.ndim)
    wide, dy = _widened(x, x.shape, x=x, dy=dy)
    saved = _saved_layer(wide, mean, variance, begin_norm_axis, epsilon)
    weighted = dy * _widened(x, x.shape[lead:], gamma=gamma)[0]
    # As in MindSpore, the values are centred again, in case `mean` is not quite theirs.
    dx = saved.pulled(weighted) + saved.mean(saved.values) * saved.mean(weighted * saved.values) * saved.scale
    sums = (prims.reduce_sum(term, range(lead)) for term in (dy * saved.values, dy))
    return _rounded((dx, *sums), x, gamma, gamma)


def layer_norm_grad_grad(
    x: Node,
    dy: Node,
    variance: Node,
    mean: Node,
    gamma: Node,
    d_dx: Node,
    d_dg: Node,
    d_db: Node,
    begin_norm_axis: int = 1,
    begin_params_axis: int = 1,
) -> tuple[Node, ...]:
    """LayerNormGrad's gradients for `x`, `dy` and `gamma`, given the cotangents of its three results."""
    lead = axis_in(begin_params_axis, x.ndim)
    wide, dy, d_dx = _widened(x, x.shape, x=x, dy=dy, d_dx=d_dx)
    weight, d_dg, d_db = _widened(x, x.shape[lead:], gamma=gamma, d_dg=d_dg, d_db=d_db)
    saved = _saved_layer(wide, mean, variance, begin_norm_axis, _LAYER_NORM_EPSILON)
    of_x, of_dy, of_gamma = saved.second_order(dy, weight, d_dx, d_dg, d_db)
    return _rounded((of_x, of_dy, prims.reduce_sum(of_gamma, range(lead))), x, x, gamma)


def _saved_batch(x: Node, channels: Channels, mean: Node, variance: Node, is_training: bool, epsilon: float) -> _Saved:
    scale = 1 / prims.sqrt(channels.spread("saved_variance", variance) + epsilon)
    values = (prims.cast(x, channels.dtype) - channels.spread("saved_mean", mean)) * scale
    return _Saved(values, scale, channels.other_axes if is_training else None)


def _channel_gradients(saved: _Saved, channels: Channels, dy: Node, x: Node, gamma: Node) -> tuple[Node, ...]:
    (dy,) = _widened(x, x.shape, dy=dy)
    dx = saved.pulled(dy) * channels.spread("scale", gamma)
    return _rounded((dx, channels.total(dy * saved.values), channels.total(dy)), x, gamma, gamma)


def batch_norm_grad(
    dout: Node,
    x: Node,
    scale: Node,
    saved_mean: Node,
    saved_variance: Node,
    reserve: Node | None = None,
    is_training: bool = False,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
) -> tuple[Node, ...]:
    """BatchNorm's gradients for `x`, `scale` and `bias`. `reserve` is not used."""
    channels = channels_of(x, data_format)
    saved = _saved_batch(x, channels, saved_mean, saved_variance, is_training, epsilon)
    return _channel_gradients(saved, channels, dout, x, scale)


def batch_norm_grad_grad(
    x: Node,
    dy: Node,
    scale: Node,
    saved_mean: Node,
    saved_variance: Node,
    dout_dx: Node,
    dout_dscale: Node,
    dout_dbias: Node,
    is_training: bool = False,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
) -> tuple[Node, ...]:
    """BatchNormGrad's gradients for `x`, `dy` and `scale`, given the cotangents of its three results."""
    channels = channels_of(x, data_format)
    saved = _saved_batch(x, channels, saved_mean, saved_variance, is_training, epsilon)
    dy, dout_dx = _widened(x, x.shape, dy=dy, dout_dx=dout_dx)
    weights = channels.spread("dout_dscale", dout_dscale), channels.spread("dout_dbias", dout_dbias)
    of_x, of_dy, of_scale = saved.second_order(dy, channels.spread("scale", scale), dout_dx, *weights)
    return _rounded((of_x, of_dy, channels.total(of_scale)), x, x, scale)


def instance_norm_grad(
    dy: Node, x: Node, gamma: Node, save_mean: Node, save_variance: Node, epsilon: float = 0.0, momentum: float = 0.1
) -> tuple[Node, ...]:
    """InstanceNorm's gradients for `x`, `gamma` and `beta`, from its last two results. It uses no attribute."""
    channels = Channels(x, least_rank=3)
    wide = prims.cast(x, channels.dtype)
    scale = _statistic("save_variance", save_variance, wide, 2)
    saved = _Saved((wide - _statistic("save_mean", save_mean, wide, 2)) * scale, scale, range(2, x.ndim))
    return _channel_gradients(saved, channels, dy, x, gamma)
