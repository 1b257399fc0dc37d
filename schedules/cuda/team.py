"""Combines values across the threads that share a reduction."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..reducer import Reducer
from .common import WARP

if TYPE_CHECKING:
    from ...codegen.builder import Val
    from ...codegen.cuda.frame import GpuKernel


class Team:
    """`size` threads of a block that lie `spacing` apart. Either `spacing` is 1, or the team spans the block.

    All three numbers are powers of two, so some bits of a thread's number say which member it is, and the rest of
    which team.
    """

    def __init__(self, code: GpuKernel, threads: int, size: int, spacing: int) -> None:
        self._b, self._thread, self._threads = code.b, code.thread, threads
        self.size, self._spacing, self.per_block = size, spacing, threads // size
        self.member = code.frame.index((code.thread >> spacing.bit_length() - 1) & (size - 1))
        number = code.thread >> size.bit_length() - 1 if spacing == 1 else code.thread & (spacing - 1)
        self.number = code.frame.index(number)

    def combine(self, reducers: Sequence[Reducer], values: Sequence[Val]) -> list[Val]:
        """Each reduction over the team, in every member and in a fixed order. The whole block must get here."""
        b, span = self._b, self.size * self._spacing
        values = [self._within_warp(each, value, self._spacing, span) for each, value in zip(reducers, values)]
        if span <= WARP or self.size == 1 or not values:
            return values
        # Each warp now has one value for each of its teams. They meet in shared memory.
        teams, lane, warp = min(self._spacing, WARP), self._thread & (WARP - 1), self._thread >> 5
        cells = [
            b.shared_array(self._threads // WARP * teams, value.dtype.replace("bool", "uint8")) for value in values
        ]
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
                parts = [array.load((lane & (teams - 1)) + other * teams).to(value.dtype) for other in range(warps)]
                while len(parts) > 1:
                    parts = [reducer.combine(*pair) for pair in zip(parts[::2], parts[1::2])]
                combined.append(parts[0])
        return combined

    def _within_warp(self, reducer: Reducer, value: Val, distance: int, span: int) -> Val:
        while distance < min(span, WARP):
            value = reducer.combine(value, self._b.from_lane("xor", value, distance))
            distance *= 2
        return value
