"""Layers that only hold the settings of a function."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from typing import Any

from .._errors import explained, explaining
from ..frontend.cells.cell import Cell
from ..library.checks import require_choice
from ..library.losses import REDUCTIONS

REQUIRED: Any = inspect.Parameter.empty


def layer(name: str, function: Callable[..., Any], base: type[Cell] = Cell, /, **defaults: Any) -> Any:
    """The class whose instances call `function(*inputs, **settings)`. The calling module keeps it under `name`."""
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(each, kind, default=value) for each, value in defaults.items()])

    def initialise(self: Cell, *args: Any, **kwargs: Any) -> None:
        base.__init__(self)
        try:
            settings = defaults | signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise explained(TypeError(f"{error}. Its arguments are {signature}."), name) from None
        with explaining(name):
            require_choice("reduction", settings.get("reduction", "none"), (*REDUCTIONS, "batchmean"))
        for setting, value in settings.items():
            setattr(self, setting, value)

    def construct(self: Cell, *inputs: Any, **named: Any) -> Any:
        return function(*inputs, **named, **{setting: getattr(self, setting) for setting in defaults})

    def extend_repr(self: Cell) -> str:
        return ", ".join(f"{setting}={getattr(self, setting)!r}" for setting in defaults)

    members = {"__init__": initialise, "construct": construct, "extend_repr": extend_repr, "__signature__": signature}
    return type(
        name, (base,), {**members, "__doc__": function.__doc__, "__module__": sys._getframe(1).f_globals["__name__"]}
    )
