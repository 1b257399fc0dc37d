"""Fills the modules that only name things."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Any


def _lack(module: str, name: str) -> str:
    return (
        f"{module} has no {name!r}. If MindSpore has it, tvmops lacks it so far: "
        "docs/coverage.md lists what is missing, and docs/operators.md what there is."
    )


class _Explainer:
    """It comes last among the finders, so it only hears of what does not exist."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name.startswith("tvmops."):
            # Given the module's name, `from package import name` would put its own message in this one's place.
            raise ModuleNotFoundError(_lack(*name.rsplit(".", 1)))


def explain_missing_modules() -> None:
    sys.meta_path.append(_Explainer())


def export(module: dict[str, Any], *groups: Mapping[str, Any]) -> Callable[[str], Any]:
    """Add names to a module's globals and to its `__all__`. Returns the module's `__getattr__`."""
    for group in groups:
        module.update(group)
        module["__all__"] = [*module.get("__all__", ()), *group]

    def missing(name: str) -> Any:
        raise AttributeError(_lack(module["__name__"], name))

    return missing


def also_under(module: dict[str, Any], submodules: str) -> None:
    """MindSpore spreads this module's names over submodules. Importing any of those gives the module itself."""
    for name in submodules.split():
        module[name] = sys.modules[f"{module['__name__']}.{name}"] = sys.modules[module["__name__"]]


def define(names: dict[str, Any], name: str, value: object, source: str) -> None:
    """Add a name that several files could define, so that the order of imports never decides what it means."""
    if names.setdefault(name, value) is not value:
        raise ImportError(f"{source} defines {name!r}, which another file defines differently. Keep one of them.")
