"""Cells that give a network's derivatives."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ... import ops
from ...frontend.cells.cell import Cell
from ...frontend.tensors.parameter import Parameter, ParameterTuple
from ...frontend.tensors.tensor import Tensor
from .._one_plan import OnePlanCell
from .training import WithLossCell

__all__ = ["ForwardValueAndGrad", "Jvp", "ParameterUpdate", "Vjp", "WithGradCell"]


class ForwardValueAndGrad(OnePlanCell):
    """Returns what `network` does, and the gradients that a GradOperation with these flags would."""

    def __init__(
        self,
        network: Any,
        weights: Any = None,
        get_all: bool = False,
        get_by_list: bool = False,
        sens_param: bool = False,
    ) -> None:
        super().__init__(auto_prefix=False)
        self.network, self.weights, self.grad = network, weights, ops.GradOperation(get_all, get_by_list, sens_param)

    def construct(self, *inputs: Any) -> tuple[Any, Any]:
        results = []

        def noted(*args: Any) -> Any:
            results.append(self.network(*args))
            return results[0]

        operation = ops.GradOperation(self.grad.get_all, self.grad.get_by_list, self.grad.sens_param)
        gradients = operation(noted, self.weights)(*inputs)
        return results[0], gradients


class WithGradCell(OnePlanCell):
    """Returns the gradients of the trainable Parameters of `network`, for its result or for `loss_fn` of that."""

    def __init__(self, network: Cell, loss_fn: Any = None, sens: Any = None) -> None:
        super().__init__(auto_prefix=False)
        self.network, self.sens, self.weights = network, sens, ParameterTuple(network.trainable_params())
        self.network_with_loss = network if loss_fn is None else WithLossCell(network, loss_fn)

    def construct(self, *inputs: Any) -> Any:
        sens = [] if self.sens is None else [self.sens]
        return ops.grad(self.network_with_loss, None, self.weights, sens_param=bool(sens))(*inputs, *sens)


class _Product(OnePlanCell):
    def __init__(self, fn: Callable[..., Any]) -> None:
        super().__init__()
        self.fn = fn


class Jvp(_Product):
    """Called with the inputs of `fn` and then a direction like them, it returns `fn`'s result and derivative."""

    def construct(self, *args: Any) -> Any:
        return ops.jvp(self.fn, args[:-1], args[-1])


class Vjp(_Product):
    """Called with the inputs of `fn` and then its result's gradient, it returns that result and their gradients."""

    def construct(self, *args: Any) -> Any:
        value, pull_back = ops.vjp(self.fn, *args[:-1])
        return value, pull_back(args[-1])


class ParameterUpdate(Cell):
    """Assigns its input to `param`, and returns it."""

    def __init__(self, param: Parameter) -> None:
        super().__init__(auto_prefix=False)
        self._param = param

    def construct(self, x: Tensor) -> Tensor:
        ops.assign(self._param, x)
        return x
