"""The current context and the environment variables, for every layer to read."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Callable
from typing import NamedTuple

GRAPH_MODE = 0
PYNATIVE_MODE = 1


class Settings(NamedTuple):
    """The part of the context that decides what a call compiles to."""

    mode: int = PYNATIVE_MODE
    fuse: bool = True
    device: str = "CPU"  # the device in use, which under a fallback is not the one asked for
    device_id: int = 0
    threads: int = 0  # 0: as the environment says


# Equal settings are one object, so a guard on them is an identity test.
_intern = functools.cache(Settings)
current = _intern(*Settings())
# Called when the device or thread count changes, by caches that leave those out of their keys.
on_device_change: list[Callable[[], None]] = []


def switch(settings: Settings) -> None:
    """Make `settings` current."""
    global current
    before, current = current, _intern(*settings)
    if before[2:] != current[2:]:
        for callback in on_device_change:
            callback()


def flag(name: str) -> bool:
    """An on/off environment variable."""
    value = os.environ.get(name, "").strip().lower()
    if value not in ("", "0", "1", "false", "true", "no", "yes", "off", "on"):
        raise ValueError(f"{name} is {value!r}. Set it to 1 or 0, or leave it unset.")
    return value in ("1", "true", "yes", "on")


def positive_number(name: str, default: float) -> float:
    """An environment variable that may have a fraction."""
    value = os.environ.get(name, "").strip()
    try:
        number = float(value or default)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise ValueError(f"{name} is {value!r}. Set it to a number above 0, or leave it unset.")
    return number


def positive_integer(name: str) -> int | None:
    """A numeric environment variable, or None when it is unset."""
    value = os.environ.get(name, "").strip()
    if not value:
        return None
    if not value.isdecimal() or int(value) < 1:
        raise ValueError(f"{name} is {value!r}. Set it to a whole number of at least 1, or leave it unset.")
    return int(value)
