"""Moves between records in memory and a vector for each field, with no shuffle across the halves of a 256-bit vector.

Such shuffles are slow under AVX2, while loading or storing a half on its own is nearly free. So the lower halves of
`width` vectors hold the first few records, and their upper halves the next few.
"""

from __future__ import annotations

from collections.abc import Sequence

from .llvm import LlvmBuilder
from .memory import Array
from .values import Int, Val, bits_of

_HALF_BITS = 128
_MIN_WIDTH = 4  # LLVM has good patterns of its own for narrower records


def suits(b: LlvmBuilder, array: Array, width: int, lanes: int) -> bool:
    whole_vectors = lanes * bits_of(array.dtype) % (2 * _HALF_BITS) == 0
    return b.isa.vector_bytes == 32 and width >= _MIN_WIDTH and array.dtype.startswith("float") and whole_vectors


def _places(half: int, width: int) -> list[int]:
    """For each lane of the fields laid end to end, where it lies in the loaded vectors laid end to end."""
    within = (divmod(record * width + field, half) for field in range(width) for _ in (0, 1) for record in range(half))
    return [(2 * vector + lane // half % 2) * half + at for lane, (vector, at) in enumerate(within)]


def _permuted(b: LlvmBuilder, vectors: Sequence[Val], picks: Sequence[int]) -> list[Val]:
    lanes = vectors[0].lanes
    return [b.shuffle(vectors, picks[first : first + lanes]) for first in range(0, len(picks), lanes)]


def load_fields(b: LlvmBuilder, array: Array, first: Int, width: int, lanes: int) -> list[Val]:
    half, parts = _HALF_BITS // bits_of(array.dtype), []
    for start in range(0, lanes * width, 2 * half * width):
        halves = [array.load(first + (start + piece * half), half) for piece in range(2 * width)]
        vectors = [b.opaque(b.join(pair)) for pair in zip(halves, halves[width:])]
        parts.append(_permuted(b, vectors, _places(half, width)))
    return [b.join(field) for field in zip(*parts)]


def store_fields(b: LlvmBuilder, array: Array, first: Int, fields: Sequence[Val]) -> None:
    half, width = _HALF_BITS // bits_of(array.dtype), len(fields)
    places = _places(half, width)
    for lane in range(0, fields[0].lanes, 2 * half):
        part = [b.shuffle([field], range(lane, lane + 2 * half)) for field in fields]
        vectors = list(map(b.opaque, _permuted(b, part, sorted(range(len(places)), key=places.__getitem__))))
        for piece in range(2 * width):
            side, vector = divmod(piece, width)
            stored = b.shuffle([vectors[vector]], range(side * half, (side + 1) * half))
            array.store(first + (lane * width + piece * half), stored)
