"""The TE route on a CPU: each stage is vectorised along its last axis, and its outer loops are one parallel loop."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import cost_per_point
from ..base import Launch, Params, Phase, ceil_divide, power_of_two_below
from ..te_schedule import TeSchedule
from ..te_stages import Stage, stages_of
from .common import threads_for

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel

_ELEMENTS_PER_STRIP = 1024
_TASKS_PER_THREAD = 8


class TeVectors(TeSchedule):
    """Parameters: `threads` at most, the `vectors` in flight, and the `rows` of a product that share their loads."""

    name = "te_vectors"

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        if kernel.find("dot"):
            return {"threads": machine.threads, "vectors": 2, "rows": machine.isa.vector_registers // 4}
        return {"threads": machine.threads, "vectors": 4, "rows": 1}

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        rows = (2, 4, 8) if kernel.find("dot") else (1,)
        return {"threads": sorted({1, machine.threads}), "vectors": (1, 2, 4), "rows": rows}

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        width = machine.isa.vector_bytes // max(4, *(dtype.itemsize for dtype in kernel.buffers))
        variant = {"lanes": width * params["vectors"], "rows": params["rows"]}
        stages, phases = stages_of(kernel, variant["lanes"]), []
        for number, stage in enumerate(stages):
            work = stage.points * math.prod(stage.steps.values()) * cost_per_point(kernel) / width
            threads = min(params["threads"], threads_for(work, machine))
            tasks = threads * _TASKS_PER_THREAD if threads > 1 else 1
            phases.append(Phase(tasks, threads, {"stage": number, "tasks": tasks}))
        return Launch(variant, phases, sum(stage.scratch_bytes for stage in stages))

    def emit(self, code: CpuKernel, variant: Params) -> None:
        from ..te_build import write_stages

        with code.parallel() as task:

            def share(_: str, extent: int) -> Any:
                return code.b.loop(*(end * extent // code.settings["tasks"] for end in (task, task + 1)))

            write_stages(code, variant["lanes"], functools.partial(_arrange, code.kernel, variant), share)


def _arrange(kernel: Kernel, variant: Params, s: Any, block: Any, stage: Stage) -> None:
    """From the outside in: the parallel loop, any reduced loops, a strip of vectors or a tile's rows, the lanes."""
    loops, extents = s.get_loops(block), list(stage.axes.values())
    (*outer, last), reduced = loops[: len(extents)], loops[len(extents) :]
    lanes = min(variant["lanes"], power_of_two_below(extents[-1]))
    if reduced and outer and stage.terms == kernel.extents(kernel.reduced) and variant["rows"] > 1:
        # The tile's sums stay in registers, and neighbouring tiles read the same columns.
        columns, lane = s.split(last, [None, lanes])
        rows, inner = s.split(outer.pop(), [None, min(variant["rows"], extents[-2])])
        outer += columns, rows
        s.unroll(inner)
    else:
        vectors = ceil_divide(extents[-1], lanes)
        per_strip = ceil_divide(vectors, ceil_divide(vectors * lanes, _ELEMENTS_PER_STRIP))
        strips, inner, lane = s.split(last, [None, per_strip, lanes])
        outer.append(strips)
    s.reorder(*outer, *reduced, inner, lane)
    parallel = s.fuse(*outer)
    s.parallel(parallel)
    s.annotate(parallel, "even_if_unit", 1)  # TVM would drop a loop of one turn, and every task would run its body
    s.vectorize(lane)
    if reduced:
        s.decompose_reduction(block, reduced[0])
