"""Kernels without reductions: each task takes a block of rows and a stretch of columns."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import count
from ..base import Launch, Params, Phase, ceil_divide, round_up
from ..contraction import Span
from .common import VectorSchedule, next_block
from .spans import Interval, runs

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel, SimdFrame
    from ...codegen.values import Val

_TASKS_PER_THREAD = 64
_COLUMN_MULTIPLE = 256  # keeps every task but a row's last on whole, aligned vectors


class Pointwise(VectorSchedule):
    name = "pointwise"
    peels = overlaps = True

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        return bool(kernel.loops) and not kernel.reduced

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        rows, columns = count(kernel, kernel.kept[:-1]), count(kernel, kernel.kept[-1:])
        threads, depth = params["threads"], count(kernel, kernel.reduced)
        per_task = count(kernel, kernel.kept)
        if threads > 1:
            per_task = max(ceil_divide(per_task, threads * _TASKS_PER_THREAD), 4 * _COLUMN_MULTIPLE // depth, 1)
        column_block = round_up(ceil_divide(columns, ceil_divide(columns, per_task)), _COLUMN_MULTIPLE)
        row_block = max(1, per_task // columns)
        tasks = ceil_divide(rows, row_block) * ceil_divide(columns, column_block)
        phase = Phase(tasks, threads, {"row_block": row_block, "column_block": column_block})
        return Launch(self.variant(kernel, machine, params), [phase])

    def emit_loops(self, code: CpuKernel, variant: Params) -> None:
        b, root = code.b, code.frame
        *outer, inner = code.kernel.kept
        everything = range(len(code.kernel.body))
        with code.parallel() as task, ExitStack() as loops:
            task, start, stop = next_block(task, root.extent(inner), code.settings["column_block"])
            frame = root.child()
            if outer:
                _, top, bottom = next_block(task, root.count(outer), code.settings["row_block"])
                plane = loops.enter_context(runs(root, Interval(Span(tuple(outer), 1), top, bottom)))
                plane.frame.hoist(everything)
                frame = plane.frame.child(
                    {plane.axis: loops.enter_context(b.loop(plane.start, plane.stop, name="row"))}
                )
                frame.hoist(everything)
            self.emit_stretch(code, variant, frame, start, stop)

    def emit_stretch(self, code: CpuKernel, variant: Params, frame: SimdFrame, start: Val, stop: Val) -> None:
        inner, stores = code.kernel.kept[-1], code.kernel.stores
        frame.sweep(inner, start, stop, variant["lanes"], variant["unroll"], lambda at, _: at.store_all(stores), stores)
