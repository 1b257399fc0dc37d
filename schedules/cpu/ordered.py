"""What the schedules for scatters, scans and sorts share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import cost_per_point, points
from ..base import Params, Schedule
from .common import SHORT_STRIDE, lanes_for, threads_for

SHORT_AXIS = 8  # along a shorter axis, scalar code beats a masked vector


class OrderedSchedule(Schedule):
    """Runs the kernels that hold the instruction called `name`. Its one parameter is `threads`."""

    def scalar_work(self, kernel: Kernel) -> float:
        """The instructions per point that vectors do not share."""
        return 1

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        return bool(kernel.find(self.name))

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        per_point = cost_per_point(kernel) / lanes_for(kernel, machine) + self.scalar_work(kernel)
        return {"threads": threads_for(points(kernel) * per_point, machine)}

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        return {"threads": sorted({1, max(1, machine.threads // 2), machine.threads})}

    def is_fixed(self, kernel: Kernel, axis: int | None, weight: int) -> bool:
        return axis == len(kernel.loops) - 1 and abs(weight) <= SHORT_STRIDE
