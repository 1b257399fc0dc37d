"""Padding layers."""

from __future__ import annotations

from ... import ops
from ..._errors import explained
from ...frontend.cells.cell import Cell
from ...frontend.tensors.tensor import Tensor
from ...ir.sizes import type_of
from ...library.checks import Ints, Pairs

__all__ = [
    "ConstantPad1d",
    "ConstantPad2d",
    "ConstantPad3d",
    "Pad",
    "ReflectionPad1d",
    "ReflectionPad2d",
    "ReflectionPad3d",
    "ReplicationPad1d",
    "ReplicationPad2d",
    "ReplicationPad3d",
    "ZeroPad2d",
]


class Pad(Cell):
    """Pads axis i by the pair `paddings[i]`. `mode` is "CONSTANT" for zeros, "REFLECT" or "SYMMETRIC"."""

    def __init__(self, paddings: Pairs, mode: str = "CONSTANT") -> None:
        super().__init__()
        if mode not in ("CONSTANT", "REFLECT", "SYMMETRIC"):
            raise explained(ValueError(f"`mode` is {mode!r}. Pass 'CONSTANT', 'REFLECT' or 'SYMMETRIC'."), "Pad")
        self.paddings, self.mode = paddings, mode
        self.pad = ops.Pad(paddings) if mode == "CONSTANT" else ops.MirrorPad(mode)

    def construct(self, x: Tensor) -> Tensor:
        return self.pad(x) if self.mode == "CONSTANT" else self.pad(x, self.paddings)


class _PadLastAxes(Cell):
    """`padding` is one count for every side, or (before, after) for each axis, starting with the last."""

    _axes: int
    _mode: str
    value: float | None = None

    def __init__(self, padding: Ints) -> None:
        super().__init__()
        counts, name = (padding,) * 2 * self._axes if isinstance(padding, int) else padding, type(self).__name__
        if not isinstance(counts, tuple | list) or not all(type_of(count) is int for count in counts):
            raise explained(TypeError(f"`padding` is {padding!r}. Pass an int or a tuple of ints."), name)
        if len(counts) % 2 or len(counts) > 2 * self._axes:
            raise explained(ValueError(f"`padding` is {padding}. Pass two counts for each of {self._axes} axes."), name)
        self.padding = tuple(counts)

    def construct(self, x: Tensor) -> Tensor:
        return ops.pad(x, self.padding, self._mode, self.value)


class _ConstantPad(_PadLastAxes):
    _mode = "constant"

    def __init__(self, padding: Ints, value: float) -> None:
        super().__init__(padding)
        self.value = value


class ConstantPad1d(_ConstantPad):
    """Pads the last axis with `value`."""

    _axes = 1


class ConstantPad2d(_ConstantPad):
    """Pads the last two axes with `value`."""

    _axes = 2


class ConstantPad3d(_ConstantPad):
    """Pads the last three axes with `value`."""

    _axes = 3


class ReflectionPad1d(_PadLastAxes):
    """Pads the last axis with the mirror image of the elements next to the edge."""

    _axes, _mode = 1, "reflect"


class ReflectionPad2d(_PadLastAxes):
    """Pads the last two axes with the mirror image of the elements next to the edge."""

    _axes, _mode = 2, "reflect"


class ReflectionPad3d(_PadLastAxes):
    """Pads the last three axes with the mirror image of the elements next to the edge."""

    _axes, _mode = 3, "reflect"


class ReplicationPad1d(_PadLastAxes):
    """Pads the last axis with copies of the edge."""

    _axes, _mode = 1, "replicate"


class ReplicationPad2d(_PadLastAxes):
    """Pads the last two axes with copies of the edge."""

    _axes, _mode = 2, "replicate"


class ReplicationPad3d(_PadLastAxes):
    """Pads the last three axes with copies of the edge."""

    _axes, _mode = 3, "replicate"


class ZeroPad2d(_PadLastAxes):
    """Pads the last two axes with zeros."""

    _axes, _mode = 2, "constant"
