"""Exports a model to one file, and loads it where there is neither its source nor a kernel cache."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

__all__ = ["export", "load"]

# The modules behind these are imported on use, to keep `import tvmops` quick.


def export(net: Callable[..., Any], *inputs: Any, file_name: str | os.PathLike[str]) -> None:
    """Write `net`, as called with `inputs`, to one file that `load` opens.

    An input such as `Tensor(shape=[None, 3], dtype=float32)` declares a dynamic axis; so does `Cell.set_inputs`.
    """
    from .writing import write_model

    write_model(net, inputs, file_name)


def load(file_name: str | os.PathLike[str]) -> Callable[..., Any]:
    """Open a model that `export` wrote. The file holds machine code, so it must come from someone you trust."""
    from .model import read_model

    return read_model(file_name)
