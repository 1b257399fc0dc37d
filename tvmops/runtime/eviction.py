"""Keeps a table of plans to its size."""

from __future__ import annotations

import random
from typing import Any

_random = random.Random(0)  # the program's own sequence must not notice


def evict(table: dict[Any, Any], limit: int) -> list[Any]:
    """Drops keys at random, but not the newest, and gives them.

    Dropping the oldest would miss on every call of a program that cycles through one key too many.
    """
    older = list(table)[:-1] if len(table) > limit else []
    dropped = _random.sample(older, max(len(older) + 1 - limit, 0))
    for key in dropped:
        table.pop(key, None)
    return dropped
