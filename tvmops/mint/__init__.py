"""The ops and layers with torch's arguments. Positions are int64."""

from .._exports import export as _export
from . import _functions, linalg, nn, optim, special

__all__ = ["linalg", "nn", "optim", "special"]
__getattr__ = _export(globals(), _functions.FUNCTIONS)
