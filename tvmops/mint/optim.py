"""Optimisers with torch's arguments and rules. They are called with the gradients, as those of `nn` are."""

from __future__ import annotations

from typing import Any

from .. import nn, ops
from .._exports import export as _export
from ..frontend.tensors.parameter import Parameter
from ..frontend.tensors.tensor import Tensor
from ..nn.optim._by_rule import ByRule

__all__ = ["SGD", "Adam", "AdamW"]


class _EitherWay(ByRule):
    maximize: bool

    def construct(self, gradients: Any) -> Any:
        return super().construct([-each for each in gradients] if self.maximize else gradients)


class SGD(_EitherWay, nn.SGD):
    """Gradient descent, or with `maximize` ascent."""

    def __init__(
        self,
        params: Any,
        lr: Any,
        momentum: float = 0.0,
        dampening: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        super().__init__(params, lr, momentum, dampening, weight_decay, nesterov)
        self.maximize = maximize


class Adam(_EitherWay):
    """Adam, with `eps` added after the bias correction."""

    def __init__(
        self,
        params: Any,
        lr: Any = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        super().__init__(lr, params, weight_decay)
        self.betas, self.eps, self.maximize = tuple(betas), eps, maximize
        self.exp_avg, self.exp_avg_sq = self._state("exp_avg"), self._state("exp_avg_sq")
        self.max_exp_avg_sq = self._state("max_exp_avg_sq") if amsgrad else ()

    def _update(self, i: int, weight: Parameter, gradient: Tensor, rate: Tensor, decay: Any) -> None:
        step = self.global_step.reshape(()).double()
        first, second = ((1 - ops.pow(beta, step)).astype(gradient.dtype) for beta in self.betas)
        mean = ops.assign(self.exp_avg[i], ops.lerp(self.exp_avg[i], gradient, 1 - self.betas[0]))
        square = ops.assign(self.exp_avg_sq[i], ops.lerp(self.exp_avg_sq[i], gradient * gradient, 1 - self.betas[1]))
        for largest in self.max_exp_avg_sq[i : i + 1]:
            square = ops.assign(largest, ops.maximum(largest, square))
        kept = weight * (1 - rate * decay) if self._decays_in_rule else weight
        ops.assign(weight, kept - mean * (rate / first) / (ops.sqrt(square / second) + self.eps))


class AdamW(Adam):
    """Adam, whose weight decay of 0.01 by default bypasses the moments."""

    _decays_in_rule = True

    def __init__(self, params: Any, *args: Any, **kwargs: Any) -> None:
        if len(args) < 4:
            kwargs.setdefault("weight_decay", 0.01)
        super().__init__(params, *args, **kwargs)


__getattr__ = _export(globals())
