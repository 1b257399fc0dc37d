"""MindSpore's early home for fusable layers. Here every layer fuses, so these are the ordinary ones."""

from .._exports import export as _export
from ._layers import LAYERS as _LAYERS

__getattr__ = _export(globals(), _LAYERS)
