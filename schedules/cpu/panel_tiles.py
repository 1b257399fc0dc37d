"""The shapes of register tiles over packed panels, and how rows are dealt out to them."""

from __future__ import annotations

from typing import NamedTuple

from ...ir.dtypes import DType
from ...ir.machine import Cpu
from ...ir.sizes import Size, roughly
from ..base import ceil_divide, round_up
from .common import LINE_BYTES


def lanes_of(dtype: DType, cpu: Cpu) -> int:
    return cpu.isa.vector_bytes // max(4, dtype.itemsize)


def _heights(cpu: Cpu) -> dict[int, int]:
    """The most rows for each number of vectors, best first. Beyond 8, their addresses no longer fit the registers."""
    if cpu.isa.vector_registers >= 32:
        return {4: 6, 3: 8, 2: 8, 1: 8}
    return {2: 6, 3: 4, 1: 8} if cpu.isa.has_fma else {2: 4, 1: 8}


def panel_width(columns: int, dtype: DType, cpu: Cpu) -> int:
    """It does not depend on the rows, so one packed copy serves every batch size."""
    lanes = lanes_of(dtype, cpu)
    slowdowns = {vectors: 1.5 if vectors == 1 else 1 + rank / 20 for rank, vectors in enumerate(_heights(cpu))}
    return lanes * min(slowdowns, key=lambda vectors: round_up(columns, vectors * lanes) * slowdowns[vectors])


def tallest_tile(width: int, dtype: DType, cpu: Cpu) -> int:
    """A model that was frozen on another processor may have panels that are too wide for several rows."""
    vectors = ceil_divide(width, lanes_of(dtype, cpu))
    return _heights(cpu).get(vectors) or max(1, (cpu.isa.vector_registers - 2) // vectors)


class Tiling(NamedTuple):
    """The first `tall` tiles have `height` rows and the others one fewer, so no row is computed in vain."""

    tiles: int
    height: int
    tall: int

    @classmethod
    def of(cls, rows: int, tallest: int) -> Tiling:
        tiles = ceil_divide(rows, tallest)
        height = ceil_divide(rows, tiles)
        return cls(tiles, height, rows - tiles * (height - 1))

    @property
    def has_short(self) -> bool:
        """Many rows, or a symbol for them, get the code for both heights, so another count needs no other kernel."""
        return self.height > 1 and (type(self.tall) is Size or self.tall < self.tiles or self.tiles > self.height)


def unrolled_steps(run: int) -> int:
    return next(steps for steps in (4, 3, 2, 1) if run % steps == 0)


def lines_ahead(step_bytes: int, unroll: int, tiles: int) -> int:
    """How many cache lines of the next weights each turn of a tile's loop asks for, when `tiles` share that work."""
    return roughly(ceil_divide(step_bytes * unroll, LINE_BYTES * tiles))
