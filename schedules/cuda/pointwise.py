"""Kernels without reductions: neighbouring threads take neighbouring vectors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Gpu
from ..analysis import points
from ..base import Launch, Params, Schedule, ceil_divide, power_of_two_below
from .common import aligned_indices, launch_of, max_unroll, registers_per_point, widest_vector
from .strip import Strip

if TYPE_CHECKING:
    from ...codegen.cuda.frame import GpuKernel

_POINTS_PER_THREAD = 8
_REGISTERS_FOR_LOADS = 32
_WORTH_VECTORS = 4096  # points; a smaller kernel is quickest with a thread for each


class Pointwise(Schedule):
    """Parameters: `threads` in a block, `lanes` in a vector at most, and `steps`, the vectors that a thread takes."""

    name = "pointwise"

    def accepts(self, kernel: Kernel, machine: Gpu) -> bool:
        return bool(kernel.loops) and not kernel.reduced

    def defaults(self, kernel: Kernel, machine: Gpu) -> Params:
        if points(kernel) < _WORTH_VECTORS:
            return {"threads": 128, "lanes": 1, "steps": 1}
        lanes, held = widest_vector(kernel), registers_per_point(kernel, kernel.find("load"))
        per_thread = min(_POINTS_PER_THREAD, max_unroll(kernel), _REGISTERS_FOR_LOADS // held)
        return {"threads": 128, "lanes": lanes, "steps": power_of_two_below(min(4, per_thread // lanes))}

    def space(self, kernel: Kernel, machine: Gpu) -> Mapping[str, Sequence[int]]:
        return {"threads": (128, 256, 512), "lanes": sorted({1, widest_vector(kernel)}), "steps": (1, 2, 4)}

    def launch(self, kernel: Kernel, machine: Gpu, params: Params) -> Launch:
        lanes = min(params["lanes"], widest_vector(kernel))
        variant = {**params, "lanes": lanes, "aligned": aligned_indices(kernel, lanes)}
        blocks = ceil_divide(points(kernel), params["threads"] * params["steps"] * lanes)
        return launch_of(kernel, variant, [(blocks, {})])

    def emit(self, code: GpuKernel, variant: Params) -> None:
        from ...codegen.frame import operands_of

        root, kernel = code.frame, code.kernel
        lanes, steps, pitch = variant["lanes"], variant["steps"], variant["threads"] * variant["lanes"]
        root.hoist(range(len(kernel.body)))
        total, thread = root.count(kernel.kept), root.index(code.thread)
        whole = total & -lanes
        first = code.block * (pitch * steps) + thread * lanes
        strip = Strip(root, kernel.kept, first, whole, steps, pitch, lanes, variant["aligned"])
        strip.fetch(operands_of(kernel.stores))
        strip.run(kernel.stores)
        if lanes > 1 and len(kernel.loops) == 1:  # with more axes, the last is whole vectors
            with code.b.when(code.block.equals(0)):
                Strip(root, kernel.kept, whole + thread, total).run(kernel.stores)
