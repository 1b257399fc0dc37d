"""What the built-in optimisers share. Their state has MindSpore's names, so that its checkpoints resume here."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._errors import explained
from ...frontend.tensors.parameter import Parameter, ParameterTuple
from ...frontend.tensors.tensor import Tensor
from ...ir.dtypes import float32
from .optimizer import Optimizer


def scalar_state(value: float, name: str) -> Parameter:
    return Parameter(np.float32(value), name, requires_grad=False)


class ByRule(Optimizer):
    """Applies `_update` to each Parameter."""

    _decays_in_rule = False

    def _state(self, prefix: str, value: float = 0) -> ParameterTuple:
        """A tensor for each Parameter. In half precision, squares would underflow and long sums would stall."""
        state = ParameterTuple(
            Parameter(np.zeros(weight.shape, np.float32), weight.name) if weight.dtype.is_half else weight
            for weight in self.parameters
        ).clone(prefix, value)
        for parameter, weight in zip(state, self.parameters):
            parameter.requires_grad, parameter._loads_halves = False, weight.dtype.is_half
        return state

    def construct(self, gradients: Sequence[Tensor]) -> tuple[bool, ...]:
        self._check(gradients)
        gradients = [each.astype(float32) if each.dtype.is_half else each for each in gradients]
        if not self._decays_in_rule:
            gradients = self.decay_weight(gradients)
        gradients = self.scale_grad(self.gradients_centralization(gradients))
        rates, decays = self._for_each(self.get_lr()), self._for_each(self.get_weight_decay())
        self.global_step += 1
        self._begin_step()
        for number, each in enumerate(zip(self.parameters, gradients, rates, decays)):
            self._update(number, *each)
        return (True,) * len(gradients)

    def _check(self, gradients: Sequence[Tensor]) -> None:
        count = len(self.parameters)
        if not isinstance(gradients, tuple | list) or not all(isinstance(each, Tensor) for each in gradients):
            raise explained(TypeError(f"got no tuple of Tensors. Pass {count} gradients in one tuple."), self.cls_name)
        if len(gradients) != count:
            message = f"got {len(gradients)} gradients for {count} Parameters. Differentiate by its `parameters`."
            raise explained(ValueError(message), self.cls_name)
        for parameter, gradient in zip(self.parameters, gradients):
            if gradient.shape != parameter.shape:
                shapes = f"{parameter.name} has shape {parameter.shape} and its gradient {gradient.shape}"
                raise explained(ValueError(f"{shapes}. Pass them in the order of `parameters`."), self.cls_name)

    def _begin_step(self) -> None:
        pass

    def _update(self, i: int, weight: Parameter, gradient: Tensor, rate: Tensor, decay: Any) -> None:
        raise NotImplementedError
