"""The base class of optimisers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from ... import ops
from ..._errors import explained, explaining
from ...frontend.cells.cell import Cell
from ...frontend.tensors.parameter import Parameter, ParameterTuple
from ...frontend.tensors.tensor import Tensor
from ...library.checks import require_choice
from .._hyperparameters import non_negative, positive
from .._one_plan import OnePlanCell
from ._groups import members_of, rate_from

__all__ = ["Optimizer", "opt_init_args_register"]

F = TypeVar("F")


def opt_init_args_register(fn: F) -> F:
    """Subclasses written for MindSpore decorate `__init__` with it. It does nothing here."""
    return fn


def _no_narrower(weight: Tensor, gradient: Tensor) -> Tensor:
    return weight.astype(gradient.dtype) if weight.dtype.itemsize < gradient.dtype.itemsize else weight


class Optimizer(OnePlanCell):
    """Called with one gradient for each of `parameters`, it updates them.

    `learning_rate` is a number, a list with one for each step, or a Cell that maps the step to a rate. `parameters` is
    a list of Parameters, or of dicts with "params" and any of "lr", "weight_decay" and "grad_centralization"; a dict
    with "order_params" gives the order of the gradients. Gradients are divided by `loss_scale`.

    A subclass defines `construct(gradients)`, and advances `global_step` there if it uses a schedule.
    """

    use_parallel, unique, _target = False, True, "CPU"  # subclasses written for MindSpore read these

    def __init__(self, learning_rate: Any, parameters: Any, weight_decay: Any = 0.0, loss_scale: float = 1.0) -> None:
        super().__init__(auto_prefix=False)
        positive(self.cls_name, loss_scale=loss_scale)
        self.loss_scale, self.reciprocal_scale, self.need_scale = loss_scale, 1 / loss_scale, loss_scale != 1
        self.global_step = Parameter(np.zeros(1, np.int32), "global_step", requires_grad=False)
        self.global_step_increase_tensor = Tensor(np.ones(1, np.int32))
        try:
            members = members_of(parameters)
            self.learning_rate: Any = rate_from(learning_rate, "learning_rate", self.cls_name)
            own_rates = {member.group: member.settings["lr"] for member in members if "lr" in member.settings}
            rates = {n: rate_from(rate, f"learning_rate_group_{n}", self.cls_name) for n, rate in own_rates.items()}
        except (TypeError, ValueError) as error:
            raise explained(error, self.cls_name) from None
        self.parameters = self._parameters = ParameterTuple(member.parameter for member in members)
        self.param_length, self.optim_filter = len(members), (True,) * len(members)
        self.is_group, self.is_group_lr = any(member.settings.keys() != {"params"} for member in members), bool(rates)
        self._rates = tuple(rates.get(member.group, self.learning_rate) for member in members)
        self.dynamic_lr = any(isinstance(rate, Cell) for rate in self._rates)
        if rates:
            # As attributes, the groups' rates are found by checkpoints.
            self.add_flags(**{f"_rate_of_group_{number}": rate for number, rate in rates.items()})
            self.add_flags(_default_rate=self.learning_rate, learning_rate=self._rates)
        decays = tuple(self._scaled_decay(member.settings.get("weight_decay", weight_decay)) for member in members)
        self.weight_decay: Any = decays if self.is_group else decays[0]
        self.decay_flags = tuple(decay != 0 for decay in decays)
        self.exec_weight_decay = any(self.decay_flags)
        self.grad_centralization_flags = tuple(bool(member.settings.get("grad_centralization")) for member in members)
        self.grad_centralization, self.is_group_params_ordered = self.grad_centralization_flags, False
        self.dynamic_decay_flags = tuple(isinstance(decay, Cell) for decay in decays)
        self.dynamic_weight_decay = any(self.dynamic_decay_flags)
        self.assignadd = ops.AssignAdd()
        self.map_, self.map_reverse = ops.Map(), ops.Map(reverse=True)
        self.hyper_map, self.hyper_map_reverse = ops.HyperMap(), ops.HyperMap(reverse=True)

    @property
    def target(self) -> str:
        """Where MindSpore would update sparse Parameters. It changes nothing here."""
        return self._target

    @target.setter
    def target(self, value: str) -> None:
        self._set_base_target(value)

    def _set_base_target(self, value: str) -> None:
        with explaining(self.cls_name):
            require_choice("target", value, ("CPU", "GPU", "Ascend"))
        self._target = value

    def _scaled_decay(self, decay: Any) -> Any:
        """It is added before the gradients are scaled."""
        if isinstance(decay, Cell):
            return decay
        non_negative(self.cls_name, weight_decay=decay)
        return float(decay * self.loss_scale)

    def _at_this_step(self, setting: Any, scale: float = 1) -> Any:
        if isinstance(setting, tuple):
            values = {id(each): self._at_this_step(each, scale) for each in {id(x): x for x in setting}.values()}
            return tuple(values[id(each)] for each in setting)
        return (setting(self.global_step.reshape(())) * scale).reshape(()) if isinstance(setting, Cell) else setting

    def _for_each(self, setting: Any) -> Sequence[Any]:
        return setting if isinstance(setting, tuple) else (setting,) * len(self.parameters)

    def get_lr(self) -> Any:
        """The learning rate of this step; if groups have their own, a tuple with one for each Parameter."""
        return self._at_this_step(self.learning_rate)

    def is_dynamic_lr_or_weight_decay(self) -> bool:
        """Subclasses for MindSpore 2.0 advance `global_step` unless this says that `get_lr` does, and it never does."""
        return False

    _is_dynamic_lr_or_weight_decay = is_dynamic_lr_or_weight_decay

    def _grad_sparse_indices_deduplicate(self, gradients: Any) -> Any:
        """Subclasses call this. Gradients are always dense here."""
        return gradients

    def get_weight_decay(self) -> Any:
        """The weight decay of this step, times `loss_scale`; with groups, a tuple with one for each Parameter."""
        return self._at_this_step(self.weight_decay, self.loss_scale)

    def get_lr_parameter(self, param: Parameter | Sequence[Parameter]) -> Any:
        """The Parameter or Cell that holds the rate of `param`, or a list of those."""
        if not isinstance(param, Parameter):
            return [self.get_lr_parameter(each) for each in param]
        for parameter, rate in zip(self.parameters, self._for_each(self.learning_rate)):
            if parameter is param:
                return rate
        raise explained(ValueError(f"it does not train {param.name}. Pass one of its `parameters`."), self.cls_name)

    def decay_weight(self, gradients: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """Adds each Parameter times its weight decay."""
        parts = zip(gradients, self.parameters, self._for_each(self.get_weight_decay()))
        return tuple(
            gradient
            if isinstance(decay, float) and not decay
            else gradient + (_no_narrower(parameter, gradient) * decay).astype(gradient.dtype)
            for gradient, parameter, decay in parts
        )

    def gradients_centralization(self, gradients: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """For the groups that ask for it, takes from each output channel's gradient its mean."""
        return tuple(
            gradient - gradient.mean(tuple(range(1, gradient.ndim)), True) if flag and gradient.ndim > 1 else gradient
            for gradient, flag in zip(gradients, self.grad_centralization_flags)
        )

    def scale_grad(self, gradients: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """Undoes `loss_scale`."""
        return tuple(gradient * self.reciprocal_scale if self.need_scale else gradient for gradient in gradients)

    def flatten_gradients(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        """Parameters are never merged into one buffer here, so the gradients stay as they are."""
        return gradients
