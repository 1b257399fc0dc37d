"""Optimisers."""

from ..._exports import also_under as _also_under
from ..._exports import export as _export
from . import optimizer
from ._adam import Adam, AdaMax, AdamWeightDecay, Lamb, LazyAdam
from ._descent import FTRL, SGD, Adadelta, Adagrad, Momentum, ProximalAdagrad, RMSProp
from ._rescaling import ASGD, LARS, AdaFactor, Rprop
from .optimizer import Optimizer

__all__ = [
    "ASGD",
    "FTRL",
    "LARS",
    "AdaFactor",
    "LazyAdam",
    "ProximalAdagrad",
    "Rprop",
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
_also_under(
    globals(), "ada_grad adadelta adafactor adam adamax asgd ftrl lamb lars lazyadam momentum rmsprop rprop sgd"
)
