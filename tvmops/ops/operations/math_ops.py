"""An import path of MindSpore's. It has every primitive."""

from ..._exports import export as _export
from .._families import PRIMITIVES as _PRIMITIVES

__getattr__ = _export(globals(), _PRIMITIVES["operations"])
