"""Adam and its relatives."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import ops
from ...frontend.calls.eager import op
from ...frontend.tensors.parameter import Parameter, ParameterTuple
from ...frontend.tensors.tensor import Tensor
from ...ops._adapters import adam
from .._hyperparameters import fraction, positive
from ._by_rule import ByRule, scalar_state

_lamb = op(adam.lamb, "Lamb")


class _TwoMoments(ByRule):
    def _set_moments(self, beta1: float, beta2: float, eps: float, *prefixes: str) -> tuple[ParameterTuple, ...]:
        fraction(self.cls_name, beta1=beta1, beta2=beta2)
        positive(self.cls_name, eps=eps)
        # Rounded as their running powers are, so that the bias correction is exact on the first step.
        self.beta1, self.beta2, self.eps = float(np.float32(beta1)), float(np.float32(beta2)), eps
        return tuple(map(self._state, prefixes))


class Adam(_TwoMoments):
    """Adam. Its weight decay is added to the gradient; see AdamWeightDecay for the decoupled kind."""

    def __init__(
        self,
        params: Any,
        learning_rate: Any = 1e-3,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-8,
        use_locking: bool = False,
        use_nesterov: bool = False,
        weight_decay: Any = 0.0,
        loss_scale: float = 1.0,
        use_amsgrad: bool = False,
        *,
        use_lazy: bool = False,
        use_offload: bool = False,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.moment1, self.moment2 = self._set_moments(beta1, beta2, eps, "moment1", "moment2")
        self.beta1_power, self.beta2_power = scalar_state(1, "beta1_power"), scalar_state(1, "beta2_power")
        self.use_locking, self.use_nesterov, self.use_amsgrad = use_locking, use_nesterov, use_amsgrad
        self.vhat = self._state("vhat") if use_amsgrad else ()
        self.opt = ops.ApplyAdamWithAmsgradV2() if use_amsgrad else ops.Adam(use_locking, use_nesterov)

    def _begin_step(self) -> None:
        self.beta1_power *= self.beta1
        self.beta2_power *= self.beta2

    def _update(self, i: int, weight: Parameter, gradient: Tensor, rate: Tensor, decay: Any) -> None:
        state = self.moment1[i], self.moment2[i], *self.vhat[i : i + 1], self.beta1_power, self.beta2_power
        self.opt(weight, *state, rate, self.beta1, self.beta2, self.eps, gradient)


class LazyAdam(Adam):
    """Adam. It would differ only for sparse gradients, and all here are dense."""


class AdamWeightDecay(_TwoMoments):
    """Adam without bias correction, whose weight decay bypasses the moments."""

    _decays_in_rule = True

    def __init__(
        self,
        params: Any,
        learning_rate: Any = 1e-3,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-6,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay)
        self.moments1, self.moments2 = self._set_moments(beta1, beta2, eps, "adam_m", "adam_v")
        self.opt = ops.AdamWeightDecay()

    def _update(self, i: int, weight: Parameter, gradient: Tensor, rate: Tensor, decay: Any) -> None:
        self.opt(weight, self.moments1[i], self.moments2[i], rate, self.beta1, self.beta2, self.eps, decay, gradient)


class Lamb(_TwoMoments):
    """Adam with decoupled weight decay, whose step for each Parameter is scaled to that Parameter's norm."""

    _decays_in_rule = True

    def __init__(
        self,
        params: Any,
        learning_rate: Any,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-6,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay)
        self.moments1, self.moments2 = self._set_moments(beta1, beta2, eps, "lamb_m", "lamb_v")

    def _update(self, i: int, weight: Parameter, gradient: Tensor, rate: Tensor, decay: Any) -> None:
        settings = rate, self.beta1, self.beta2, self.eps, decay, self.global_step
        _lamb(weight, self.moments1[i], self.moments2[i], *settings, gradient)


class AdaMax(_TwoMoments):
    """Adam with the decayed largest magnitude of the gradient in place of its second moment."""

    def __init__(
        self,
        params: Any,
        learning_rate: Any = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-8,
        weight_decay: Any = 0.0,
        loss_scale: float = 1.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        self.moment1, self.moment2 = self._set_moments(beta1, beta2, eps, "moment1", "moment2")
        self.beta1_power, self.opt = scalar_state(1, "beta1_power"), ops.ApplyAdaMax()

    def _begin_step(self) -> None:
        self.beta1_power *= self.beta1

    def _update(self, i: int, weight: Parameter, gradient: Tensor, rate: Tensor, decay: Any) -> None:
        state = self.moment1[i], self.moment2[i], self.beta1_power
        self.opt(weight, *state, rate, self.beta1, self.beta2, self.eps, gradient)
