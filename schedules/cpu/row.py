"""Reductions along the last axis, with whatever is stitched to them: a task makes every pass over one row."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import accesses, bytes_moved, count, row_stores, sweeps, worth_keeping
from ..base import Launch, Params, Phase, round_up
from .accumulate import RowSweep
from .common import LINE_BYTES, VectorSchedule

if TYPE_CHECKING:
    from ...codegen.builder import Array, Val
    from ...codegen.simd import CpuKernel, SimdFrame

_KEPT_ITEM_BYTES = 8
_MAX_KEPT_ROW = 1 << 16


class RowReduction(VectorSchedule):
    """More parameters: `keep` costly values between passes; `prefetch` the next row while working on this one."""

    name = "row"

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        return bool(kernel.reduced) and kernel.loops[-1].reduced and not kernel.find("dot")

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        from_memory = bytes_moved(kernel) > machine.l3_bytes * 3 // 4
        return {
            **super().defaults(kernel, machine),
            "keep": 1,
            "prefetch": int(from_memory and len(sweeps(kernel)) > 1),
        }

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        return {**super().space(kernel, machine), "keep": (0, 1), "prefetch": (0, 1)}

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        columns, lines = kernel.loops[-1].extent, count(kernel, kernel.reduced[:-1])
        kept = len(worth_keeping(kernel)) if params["keep"] and columns * lines <= _MAX_KEPT_ROW else 0
        pitch = round_up(columns, LINE_BYTES)
        settings = {"kept_pitch": pitch, "kept_bytes": lines * pitch * _KEPT_ITEM_BYTES}
        variant = {**self.variant(kernel, machine, params), "keep": int(kept > 0), "prefetch": params["prefetch"]}
        phase = Phase(count(kernel, kernel.kept), params["threads"], settings)
        return Launch(variant, [phase], kept * settings["kept_bytes"] * phase.threads)

    def emit_loops(self, code: CpuKernel, variant: Params) -> None:
        b, root, kernel = code.b, code.frame, code.kernel
        *outer, inner = kernel.reduced
        kept = _KeptValues(code, worth_keeping(kernel) if variant["keep"] else {})
        passes = sweeps(kernel)
        with code.parallel() as task:
            row = root.child(root.coordinates(kernel.kept, task))
            for number, sweep in enumerate(passes):
                row.hoist(sweep.roots(kernel))
                running = RowSweep(row, sweep, variant["lanes"], variant["unroll"])
                ahead = variant["prefetch"] and kernel.kept and number == min(1, len(passes) - 1)
                with ExitStack() as loops:
                    line = (
                        loops.enter_context(b.loop(0, root.count(outer), name="line")) if outer else b.const(0, "int64")
                    )

                    def before(
                        vector: SimdFrame, first: Val, number: int = number, line: Val = line, ahead: object = ahead
                    ) -> None:
                        kept.exchange(number, line, vector, first)
                        if ahead:
                            _prefetch_next_row(vector)

                    running.run(row.child(root.coordinates(outer, line)), 0, root.extent(inner), before)
                for reducer, total in zip(running.reducers, running.totals()):
                    row.bind(reducer.ref, reducer.result(total))
            row.store_all(row_stores(kernel))


class _KeptValues:
    """Rows of intermediate values in each thread's scratch space."""

    def __init__(self, code: CpuKernel, sweep_of: dict[int, int]) -> None:
        from ...codegen.scalars import register_type

        self._sweep_of, self._pitch = sweep_of, code.settings["kept_pitch"]
        self._arrays: dict[int, Array] = {}
        for position, ref in enumerate(sweep_of):
            address = code.scratch + (code.worker * len(sweep_of) + position) * code.settings["kept_bytes"]
            self._arrays[ref] = code.b.array(address, register_type(code.kernel.body[ref].dtype), f"kept{position}")

    def exchange(self, sweep: int, line: Val, vector: SimdFrame, first: Val) -> None:
        """Read back what earlier passes saved, and save what this one computes."""
        place = line * self._pitch + first
        for ref, array in self._arrays.items():
            if self._sweep_of[ref] < sweep:
                vector.bind(ref, array.load(place, vector.lanes))
        for ref, array in self._arrays.items():
            if self._sweep_of[ref] == sweep:
                array.store(place, vector.full(ref))


def _prefetch_next_row(vector: SimdFrame) -> None:
    """Passes after the first compute while memory idles, so fetch what the next row's first pass will read."""
    from ...codegen.simd import Ramp

    kernel = vector.kernel
    for access in accesses(kernel):
        step = kernel.stride(access.at, kernel.kept[-1])
        if (
            access.read is None
            or not step
            or kernel.level_of[access.at]
            or kernel.stride(access.at, kernel.reduced[-1]) != 1
        ):
            continue
        index = vector.raw(access.at)
        if isinstance(index, Ramp):
            for lane in range(0, vector.lanes, LINE_BYTES // kernel.buffers[access.buffer].itemsize):
                vector.b.prefetch(vector.arrays[access.buffer], index.first + vector.number(step) + lane)
