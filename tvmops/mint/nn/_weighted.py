"""The layers that have Parameters, or act only in training."""

from __future__ import annotations

from typing import Any

from ... import nn, ops
from ..._errors import explaining
from ...common.initializer import Normal
from ...frontend.tensors.tensor import Tensor
from ...ir.dtypes import float32
from ...library.checks import Ints, require_choice
from ...nn._layers._settings import require_counts, weight
from ...nn._layers.linear import Weighted
from ...ops._adapters.sliding import per_axis
from . import functional as F

__all__ = [
    *("BatchNorm1d", "BatchNorm2d", "BatchNorm3d", "Conv1d", "Conv2d", "Conv3d", "ConvTranspose2d", "Dropout"),
    *("Dropout2d", "Embedding", "GroupNorm", "LayerNorm", "PReLU"),
]


class _Convolution(Weighted):
    _rank: int

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Any = 0,
        dilation: Ints = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.in_channels, self.out_channels, self.stride, self.padding = in_channels, out_channels, stride, padding
        self.dilation, self.groups, self.padding_mode = dilation, groups, padding_mode
        with explaining(self.cls_name):
            require_counts(in_channels=in_channels, out_channels=out_channels, groups=groups)
            require_choice("padding_mode", padding_mode, ("zeros", "reflect", "replicate", "circular"))
            self.kernel_size = per_axis("kernel_size", kernel_size, self._rank)
            self._make_parameters(
                (*self._channels(), *self.kernel_size), out_channels, bias, None, None, dtype or float32
            )

    def _channels(self) -> tuple[int, int]:
        return self.out_channels, self.in_channels // self.groups

    def _widths(self) -> list[int]:
        """As `ops.pad` takes them."""
        if isinstance(self.padding, str):
            gaps = zip(self.kernel_size, per_axis("dilation", self.dilation, self._rank))
            totals = [(size - 1) * gap * (self.padding == "same") for size, gap in gaps]
        else:
            totals = [2 * width for width in per_axis("padding", self.padding, self._rank, 0)]
        return [width for total in totals[::-1] for width in (total // 2, total - total // 2)]

    def construct(self, input: Tensor) -> Tensor:
        is_plain, convolve = self.padding_mode == "zeros", (F.conv1d, F.conv2d, F.conv3d)[self._rank - 1]
        x, padding = (input, self.padding) if is_plain else (ops.pad(input, self._widths(), self.padding_mode), 0)
        return convolve(x, self.weight, self.bias, self.stride, padding, self.dilation, self.groups)


class Conv1d(_Convolution):
    _rank = 1


class Conv2d(_Convolution):
    _rank = 2


class Conv3d(_Convolution):
    _rank = 3


class ConvTranspose2d(Conv2d):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints = 0,
        output_padding: Ints = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Ints = 1,
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__(in_channels, out_channels, kernel_size, stride, padding, dilation, groups, bias, dtype=dtype)
        self.output_padding = output_padding

    def _channels(self) -> tuple[int, int]:
        return self.in_channels, self.out_channels // self.groups

    def construct(self, input: Tensor, output_size: Any = None) -> Tensor:
        extra = self.output_padding
        if output_size is not None:
            settings = (per_axis("a setting", each, 2, 0) for each in (self.stride, self.padding, self.dilation))
            axes = zip(output_size[-2:], input.shape[2:], self.kernel_size, *settings)
            extra = [m - (n - 1) * step + 2 * pad - gap * (size - 1) - 1 for m, n, size, step, pad, gap in axes]
        return F.conv_transpose2d(
            input, self.weight, self.bias, self.stride, self.padding, extra, self.groups, self.dilation
        )


class _Norm(nn.Cell):
    def __init__(self, shape: Any, eps: float, affine: bool, dtype: Any) -> None:
        super().__init__()
        self.weight, self.bias = (
            weight(init, shape, dtype or float32) if affine else None for init in ("ones", "zeros")
        )
        self.eps = eps


class _BatchNorm(_Norm):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        dtype: Any = None,
    ) -> None:
        super().__init__(num_features, eps, affine, dtype)
        self.num_features, self.momentum = num_features, momentum
        self.running_mean, self.running_var = (
            weight(init, num_features, dtype or float32, False) if track_running_stats else None
            for init in ("zeros", "ones")
        )

    def construct(self, input: Tensor) -> Tensor:
        by_batch = self.training or self.running_mean is None
        statistics = self.running_mean, self.running_var
        return ops.batch_norm(input, *statistics, self.weight, self.bias, by_batch, self.momentum, self.eps)


class BatchNorm1d(_BatchNorm):
    pass


class BatchNorm2d(_BatchNorm):
    pass


class BatchNorm3d(_BatchNorm):
    pass


class GroupNorm(_Norm):
    def __init__(
        self, num_groups: int, num_channels: int, eps: float = 1e-5, affine: bool = True, dtype: Any = None
    ) -> None:
        super().__init__(num_channels, eps, affine, dtype)
        self.num_groups = num_groups

    def construct(self, input: Tensor) -> Tensor:
        return ops.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)


class LayerNorm(_Norm):
    def __init__(
        self,
        normalized_shape: Ints,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        dtype: Any = None,
    ) -> None:
        super().__init__(normalized_shape, eps, elementwise_affine, dtype)
        self.normalized_shape, self.bias = normalized_shape, self.bias if bias else None

    def construct(self, input: Tensor) -> Tensor:
        return ops.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)


class PReLU(nn.Cell):
    def __init__(self, num_parameters: int = 1, init: float = 0.25, dtype: Any = None) -> None:
        super().__init__()
        self.weight = weight(init, num_parameters, dtype or float32)

    def construct(self, input: Tensor) -> Tensor:
        return ops.prelu(input, self.weight)


class Embedding(nn.Cell):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.weight = weight(Normal(1.0), (num_embeddings, embedding_dim), dtype or float32)
        self.padding_idx, self.max_norm, self.norm_type = padding_idx, max_norm, norm_type
        if padding_idx is not None:
            self.weight[padding_idx] = 0

    def construct(self, input: Tensor) -> Tensor:
        return F.embedding(input, self.weight, self.padding_idx, self.max_norm, self.norm_type)


class Dropout(nn.Cell):
    _function = staticmethod(F.dropout)

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__()
        self.p, self.inplace = p, inplace

    def construct(self, input: Tensor) -> Tensor:
        return self._function(input, self.p, self.training, self.inplace)


class Dropout2d(Dropout):
    _function = staticmethod(F.dropout2d)
