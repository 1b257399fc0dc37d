"""Lays out text for people. Names from users' code stay text in it."""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterable, Sequence


def printable(text: object) -> str:
    """Spells out control characters, which a terminal would obey and XML cannot hold."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Iterable[str]) -> str:
    """With a run of one name written once."""
    runs = ((name, len(list(run))) for name, run in itertools.groupby(names))
    return ", ".join(name if count == 1 else f"{name} x{count}" for name, count in runs)


def in_bytes(count: float) -> str:
    for unit in "B", "kB", "MB":
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.2f} GB"


def table(rows: Sequence[Sequence[str]], numeric: Container[int] = ()) -> str:
    """Columns of equal width. Those in `numeric` are aligned to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    aligns = [str.rjust if column in numeric else str.ljust for column in range(len(widths))]
    return "\n".join(
        "  ".join(align(cell, width) for align, cell, width in zip(aligns, row, widths)).rstrip() for row in cells
    )
