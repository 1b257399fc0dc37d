"""Checks of the numbers that configure optimisers and schedules."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from typing import Any

from .._errors import explained


def _check(wanted: str, test: Callable[[Any], bool], kind: type = numbers.Real) -> Callable[..., None]:
    def check(owner: str, **values: Any) -> None:
        for name, value in values.items():
            is_number = isinstance(value, kind) and not isinstance(value, bool)
            if not (is_number and math.isfinite(value) and test(value)):
                error = ValueError if is_number else TypeError
                raise explained(error(f"`{name}` is {value!r}. Pass {wanted}."), owner)

    return check


positive = _check("a number above 0", lambda value: value > 0)
non_negative = _check("a number that is 0 or more", lambda value: value >= 0)
non_positive = _check("a number that is 0 or less", lambda value: value <= 0)
fraction = _check("a number between 0 and 1", lambda value: 0 < value < 1)
share = _check("a number from 0 to 1", lambda value: 0 <= value <= 1)
counts = _check("an int above 0", lambda value: value > 0, numbers.Integral)
