"""Primitives that MindSpore keeps for its own use."""

from ..._exports import export as _export
from .._families import PRIMITIVES as _PRIMITIVES

__getattr__ = _export(globals(), _PRIMITIVES["inner"])
