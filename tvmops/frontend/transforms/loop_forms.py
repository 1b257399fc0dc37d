"""MindSpore's loops as plain Python, which a trace then compiles like any program's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .stacking import blank_rows, put_row


def while_loop(cond: Callable[[Any], Any], body: Callable[[Any], Any], value: Any) -> Any:
    while cond(value):
        value = body(value)
    return value


def fori_loop(lower: Any, upper: Any, body: Callable[[Any, Any], Any], value: Any) -> Any:
    for number in range(lower, upper):
        value = body(number, value)
    return value


def scan_items(step: Callable[[Any, Any], Any], carry: Any, items: Any) -> tuple[Any, list[Any]]:
    results = []
    for item in items:
        carry, result = step(carry, item)
        results.append(result)
    return carry, results


def scan_rows(step: Callable[[Any, Any], Any], carry: Any, rows: Any, length: int) -> tuple[Any, Any]:
    """The first step shows what the results look like."""
    carry, result = step(carry, None if rows is None else rows[0])
    stacks = blank_rows(result, length)
    put_row(stacks, 0, result)
    for number in range(1, length):
        carry, result = step(carry, None if rows is None else rows[number])
        put_row(stacks, number, result)
    return carry, stacks
