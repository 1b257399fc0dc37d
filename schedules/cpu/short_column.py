"""Reductions along short outer axes, such as pooling windows: a few vectors of columns make each pass in registers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import bytes_moved, count, row_stores, sweeps, worth_keeping
from ..base import Launch, Params
from .accumulate import reducers, take_in
from .common import each_point, lanes_for
from .kept import KeptValues, with_kept_values
from .pointwise import Pointwise

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel, SimdFrame
    from ...codegen.values import Val

_MAX_ROWS = 32  # each is a stream for the processor to follow
_MAX_CACHED_ROWS = 128  # rows that are found in the cache, as by a later pass, need no such help
_NARROW = 64  # columns: such rows lie together, and the first vectors fetch them for the rest


class ShortColumns(Pointwise):
    """One more parameter: whether to `keep` costly values between passes."""

    name = "short_column"
    peels = False

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        if not kernel.reduced or kernel.loops[-1].reduced or kernel.find("dot"):
            return False
        is_cached = (
            len(sweeps(kernel)) > 1 or kernel.loops[-1].extent <= _NARROW or bytes_moved(kernel) <= machine.l2_bytes
        )
        return count(kernel, kernel.reduced) <= (_MAX_CACHED_ROWS if is_cached else _MAX_ROWS)

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        return {**super().defaults(kernel, machine), "keep": 1}

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        return {**super().space(kernel, machine), "keep": (0, 1) if worth_keeping(kernel) else (1,)}

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        rows, columns = count(kernel, kernel.reduced), lanes_for(kernel, machine) * params["unroll"]
        return with_kept_values(super().launch(kernel, machine, params), kernel, bool(params["keep"]), rows, columns)

    def emit_stretch(self, code: CpuKernel, variant: Params, frame: SimdFrame, start: Val, stop: Val) -> None:
        kernel, kept = code.kernel, KeptValues(code, variant)

        def body(vector: SimdFrame, _: Val) -> None:
            for number, sweep in enumerate(sweeps(kernel)):
                vector.hoist(sweep.roots(kernel))
                active = reducers(vector, sweep.reductions)
                totals = [reducer.start(vector.lanes) for reducer in active]
                with each_point(vector, kernel.reduced) as (point, row):
                    kept.exchange(number, row, point, 0)
                    take_in(point, sweep, active, totals)
                for reducer, total in zip(active, totals):
                    vector.bind(reducer.ref, reducer.result(total.get()))
            vector.store_all(row_stores(kernel))

        frame.sweep(kernel.kept[-1], start, stop, variant["lanes"], variant["unroll"], body)
