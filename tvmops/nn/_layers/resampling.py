"""Resizing, and pooling to a given size. In an `output_size`, None keeps an axis as it is."""

from __future__ import annotations

from typing import Any

from ... import ops
from ..._errors import explaining
from ...frontend.cells.cell import Cell
from ...frontend.tensors.tensor import Tensor
from ...ops._adapters.adaptive_pooling import bin_counts

__all__ = [
    "AdaptiveAvgPool1d",
    "AdaptiveAvgPool2d",
    "AdaptiveAvgPool3d",
    "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3d",
    "Upsample",
]


class _AdaptivePool(Cell):
    _function: Any
    _rank: int

    def __init__(self, output_size: Any) -> None:
        super().__init__()
        with explaining(self.cls_name):
            bin_counts(output_size, self._rank)
        self.output_size = output_size

    def construct(self, input: Tensor) -> Any:
        return self._function(input, self.output_size)

    def extend_repr(self) -> str:
        return f"output_size={self.output_size}"


class _IndexingPool(_AdaptivePool):
    def __init__(self, output_size: Any, return_indices: bool = False) -> None:
        super().__init__(output_size)
        self.return_indices = return_indices

    def construct(self, input: Tensor) -> Any:
        return self._function(input, self.output_size, self.return_indices)


class AdaptiveAvgPool1d(_AdaptivePool):
    """The means of `output_size` nearly equal stretches of the last axis."""

    _function, _rank = staticmethod(ops.adaptive_avg_pool1d), 1


class AdaptiveAvgPool2d(_AdaptivePool):
    """The means of nearly equal patches of the last two axes."""

    _function, _rank = staticmethod(ops.adaptive_avg_pool2d), 2


class AdaptiveAvgPool3d(_AdaptivePool):
    """The means of nearly equal blocks of the last three axes."""

    _function, _rank = staticmethod(ops.adaptive_avg_pool3d), 3


class AdaptiveMaxPool1d(_AdaptivePool):
    """The largest elements of `output_size` nearly equal stretches of the last axis."""

    _function, _rank = staticmethod(ops.adaptive_max_pool1d), 1


class AdaptiveMaxPool2d(_IndexingPool):
    """The largest elements of nearly equal patches, and with `return_indices` their positions in the image."""

    _function, _rank = staticmethod(ops.adaptive_max_pool2d), 2


class AdaptiveMaxPool3d(_IndexingPool):
    """The largest elements of nearly equal blocks, and with `return_indices` their positions in the volume."""

    _function, _rank = staticmethod(ops.adaptive_max_pool3d), 3


class Upsample(Cell):
    """`ops.interpolate` with these arguments."""

    def __init__(
        self,
        size: Any = None,
        scale_factor: Any = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
    ) -> None:
        super().__init__()
        self.size, self.scale_factor, self.mode = size, scale_factor, mode
        self.align_corners, self.recompute_scale_factor = align_corners, recompute_scale_factor

    def construct(self, x: Tensor) -> Tensor:
        settings = self.size, self.scale_factor, self.mode, self.align_corners, self.recompute_scale_factor
        return ops.interpolate(x, *settings)
