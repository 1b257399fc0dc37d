"""Mixed precision: which layers compute in halves, and scaling the loss so that their gradients survive."""

from __future__ import annotations

import abc
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import nn, ops
from ._errors import explained, explaining
from ._exports import export as _export
from .frontend.tensors import tree
from .frontend.tensors.parameter import Parameter
from .frontend.tensors.tensor import Tensor
from .frontend.tracing.precision import Mixed
from .ir.dtypes import DType, bfloat16, float16, float32
from .library.checks import require_choice
from .nn._hyperparameters import counts, positive
from .nn._layers.loss_scale import all_finite

__all__ = [
    "DynamicLossScaleManager",
    "DynamicLossScaler",
    "FixedLossScaleManager",
    "LossScaleManager",
    "LossScaler",
    "StaticLossScaler",
    "all_finite",
    "auto_mixed_precision",
    "build_train_network",
    "custom_mixed_precision",
    "get_black_list",
    "get_white_list",
]


def get_white_list() -> list[type]:
    """The layers and primitives that level "O1" computes in halves."""
    convolutions = nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.Conv1dTranspose, nn.Conv2dTranspose, nn.Conv3dTranspose
    primitives = ops.Conv2D, ops.Conv3D, ops.Conv2DTranspose, ops.Conv3DTranspose, ops.Conv2DBackpropInput
    others = ops.MatMul, ops.BatchMatMul, ops.PReLU, ops.ReLU, ops.Ger
    return [*convolutions, nn.Dense, nn.LSTMCell, nn.RNNCell, nn.GRUCell, *primitives, *others]


def get_black_list() -> list[type]:
    """The layers that level "O2" keeps in float32."""
    return [nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.LayerNorm]


def _cast_results(dtype: DType, cell: nn.Cell, inputs: Any, results: Any) -> Any:
    return ops.mixed_precision_cast(dtype, results)


def _compute_in(cell: nn.Cell, dtype: DType, results: DType) -> None:
    cell.to_float(dtype).register_forward_hook(functools.partial(_cast_results, results))


def _check(name: str, network: object, dtype: object) -> None:
    with explaining(name):
        if not isinstance(network, nn.Cell):
            raise TypeError(f"`network` is a {type(network).__name__}. Pass a Cell.")
        require_choice("dtype", dtype, (float16, bfloat16))


def custom_mixed_precision(
    network: nn.Cell,
    *,
    white_list: Sequence[type] | None = None,
    black_list: Sequence[type] | None = None,
    dtype: DType = float16,
) -> nn.Cell:
    """Compute in `dtype` only the layers of the classes in `white_list`, or all but those in `black_list`.

    If the white list has a primitive, all of those in `get_white_list` compute in `dtype` too.
    """
    _check("custom_mixed_precision", network, dtype)
    if (white_list is None) == (black_list is None):
        raise explained(ValueError("pass either `white_list` or `black_list`."), "custom_mixed_precision")
    kinds = tuple(white_list or black_list or ())
    if white_list is None:
        _compute_in(network, dtype, float32)
    elif any(issubclass(kind, ops.Primitive) for kind in kinds):
        network.add_flags(_precision=Mixed(dtype))
    for _, cell in network.cells_and_names():
        if isinstance(cell, kinds):
            _compute_in(cell, *((float32, dtype) if white_list is None else (dtype, float32)))
    return network


def auto_mixed_precision(network: nn.Cell, amp_level: str = "O0", dtype: DType = float16) -> nn.Cell:
    """Changes `network` and returns it. Its Parameters keep their dtypes, and its results are float32.

    `amp_level` is "O0" for no change, "O1" or "auto" for `get_white_list` in `dtype`, "O2" for all but
    `get_black_list`, and "O3" for all.
    """
    _check("auto_mixed_precision", network, dtype)
    with explaining("auto_mixed_precision"):
        require_choice("amp_level", amp_level, ("O0", "O1", "O2", "O3", "auto"))
    if amp_level in ("O1", "auto"):
        return network.add_flags(_precision=Mixed(dtype))
    if amp_level == "O0":
        return network
    return custom_mixed_precision(network, black_list=get_black_list() if amp_level == "O2" else [], dtype=dtype)


class LossScaler(abc.ABC):
    """For a step of your own: `scale` the loss, `unscale` the gradients, and `adjust` by whether those are finite."""

    @abc.abstractmethod
    def scale(self, inputs: Any) -> Any: ...

    @abc.abstractmethod
    def unscale(self, inputs: Any) -> Any: ...

    @abc.abstractmethod
    def adjust(self, grads_finite: Tensor) -> Any: ...


class StaticLossScaler(LossScaler):
    """Its scale stays `scale_value`. It takes a Tensor or any nesting of them, and keeps their dtypes."""

    def __init__(self, scale_value: float) -> None:
        positive(type(self).__name__, scale_value=scale_value)
        self.scale_value = Parameter(np.float32(scale_value), "scale_value", requires_grad=False)

    def scale(self, inputs: Any) -> Any:
        return tree.mapped(lambda x: (x * self.scale_value).astype(x.dtype), inputs)

    def unscale(self, inputs: Any) -> Any:
        return tree.mapped(lambda x: (x / self.scale_value).astype(x.dtype), inputs)

    def adjust(self, grads_finite: Tensor) -> bool:
        return False


class DynamicLossScaler(StaticLossScaler):
    """Divides its scale by `scale_factor` on an overflow, and multiplies it after `scale_window` steps without one."""

    def __init__(self, scale_value: float, scale_factor: float, scale_window: int) -> None:
        super().__init__(scale_value)
        self._update = nn.DynamicLossScaleUpdateCell(scale_value, scale_factor, scale_window)
        self.scale_factor, self.scale_window = scale_factor, scale_window

    def adjust(self, grads_finite: Tensor) -> bool:
        self._update(self.scale_value, ~Tensor(grads_finite))
        return True


class LossScaleManager:
    """Tells `Model` and `build_train_network` how to scale the loss."""

    def get_loss_scale(self) -> float:
        raise NotImplementedError

    def update_loss_scale(self, overflow: bool) -> None:
        """For a loop of your own that keeps the scale in Python."""

    def get_drop_overflow_update(self) -> bool:
        return True

    def get_update_cell(self) -> nn.Cell | None:
        raise NotImplementedError


class FixedLossScaleManager(LossScaleManager):
    """Without `drop_overflow_update` nothing is checked, and the optimiser needs the same `loss_scale` to undo it."""

    def __init__(self, loss_scale: float = 128.0, drop_overflow_update: bool = True) -> None:
        positive(type(self).__name__, loss_scale=loss_scale)
        self._loss_scale, self._drops = loss_scale, drop_overflow_update

    def get_loss_scale(self) -> float:
        return self._loss_scale

    def get_drop_overflow_update(self) -> bool:
        return self._drops

    def get_update_cell(self) -> nn.Cell | None:
        return nn.FixedLossScaleUpdateCell(self._loss_scale) if self._drops else None


class DynamicLossScaleManager(LossScaleManager):
    """The scale follows `nn.DynamicLossScaleUpdateCell`."""

    def __init__(self, init_loss_scale: float = 2**24, scale_factor: float = 2, scale_window: int = 2000) -> None:
        positive(type(self).__name__, init_loss_scale=init_loss_scale, scale_factor=scale_factor)
        counts(type(self).__name__, scale_window=scale_window)
        self.loss_scale, self.scale_factor, self.scale_window = init_loss_scale, scale_factor, scale_window
        self._good_steps = 0

    def get_loss_scale(self) -> float:
        return self.loss_scale

    def update_loss_scale(self, overflow: bool) -> None:
        self._good_steps = 0 if overflow else self._good_steps + 1
        if overflow:
            self.loss_scale = max(self.loss_scale / self.scale_factor, 1)
        elif not self._good_steps % self.scale_window:
            self.loss_scale *= self.scale_factor

    def get_update_cell(self) -> nn.Cell:
        return nn.DynamicLossScaleUpdateCell(self.loss_scale, self.scale_factor, self.scale_window)


def build_train_network(
    network: nn.Cell,
    optimizer: nn.Optimizer,
    loss_fn: Any = None,
    level: str = "O0",
    boost_level: str = "O0",
    *,
    loss_scale_manager: LossScaleManager | None = None,
    keep_batchnorm_fp32: bool | None = None,
    cast_model_type: DType | None = None,
) -> nn.Cell:
    """The Cell for one training step of `network` at a `level` of `auto_mixed_precision`. The loss is in float32.

    At "O2" the loss is scaled dynamically, unless there is a `loss_scale_manager`.
    """
    with explaining("build_train_network"):
        require_choice("boost_level", boost_level, ("O0", "O1", "O2"))
        if not isinstance(loss_scale_manager, LossScaleManager | None):
            raise TypeError(f"`loss_scale_manager` is {loss_scale_manager!r}. Pass a LossScaleManager.")
    manager = loss_scale_manager or (DynamicLossScaleManager() if level == "O2" else None)
    if cast_model_type is not None:
        level = "O0" if cast_model_type is float32 else level if level in ("O2", "O3") else "O2"
    if keep_batchnorm_fp32 is not None and level in ("O2", "O3"):
        level = "O2" if keep_batchnorm_fp32 else "O3"
    auto_mixed_precision(network, level, bfloat16 if cast_model_type is bfloat16 else float16)
    network = network if loss_fn is None else nn.WithLossCell(network, loss_fn)
    if manager is not None and (update := manager.get_update_cell()) is not None:
        return nn.TrainOneStepWithLossScaleCell(network, optimizer, update).set_train()
    return nn.TrainOneStepCell(network, optimizer, manager and manager.get_loss_scale()).set_train()  # type: ignore[arg-type]


__getattr__ = _export(globals())
