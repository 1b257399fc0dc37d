"""Fills the modules that only name things."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any


def export(module: dict[str, Any], *groups: Mapping[str, Any]) -> Callable[[str], Any]:
    """Add names to a module's globals and to its `__all__`. Returns the module's `__getattr__`."""
    for group in groups:
        module.update(group)
        module["__all__"] = [*module.get("__all__", ()), *group]

    def missing(name: str) -> Any:
        raise AttributeError(
            f"{module['__name__']} has no {name!r}. If MindSpore has it, tvmops lacks it so far: "
            "the table in docs/operators.md lists what there is."
        )

    return missing
