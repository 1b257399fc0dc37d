"""Pooling layers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ..._errors import explaining
from ...frontend.calls.eager import op
from ...frontend.cells.cell import Cell
from ...frontend.tensors.tensor import Tensor
from ...library.checks import Ints
from ...ops._adapters import pooling as adapters
from ...ops._adapters.sliding import DataFormat, Sliding

__all__ = ["AvgPool1d", "AvgPool2d", "AvgPool3d", "MaxPool1d", "MaxPool2d", "MaxPool3d"]

_MAX = {rank: op(adapters.max_pooling, f"MaxPool{rank}d") for rank in (1, 2, 3)}
_AVERAGE = {rank: op(adapters.average_pooling, f"AvgPool{rank}d") for rank in (1, 2, 3)}


class _Pooling(Cell):
    _rank: int

    def __init__(
        self, kernel_size: Ints, stride: Ints, pad_mode: str, padding: Ints, ceil_mode: bool, data_format: str | None
    ) -> None:
        super().__init__()
        with explaining(type(self).__name__):
            Sliding.of(self._rank, kernel_size, stride, pad_mode, padding)
            DataFormat(data_format, self._rank)
        self.kernel_size, self.stride, self.pad_mode, self.padding = kernel_size, stride, pad_mode.upper(), padding
        self.ceil_mode, self.data_format = ceil_mode, data_format

    def _arguments(self, x: Tensor) -> tuple[Any, ...]:
        return self._rank, x, self.kernel_size, self.stride, self.pad_mode, self.padding

    def extend_repr(self) -> str:
        return f"kernel_size={self.kernel_size}, stride={self.stride}, pad_mode={self.pad_mode}"


class _MaxPooling(_Pooling):
    def __init__(
        self,
        kernel_size: Ints = 1,
        stride: Ints = 1,
        pad_mode: str = "valid",
        padding: Ints = 0,
        dilation: Ints = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
        data_format: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, pad_mode, padding, ceil_mode, data_format)
        self.dilation, self.return_indices = dilation, return_indices

    def construct(self, x: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        return _MAX[self._rank](
            *self._arguments(x), self.dilation, self.return_indices, self.ceil_mode, self.data_format
        )


class _AveragePooling(_Pooling):
    def __init__(
        self,
        kernel_size: Ints = 1,
        stride: Ints = 1,
        pad_mode: str = "valid",
        padding: Ints = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
        data_format: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, pad_mode, padding, ceil_mode, data_format)
        self.count_include_pad, self.divisor_override = count_include_pad, divisor_override

    def construct(self, x: Tensor) -> Tensor:
        # MindSpore counts the padding of 'same' only in three dimensions.
        counts_padding = self.count_include_pad and (self.pad_mode == "PAD" or self._rank == 3)
        counting = self.ceil_mode, counts_padding, self.divisor_override
        return _AVERAGE[self._rank](*self._arguments(x), *counting, self.data_format)


def _also_without_pad_mode(initialise: Callable[..., None]) -> Callable[..., None]:
    """The 3-d layers first came without `pad_mode`: `padding` stood in its place, and always applied."""

    @functools.wraps(initialise)
    def either(self: Cell, *args: Any, **kwargs: Any) -> None:
        if len(args) > 2 and isinstance(args[2], int | tuple | list):
            args = *args[:2], "pad", *args[2:]
        elif len(args) <= 2 and kwargs.get("padding"):
            kwargs.setdefault("pad_mode", "pad")
        initialise(self, *args, **kwargs)

    return either


class MaxPool1d(_MaxPooling):
    """Each window's largest element, over the last axis of (N, C, L)."""

    _rank = 1


class MaxPool2d(_MaxPooling):
    """Each window's largest element, over the last two axes of (N, C, H, W)."""

    _rank = 2


class MaxPool3d(_MaxPooling):
    """Each window's largest element, over the last three axes of (N, C, D, H, W)."""

    _rank = 3
    __init__ = _also_without_pad_mode(_MaxPooling.__init__)


class AvgPool1d(_AveragePooling):
    """Each window's mean, over the last axis of (N, C, L)."""

    _rank = 1


class AvgPool2d(_AveragePooling):
    """Each window's mean, over the last two axes of (N, C, H, W)."""

    _rank = 2


class AvgPool3d(_AveragePooling):
    """Each window's mean, over the last three axes of (N, C, D, H, W)."""

    _rank = 3
    __init__ = _also_without_pad_mode(_AveragePooling.__init__)
