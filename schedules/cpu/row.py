"""Reductions along the last axis, with whatever is stitched to them: a task makes every pass over one row."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import accesses, count, row_stores, sweeps, worth_keeping
from ..base import Launch, Params, Phase
from .accumulate import RowSweep
from .common import VectorSchedule, each_point, members, prefetch_along
from .kept import KeptValues, with_kept_values

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel, SimdFrame
    from ...codegen.values import Val

_MAX_KEPT_ROW = 1 << 16


class RowReduction(VectorSchedule):
    """One more parameter: whether to `keep` costly values between passes."""

    name = "row"
    peels = overlaps = True

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        return bool(kernel.reduced) and kernel.loops[-1].reduced and not kernel.find("dot")

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        return {**super().defaults(kernel, machine), "keep": 1}

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        return {**super().space(kernel, machine), "keep": (0, 1) if worth_keeping(kernel) else (1,)}

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        columns, lines = kernel.loops[-1].extent, count(kernel, kernel.reduced[:-1])
        phase = Phase(count(kernel, kernel.kept), params["threads"], {})
        keep = bool(params["keep"]) and columns * lines <= _MAX_KEPT_ROW
        return with_kept_values(Launch(self.variant(kernel, machine, params), [phase]), kernel, keep, lines, columns)

    def slices(self, kernel: Kernel, launch: Launch) -> int:
        return count(kernel, kernel.kept)

    def emit_loops(self, code: CpuKernel, variant: Params) -> None:
        root, kernel = code.frame, code.kernel
        *outer, inner = kernel.reduced
        kept, passes = KeptValues(code, variant), sweeps(kernel)
        # Later passes compute while memory idles, so the second one fetches the next row.
        next_row = members(variant["prefetched"]) if len(passes) > 1 and kernel.kept else frozenset()
        root.prefetched -= next_row
        reads = (each for each in accesses(kernel) if each.read is not None and each.buffer in next_row)
        ahead = [read for read in reads if not kernel.level_of[read.at]]

        def before(number: int, line: Val, vector: SimdFrame, first: Val) -> None:
            kept.exchange(number, line, vector, first)
            if number == 1 and ahead:
                prefetch_along(vector, ahead, kernel.kept[-1], 1)

        with code.parallel() as task:
            row = root.child(root.coordinates(kernel.kept, task))
            for number, sweep in enumerate(passes):
                row.hoist(sweep.roots(kernel))
                running = RowSweep(row, sweep, variant["lanes"], variant["unroll"])
                with each_point(row, outer) as (frame, line):
                    running.run(frame, 0, root.extent(inner), functools.partial(before, number, line))
                for reducer, total in zip(running.reducers, running.totals()):
                    row.bind(reducer.ref, reducer.result(total))
            row.store_all(row_stores(kernel))
