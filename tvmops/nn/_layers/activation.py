"""The basic activations."""

from __future__ import annotations

from ... import ops
from ...frontend.cells.cell import Cell
from ...frontend.tensors.tensor import Tensor

__all__ = ["GELU", "ReLU", "Sigmoid", "Softmax", "Tanh"]

_RELU, _SIGMOID, _TANH, _GELU = ops.ReLU(), ops.Sigmoid(), ops.Tanh(), ops.GeLU()


class ReLU(Cell):
    """`maximum(x, 0)`."""

    def construct(self, x: Tensor) -> Tensor:
        return _RELU(x)


class Sigmoid(Cell):
    """`1 / (1 + exp(-x))`."""

    def construct(self, x: Tensor) -> Tensor:
        return _SIGMOID(x)


class Tanh(Cell):
    """The hyperbolic tangent."""

    def construct(self, x: Tensor) -> Tensor:
        return _TANH(x)


class GELU(Cell):
    """`x` times its normal distribution function: in the tanh form if `approximate`, and otherwise with erf."""

    def __init__(self, approximate: bool = True) -> None:
        super().__init__()
        self.approximate = approximate

    def construct(self, x: Tensor) -> Tensor:
        return _GELU(x) if self.approximate else ops.gelu(x)


class Softmax(Cell):
    """`exp(x)` scaled to sum to 1 along `axis`."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        self.softmax = ops.Softmax(axis)

    def construct(self, x: Tensor) -> Tensor:
        return self.softmax(x)
