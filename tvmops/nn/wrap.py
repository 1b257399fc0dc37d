"""The Cells that wrap a network for training, which `nn` also has."""

from .._exports import also_under as _also_under
from .._exports import export as _export
from ._layers import training as _training

__getattr__ = _export(globals(), {name: getattr(_training, name) for name in _training.__all__})
_also_under(globals(), "cell_wrapper")
