"""Lists with a learning rate for each step. Their curves are those of the Cells, with time counted in whole epochs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._errors import explained
from . import _rate_curves as curves
from ._hyperparameters import counts, non_negative

__all__ = [
    "cosine_decay_lr",
    "exponential_decay_lr",
    "inverse_decay_lr",
    "natural_exp_decay_lr",
    "piecewise_constant_lr",
    "polynomial_decay_lr",
    "warmup_lr",
]


def _rates(curve: curves.Curve, arguments: dict[str, Any]) -> list[float]:
    """`arguments` are the caller's, in their order."""
    curves.check_settings(f"{curve.__name__} schedule", **arguments)
    settings = dict(arguments)
    epochs = np.arange(settings.pop("total_step")) // settings.pop("step_per_epoch")
    return list(curve(np, epochs.astype(np.float64), *settings.values()).tolist())


def piecewise_constant_lr(milestone: Sequence[int], learning_rates: Sequence[float]) -> list[float]:
    """Each of `learning_rates` up to the step that is its milestone."""
    rates: list[float] = []
    if len(milestone) != len(learning_rates) or list(milestone) != sorted(milestone):
        message = (
            f"got milestones {milestone} for {len(learning_rates)} rates. Pass one for each rate, in rising order."
        )
        raise explained(ValueError(message), "piecewise_constant_lr")
    for end, rate in zip(milestone, learning_rates):
        counts("piecewise_constant_lr", milestone=end)
        non_negative("piecewise_constant_lr", learning_rates=rate)
        rates += [rate] * (end - len(rates))
    return rates


def _decay(curve: curves.Curve, formula: str) -> Callable[..., list[float]]:
    def rates(
        learning_rate: float,
        decay_rate: float,
        total_step: int,
        step_per_epoch: int,
        decay_epoch: int,
        is_stair: bool = False,
    ) -> list[float]:
        epochs = {"total_step": total_step, "step_per_epoch": step_per_epoch, "decay_epoch": decay_epoch}
        return _rates(curve, {"learning_rate": learning_rate, "decay_rate": decay_rate, **epochs, "is_stair": is_stair})

    rates.__name__ = rates.__qualname__ = f"{curve.__name__}_decay_lr"
    rates.__doc__ = f"`{formula}`."
    return rates


exponential_decay_lr = _decay(curves.exponential, "learning_rate * decay_rate ** (epoch / decay_epoch)")
natural_exp_decay_lr = _decay(curves.natural_exp, "learning_rate * exp(-decay_rate * epoch)")
inverse_decay_lr = _decay(curves.inverse, "learning_rate / (1 + decay_rate * epoch / decay_epoch)")


def cosine_decay_lr(
    min_lr: float, max_lr: float, total_step: int, step_per_epoch: int, decay_epoch: int
) -> list[float]:
    """Half a cosine wave from `max_lr` down to `min_lr`."""
    return _rates(curves.cosine, locals())


def polynomial_decay_lr(
    learning_rate: float,
    end_learning_rate: float,
    total_step: int,
    step_per_epoch: int,
    decay_epoch: int,
    power: float,
    update_decay_epoch: bool = False,
) -> list[float]:
    """Falls to `end_learning_rate` as a power of the epochs left."""
    return _rates(curves.polynomial, locals())


def warmup_lr(learning_rate: float, total_step: int, step_per_epoch: int, warmup_epoch: int) -> list[float]:
    """Rises in a line from 0 to `learning_rate`."""
    return _rates(curves.warmup, locals())
