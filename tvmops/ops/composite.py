"""Functions that take other functions, among the rest of the functions."""

from .._exports import also_under as _also_under
from .._exports import export as _export
from ._families import FUNCTIONS as _FUNCTIONS

__getattr__ = _export(globals(), _FUNCTIONS)
_also_under(globals(), "array_ops base clip_ops math_ops random_ops")
