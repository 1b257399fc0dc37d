"""The ops as functions."""

import typing as _typing

from .._exports import also_under as _also_under
from .._exports import export as _export
from ._families import FUNCTIONS as _FUNCTIONS

if _typing.TYPE_CHECKING:
    from ._functions import *  # noqa: F403

__getattr__ = _export(globals(), _FUNCTIONS)
_also_under(globals(), "array_func clip_func math_func nn_func parameter_func random_func vmap_func")
