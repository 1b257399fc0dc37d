"""Layers by family. Every module here is found without being listed, and `nn` exports the names in its `__all__`."""

from __future__ import annotations

import importlib
import pkgutil
from typing import Any

from ..._exports import define

LAYERS: dict[str, Any] = {}

for _found in pkgutil.iter_modules(__path__):
    _module = importlib.import_module(f"{__name__}.{_found.name}")
    for _name in getattr(_module, "__all__", ()):
        define(LAYERS, _name, getattr(_module, _name), _found.name)
