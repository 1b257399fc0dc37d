"""Cells that join a network to its loss and its optimiser."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ... import _parallel as parallel
from ..._errors import explained
from ...frontend.cells.cell import Cell
from ...frontend.tensors.tensor import Tensor
from ...frontend.transforms.gradient import GradOperation, value_and_grad
from ...ir.dtypes import float32
from .._one_plan import OnePlanCell
from ..optim import Optimizer
from .container import Identity
from .distributed import DistributedGradReducer, take_from_first_rank

__all__ = ["TrainOneStepCell", "WithEvalCell", "WithLossCell"]


class WithLossCell(Cell):
    """Called with data and labels, it returns `loss_fn(backbone(data), label)`."""

    def __init__(self, backbone: Cell, loss_fn: Callable[..., Any]) -> None:
        super().__init__(auto_prefix=False)
        self._backbone, self._loss_fn = backbone, loss_fn

    @property
    def backbone_network(self) -> Cell:
        return self._backbone

    def construct(self, data: Tensor, label: Tensor) -> Any:
        return self._loss_fn(self._backbone(data), label)


class WithEvalCell(Cell):
    """Called with data and labels, it returns (loss, the network's result, labels)."""

    def __init__(self, network: Cell, loss_fn: Callable[..., Any], add_cast_fp32: bool = False) -> None:
        super().__init__(auto_prefix=False)
        self._network, self._loss_fn, self.add_cast_fp32 = network, loss_fn, add_cast_fp32

    def construct(self, data: Tensor, label: Tensor) -> tuple[Any, Any, Tensor]:
        outputs = self._network(data)
        if self.add_cast_fp32:
            outputs, label = outputs.astype(float32), label.astype(float32) if label.dtype.is_float else label
        return self._loss_fn(outputs, label), outputs, label


class TrainOneStepCell(OnePlanCell):
    """Runs `network`, which returns the loss, then its backward pass and `optimizer`, all as one plan.

    The gradients are multiplied by `sens`. It returns the loss; with `return_grad`, also the gradients by name.
    """

    grad_accumulation: Cell | None = None  # which `boost` puts before the optimiser

    def __init__(self, network: Cell, optimizer: Optimizer, sens: float | None = None, return_grad: bool = False):
        super().__init__(auto_prefix=False)
        if not hasattr(optimizer, "parameters"):
            message = f"`optimizer` is a {type(optimizer).__name__}. Pass an Optimizer, such as nn.Adam(params)."
            raise explained(TypeError(message), self.cls_name)
        self.network, self.optimizer, self.weights = network, optimizer, optimizer.parameters
        self.sens, self.return_grad = 1.0 if sens is None else sens, return_grad
        # Subclasses written for MindSpore use these.
        self.grad = GradOperation(get_by_list=True, sens_param=True)
        self.grad_no_sens = GradOperation(get_by_list=True)
        self.grad_reducer: Cell = Identity()
        self.reducer_flag = parallel.is_data_parallel()
        if self.reducer_flag:
            self.grad_reducer = DistributedGradReducer(self.weights)
            take_from_first_rank(self.get_parameters())

    def _update(self, gradients: Any) -> None:
        if self.grad_accumulation is None:
            self.optimizer(gradients)
        else:
            self.grad_accumulation(None, gradients)

    def construct(self, *inputs: Any) -> Any:
        step = value_and_grad(self.network, None, self.weights, sens_param=self.sens != 1)
        loss, gradients = step(*inputs, self.sens) if self.sens != 1 else step(*inputs)
        gradients = self.grad_reducer(gradients)
        self._update(gradients)
        if self.return_grad:
            return loss, {weight.name: gradient for weight, gradient in zip(self.weights, gradients)}
        return loss
