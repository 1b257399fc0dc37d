"""Optimisers."""

from ..._exports import also_under as _also_under
from ..._exports import export as _export
from . import optimizer
from ._adam import Adam, AdaMax, AdamWeightDecay, Lamb
from ._descent import FTRL, SGD, Adadelta, Adagrad, Momentum, RMSProp
from .optimizer import Optimizer

__all__ = [
    "FTRL",
    "SGD",
    "AdaMax",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamWeightDecay",
    "Lamb",
    "Momentum",
    "Optimizer",
    "RMSProp",
    "optimizer",
]
__getattr__ = _export(globals())
_also_under(globals(), "ada_grad adadelta adam adamax ftrl lamb momentum rmsprop sgd")
