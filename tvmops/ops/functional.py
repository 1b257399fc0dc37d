"""The ops as functions, under the older import path."""

import typing as _typing

from .._exports import export as _export
from ._families import FUNCTIONS as _FUNCTIONS

if _typing.TYPE_CHECKING:
    from ._functions import *  # noqa: F403

__getattr__ = _export(globals(), _FUNCTIONS)
