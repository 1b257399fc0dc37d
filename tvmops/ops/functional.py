"""The ops as functions, under the older import path."""

from .._exports import export as _export
from ._families import FUNCTIONS as _FUNCTIONS

__getattr__ = _export(globals(), _FUNCTIONS)
