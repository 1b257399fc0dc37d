"""One cheap pass along many rows, each in one piece or in short lines: a task reads several rows together.

Memory serves a few streams faster than one, and the rows share their loops and whatever they read in common.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import cost_per_point, count, points, row_stores, sweeps
from ..base import Launch, Params, Phase, ceil_divide
from .accumulate import RowSweep
from .common import WORTH_A_VARIANT, VectorSchedule, from_memory

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel

_CHEAP = 8  # instructions for each vector
_SHORT_LINE = 256


class RowBundles(VectorSchedule):
    """One more parameter: the `rows` in a bundle."""

    name = "row_bundle"
    overlaps = True

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        if not kernel.kept or not kernel.loops[-1].reduced or kernel.find("dot"):
            return False
        first, *later = sweeps(kernel)
        only_reads = not later and not first.stores
        if not only_reads or cost_per_point(kernel) > _CHEAP:
            return False
        has_rows_enough = count(kernel, kernel.kept) >= 8 * machine.threads
        if len(kernel.reduced) == 1:
            return from_memory(kernel, machine) or (points(kernel) >= WORTH_A_VARIANT and has_rows_enough)
        return kernel.loops[-1].extent <= _SHORT_LINE and has_rows_enough

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        return {**super().defaults(kernel, machine), "unroll": 2, "prefetch": 0, "rows": 4}

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        return {**super().space(kernel, machine), "unroll": (1, 2, 4), "rows": (1, 2, 4, 8)}

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        phase = Phase(ceil_divide(count(kernel, kernel.kept), params["rows"]), params["threads"], {})
        return Launch({**self.variant(kernel, machine, params), "rows": params["rows"]}, [phase])

    def emit_loops(self, code: CpuKernel, variant: Params) -> None:
        b, root, kernel = code.b, code.frame, code.kernel
        (sweep,), total = sweeps(kernel), root.count(kernel.kept)
        with code.parallel() as task:
            if len(kernel.reduced) > 1:  # the lines of neighbouring rows tend to lie end to end
                numbers = [task * variant["rows"] + row for row in range(variant["rows"])]
            else:  # the rows lie far apart, so that each stream goes on into the next task
                numbers = [b.ceil_divide(total, variant["rows"]) * row + task for row in range(variant["rows"])]
            # Past the end, the first repeats.
            rows = [root.coordinates(kernel.kept, b.select(number < total, number, numbers[0])) for number in numbers]
            running = RowSweep(root, sweep, variant["lanes"], variant["unroll"], rows)
            if len(kernel.reduced) > 1:
                running.run_short_lines(root.child())
            else:
                running.run(root.child(), 0, root.extent(kernel.reduced[0]))
            for position, (number, axes) in enumerate(zip(numbers, rows)):
                with b.when(number < total):
                    row = root.child(axes)
                    for reducer, value in zip(running.reducers, running.totals(position)):
                        row.bind(reducer.ref, reducer.result(value))
                    row.store_all(row_stores(kernel))
