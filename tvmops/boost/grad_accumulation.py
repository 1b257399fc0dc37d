"""Updates the weights by the mean gradient of several steps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import nn, ops
from ..frontend.tensors.parameter import Parameter
from ..frontend.tensors.tensor import Tensor
from ..nn._hyperparameters import counts
from ..nn._one_plan import OnePlanCell

__all__ = ["GradientAccumulation", "gradient_accumulation_op", "gradient_clear_op"]


def gradient_accumulation_op(accumulation_step: int, cumulative_grad: Parameter, grad: Tensor) -> Tensor:
    """Adds one step's share of the mean."""
    return ops.assign_add(cumulative_grad, grad / accumulation_step)


def gradient_clear_op(cumulative_grad: Parameter) -> Tensor:
    return ops.assign(cumulative_grad, 0)


class GradientAccumulation(OnePlanCell):
    """Called with the loss and the gradients, it returns the loss. Every so many calls, `optimizer` gets their mean."""

    def __init__(self, max_accumulation_step: int, optimizer: nn.Optimizer) -> None:
        super().__init__(auto_prefix=False)
        counts(self.cls_name, max_accumulation_step=max_accumulation_step)
        self._max_accumulation_step, self.optimizer = max_accumulation_step, optimizer
        self.weights, self.hyper_map = optimizer.parameters, ops.HyperMap()
        self._grad_accumulation = self.weights.clone("grad_accumulation", "zeros")
        self._accumulation_step = Parameter(np.int32(0), "accumulation_step", requires_grad=False)

    def construct(self, loss: Any, grads: Sequence[Tensor]) -> Any:
        self.hyper_map(
            ops.partial(gradient_accumulation_op, self._max_accumulation_step), self._grad_accumulation, grads
        )
        self._accumulation_step += 1
        if self._accumulation_step >= self._max_accumulation_step:
            self.optimizer(self._grad_accumulation)
            self.hyper_map(gradient_clear_op, (*self._grad_accumulation, self._accumulation_step))
        return loss


def accumulating(step: nn.TrainOneStepCell, count: int) -> nn.TrainOneStepCell:
    """Lets a training step update its weights only every `count` calls."""
    step.grad_accumulation = GradientAccumulation(count, step.optimizer) if count != 1 else None
    return step


class BoostTrainOneStepCell(nn.TrainOneStepCell):
    """A TrainOneStepCell that accumulates over the optimiser's `max_accumulation_step`, if it has that attribute."""

    def __init__(self, network: nn.Cell, optimizer: nn.Optimizer, sens: float | None = None) -> None:
        super().__init__(network, optimizer, sens)
        accumulating(self, getattr(optimizer, "max_accumulation_step", 1))


class BoostTrainOneStepWithLossScaleCell(nn.TrainOneStepWithLossScaleCell):
    """The same, with a scaled loss. A step that overflows does not count."""

    def __init__(self, network: nn.Cell, optimizer: nn.Optimizer, scale_sense: Any) -> None:
        super().__init__(network, optimizer, scale_sense)
        accumulating(self, getattr(optimizer, "max_accumulation_step", 1))
