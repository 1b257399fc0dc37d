"""Activations built from exponentials."""

from __future__ import annotations

from ... import ops
from ...frontend.calls.eager import op
from ...frontend.cells.cell import Cell
from ...frontend.tensors.tensor import Tensor
from ...ops._adapters.activation import softmax2d
from ._settings import number

__all__ = [
    "CELU",
    "ELU",
    "FastGelu",
    "GLU",
    "LogSigmoid",
    "LogSoftmax",
    "Mish",
    "SeLU",
    "SiLU",
    "Softmax2d",
    "Softmin",
    "Softsign",
    "Tanhshrink",
]

_softmax2d = op(softmax2d, "Softmax2d")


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


class ELU(Cell):
    """`x` above zero, and `alpha * (exp(x) - 1)` elsewhere."""

    def __init__(self, alpha: float = 1.0) -> None:
        super().__init__()
        self.alpha = number(self, "alpha", alpha)

    def construct(self, x: Tensor) -> Tensor:
        return ops.elu(x, self.alpha)


class CELU(Cell):
    """`x` above zero, and `alpha * (exp(x / alpha) - 1)` elsewhere."""

    def __init__(self, alpha: float = 1.0) -> None:
        super().__init__()
        self.alpha = number(self, "alpha", alpha)

    def construct(self, x: Tensor) -> Tensor:
        return ops.celu(x, self.alpha)


class LogSoftmax(Cell):
    """The logarithm of the softmax along `axis`."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        self.axis = number(self, "axis", axis)

    def construct(self, x: Tensor) -> Tensor:
        return ops.log_softmax(x, self.axis)


class Softmin(Cell):
    """The softmax of `-x` along `axis`."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        self.axis = number(self, "axis", axis)

    def construct(self, x: Tensor) -> Tensor:
        return ops.softmin(x, self.axis)


class GLU(Cell):
    """The first half of `x` along `axis` times the sigmoid of the second."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        self.axis = number(self, "axis", axis)

    def construct(self, x: Tensor) -> Tensor:
        return ops.glu(x, self.axis)


class Softmax2d(Cell):
    """The softmax over the channels of an image (C, H, W) or of a batch (N, C, H, W)."""

    def construct(self, x: Tensor) -> Tensor:
        return _softmax2d(x)
