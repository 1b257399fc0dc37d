"""Costly values that one pass of a stitched kernel leaves in its thread's scratch space for a later pass."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ..analysis import worth_keeping
from ..base import Launch, Params, round_up
from .common import LINE_BYTES

if TYPE_CHECKING:
    from ...codegen.memory import Array
    from ...codegen.simd import CpuKernel, SimdFrame
    from ...codegen.values import Val

_ITEM_BYTES = 8
_MAX_VECTOR = 16  # lanes


def with_kept_values(launch: Launch, kernel: Kernel, keep: bool, lines: int, columns: int) -> Launch:
    """`launch` with room for `lines` by `columns` of each kept value in each thread."""
    kept = len(worth_keeping(kernel)) if keep else 0
    pitch = round_up(columns + _MAX_VECTOR - 1, _MAX_VECTOR)  # a masked vector is saved whole
    settings = {"kept_pitch": pitch, "kept_bytes": round_up(lines * pitch * _ITEM_BYTES, 2 * LINE_BYTES)}
    phases = [phase._replace(settings={**phase.settings, **settings}) for phase in launch.phases]
    return Launch({**launch.variant, "keep": int(kept > 0)}, phases, kept * settings["kept_bytes"] * phases[0].threads)


class KeptValues:
    def __init__(self, code: CpuKernel, variant: Params) -> None:
        from ...codegen.scalars import register_type

        self._sweep_of = worth_keeping(code.kernel) if variant["keep"] else {}
        self._pitch = code.settings["kept_pitch"]
        self._arrays: dict[int, Array] = {}
        for position, ref in enumerate(self._sweep_of):
            address = code.scratch + (code.worker * len(self._sweep_of) + position) * code.settings["kept_bytes"]
            self._arrays[ref] = code.b.array(address, register_type(code.kernel.body[ref].dtype), f"kept{position}")

    def exchange(self, sweep: int, line: Val, vector: SimdFrame, column: Val | int) -> None:
        """Read back what earlier passes saved, and save what this one computes."""
        place = line * self._pitch + column
        for ref, array in self._arrays.items():
            if self._sweep_of[ref] < sweep:
                vector.bind(ref, array.load(place, vector.lanes))
        for ref, array in self._arrays.items():
            if self._sweep_of[ref] == sweep:
                array.store(place, vector.full(ref))
