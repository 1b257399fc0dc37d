"""Functions that take other functions, among the rest of the functions."""

from .._exports import export as _export
from ._families import FUNCTIONS as _FUNCTIONS

__getattr__ = _export(globals(), _FUNCTIONS)
