"""Fills the tables of `mint`."""

from __future__ import annotations

import builtins
import inspect
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

Functions = dict[str, Callable[..., Any]]


def taken_from(module: ModuleType, names: str) -> Functions:
    """What `module` has with the same arguments, but for their spelling. "a=b" is its `b` named a."""
    return {name.partition("=")[0]: getattr(module, name.rpartition("=")[2]) for name in names.split()}


def defined_in(module: Mapping[str, Any]) -> Functions:
    """The public functions among a module's globals. A last underscore only keeps one from hiding a built-in."""
    own = {name: x for name, x in module.items() if inspect.isfunction(x) and x.__module__ == module["__name__"]}
    return {
        name.removesuffix("_") if hasattr(builtins, name[:-1]) else name: x for name, x in own.items() if name[0] != "_"
    }
