"""Layers that are made of other layers."""

from __future__ import annotations

from typing import Any

from ... import ops
from ..._errors import explaining
from ...frontend.cells.cell import Cell
from ...frontend.tensors.tensor import Tensor
from ...library.checks import Ints, axis_in, require_least_rank
from .activation_names import get_activation
from .convolution import Conv2d
from .linear import Dense
from .normalization import BatchNorm1d, BatchNorm2d
from .piecewise_activations import LeakyReLU

__all__ = ["Conv2dBnAct", "DenseBnAct", "TimeDistributed"]


class _NormalisedAndActivated(Cell):
    def _add(self, norm: Cell | None, activation: Any, alpha: float) -> None:
        self.has_bn, self.has_act, self.batchnorm = norm is not None, activation is not None, norm
        named = get_activation(activation, self.cls_name) if isinstance(activation, str) else activation
        self.activation = LeakyReLU(alpha) if activation == "leakyrelu" else named

    def _finished(self, x: Tensor) -> Tensor:
        x = x if self.batchnorm is None else self.batchnorm(x)
        return x if self.activation is None else self.activation(x)


class Conv2dBnAct(_NormalisedAndActivated):
    """Conv2d, then with `has_bn` BatchNorm2d, and then `activation`. `alpha` is the slope of "leakyrelu"."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        pad_mode: str = "same",
        padding: Ints = 0,
        dilation: Ints = 1,
        group: int = 1,
        has_bias: bool = False,
        weight_init: Any = "normal",
        bias_init: Any = "zeros",
        has_bn: bool = False,
        momentum: float = 0.997,
        eps: float = 1e-5,
        activation: Any = None,
        alpha: float = 0.2,
        after_fake: bool = True,
    ) -> None:
        super().__init__()
        sliding = kernel_size, stride, pad_mode, padding, dilation
        self.conv = Conv2d(in_channels, out_channels, *sliding, group, has_bias, weight_init, bias_init)
        self._add(BatchNorm2d(out_channels, eps, momentum) if has_bn else None, activation, alpha)

    def construct(self, x: Tensor) -> Tensor:
        return self._finished(self.conv(x))


class DenseBnAct(_NormalisedAndActivated):
    """Dense, then with `has_bn` BatchNorm1d, and then `activation`. `alpha` is the slope of "leakyrelu"."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        weight_init: Any = "normal",
        bias_init: Any = "zeros",
        has_bias: bool = True,
        has_bn: bool = False,
        momentum: float = 0.9,
        eps: float = 1e-5,
        activation: Any = None,
        alpha: float = 0.2,
        after_fake: bool = True,
    ) -> None:
        super().__init__()
        self.dense = Dense(in_channels, out_channels, weight_init, bias_init, has_bias)
        self._add(BatchNorm1d(out_channels, eps, momentum) if has_bn else None, activation, alpha)

    def construct(self, x: Tensor) -> Tensor:
        return self._finished(self.dense(x))


class TimeDistributed(Cell):
    """Applies `layer` to each slice along `time_axis`: in turn, or at once by merging that into `reshape_with_axis`."""

    def __init__(self, layer: Any, time_axis: int, reshape_with_axis: int | None = None) -> None:
        super().__init__()
        self.layer, self.time_axis, self.reshape_with_axis = layer, time_axis, reshape_with_axis

    def construct(self, inputs: Tensor) -> Tensor:
        with explaining(self.cls_name):
            require_least_rank("inputs", inputs, 3)  # type: ignore[arg-type]
            time = axis_in(self.time_axis, inputs.ndim)
        if self.reshape_with_axis is None:
            return ops.stack([self.layer(step) for step in ops.unstack(inputs, time)], time)
        other = self.reshape_with_axis % inputs.ndim
        other -= other > time
        merged = inputs.movedim(time, other + 1).flatten(other, other + 1)
        return self.layer(merged).unflatten(other, (-1, inputs.shape[time])).movedim(other + 1, time)
