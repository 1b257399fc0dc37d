"""Optimisers that choose the size of their steps by other means than a gradient's moments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ... import ops
from ..._errors import explained
from ...frontend.tensors.parameter import Parameter, ParameterTuple
from ...frontend.tensors.tensor import Tensor
from ...ir.dtypes import float32
from .._hyperparameters import fraction, non_negative, positive
from .._one_plan import OnePlanCell
from ._by_rule import ByRule, scalar_state
from .optimizer import Optimizer


class ASGD(ByRule):
    """Gradient descent at a falling rate. From step `t0` on, `ax` is the mean of the weights so far."""

    def __init__(
        self,
        params: Any,
        learning_rate: Any = 0.1,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay)
        non_negative(self.cls_name, lambd=lambd, alpha=alpha, t0=t0)
        self.lambd, self.alpha, self.t0 = lambd, alpha, t0
        self.mu = ParameterTuple(scalar_state(1, f"mu_{weight.name}") for weight in self.parameters)
        self.eta = ParameterTuple(scalar_state(0, f"eta_{weight.name}") for weight in self.parameters)
        self.ax = self._state("ax_")

    def _update(self, i: int, weight: Parameter, gradient: Tensor, rate: Tensor, decay: Any) -> None:
        step, mean = self.global_step.reshape(()).astype(float32), self.ax[i]
        eta = ops.where(step > 1, self.eta[i], rate)
        ops.assign(weight, weight * (1 - eta * self.lambd) - gradient * eta)
        ops.assign(mean, ops.lerp(mean, weight.astype(mean.dtype), self.mu[i]))
        ops.assign(self.eta[i], rate / (1 + rate * step * self.lambd) ** self.alpha)
        ops.assign(self.mu[i], 1 / ops.maximum(step - self.t0, 1))


class Rprop(ByRule):
    """Follows the gradient's sign, by a step that grows while that holds and shrinks when it turns."""

    def __init__(
        self,
        params: Any,
        learning_rate: Any = 0.1,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50.0),
        weight_decay: Any = 0.0,
    ) -> None:
        super().__init__(learning_rate, params, weight_decay)
        if not (0 < etas[0] < 1 < etas[1] and 0 <= step_sizes[0] <= step_sizes[1]):
            message = f"got etas={etas} and step_sizes={step_sizes}. Pass factors below and above 1, and a range."
            raise explained(ValueError(message), self.cls_name)
        self.etas, self.step_sizes = tuple(etas), tuple(step_sizes)
        self.prev, self.step_size = self._state("prev"), self._state("step_size")

    def _update(self, i: int, weight: Parameter, gradient: Tensor, rate: Tensor, decay: Any) -> None:
        trend, size = ops.sign(gradient) * ops.sign(self.prev[i]), self.step_size[i]
        old = ops.where(self.global_step.reshape(()) > 1, size, rate)
        grown = ops.where(trend > 0, old * self.etas[1], ops.where(trend < 0, old * self.etas[0], old))
        ops.assign(size, ops.clamp(grown, *self.step_sizes))
        ops.assign(self.prev[i], ops.where(trend < 0, 0, gradient))
        ops.assign(weight, weight - ops.sign(self.prev[i]) * size)


def _root_mean_square(x: Tensor) -> Tensor:
    return ops.sqrt(ops.square(x).mean())


class AdaFactor(ByRule):
    """Keeps a matrix's second moments only by row and by column. With `relative_step` it needs no learning rate."""

    _decays_in_rule = True

    def __init__(
        self,
        params: Any,
        learning_rate: Any = None,
        eps: tuple[float, float] = (1e-30, 1e-3),
        clip_threshold: float = 1.0,
        decay_rate: float = 0.8,
        beta1: float | None = 0.9,
        weight_decay: Any = 0.0,
        scale_parameter: bool = True,
        relative_step: bool = True,
        warmup_init: bool = False,
        compression: bool = False,
        loss_scale: float = 1.0,
    ) -> None:
        if (learning_rate is None) != relative_step:
            message = f"got learning_rate={learning_rate} and relative_step={relative_step}. Pass just one of them."
            raise explained(ValueError(message), self.cls_name)
        super().__init__(0.0 if relative_step else learning_rate, params, weight_decay, loss_scale)
        positive(self.cls_name, clip_threshold=clip_threshold)
        fraction(self.cls_name, decay_rate=decay_rate)
        self.eps, self.clip_threshold, self.decay_rate, self.beta1 = eps, clip_threshold, decay_rate, beta1
        self.scale_parameter, self.relative_step, self.warmup_init = scale_parameter, relative_step, warmup_init
        self.exp_avg = self._state("exp_avg") if beta1 else ()
        self.exp_avg_sq_row = self._zeros("exp_avg_sq_row", lambda shape: shape[:-1] if len(shape) > 1 else (1,))
        self.exp_avg_sq_col = self._zeros("exp_avg_sq_col", lambda x: x[:-2] + x[-1:] if len(x) > 1 else (1,))
        self.exp_avg_sq = self._zeros("exp_avg_sq", lambda shape: (1,) if len(shape) > 1 else shape)

    def _zeros(self, prefix: str, shape_for: Callable[[Any], Any]) -> ParameterTuple:
        return ParameterTuple(
            Parameter(np.zeros(shape_for(x.shape), np.float32), f"{prefix}_{x.name}", False) for x in self.parameters
        )

    def _update(self, i: int, weight: Parameter, gradient: Tensor, rate: Tensor, decay: Any) -> None:
        step = self.global_step.reshape(()).astype(float32)
        if self.relative_step:
            rate = ops.minimum(step * 1e-6 if self.warmup_init else 1e-2, ops.rsqrt(step))
        if self.scale_parameter:
            rate = rate * ops.maximum(_root_mean_square(weight.astype(gradient.dtype)), self.eps[1])

        def followed(mean: Parameter, sample: Tensor) -> Tensor:
            return ops.assign(mean, ops.lerp(mean, sample.astype(float32), step**-self.decay_rate))

        squares = gradient * gradient + self.eps[0]
        if weight.ndim > 1:
            rows = followed(self.exp_avg_sq_row[i], squares.mean(-1))
            columns = followed(self.exp_avg_sq_col[i], squares.mean(-2))
            move = gradient * ops.rsqrt(rows / rows.mean(-1, True))[..., None] * ops.rsqrt(columns)[..., None, :]
        else:
            move = gradient * ops.rsqrt(followed(self.exp_avg_sq[i], squares))
        move = move * (rate / ops.maximum(_root_mean_square(move) / self.clip_threshold, 1))
        if self.beta1:
            move = ops.assign(self.exp_avg[i], self.exp_avg[i] * self.beta1 + move * (1 - self.beta1))
        ops.assign(weight, weight - move - weight * (rate * decay * self.reciprocal_scale))


class LARS(OnePlanCell):
    """Wraps an optimiser, and first scales each gradient that `lars_filter` picks to its weight's norm."""

    def __init__(
        self,
        optimizer: Optimizer,
        epsilon: float = 1e-5,
        coefficient: float = 0.001,
        use_clip: bool = False,
        lars_filter: Callable[[Parameter], bool] = lambda x: "LayerNorm" not in x.name and "bias" not in x.name,
    ) -> None:
        super().__init__(auto_prefix=False)
        self.opt, self.parameters, self.global_step = optimizer, optimizer.parameters, optimizer.global_step
        self.epsilon, self.coefficient, self.use_clip = epsilon, coefficient, use_clip
        self.lars_flag = tuple(map(lars_filter, self.parameters))

    def get_lr(self) -> Any:
        return self.opt.get_lr()

    def construct(self, gradients: Sequence[Tensor]) -> Any:
        opt, scaled = self.opt, []
        settings = opt._for_each(opt.get_lr()), opt._for_each(opt.get_weight_decay()), self.lars_flag
        for weight, gradient, rate, decay, is_picked in zip(self.parameters, gradients, *settings):
            # The optimiser will add the weight's decay and undo the loss scale, so this leaves room for both.
            size, slope = (ops.sqrt(ops.square(each.astype(float32)).sum()) for each in (weight, gradient))
            trust = size * self.coefficient / ((slope + size * decay) * opt.reciprocal_scale + self.epsilon)
            trust = ops.where((size > 0) & (slope > 0), ops.minimum(trust / rate, 1) if self.use_clip else trust, 1)
            scaled.append((gradient + weight * decay) * trust - weight * decay if is_picked else gradient)
        return opt(scaled)
