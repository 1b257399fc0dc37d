"""Moves and combines values across the lanes of vectors."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .values import Val


def fold(value: Val, lanes: int, combine: Callable[[Val, Val], Val]) -> Val:
    """Combine the halves of a vector until it has `lanes` lanes."""
    while value.lanes > lanes:
        half = value.lanes // 2
        value = combine(*(value.builder.shuffle([value], range(first, first + half)) for first in (0, half)))
    return value


def transposed(rows: Sequence[Val]) -> list[Val]:
    """The columns of a square of vectors, by swapping ever smaller off-diagonal blocks."""
    size, vectors = len(rows), list(rows)
    block = size // 2
    while block:
        for top in (row for row in range(size) if not row & block):
            vectors[top], vectors[top + block] = _swap_blocks(vectors[top], vectors[top + block], block)
        block //= 2
    return vectors


def fold_each(rows: Sequence[Val], combine: Callable[[Val, Val], Val]) -> Val:
    """For a square of vectors, the vector whose lane i is `fold(rows[i], 1, combine)`."""
    while len(rows) > 1:
        block = len(rows) // 2
        rows = [combine(*_swap_blocks(rows[top], rows[top + block], block)) for top in range(block)]
    return rows[0]


def fold_apart(rows: Sequence[Val], combine: Callable[[Val, Val], Val]) -> Val:
    """As `fold_each`, for any power of two of vectors."""
    lanes = min(len(rows), rows[0].lanes)
    squares = (rows[top : top + lanes] for top in range(0, len(rows), lanes))
    parts = [fold_each([fold(row, lanes, combine) for row in square], combine) for square in squares]
    return rows[0].builder.join(parts)


def _swap_blocks(upper: Val, lower: Val, block: int) -> tuple[Val, Val]:
    """Exchange the odd blocks of lanes of `upper` with the even ones of `lower`."""
    b, size = upper.builder, upper.lanes
    return (
        b.shuffle([upper, lower], [size + lane - block if lane & block else lane for lane in range(size)]),
        b.shuffle([upper, lower], [size + lane if lane & block else lane + block for lane in range(size)]),
    )
