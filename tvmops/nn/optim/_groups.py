"""Reads an optimiser's `params` and `learning_rate` arguments."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ... import ops
from ...frontend.cells.cell import Cell
from ...frontend.tensors.parameter import Parameter
from ...frontend.tensors.tensor import Tensor
from .._hyperparameters import non_negative
from ..learning_rate_schedule import LearningRateSchedule

_KEYS = ("params", "lr", "weight_decay", "grad_centralization", "order_params")


class Member(NamedTuple):
    """A Parameter, its group's position, and that group's settings."""

    parameter: Parameter
    group: int
    settings: dict[str, Any]


def members_of(params: Any) -> list[Member]:
    """In the order in which the optimiser gets its gradients."""
    if isinstance(params, Tensor | dict) or not isinstance(params, Iterable):
        raise TypeError(f"`params` is a {type(params).__name__}. Pass a list of Parameters, or of groups as dicts.")
    params = list(params)
    groups = params if params and all(isinstance(group, dict) for group in params) else [{"params": params}]
    members: dict[int, Member] = {}
    order = None
    for number, group in enumerate(groups):
        if group.keys() - _KEYS or not group.keys() & {"params", "order_params"}:
            raise KeyError(f"a group has the keys {list(group)}. It needs 'params', and may have {_KEYS[1:]}.")
        order = group.get("order_params", order)
        for parameter in group.get("params", ()):
            if not isinstance(parameter, Parameter):
                raise TypeError(f"`params` holds a {type(parameter).__name__}. Pass Parameters only.")
            if id(parameter) in members:
                raise ValueError(f"{parameter.name} comes twice, so it would be updated twice. Pass it once.")
            members[id(parameter)] = Member(parameter, number, group)
    if not members:
        raise ValueError("`params` is empty. Pass the Parameters to train, such as net.trainable_params().")
    order = list(members if order is None else map(id, order))
    if sorted(order) != sorted(members):
        raise ValueError("'order_params' differs from the Parameters of the groups. List each of those once.")
    return [members[key] for key in order]


class _ListedRates(LearningRateSchedule):
    """After the end of the list, the last rate holds."""

    def __init__(self, rates: Any, name: str) -> None:
        super().__init__()
        self.learning_rate = Parameter(rates, name, requires_grad=False)

    def construct(self, global_step: Tensor) -> Tensor:
        return ops.gather(self.learning_rate, ops.minimum(global_step, len(self.learning_rate) - 1), 0)


def rate_from(given: Any, name: str, owner: str) -> Parameter | Cell:
    """A fixed rate is a Parameter, so that assigning to it needs no new trace."""
    if isinstance(given, Cell) or (isinstance(given, Parameter) and given.ndim == 0):
        return given
    values = given.tolist() if isinstance(given, Tensor | np.ndarray) else given
    if isinstance(values, str) or not isinstance(values, Iterable):
        non_negative(owner, learning_rate=values)
        return Parameter(np.float32(values), name, requires_grad=False)
    rates = np.array(list(values), np.float32)
    if rates.ndim != 1 or not rates.size:
        raise ValueError(f"`learning_rate` has shape {rates.shape}. Pass a number, or a list with one for each step.")
    non_negative(owner, learning_rate=float(rates.min()))
    return _ListedRates(rates, name)
