"""Cells that give the learning rate for a step. They run inside the training step's plan."""

from __future__ import annotations

from typing import Any

from .. import ops
from ..frontend.cells.cell import Cell
from ..frontend.tensors.tensor import Tensor
from ..ir.dtypes import float32
from . import _rate_curves as curves

__all__ = [
    "CosineDecayLR",
    "ExponentialDecayLR",
    "InverseDecayLR",
    "LearningRateSchedule",
    "NaturalExpDecayLR",
    "PolynomialDecayLR",
    "WarmUpLR",
]


class LearningRateSchedule(Cell):
    """Subclass it, and let `construct(global_step)` return the rate. Steps count from 0."""


class _Curve(LearningRateSchedule):
    def __init__(self, curve: curves.Curve, **settings: Any) -> None:
        super().__init__()
        curves.check_settings(self.cls_name, **settings)
        self._curve, self._names = curve, tuple(settings)
        self.add_flags(**settings)

    def construct(self, global_step: Tensor | int) -> Tensor:
        return self._curve(ops, Tensor(global_step, float32), *(getattr(self, name) for name in self._names))


class _Decay(_Curve):
    _shape: curves.Curve

    def __init__(self, learning_rate: float, decay_rate: float, decay_steps: int, is_stair: bool = False) -> None:
        rates = {"learning_rate": learning_rate, "decay_rate": decay_rate}
        super().__init__(type(self)._shape, **rates, decay_steps=decay_steps, is_stair=is_stair)


class ExponentialDecayLR(_Decay):
    """`learning_rate * decay_rate ** (step / decay_steps)`. With `is_stair` it changes once in `decay_steps`."""

    _shape = curves.exponential


class NaturalExpDecayLR(_Decay):
    """`learning_rate * exp(-decay_rate * step)`. With `is_stair` it changes once in `decay_steps`."""

    _shape = curves.natural_exp


class InverseDecayLR(_Decay):
    """`learning_rate / (1 + decay_rate * step / decay_steps)`. With `is_stair` it changes once in `decay_steps`."""

    _shape = curves.inverse


class CosineDecayLR(_Curve):
    """Half a cosine wave from `max_lr` down to `min_lr`, where it stays."""

    def __init__(self, min_lr: float, max_lr: float, decay_steps: int) -> None:
        super().__init__(curves.cosine, min_lr=min_lr, max_lr=max_lr, decay_steps=decay_steps)


class PolynomialDecayLR(_Curve):
    """Falls to `end_learning_rate` as a power of the steps left. `update_decay_steps` then adds another period."""

    def __init__(
        self,
        learning_rate: float,
        end_learning_rate: float,
        decay_steps: int,
        power: float,
        update_decay_steps: bool = False,
    ) -> None:
        rates = {"learning_rate": learning_rate, "end_learning_rate": end_learning_rate}
        super().__init__(
            curves.polynomial, **rates, decay_steps=decay_steps, power=power, update_decay_steps=update_decay_steps
        )


class WarmUpLR(_Curve):
    """Rises in a line from 0 to `learning_rate`, where it stays."""

    def __init__(self, learning_rate: float, warmup_steps: int) -> None:
        super().__init__(curves.warmup, learning_rate=learning_rate, warmup_steps=warmup_steps)
