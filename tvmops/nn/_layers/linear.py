"""Dense and BiDense, and the parameters that they share with the convolutions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ... import ops
from ..._errors import explaining
from ...common.initializer import Uniform, initializer
from ...frontend.cells.cell import Cell
from ...frontend.tensors.parameter import Parameter
from ...frontend.tensors.tensor import Tensor
from ...ir import dtypes
from ...ops._adapters.sliding import positive
from ._settings import require_counts
from .activation_names import get_activation

__all__ = ["BiDense", "Dense", "Linear"]


class Weighted(Cell):
    """A layer with a `weight` and a `bias`, which may be None. By default both are uniform within 1 / sqrt(fan-in)."""

    weight: Parameter
    bias: Parameter | None

    def _make_parameters(
        self, shape: tuple[int, ...], outputs: int, has_bias: bool, weight_init: Any, bias_init: Any, dtype: Any
    ) -> None:
        if not isinstance(has_bias, bool):
            raise TypeError(f"has_bias is {has_bias!r}. Pass True or False.")

        def tensor_on(name: str, init: Any, shape: tuple[int, ...]) -> Parameter:
            return Parameter(initializer(default if init is None else init, shape, dtype), name)

        default = Uniform(1 / math.sqrt(math.prod(shape[1:])))
        self.has_bias, self.bias_add = has_bias, ops.BiasAdd()  # subclasses written for MindSpore use its primitives
        self.weight = tensor_on("weight", weight_init, shape)
        self.bias = tensor_on("bias", bias_init, (outputs,)) if has_bias else None


class Dense(Weighted):
    """`activation(x @ weight.T + bias)` over the last axis. The activation is a name, a Cell or a primitive."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        weight_init: Any = None,
        bias_init: Any = None,
        has_bias: bool = True,
        activation: str | Callable[[Tensor], Tensor] | None = None,
        dtype: Any = dtypes.float32,
    ) -> None:
        super().__init__()
        with explaining("Dense"):
            self.in_channels = positive("in_channels", in_channels)
            self.out_channels = positive("out_channels", out_channels)
            shape = self.out_channels, self.in_channels
            self._make_parameters(shape, self.out_channels, has_bias, weight_init, bias_init, dtype)
            if not (activation is None or isinstance(activation, str) or callable(activation)):
                raise TypeError(f"activation is {activation!r}. Pass a name such as 'relu', a Cell or a primitive.")
        self.activation = get_activation(activation, "Dense") if isinstance(activation, str) else activation
        self.activation_flag, self.matmul = activation is not None, ops.MatMul(transpose_b=True)
        self.reshape, self.shape_op = ops.Reshape(), ops.Shape()

    def construct(self, x: Tensor) -> Tensor:
        y = ops.dense(x, self.weight, self.bias)
        return y if self.activation is None else self.activation(y)

    def extend_repr(self) -> str:
        return f"input_channels={self.in_channels}, output_channels={self.out_channels}, has_bias={self.has_bias}"


class Linear(Dense):
    """Dense, with torch's arguments."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        weight_init: Any = None,
        bias_init: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(in_features, out_features, weight_init, bias_init, bias, dtype=dtype or dtypes.float32)
        self.in_features, self.out_features = in_features, out_features


class BiDense(Weighted):
    """`input1 @ weight[k] @ input2 + bias[k]` over the last axes, for each of `out_channels`."""

    def __init__(
        self,
        in1_channels: int,
        in2_channels: int,
        out_channels: int,
        weight_init: Any = None,
        bias_init: Any = None,
        has_bias: bool = True,
        dtype: Any = dtypes.float32,
    ) -> None:
        super().__init__()
        with explaining(self.cls_name):
            require_counts(in1_channels=in1_channels, in2_channels=in2_channels, out_channels=out_channels)
            weight_init, bias_init = (
                Uniform(in1_channels**-0.5) if init is None else init for init in (weight_init, bias_init)
            )
            self._make_parameters(
                (out_channels, in1_channels, in2_channels), out_channels, has_bias, weight_init, bias_init, dtype
            )
        self.in1_channels, self.in2_channels, self.out_channels = in1_channels, in2_channels, out_channels

    def construct(self, input1: Tensor, input2: Tensor) -> Tensor:
        return ops.bidense(input1, input2, self.weight, self.bias)
