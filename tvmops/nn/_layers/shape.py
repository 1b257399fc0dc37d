"""Layers that rearrange elements."""

from __future__ import annotations

from ... import ops
from ...frontend.cells.cell import Cell
from ...frontend.tensors.tensor import Tensor
from ...ir import dtypes
from ...library.checks import Ints

__all__ = ["Flatten", "PixelShuffle", "PixelUnshuffle", "Range", "Roll", "Unflatten"]


class Flatten(Cell):
    """Merges the axes from `start_dim` to `end_dim` into one."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim, self.end_dim = start_dim, end_dim

    def construct(self, x: Tensor) -> Tensor:
        return x.flatten(self.start_dim, self.end_dim)


class Unflatten(Cell):
    """Splits `axis` into axes of `unflattened_size`."""

    def __init__(self, axis: int, unflattened_size: Ints) -> None:
        super().__init__()
        self.axis, self.unflattened_size = axis, unflattened_size

    def construct(self, x: Tensor) -> Tensor:
        return x.unflatten(self.axis, self.unflattened_size)


class Roll(Cell):
    """Moves elements forwards along `axis`; those that leave come back at the front."""

    def __init__(self, shift: Ints, axis: Ints) -> None:
        super().__init__()
        self.roll = ops.Roll(shift, axis)

    def construct(self, x: Tensor) -> Tensor:
        return self.roll(x)


class Range(Cell):
    """The numbers from `start` up to `limit`, `delta` apart, as int32 or float32. One argument is the limit."""

    def __init__(self, start: float, limit: float | None = None, delta: float = 1) -> None:
        super().__init__()
        self.bounds = start, limit, delta

    def construct(self) -> Tensor:
        is_float = any(isinstance(number, float) for number in self.bounds)
        return ops.arange(*self.bounds, dtype=dtypes.float32 if is_float else dtypes.int32)


class PixelShuffle(Cell):
    """Moves channels into square blocks of the last two axes."""

    def __init__(self, upscale_factor: int) -> None:
        super().__init__()
        self.upscale_factor = upscale_factor

    def construct(self, x: Tensor) -> Tensor:
        return ops.pixel_shuffle(x, self.upscale_factor)


class PixelUnshuffle(Cell):
    """Moves square blocks of the last two axes into the channels."""

    def __init__(self, downscale_factor: int) -> None:
        super().__init__()
        self.downscale_factor = downscale_factor

    def construct(self, x: Tensor) -> Tensor:
        return ops.pixel_unshuffle(x, self.downscale_factor)
