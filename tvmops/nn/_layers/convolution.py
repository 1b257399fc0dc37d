"""Convolution layers."""

from __future__ import annotations

from typing import Any

from ... import ops
from ..._errors import explaining
from ...frontend.calls.eager import op
from ...frontend.tensors.tensor import Tensor
from ...ir import dtypes
from ...library.checks import Ints, require_choice
from ...ops._adapters import convolution as adapters
from ...ops._adapters.sliding import DataFormat, Sliding, positive
from .linear import Weighted

__all__ = ["Conv1d", "Conv1dTranspose", "Conv2d", "Conv2dTranspose", "Conv3d", "Conv3dTranspose"]

_FORWARD = {rank: op(adapters.convolution, f"Conv{rank}d") for rank in (1, 2, 3)}
_TRANSPOSED = {rank: op(adapters.transposed_convolution, f"Conv{rank}dTranspose") for rank in (1, 2, 3)}


class _Convolution(Weighted):
    _rank: int
    _is_transposed = False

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
        weight_init: Any = None,
        bias_init: Any = None,
        data_format: str | None = None,
        dtype: Any = dtypes.float32,
    ) -> None:
        super().__init__()
        with explaining(type(self).__name__):
            windows, self.pad_mode, _ = Sliding.of(self._rank, kernel_size, stride, pad_mode, padding, dilation)
            self.kernel_size, self.stride, self.dilation = zip(*windows)
            self.padding, self.data_format, self.group = padding, data_format, positive("group", group)
            channels = positive("out_channels", out_channels), positive("in_channels", in_channels)
            self.out_channels, self.in_channels = channels
            if any(count % group for count in channels):
                raise ValueError(
                    f"{in_channels} and {out_channels} channels do not both split into {group} groups. Pass a divisor."
                )
            filters, depth = channels[::-1] if self._is_transposed else channels
            taps = (1,) * (self._rank == 1) + self.kernel_size  # MindSpore's checkpoints have that 1
            is_last = DataFormat(data_format, self._rank).has_channels_last
            if self._is_transposed:
                require_choice("data_format", data_format, (None, "NC" + "DHW"[-self._rank :]))
            shape = (filters, *taps, depth // group) if is_last else (filters, depth // group, *taps)
            self._make_parameters(shape, self.out_channels, has_bias, weight_init, bias_init, dtype)
        if self._rank > 1 and not self._is_transposed:  # for subclasses, which call it on a weight of their own
            settings = (
                1,
                pad_mode,
                padding,
                self.stride,
                self.dilation,
                group,
                data_format or "NC" + "DHW"[-self._rank :],
            )
            primitive = (ops.Conv2D if self._rank == 2 else ops.Conv3D)(out_channels, self.kernel_size, *settings)
            setattr(self, f"conv{self._rank}d", primitive)

    def _arguments(self, x: Tensor) -> tuple[Any, ...]:
        sliding = self.stride, self.pad_mode, self.padding, self.dilation
        return self._rank, x, self.weight, self.bias, *sliding, self.group

    def construct(self, x: Tensor) -> Tensor:
        return _FORWARD[self._rank](*self._arguments(x), self.data_format)

    def extend_repr(self) -> str:
        names = "kernel_size", "stride", "pad_mode", "padding", "dilation", "group", "has_bias"
        settings = ", ".join(f"{name}={getattr(self, name)}" for name in names)
        return f"input_channels={self.in_channels}, output_channels={self.out_channels}, {settings}"


class Conv1d(_Convolution):
    """Cross-correlation of (N, C, L) with a weight (out_channels, C / group, 1, kernel_size)."""

    _rank = 1


class Conv2d(_Convolution):
    """Cross-correlation of (N, C, H, W) with a weight (out_channels, C / group, *kernel_size)."""

    _rank = 2


class Conv3d(_Convolution):
    """Cross-correlation of (N, C, D, H, W) with a weight (out_channels, C / group, *kernel_size)."""

    _rank = 3


class _Transposed(_Convolution):
    _is_transposed = True
    output_padding: Ints = 0

    def construct(self, x: Tensor) -> Tensor:
        return _TRANSPOSED[self._rank](*self._arguments(x), self.output_padding)


class Conv1dTranspose(_Transposed):
    """The gradient of Conv1d with respect to its input. The weight is (in_channels, out_channels / group, 1, size)."""

    _rank = 1


class Conv2dTranspose(_Transposed):
    """The gradient of Conv2d with respect to its input. `output_padding` appends zeros."""

    _rank = 2

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        pad_mode: str = "same",
        padding: Ints = 0,
        output_padding: Ints = 0,
        *others: Any,
        **named: Any,
    ) -> None:
        super().__init__(in_channels, out_channels, kernel_size, stride, pad_mode, padding, *others, **named)
        self.output_padding = output_padding


class Conv3dTranspose(_Transposed):
    """The gradient of Conv3d with respect to its input. `output_padding` lengthens that input."""

    _rank = 3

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
        output_padding: Ints = 0,
        *others: Any,
        **named: Any,
    ) -> None:
        sliding = kernel_size, stride, pad_mode, padding, dilation
        super().__init__(in_channels, out_channels, *sliding, group, *others, **named)
        self.output_padding = output_padding
