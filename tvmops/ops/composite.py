"""Functions that take other functions, among the rest of the functions."""

import typing as _typing

from .._exports import also_under as _also_under
from .._exports import export as _export
from ._families import FUNCTIONS as _FUNCTIONS

if _typing.TYPE_CHECKING:
    from ._functions import *  # noqa: F403

__getattr__ = _export(globals(), _FUNCTIONS)
_also_under(globals(), "array_ops base clip_ops math_ops random_ops")
