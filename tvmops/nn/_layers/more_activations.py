"""The activations beyond the basic ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ops
from ..._errors import explained
from ...frontend.cell import Cell
from ...frontend.op import op
from ...frontend.parameter import Parameter
from ...frontend.tensor import Tensor
from ...library import smooth_activations
from .activation import GELU, ReLU, Sigmoid, Softmax, Tanh

__all__ = [
    "CELU",
    "ELU",
    "FastGelu",
    "GLU",
    "HShrink",
    "HSigmoid",
    "HSwish",
    "Hardtanh",
    "LeakyReLU",
    "LogSigmoid",
    "LogSoftmax",
    "Mish",
    "PReLU",
    "RReLU",
    "ReLU6",
    "SeLU",
    "SiLU",
    "SoftShrink",
    "Softmax2d",
    "Softmin",
    "Softsign",
    "Tanhshrink",
    "Threshold",
    "get_activation",
]

_softmax2d = op(smooth_activations.softmax2d, "Softmax2d")


def _number(layer: Cell, name: str, value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, int | float | np.number):
        raise explained(TypeError(f"`{name}` is {value!r}. Pass a number."), type(layer).__name__)
    return value


class ReLU6(Cell):
    """`x` clamped to [0, 6]."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.relu6(x)


class SeLU(Cell):
    """The self-normalising ELU."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.selu(x)


class SiLU(Cell):
    """`x * sigmoid(x)`."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.silu(x)


class FastGelu(Cell):
    """`x * sigmoid(1.702 * x)`."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.fast_gelu(x)


class Mish(Cell):
    """`x * tanh(softplus(x))`."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.mish(x)


class Softsign(Cell):
    """`x / (1 + |x|)`."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.softsign(x)


class LogSigmoid(Cell):
    """`log(sigmoid(x))`."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.logsigmoid(x)


class Tanhshrink(Cell):
    """`x - tanh(x)`."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.tanhshrink(x)


class HSigmoid(Cell):
    """`(x + 3) / 6`, clamped to [0, 1]."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.hardsigmoid(x)


class HSwish(Cell):
    """`x * hardsigmoid(x)`."""

    def construct(self, x: Tensor) -> Tensor:
        return ops.hardswish(x)


class ELU(Cell):
    """`x` above zero, and `alpha * (exp(x) - 1)` elsewhere."""

    def __init__(self, alpha: float = 1.0) -> None:
        super().__init__()
        self.alpha = _number(self, "alpha", alpha)

    def construct(self, x: Tensor) -> Tensor:
        return ops.elu(x, self.alpha)


class CELU(Cell):
    """`x` above zero, and `alpha * (exp(x / alpha) - 1)` elsewhere."""

    def __init__(self, alpha: float = 1.0) -> None:
        super().__init__()
        self.alpha = _number(self, "alpha", alpha)

    def construct(self, x: Tensor) -> Tensor:
        return ops.celu(x, self.alpha)


class LeakyReLU(Cell):
    """`x` above zero, and `alpha * x` elsewhere."""

    def __init__(self, alpha: float = 0.2) -> None:
        super().__init__()
        self.alpha = _number(self, "alpha", alpha)

    def construct(self, x: Tensor) -> Tensor:
        return ops.leaky_relu(x, self.alpha)


class RReLU(Cell):
    """`x` above zero, and elsewhere `x` times a random slope from `lower` up to `upper`, also outside training."""

    def __init__(self, lower: float = 1 / 8, upper: float = 1 / 3) -> None:
        super().__init__()
        self.lower = _number(self, "lower", lower)
        self.upper = _number(self, "upper", upper)

    def construct(self, x: Tensor) -> Tensor:
        return ops.rrelu(x, self.lower, self.upper)


class HShrink(Cell):
    """0 within `lambd` of zero, and `x` elsewhere."""

    def __init__(self, lambd: float = 0.5) -> None:
        super().__init__()
        self.lambd = _number(self, "lambd", lambd)

    def construct(self, x: Tensor) -> Tensor:
        return ops.hardshrink(x, self.lambd)


class SoftShrink(Cell):
    """`x` moved towards zero by `lambd`, stopping there."""

    def __init__(self, lambd: float = 0.5) -> None:
        super().__init__()
        self.lambd = _number(self, "lambd", lambd)

    def construct(self, x: Tensor) -> Tensor:
        return ops.softshrink(x, self.lambd)


class Hardtanh(Cell):
    """`x` clamped to [min_val, max_val]."""

    def __init__(self, min_val: float = -1.0, max_val: float = 1.0) -> None:
        super().__init__()
        self.min_val = _number(self, "min_val", min_val)
        self.max_val = _number(self, "max_val", max_val)
        if min_val > max_val:
            raise explained(ValueError(f"`min_val` {min_val} exceeds `max_val` {max_val}. Swap them."), "Hardtanh")

    def construct(self, x: Tensor) -> Tensor:
        return ops.hardtanh(x, self.min_val, self.max_val)


class Threshold(Cell):
    """`value` where `x <= threshold`, and `x` elsewhere."""

    def __init__(self, threshold: float, value: float) -> None:
        super().__init__()
        self.threshold = _number(self, "threshold", threshold)
        self.value = _number(self, "value", value)

    def construct(self, x: Tensor) -> Tensor:
        return ops.threshold(x, self.threshold, self.value)


class LogSoftmax(Cell):
    """The logarithm of the softmax along `axis`."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        self.axis = _number(self, "axis", axis)

    def construct(self, x: Tensor) -> Tensor:
        return ops.log_softmax(x, self.axis)


class Softmin(Cell):
    """The softmax of `-x` along `axis`."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        self.axis = _number(self, "axis", axis)

    def construct(self, x: Tensor) -> Tensor:
        return ops.softmin(x, self.axis)


class GLU(Cell):
    """The first half of `x` along `axis` times the sigmoid of the second."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        self.axis = _number(self, "axis", axis)

    def construct(self, x: Tensor) -> Tensor:
        return ops.glu(x, self.axis)


class Softmax2d(Cell):
    """The softmax over the channels of an image (C, H, W) or of a batch (N, C, H, W)."""

    def construct(self, x: Tensor) -> Tensor:
        return _softmax2d(x)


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


_BY_NAME = {
    "fast_gelu": FastGelu,
    **{kind.__name__.lower(): kind for kind in (ELU, GELU, ReLU, ReLU6, LeakyReLU, PReLU, RReLU, SiLU, Mish)},
    **{kind.__name__.lower(): kind for kind in (Sigmoid, LogSigmoid, HSigmoid, HSwish, Tanh, Hardtanh, Softsign)},
    **{kind.__name__.lower(): kind for kind in (Softmax, Softmax2d, Softmin, LogSoftmax)},
    **{kind.__name__.lower(): kind for kind in (HShrink, SoftShrink, Tanhshrink)},
}


def get_activation(name: str | None, prim_name: str | None = None) -> Cell | None:
    """A new layer for a name such as "relu", or None for None. `prim_name` names the caller in an error."""
    if name is None:
        return None
    if name not in _BY_NAME:
        raise KeyError(f"{prim_name or 'get_activation'}: {name!r} is no activation. Pass one of {sorted(_BY_NAME)}.")
    return _BY_NAME[name]()
