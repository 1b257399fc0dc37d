"""Activations made of straight or quadratic pieces."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ... import ops
from ..._errors import explained
from ...frontend.cells.cell import Cell
from ...frontend.tensors.parameter import Parameter
from ...frontend.tensors.tensor import Tensor
from ._settings import number

__all__ = [
    "HShrink",
    "HSigmoid",
    "HSwish",
    "Hardtanh",
    "LeakyReLU",
    "PReLU",
    "RReLU",
    "ReLU6",
    "SoftShrink",
    "Threshold",
]


class ReLU6(Cell):
    """`x` clamped to [0, 6]."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.relu6(x)


class HSigmoid(Cell):
    """`(x + 3) / 6`, clamped to [0, 1]."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.hardsigmoid(x)


class HSwish(Cell):
    """`x * hardsigmoid(x)`."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.hardswish(x)


class LeakyReLU(Cell):
    """`x` above zero, and `alpha * x` elsewhere."""

    def __init__(self, alpha: float = 0.2) -> None:
        super().__init__()
        self.alpha = number(self, "alpha", alpha)

    def construct(self, x: Tensor) -> Tensor:
        return ops.leaky_relu(x, self.alpha)


class RReLU(Cell):
    """`x` above zero, and elsewhere `x` times a random slope from `lower` up to `upper`, also outside training."""

    def __init__(self, lower: float = 1 / 8, upper: float = 1 / 3) -> None:
        super().__init__()
        self.lower = number(self, "lower", lower)
        self.upper = number(self, "upper", upper)

    def construct(self, x: Tensor) -> Tensor:
        return ops.rrelu(x, self.lower, self.upper)


class HShrink(Cell):
    """0 within `lambd` of zero, and `x` elsewhere."""

    def __init__(self, lambd: float = 0.5) -> None:
        super().__init__()
        self.lambd = number(self, "lambd", lambd)

    def construct(self, x: Tensor) -> Tensor:
        return ops.hardshrink(x, self.lambd)


class SoftShrink(Cell):
    """`x` moved towards zero by `lambd`, stopping there."""

    def __init__(self, lambd: float = 0.5) -> None:
        super().__init__()
        self.lambd = number(self, "lambd", lambd)

    def construct(self, x: Tensor) -> Tensor:
        return ops.softshrink(x, self.lambd)


class Hardtanh(Cell):
    """`x` clamped to [min_val, max_val]."""

    def __init__(self, min_val: float = -1.0, max_val: float = 1.0) -> None:
        super().__init__()
        self.min_val = number(self, "min_val", min_val)
        self.max_val = number(self, "max_val", max_val)
        if min_val > max_val:
            raise explained(ValueError(f"`min_val` {min_val} exceeds `max_val` {max_val}. Swap them."), "Hardtanh")

    def construct(self, x: Tensor) -> Tensor:
        return ops.hardtanh(x, self.min_val, self.max_val)


class Threshold(Cell):
    """`value` where `x <= threshold`, and `x` elsewhere."""

    def __init__(self, threshold: float, value: float) -> None:
        super().__init__()
        self.threshold = number(self, "threshold", threshold)
        self.value = number(self, "value", value)

    def construct(self, x: Tensor) -> Tensor:
        return ops.threshold(x, self.threshold, self.value)


class PReLU(Cell):
    """`x` above zero, and `w * x` elsewhere, with a trained `w` for each channel along axis 1, or one for all."""

    def __init__(self, channel: int = 1, w: float | Sequence[float] | Tensor = 0.25) -> None:
        super().__init__()
        if type(channel) is not int or not isinstance(w, float | np.floating | list | tuple | Tensor):
            message = f"got channel={channel!r} and w={w!r}. Pass an int, and a float, a list or a Tensor."
            raise explained(TypeError(message), "PReLU")
        slopes = np.asarray(w, np.float32)
        if channel < 1 or slopes.shape not in ((), (channel,)):
            message = f"got channel={channel} and a `w` of shape {slopes.shape}. Pass one slope for each channel."
            raise explained(ValueError(message), "PReLU")
        self.w = Parameter(np.full(channel, slopes), name="a")  # the name in MindSpore's checkpoints

    def construct(self, x: Tensor) -> Tensor:
        return ops.prelu(x, self.w)
