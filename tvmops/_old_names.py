"""What things are called in the files that released versions wrote. With a row here, code is free to move.

Rows are only ever added. `tests/frontend/test_pickling.py` and `tests/deploy/test_format.py` open such files.
"""

from __future__ import annotations

import functools
import importlib
import sys
import types
from typing import Any

# Exported models name primitives, and with dynamic axes, ops by their keys.
PRIMITIVES = {"concat": "concatenate"}

# Pickles name modules. A value is where the module went; `module.name` is for one name that went elsewhere.
MODULES = {
    "frontend.cell": "frontend.cells.cell",
    "frontend.cell_state": "frontend.cells.cell_state",
    "frontend.compiled": "frontend.calls.compiled",
    "frontend.custom": "frontend.transforms.custom",
    "frontend.declarations": "frontend.tensors.declarations",
    "frontend.gradient": "frontend.transforms.gradient",
    "frontend.hooks": "frontend.cells.hooks",
    "frontend.jacobian": "frontend.transforms.jacobian",
    "frontend.jit": "frontend.calls.jit",
    "frontend.parameter": "frontend.tensors.parameter",
    "frontend.spec": "frontend.tensors.spec",
    "frontend.tensor": "frontend.tensors.tensor",
    "frontend.vmap": "frontend.transforms.vmap",
    "frontend.whole": "frontend.calls.one_graph",
}
NAMES = {
    "frontend.whole.Transformed": "frontend.transforms.transformed.Transformed",
    "frontend.whole.Whole": "frontend.calls.one_graph.OneGraph",
}


def _look_up(old_module: str, name: str) -> Any:
    if name.startswith("__"):  # tools probe every module for these
        raise AttributeError(name)
    module, _, name = NAMES.get(f"{old_module}.{name}", f"{MODULES[old_module]}.{name}").rpartition(".")
    return getattr(importlib.import_module(f"tvmops.{module}"), name)


def install() -> None:
    """Let `pickle` import the old modules."""
    for old in MODULES:
        module = sys.modules[f"tvmops.{old}"] = types.ModuleType(f"tvmops.{old}")
        vars(module)["__getattr__"] = functools.partial(_look_up, old)
