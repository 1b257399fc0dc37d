"""Reductions along short outer axes, such as pooling windows: a few vectors of columns make each pass in registers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import bytes_moved, count, row_stores, sweeps, worth_keeping
from ..base import Launch, Params
from .abreast import each_group, vectors_abreast
from .accumulate import reducers, take_in
from .common import each_point, lanes_for
from .kept import KeptValues, with_kept_values
from .pointwise import Pointwise

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel, SimdFrame
    from ...codegen.values import Val
    from .abreast import Group

_MAX_ROWS = 32  # each is a stream for the processor to follow
_MAX_CACHED_ROWS = 128  # rows that are found in the cache, as by a later pass, need no such help
_NARROW = 64  # columns: such rows lie together, and the first vectors fetch them for the rest


class ShortColumns(Pointwise):
    """More parameters: whether to `keep` costly values between passes, and to take narrow rows `abreast`."""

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
        return {**super().defaults(kernel, machine), "keep": 1, "abreast": 1}

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        keep, abreast = ((0, 1) if may else (1,) for may in (worth_keeping(kernel), vectors_abreast(kernel, machine)))
        return {**super().space(kernel, machine), "keep": keep, "abreast": abreast}

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        abreast, launch = (
            params["abreast"] and vectors_abreast(kernel, machine),
            super().launch(kernel, machine, params),
        )
        rows, columns = count(kernel, kernel.reduced), lanes_for(kernel, machine) * (abreast or params["unroll"])
        launch = launch._replace(variant={**launch.variant, "abreast": abreast})
        return with_kept_values(launch, kernel, bool(params["keep"]), rows, columns)

    def emit_stretch(self, code: CpuKernel, variant: Params, frame: SimdFrame, start: Val, stop: Val) -> None:
        kernel, kept = code.kernel, KeptValues(code, variant)

        def body(group: Group) -> None:
            vectors = [vector for vector, _ in group]
            for number, sweep in enumerate(sweeps(kernel)):
                active = reducers(frame, sweep.reductions)
                for vector in vectors:
                    vector.hoist(sweep.roots(kernel))
                totals = [[reducer.start(vector.lanes) for reducer in active] for vector in vectors]
                with each_point(frame, kernel.reduced) as (line, row):
                    for position, (vector, running) in enumerate(zip(vectors, totals)):
                        point = vector.child(line.axes)
                        kept.exchange(number, row, point, position * vector.lanes)
                        take_in(point, sweep, active, running)
                for vector, running in zip(vectors, totals):
                    for reducer, total in zip(active, running):
                        vector.bind(reducer.ref, reducer.result(total.get()))
            for vector in vectors:
                vector.store_all(row_stores(kernel))

        each_group(frame, start, stop, variant, body)
