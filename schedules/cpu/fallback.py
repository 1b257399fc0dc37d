"""Plain scalar loops that run any kernel. They get the kernels with a single element."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import cost_per_point, count, points, row_stores, sweeps
from ..base import Launch, Params, Phase, Schedule
from .accumulate import reducers
from .common import threads_for

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel


class Fallback(Schedule):
    name = "fallback"

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        return not kernel.find("dot")

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        return {"threads": threads_for(points(kernel) * cost_per_point(kernel), machine)}

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        return {"threads": sorted({1, machine.threads})}

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        return Launch({}, [Phase(count(kernel, kernel.kept), params["threads"], {})])

    def emit(self, code: CpuKernel, variant: Params) -> None:
        b, root, kernel = code.b, code.frame, code.kernel
        with code.parallel() as task:
            row = root.child(root.coordinates(kernel.kept, task))
            for sweep in sweeps(kernel) if kernel.reduced else ():
                active = reducers(row, sweep.reductions)
                totals = [reducer.start(1, wide=True) for reducer in active]
                with b.loop(0, root.count(kernel.reduced)) as step:
                    point = row.child(root.coordinates(kernel.reduced, step))
                    for reducer, total in zip(active, totals):
                        reducer.add(total, reducer.operand(point, along_reduced_axis=False))
                    point.store_all(sweep.stores)
                for reducer, total in zip(active, totals):
                    row.bind(reducer.ref, reducer.result(total.get()))
            row.store_all(row_stores(kernel))
