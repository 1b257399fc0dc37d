"""Primitives that compute gradients."""

import typing as _typing

from ..._exports import export as _export
from .._families import PRIMITIVES as _PRIMITIVES

if _typing.TYPE_CHECKING:
    from .._grad_primitives import *  # noqa: F403

__getattr__ = _export(globals(), _PRIMITIVES["grad"])
