"""The learning rate as a function of time. `xp` is NumPy for lists of rates, and `ops` for Cells."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from .._errors import explained
from ._hyperparameters import counts, non_negative, positive

Curve = Callable[..., Any]


def _periods(xp: Any, time: Any, period: int, is_stair: bool) -> Any:
    return xp.floor(time / period) if is_stair else time / period


def exponential(xp: Any, time: Any, learning_rate: float, decay_rate: float, period: int, is_stair: bool) -> Any:
    return learning_rate * decay_rate ** _periods(xp, time, period, is_stair)


def natural_exp(xp: Any, time: Any, learning_rate: float, decay_rate: float, period: int, is_stair: bool) -> Any:
    return learning_rate * xp.exp(-decay_rate * (_periods(xp, time, period, True) * period if is_stair else time))


def inverse(xp: Any, time: Any, learning_rate: float, decay_rate: float, period: int, is_stair: bool) -> Any:
    return learning_rate / (1 + decay_rate * _periods(xp, time, period, is_stair))


def cosine(xp: Any, time: Any, min_lr: float, max_lr: float, period: int) -> Any:
    return min_lr + (max_lr - min_lr) / 2 * (1 + xp.cos(math.pi * xp.minimum(time / period, 1.0)))


def polynomial(xp: Any, time: Any, start: float, end: float, period: int, power: float, stretches: bool) -> Any:
    span = period * xp.maximum(xp.ceil(time / period), 1.0) if stretches else period
    return (start - end) * (1 - xp.minimum(time / span, 1.0)) ** power + end


def warmup(xp: Any, time: Any, learning_rate: float, period: int) -> Any:
    return learning_rate * xp.minimum(time / period, 1.0)


def check_settings(owner: str, **settings: Any) -> None:
    """Checks a schedule's arguments by their names."""
    for name, value in settings.items():
        if name in ("min_lr", "end_learning_rate"):
            non_negative(owner, **{name: value})
        elif name in ("learning_rate", "decay_rate", "max_lr", "power"):
            positive(owner, **{name: value})
        elif not name.startswith(("is_", "update_")):
            counts(owner, **{name: value})
        elif not isinstance(value, bool):
            raise explained(TypeError(f"`{name}` is {value!r}. Pass True or False."), owner)
    if "min_lr" in settings and settings["min_lr"] >= settings["max_lr"]:
        message = f"`min_lr` is {settings['min_lr']} and `max_lr` is {settings['max_lr']}. Make the second larger."
        raise explained(ValueError(message), owner)
