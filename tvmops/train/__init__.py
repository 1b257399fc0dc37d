"""Checkpoints."""

from .._exports import export as _export
from . import serialization
from .serialization import load_checkpoint, load_param_into_net, save_checkpoint

__all__ = ["load_checkpoint", "load_param_into_net", "save_checkpoint", "serialization"]
__getattr__ = _export(globals())
