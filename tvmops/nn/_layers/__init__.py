"""Layers by family. Every module here is found without being listed, and `nn` exports the names in its `__all__`."""

from __future__ import annotations

import importlib
import pkgutil
from typing import Any

LAYERS: dict[str, Any] = {}

for _found in pkgutil.iter_modules(__path__):
    _module = importlib.import_module(f"{__name__}.{_found.name}")
    LAYERS.update({name: getattr(_module, name) for name in getattr(_module, "__all__", ())})
