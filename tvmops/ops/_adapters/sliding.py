"""The arguments that convolution and pooling share: window sizes, strides, pad modes and data formats."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

from ... import prims
from ...ir.graph import Node, Shape
from ...library.checks import Ints, require_choice
from ...library.sliding import Padding, same_padding
from ...prims import Window


def integers(name: str, value: Ints, least: int) -> tuple[int, ...]:
    """An int or a sequence of ints, none below `least`, as a tuple."""
    numbers = tuple(value) if isinstance(value, Sequence) and not isinstance(value, str) else (value,)
    if not all(isinstance(number, Integral) and not isinstance(number, bool) for number in numbers):
        raise TypeError(f"{name} is {value!r}. Pass an int or a tuple of ints.")
    if any(number < least for number in numbers):
        raise ValueError(f"{name} is {value!r}. Pass numbers of at least {least}.")
    return tuple(map(int, numbers))


def positive(name: str, value: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} is {value!r}. Pass an int.")
    return integers(name, value, 1)[0]


def per_axis(name: str, value: Ints, rank: int, least: int = 1) -> tuple[int, ...]:
    """One number for each spatial axis. MindSpore also writes them after a 1 each for the batch and the channels."""
    numbers = integers(name, value, least)
    if len(numbers) == rank + 2 and numbers[:2] == (least, least):
        return numbers[2:]
    if len(numbers) not in (1, rank):
        raise ValueError(f"{name} is {value!r}. Pass one number, or one for each of the {rank} spatial axes.")
    return numbers * (rank // len(numbers))


class Sliding(NamedTuple):
    """How windows move over the spatial axes, whatever their lengths."""

    windows: tuple[Window, ...]
    pad_mode: str
    padding: Padding

    @classmethod
    def of(
        cls, rank: int, kernel_size: Ints, stride: Ints, pad_mode: str, padding: Ints = 0, dilation: Ints = 1
    ) -> Sliding:
        """Check a user's arguments. `padding` is one number, one per axis, or a before and an after per axis."""
        if not isinstance(pad_mode, str):
            raise TypeError(f"pad_mode is {pad_mode!r}. Pass 'valid', 'same' or 'pad'.")
        require_choice("pad_mode", pad_mode.lower(), ("valid", "same", "pad"))
        widths = integers("padding", padding, 0)
        if len(widths) not in (1, rank, 2 * rank):
            raise ValueError(f"padding is {padding!r}. Pass one number, one per spatial axis, or {2 * rank}.")
        if any(widths) and pad_mode.lower() != "pad":
            raise ValueError(f"padding is {padding!r} while pad_mode is {pad_mode!r}. Pass pad_mode='pad' to use it.")
        widths = tuple(width for width in widths for _ in range(2 * rank // len(widths)))
        named = {"kernel_size": kernel_size, "stride": stride, "dilation": dilation}
        windows = map(Window, *(per_axis(name, value, rank) for name, value in named.items()))
        return cls(tuple(windows), pad_mode.lower(), tuple(zip(widths[::2], widths[1::2])))

    def padding_for(self, lengths: Shape) -> Padding:
        return same_padding(self.windows, lengths) if self.pad_mode == "same" else self.padding


class DataFormat:
    """Moves the channels of a `data_format` such as "NHWC" to axis 1, and back. None is channels first."""

    def __init__(self, data_format: str | None, rank: int) -> None:
        spatial = "DHW"[-rank:]
        if data_format is not None:
            require_choice("data_format", data_format, (f"NC{spatial}", f"N{spatial}C"))
        self.has_channels_last = data_format == f"N{spatial}C"
        self._order = (0, rank + 1, *range(1, rank + 1)) if self.has_channels_last else ()

    def shape_channels_first(self, shape: Shape) -> Shape:
        if self._order and len(shape) != len(self._order):
            raise ValueError(f"got shape {shape} with the channels last. Pass {len(self._order)} axes.")
        return tuple(shape[axis] for axis in self._order) or shape

    def channels_first(self, x: Node) -> Node:
        self.shape_channels_first(x.shape)
        return prims.transpose(x, self._order) if self._order else x

    def restored(self, x: Node) -> Node:
        return prims.transpose(x, (0, *range(2, x.ndim), 1)) if self._order else x
