"""The TE route on a GPU: a thread for each point of a stage, with neighbouring threads along its last axis."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ...ir.kernel import Kernel
from ...ir.machine import Gpu
from ..base import Launch, Params, Phase, ceil_divide
from ..te_schedule import TeSchedule
from ..te_stages import Stage, stages_of
from .common import WARP

if TYPE_CHECKING:
    from ...codegen.cuda.frame import GpuKernel


class TeThreads(TeSchedule):
    """Its one parameter is `threads` in a block. No thread reads what another writes in the same launch."""

    name = "te_threads"

    def defaults(self, kernel: Kernel, machine: Gpu) -> Params:
        return {"threads": 128}

    def space(self, kernel: Kernel, machine: Gpu) -> Mapping[str, Sequence[int]]:
        return {"threads": (128, 256, 512)}

    def launch(self, kernel: Kernel, machine: Gpu, params: Params) -> Launch:
        stages, threads = stages_of(kernel, WARP), params["threads"]
        phases = [Phase(ceil_divide(stage.points, threads), threads, {"stage": i}) for i, stage in enumerate(stages)]
        variant = {"threads": threads, "lanes": WARP, "index_bits": 64}
        return Launch(variant, phases, sum(stage.scratch_bytes for stage in stages))

    def emit(self, code: GpuKernel, variant: Params) -> None:
        from ..te_build import write_stages

        def share(tag: str, extent: int) -> Any:
            return contextlib.nullcontext(code.block if tag == "blockIdx.x" else code.frame.index(code.thread))

        write_stages(code, variant["lanes"], functools.partial(_arrange, variant["threads"]), share)


def _arrange(threads: int, s: Any, block: Any, stage: Stage) -> None:
    loops, rank = s.get_loops(block), len(stage.axes)
    blocks, thread = s.split(s.fuse(*loops[:rank]), [None, threads])
    s.bind(blocks, "blockIdx.x")
    s.bind(thread, "threadIdx.x")
    if loops[rank:]:
        s.decompose_reduction(block, loops[rank])
