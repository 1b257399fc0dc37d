"""Cells: the base class, layers, losses and optimisers."""

import typing as _typing

from .. import _metrics
from .._exports import also_under as _also_under
from .._exports import export as _export
from ..frontend.cells.cell import Cell
from . import _layers, cell, dynamic_lr, grad, graph_kernels, layer, learning_rate_schedule, loss, optim, wrap

if _typing.TYPE_CHECKING:
    from ._names import *  # noqa: F403

__all__ = [
    "Cell",
    "cell",
    "dynamic_lr",
    "grad",
    "graph_kernels",
    "layer",
    "learning_rate_schedule",
    "loss",
    "optim",
    "wrap",
]
_TRAINING = {
    name: getattr(module, name)
    for module in (optim, learning_rate_schedule, dynamic_lr)
    for name in module.__all__
    if name != "optimizer"
}
__getattr__ = _export(globals(), _layers.LAYERS, _TRAINING, _metrics.BY_NAME)
_also_under(globals(), "metrics")
