"""Gradient accumulation. MindSpore's other boosts change the network or the algorithm, and do not exist here."""

from .._exports import export as _export
from . import grad_accumulation
from .grad_accumulation import BoostTrainOneStepCell, BoostTrainOneStepWithLossScaleCell, GradientAccumulation

__all__ = ["BoostTrainOneStepCell", "BoostTrainOneStepWithLossScaleCell", "GradientAccumulation", "grad_accumulation"]
__getattr__ = _export(globals())
