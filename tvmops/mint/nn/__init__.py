"""Layers with torch's arguments, and its names for their Parameters."""

from ..._exports import export as _export
from . import _stateless, _weighted, functional

__all__ = ["functional"]
__getattr__ = _export(globals(), _stateless.LAYERS, {name: getattr(_weighted, name) for name in _weighted.__all__})
