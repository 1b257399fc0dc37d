"""Combines values across the threads that share a reduction."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..reducer import Reducer
from .common import WARP

if TYPE_CHECKING:
    from ...codegen.cuda.frame import GpuKernel
    from ...codegen.values import Val


class Team:
    """`size` threads of a block that lie `spacing` apart. Either `spacing` is 1, or it is at most a warp and the team
    spans the block.

    All three numbers are powers of two, so some bits of a thread's number say which member it is, and the rest of
    which team.
    """

    def __init__(
        self, code: GpuKernel, threads: int, size: int, spacing: int, reducers: Sequence[Reducer], wide: bool
    ) -> None:
        """Each of `reducers` may be combined once in a launch, in its own type or in the `wide` one."""
        self._b, self._thread, self.size, self._spacing = code.b, code.thread, size, spacing
        self._per_block, self._spans_warps = threads // size, size > 1 and size * spacing > WARP
        self.member = code.frame.index((code.thread >> spacing.bit_length() - 1) & (size - 1))
        number = code.thread >> size.bit_length() - 1 if spacing == 1 else code.thread & (spacing - 1)
        self._number = code.frame.index(number)
        self._cells = {
            each.ref: code.b.shared_array(threads // WARP * spacing, each.stored_type if wide else each.block_type)
            for each in (reducers if self._spans_warps else ())
        }

    def row_in(self, block: Val, rows: Val) -> tuple[Val, Val]:
        """This team's row, and whether it has one. Teams without still meet the others, so they get the last row."""
        wanted = block * self._per_block + self._number
        return self._b.minimum(wanted, rows - 1), wanted < rows

    def combine(self, reducers: Sequence[Reducer], values: Sequence[Val]) -> list[Val]:
        """Each reduction over the team, in every member and in a fixed order. The whole block must get here."""
        b, span = self._b, self.size * self._spacing
        values = [self._within_warp(each, value, self._spacing, span) for each, value in zip(reducers, values)]
        if not self._spans_warps or not values:
            return values
        # Each warp now has one value for each of its teams. They meet in shared memory.
        teams, lane, warp = self._spacing, self._thread & (WARP - 1), self._thread >> 5
        cells = [self._cells[reducer.ref] for reducer in reducers]
        with b.when(lane < teams):
            for array, value in zip(cells, values):
                array.store(warp * teams + lane, value.to(array.dtype))
        b.barrier()
        warps, combined = span // WARP, []
        for reducer, array, value in zip(reducers, cells, values):
            if self._spacing == 1:
                theirs = array.load((warp & -warps) + (lane & (warps - 1))).to(value.dtype)
                combined.append(self._within_warp(reducer, theirs, 1, warps))
            else:
                parts = [array.load((lane & teams - 1) + other * teams).to(value.dtype) for other in range(warps)]
                while len(parts) > 1:
                    parts = [reducer.combine(*pair) for pair in zip(parts[::2], parts[1::2])]
                combined.append(parts[0])
        return combined

    def _within_warp(self, reducer: Reducer, value: Val, distance: int, span: int) -> Val:
        while distance < min(span, WARP):
            value = reducer.combine(value, self._b.from_lane("xor", value, distance))
            distance *= 2
        return value
