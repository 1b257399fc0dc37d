"""Each module here that defines `SUITE` is a suite. It must import engines only inside functions."""

from __future__ import annotations

import functools
import importlib
import pkgutil

from ..case import Case, Suite


@functools.cache
def load() -> dict[str, Suite]:
    modules = {
        found.name: importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    }
    suites = {name: module.SUITE for name, module in modules.items() if hasattr(module, "SUITE")}
    return dict(sorted(suites.items(), key=lambda item: item[1].order))


def case(suite: str, name: str) -> Case:
    return next(case for case in load()[suite].cases if case.name == name)
