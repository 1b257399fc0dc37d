"""Gradient descent, with momentum or with a rate for each element."""

from __future__ import annotations

from typing import Any

from ... import ops
from ..._errors import explained
from ...frontend.tensors.parameter import Parameter
from ...frontend.tensors.tensor import Tensor
from .._hyperparameters import non_negative, non_positive, positive, share
from ._by_rule import ByRule, scalar_state


class SGD(ByRule):
    """Gradient descent, with momentum if that is above 0. The first step is not dampened."""

    def __init__(
        self,
        params: Any,
        learning_rate: Any = 0.1,
        momentum: float = 0.0,
        dampening: float = 0.0,
        weight_decay: Any = 0.0,
        nesterov: bool = False,
        loss_scale: float = 1.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        non_negative(self.cls_name, momentum=momentum, dampening=dampening)
        if nesterov and (not momentum or dampening):
            message = (
                f"got momentum={momentum} and dampening={dampening}. For Nesterov, pass momentum and no dampening."
            )
            raise explained(ValueError(message), self.cls_name)
        self.momentum = scalar_state(momentum, "momentum")
        self.opt = ops.SGD(dampening, 0.0, nesterov) if momentum else ops.ApplyGradientDescent()
        if momentum:
            self.accum, self.stat = self._state("accum"), self._state("stat", 1)

    def _update(self, i: int, weight: Parameter, gradient: Tensor, rate: Tensor, decay: Any) -> None:
        if isinstance(self.opt, ops.SGD):
            self.opt(weight, gradient, rate, self.accum[i], self.momentum, self.stat[i])
        else:
            self.opt(weight, rate, gradient)


class Momentum(ByRule):
    """Steps along a decaying sum of the gradients."""

    def __init__(
        self,
        params: Any,
        learning_rate: Any,
        momentum: float,
        weight_decay: Any = 0.0,
        loss_scale: float = 1.0,
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        non_negative(self.cls_name, momentum=momentum)
        self.momentum, self.moments = scalar_state(momentum, "momentum"), self._state("moments")
        self.params, self.use_nesterov, self.opt = self.parameters, use_nesterov, ops.ApplyMomentum(use_nesterov)

    def _update(self, i: int, weight: Parameter, gradient: Tensor, rate: Tensor, decay: Any) -> None:
        self.opt(weight, self.moments[i], rate, gradient, self.momentum)


class FTRL(ByRule):
    """Follow the regularised leader. With `l1` it drives weights to exactly 0."""

    def __init__(
        self,
        params: Any,
        initial_accum: float = 0.1,
        learning_rate: Any = 0.001,
        lr_power: float = -0.5,
        l1: float = 0.0,
        l2: float = 0.0,
        use_locking: bool = False,
        loss_scale: float = 1.0,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        non_negative(self.cls_name, initial_accum=initial_accum, l1=l1, l2=l2)
        non_positive(self.cls_name, lr_power=lr_power)
        self.moments, self.linear = self._state("moments", initial_accum), self._state("linear")
        self.l1, self.l2, self.lr_power, self.opt = l1, l2, lr_power, ops.ApplyFtrl()

    def _update(self, i: int, weight: Parameter, gradient: Tensor, rate: Tensor, decay: Any) -> None:
        self.opt(weight, self.moments[i], self.linear[i], gradient, rate, self.l1, self.l2, self.lr_power)


class RMSProp(ByRule):
    """Divides the gradient by its recent root mean square, or if `centered` by its standard deviation."""

    def __init__(
        self,
        params: Any,
        learning_rate: Any = 0.1,
        decay: float = 0.9,
        momentum: float = 0.0,
        epsilon: float = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        loss_scale: float = 1.0,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        non_negative(self.cls_name, decay=decay, momentum=momentum)
        positive(self.cls_name, epsilon=epsilon)
        self.decay, self.momentum, self.epsilon = decay, momentum, epsilon
        self.ms, self.moment = self._state("mean_square", 1), self._state("moment")
        self.mg = self._state("mean_grad") if centered else ()
        self.opt = ops.ApplyCenteredRMSProp() if centered else ops.ApplyRMSProp()

    def _update(self, i: int, weight: Parameter, gradient: Tensor, rate: Tensor, decay: Any) -> None:
        step = (gradient, rate) if self.mg else (rate, gradient)
        state = *self.mg[i : i + 1], self.ms[i], self.moment[i]
        self.opt(weight, *state, *step, self.decay, self.momentum, self.epsilon)


class Adagrad(ByRule):
    """Divides the gradient by the root of the sum of its squares, which starts at `accum`."""

    def __init__(
        self,
        params: Any,
        accum: float = 0.1,
        learning_rate: Any = 0.001,
        update_slots: bool = True,
        loss_scale: float = 1.0,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        non_negative(self.cls_name, accum=accum)
        self.accum, self.opt = self._state("accum", accum), ops.ApplyAdagrad(update_slots)

    def _update(self, i: int, weight: Parameter, gradient: Tensor, rate: Tensor, decay: Any) -> None:
        self.opt(weight, self.accum[i], rate, gradient)


class ProximalAdagrad(ByRule):
    """Adagrad, followed by L1 and L2 shrinkage."""

    def __init__(
        self,
        params: Any,
        accum: float = 0.1,
        learning_rate: Any = 0.001,
        l1: float = 0.0,
        l2: float = 0.0,
        use_locking: bool = False,
        loss_scale: float = 1.0,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        non_negative(self.cls_name, accum=accum, l1=l1, l2=l2)
        self.accum, self.l1, self.l2, self.opt = self._state("accum", accum), l1, l2, ops.ApplyProximalAdagrad()

    def _update(self, i: int, weight: Parameter, gradient: Tensor, rate: Tensor, decay: Any) -> None:
        self.opt(weight, self.accum[i], rate, self.l1, self.l2, gradient)


class Adadelta(ByRule):
    """Scales the gradient by the ratio of recent steps to recent gradients."""

    def __init__(
        self,
        params: Any,
        learning_rate: Any = 1.0,
        rho: float = 0.9,
        epsilon: float = 1e-6,
        loss_scale: float = 1.0,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay, loss_scale)
        share(self.cls_name, rho=rho)
        non_negative(self.cls_name, epsilon=epsilon)
        self.accum, self.accum_update = self._state("accum"), self._state("accum_update")
        self.rho, self.epsilon, self.opt = rho, epsilon, ops.ApplyAdadelta()

    def _update(self, i: int, weight: Parameter, gradient: Tensor, rate: Tensor, decay: Any) -> None:
        self.opt(weight, self.accum[i], self.accum_update[i], rate, self.rho, self.epsilon, gradient)
