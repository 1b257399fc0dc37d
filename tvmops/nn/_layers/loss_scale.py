"""A training step whose loss is scaled, so that half-precision gradients do not underflow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ops
from ..._errors import explained
from ...frontend.cells.cell import Cell
from ...frontend.tensors import tree
from ...frontend.tensors.parameter import Parameter
from ...frontend.tensors.tensor import Tensor
from ...ir.dtypes import float32
from .._hyperparameters import counts, positive
from ..optim import Optimizer
from .training import TrainOneStepCell

__all__ = ["DynamicLossScaleUpdateCell", "FixedLossScaleUpdateCell", "TrainOneStepWithLossScaleCell"]


def all_finite(inputs: Any) -> Tensor:
    """Whether no tensor among them holds NaN or an infinity, as a Bool Tensor."""
    return ops.stack([ops.isfinite(each).all() for each in tree.leaves(inputs, Tensor)] or [Tensor(True)]).all()


class FixedLossScaleUpdateCell(Cell):
    """Called with the scale and whether the step overflowed, it returns the latter."""

    def __init__(self, loss_scale_value: float) -> None:
        super().__init__()
        positive(self.cls_name, loss_scale_value=loss_scale_value)
        self.loss_scale_value = loss_scale_value

    def get_loss_scale(self) -> float:
        """The scale to start with."""
        return self.loss_scale_value

    def construct(self, loss_scale: Parameter, overflow: Tensor) -> Tensor:
        return overflow


class DynamicLossScaleUpdateCell(FixedLossScaleUpdateCell):
    """Divides the scale by `scale_factor` on an overflow, and multiplies it after `scale_window` steps without one."""

    def __init__(self, loss_scale_value: float, scale_factor: float, scale_window: int) -> None:
        super().__init__(loss_scale_value)
        positive(self.cls_name, scale_factor=scale_factor)
        counts(self.cls_name, scale_window=scale_window)
        self.scale_factor, self.scale_window = scale_factor, scale_window
        self.cur_iter = Parameter(np.int32(1), "current_iterator_step", requires_grad=False)
        self.last_overflow_iter = Parameter(np.int32(0), "last_overflow_iterator_step", requires_grad=False)

    def construct(self, loss_scale: Parameter, overflow: Tensor) -> Tensor:
        is_due, grown = self.cur_iter - self.last_overflow_iter >= self.scale_window, loss_scale * self.scale_factor
        kept = ops.where(is_due & ops.isfinite(grown), grown, loss_scale)
        ops.assign(loss_scale, ops.where(overflow, ops.maximum(loss_scale / self.scale_factor, 1), kept))
        ops.assign(self.last_overflow_iter, ops.where(is_due | overflow, self.cur_iter, self.last_overflow_iter))
        self.cur_iter += 1
        return overflow


class TrainOneStepWithLossScaleCell(TrainOneStepCell):
    """A TrainOneStepCell that leaves out the update if a gradient overflows, all within one plan.

    `scale_sense` is the scale as a Tensor, or a Cell that updates it. It returns (loss, overflow, the scale used).
    """

    def __init__(self, network: Cell, optimizer: Optimizer, scale_sense: Any) -> None:
        super().__init__(network, optimizer)
        self.loss_scaling_manager = scale_sense if isinstance(scale_sense, Cell) else None
        scale = scale_sense.get_loss_scale() if self.loss_scaling_manager else scale_sense
        if not isinstance(scale, Tensor | int | float) or Tensor(scale).size != 1:
            message = f"`scale_sense` is {scale_sense!r}. Pass a Tensor with one element, or a loss-scale update Cell."
            raise explained(TypeError(message), self.cls_name)
        self.scale_sense = Parameter(Tensor(scale, float32), "scale_sense", requires_grad=False)
        # Subclasses written for MindSpore use these.
        self.hyper_map, self.is_distributed, self.less_equal = ops.HyperMap(), self.reducer_flag, ops.LessEqual()

    def set_sense_scale(self, sens: Tensor) -> None:
        self.scale_sense.set_data(sens)

    def start_overflow_check(self, pre_cond: Any, compute_input: Any) -> tuple[Any, Any]:
        """Returns a status for `get_overflow_status`, which needs none, and `compute_input`."""
        return False, compute_input

    def get_overflow_status(self, status: Any, compute_output: Sequence[Tensor]) -> Tensor:
        """Whether any of these is not finite, on any rank."""
        overflow = ~all_finite(compute_output)
        return ops.AllReduce(ops.ReduceOp.MAX)(overflow) if self.is_distributed else overflow

    def process_loss_scale(self, overflow: Tensor) -> Tensor:
        """Updates the scale, and returns whether to leave out this step."""
        return overflow if self.loss_scaling_manager is None else self.loss_scaling_manager(self.scale_sense, overflow)

    def construct(self, *inputs: Any) -> tuple[Any, Tensor, Tensor]:
        scale = self.scale_sense.value()

        def scaled(*args: Any) -> Any:
            loss = self.network(*args)
            return loss * scale, loss

        (_, loss), gradients = ops.value_and_grad(scaled, None, self.weights, has_aux=True)(*inputs)
        gradients = self.grad_reducer(tuple([(each / scale.reshape(())).astype(each.dtype) for each in gradients]))
        overflow = self.get_overflow_status(None, gradients)
        if not self.process_loss_scale(overflow):
            self._update(gradients)
        return loss, overflow, scale
