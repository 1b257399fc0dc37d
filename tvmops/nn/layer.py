"""The layers, which `nn` also has."""

from .._exports import also_under as _also_under
from .._exports import export as _export
from ._layers import LAYERS as _LAYERS

__getattr__ = _export(globals(), _LAYERS)
_also_under(
    globals(), "activation basic combined container conv dense embedding image math normalization padding pooling"
)
_also_under(globals(), "rnn_cells rnns timedistributed transformer")
