"""Reductions along a short last axis: a task takes as many rows as a vector has lanes, and makes each pass over all.

On its own, a short row mostly waits for its horizontal sum and for the division that follows. Here the rows' partial
vectors are folded together, and whatever is computed once per row is computed for all of them in one vector.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import Sweep, cost_per_point, count, points, row_stores, sweeps
from ..base import Launch, Params, Phase, ceil_divide
from .accumulate import reducers, take_in
from .common import WORTH_A_VARIANT, each_point, lanes_for, may_overlap, next_block
from .kept import KeptValues, with_kept_values
from .row import RowReduction

if TYPE_CHECKING:
    from ...codegen.memory import Array
    from ...codegen.simd import CpuKernel, SimdFrame
    from ...codegen.values import Val

_MAX_ROW = 128  # few enough values to a lane that they need no wider running type
_MAX_STRAIGHT_VECTORS = 8
_MAX_STRAIGHT_COST = 300


class ShortRows(RowReduction):
    """One more parameter: whether a row of a few vectors is `straight` code, with their number compiled in."""

    name = "short_row"
    peels = False

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        return super().accepts(kernel, machine) and bool(kernel.kept) and count(kernel, kernel.reduced) <= _MAX_ROW

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        params = super().defaults(kernel, machine)
        # Longer rows gain little, and each length of a sentence should not cost a compile.
        straight = _straight_vectors(kernel, machine) in (2, 3) and points(kernel) >= WORTH_A_VARIANT
        return {**params, "unroll": min(params["unroll"], 2), "straight": int(straight)}

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        return {**super().space(kernel, machine), "straight": (0, 1) if _straight_vectors(kernel, machine) else (0,)}

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        lanes = lanes_for(kernel, machine)
        tasks = count(kernel, kernel.kept[:-1]) * ceil_divide(kernel.loops[kernel.kept[-1]].extent, lanes)
        vectors = _straight_vectors(kernel, machine) if params["straight"] else 0
        launch = Launch(
            {**self.variant(kernel, machine, params), "vectors": vectors}, [Phase(tasks, params["threads"], {})]
        )
        lines = lanes * count(kernel, kernel.reduced[:-1])
        return with_kept_values(launch, kernel, bool(params["keep"]), lines, kernel.loops[-1].extent)

    def slices(self, kernel: Kernel, launch: Launch) -> int:
        is_even = kernel.loops[kernel.kept[-1]].extent % launch.variant["lanes"] == 0
        return launch.phases[0].tasks if is_even else count(kernel, kernel.kept[:-1])

    def emit_loops(self, code: CpuKernel, variant: Params) -> None:
        kept = KeptValues(code, variant)
        with code.parallel() as task:
            batch = _Batch(code, variant, kept, task)
            for number, sweep in enumerate(sweeps(code.kernel)):
                batch.run(number, sweep)
            batch.rows.store_all(row_stores(code.kernel))


def _straight_vectors(kernel: Kernel, cpu: Cpu) -> int:
    """The vectors that cover a row, or 0 if they are too many to write out."""
    vectors = ceil_divide(kernel.loops[-1].extent, lanes_for(kernel, cpu))
    few = vectors <= _MAX_STRAIGHT_VECTORS and vectors * cost_per_point(kernel) <= _MAX_STRAIGHT_COST
    return vectors if few and may_overlap(kernel, cpu) else 0


class _Batch:
    """The code for one task. `rows` is the frame with a row in each lane."""

    def __init__(self, code: CpuKernel, variant: Params, kept: KeptValues, task: Val) -> None:
        root, kernel = code.frame, code.kernel
        self._b, self._kernel, self._kept = code.b, kernel, kept
        self._lanes, self._unroll, self._vectors = variant["lanes"], variant["unroll"], variant["vectors"]
        *outer, across = kernel.kept
        plane, self._top, self._bottom = next_block(task, root.extent(across), code.b.const(self._lanes, "int64"))
        self._plane = root.child(root.coordinates(outer, plane))
        self._plane.hoist(range(len(kernel.body)))
        self.rows = self._plane.vector(across, self._top, self._lanes, self._bottom - self._top)

    def run(self, number: int, sweep: Sweep) -> None:
        from ...codegen.lanes import fold_each

        b, kernel, lanes = self._b, self._kernel, self._lanes
        outer = kernel.reduced[:-1]
        active = reducers(self._plane, sweep.reductions)
        squares = [b.local_array(lanes * lanes, reducer.block_type) for reducer in active]
        results = {ref: self._spilled(self.rows.full(ref)) for ref in _row_results(kernel, sweep)}
        with b.loop(0, self._bottom - self._top, name="row") as lane:
            row = self._plane.child({kernel.kept[-1]: self._top + lane})
            for ref, array in results.items():
                row.bind(ref, array.load(lane) > 0 if kernel.body[ref].dtype.kind == "b" else array.load(lane))
            row.hoist(sweep.roots(kernel))
            partials = [reducer.start(lanes) for reducer in active]
            with each_point(row, outer) as (frame, line):

                def body(vector: SimdFrame, place: Val) -> None:
                    self._kept.exchange(number, lane * row.count(outer) + line, vector, place)
                    take_in(vector, sweep, active, partials)

                self._along_row(frame, body)
            for square, partial in zip(squares, partials):
                square.store(lane * lanes, partial.get().to(square.dtype))
        for reducer, square in zip(active, squares):
            total = fold_each([square.load(lane * lanes, lanes) for lane in range(lanes)], reducer.combine)
            self.rows.bind(reducer.ref, reducer.result(total))

    def _along_row(self, frame: SimdFrame, body: Callable[[SimdFrame, Val], None]) -> None:
        """Run `body(vector, place)`. The place of a vector's kept values is the same in every pass."""
        lanes, inner = self._lanes, self._kernel.reduced[-1]
        if not self._vectors:
            return frame.sweep(inner, 0, frame.extent(inner), lanes, self._unroll, body)
        *places, last = (self._b.const(vector * lanes, "int64") for vector in range(self._vectors))
        for place in places:
            body(frame.vector(inner, place, lanes), place)
        first = frame.extent(inner) - lanes
        return body(frame.stepped_back(inner, first, lanes, last - first), last)

    def _spilled(self, value: Val) -> Array:
        array = self._b.local_array(self._lanes, value.dtype.replace("bool", "uint8"))
        array.store(0, value.to(array.dtype))
        return array


def _row_results(kernel: Kernel, sweep: Sweep) -> list[int]:
    """The values that come of earlier passes, are the same all along a row, and are used by `sweep`."""
    per_row = {
        ref for ref, axes in enumerate(kernel.axes_of) if kernel.level_of[ref] and axes.isdisjoint(kernel.reduced)
    }
    roots = sweep.roots(kernel)
    used = (arg for ref in kernel.needed(roots, per_row) for arg in kernel.body[ref].args)
    return sorted(per_row.intersection([*roots, *used]))
