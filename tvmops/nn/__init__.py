"""Cells: the base class, layers, losses and optimisers."""

from .._exports import export as _export
from ..frontend.cell import Cell
from . import _layers, graph_kernels, loss

__all__ = ["Cell", "graph_kernels", "loss"]
__getattr__ = _export(globals(), _layers.LAYERS)
