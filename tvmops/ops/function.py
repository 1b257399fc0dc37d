"""The ops as functions."""

from .._exports import also_under as _also_under
from .._exports import export as _export
from ._families import FUNCTIONS as _FUNCTIONS

__getattr__ = _export(globals(), _FUNCTIONS)
_also_under(globals(), "array_func clip_func math_func nn_func parameter_func random_func vmap_func")
