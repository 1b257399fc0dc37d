"""Pointwise kernels that pad or join short rows, where working out a vector's mask costs more than moving it.

Every row has the same masks, so a vector's place in the row is the outer loop, and a few rows are the inner one.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ...ir.sizes import Size, divides
from ..analysis import accesses, bytes_moved, cost_per_point, count, points
from ..base import Launch, Params, Phase, Schedule
from ..contraction import Span
from .common import SHORT_STRIDE, is_gather, lanes_for, next_block, prefetch_along, threads_for, updates_in_place
from .spans import Interval, runs

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel

_ROW_LENGTHS = range(8, 129)
_WIDEST_RECORD = 2
_POINTS_PER_TASK = 2048  # their cache lines stay in the L1 cache from one place in the row to the next


class PaddedRows(Schedule):
    name = "padded"

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        inner = len(kernel.loops) - 1
        if inner < 1 or kernel.reduced or not _ROW_LENGTHS[0] <= kernel.loops[inner].extent <= _ROW_LENGTHS[-1]:
            return False
        if updates_in_place(kernel):  # a row's last vector overlaps the one before
            return False
        is_masked = any(inner in kernel.axes_of[ref] for ref in kernel.find("within"))
        return is_masked and not any(
            access.width > _WIDEST_RECORD or is_gather(kernel, access) for access in accesses(kernel)
        )

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        work = points(kernel) * cost_per_point(kernel) / lanes_for(kernel, machine)
        is_large = bytes_moved(kernel) > machine.threads * machine.l2_bytes
        return {"threads": threads_for(work, machine), "block": _POINTS_PER_TASK, "prefetch": int(is_large)}

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        return {"threads": sorted({1, machine.threads}), "block": (512, 1024, 2048, 4096), "prefetch": (0, 1)}

    def is_fixed(self, kernel: Kernel, axis: int | None, weight: int) -> bool:
        return axis == len(kernel.loops) - 1 and abs(weight) <= SHORT_STRIDE

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        length = kernel.loops[-1].extent
        rows = _even_block(kernel, params["block"] // length)
        lanes = min(lanes_for(kernel, machine), 1 << length.bit_length() - 1)
        tasks = -(-count(kernel, kernel.kept[:-1]) // rows)
        return Launch(
            {"lanes": lanes, "prefetch": params["prefetch"]}, [Phase(tasks, params["threads"], {"rows": rows})]
        )

    def slices(self, kernel: Kernel, launch: Launch) -> int:
        tasks, rest = divmod(count(kernel, kernel.kept[:-1]), launch.phases[0].settings["rows"])
        return 1 if rest else tasks

    def emit(self, code: CpuKernel, variant: Params) -> None:
        b, root, lanes = code.b, code.frame, variant["lanes"]
        (*outer, inner), everything = code.kernel.kept, range(len(code.kernel.body))
        root.hoist(everything)
        with code.parallel() as task:
            _, top, bottom = next_block(task, root.count(outer), code.settings["rows"])
            with b.loop(0, root.extent(inner), lanes, name="column") as column:
                vector = root.vector(inner, b.minimum(column, root.extent(inner) - lanes), lanes)
                vector.hoist(everything)
                with runs(vector, Interval(Span(tuple(outer), 1), top, bottom)) as run:
                    run.frame.hoist(everything)
                    with b.loop(run.start, run.stop, name="row") as row:
                        line = run.frame.child({run.axis: row})
                        line.store_all(code.kernel.stores)
                        if variant["prefetch"]:  # the processor does not foresee a walk down the columns
                            prefetch_along(line, accesses(code.kernel), run.axis, code.settings["rows"])


def _even_block(kernel: Kernel, rows: int) -> int:
    """About `rows` rows, which if possible are whole planes or divide one, so that a chain can go plane by plane."""
    height, planes = kernel.loops[-2].extent, count(kernel, kernel.kept[:-2])
    if type(rows) is Size or type(height) is Size:
        return rows
    sizes = (size for size in range(max(rows // 4, 1), 2 * rows) if divides(size, height * planes))
    even = (size for size in sizes if size % height == 0 or height % size == 0)
    return min(even, key=lambda size: abs(size - rows), default=rows)
