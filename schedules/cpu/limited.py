"""Kernels on slices whose length is known only when they run. They take the time of that length."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import cost_per_point, points
from ..base import Launch, Params, Phase, Schedule
from ..limits import limits_of
from .common import SHORT_STRIDE, threads_for
from .plain_loops import PlainLoops, plain_lanes

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel

_USUAL_SHARE = 4  # of the points, one in so many counts
_COLUMN_BLOCK = 32


class Limited(Schedule):
    name = "limited"

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        return bool(limits_of(kernel)) and not kernel.checks_first

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        """The bound of a lone axis says nothing of its length: a sparse row's is that of the whole matrix."""
        work = points(kernel) * cost_per_point(kernel) / plain_lanes(kernel, machine) / _USUAL_SHARE
        return {"threads": threads_for(work, machine) if len(kernel.loops) > 1 and kernel.kept else 1}

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        return {"threads": sorted({1, machine.threads})}

    def is_fixed(self, kernel: Kernel, axis: int | None, weight: int) -> bool:
        return axis == len(kernel.loops) - 1 and abs(weight) <= SHORT_STRIDE

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        threads = params["threads"] if kernel.kept else 1
        return Launch({"lanes": plain_lanes(kernel, machine)}, [Phase(threads, threads, {"tasks": threads})])

    def emit(self, code: CpuKernel, variant: Params) -> None:
        b, kernel = code.b, code.kernel
        with code.parallel() as task:
            loops = PlainLoops(code.frame, variant["lanes"])
            for axis in kernel.kept[:1]:
                length, unit = loops.ranges[axis][1], _COLUMN_BLOCK if axis == len(kernel.loops) - 1 else 1
                block = b.ceil_divide(length, code.settings["tasks"] * unit) * unit
                loops.ranges[axis] = b.minimum(task * block, length), b.minimum((task + 1) * block, length)
            loops.emit()
