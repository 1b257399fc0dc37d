"""The precisions in which a frozen model can keep its weights."""

from __future__ import annotations

from .._errors import warn

PRECISIONS = ("float32", "bfloat16", "int8")  # the first leaves every weight as it is


def checked_precision(precision: object) -> str:
    if not isinstance(precision, str) or precision not in PRECISIONS:
        error = ValueError if isinstance(precision, str) else TypeError
        raise error(f"`precision` is {precision!r}. Pass one of the strings {', '.join(map(repr, PRECISIONS))}.")
    return precision


def warn_of_lost_precision(precision: str) -> None:
    """For an export with dynamic axes, which stores a model's ops rather than its frozen graph."""
    if precision != PRECISIONS[0]:
        message = f"a model with dynamic axes is exported without its precision {precision!r}."
        warn(f"{message} Export fixed shapes to keep it.", UserWarning)
