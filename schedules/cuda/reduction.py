"""Reductions, with whatever is stitched to them. A team of threads makes every pass over one row.

A row is all the points that reduce to one result. The schedules here share their code, and differ in how they lay the
teams out. A short row stays in the team's registers between passes. When there are too few rows to fill the card, they
are cut into chunks: each pass is then a launch, followed by one that merges the chunks' results in a fixed order.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...ir.kernel import ORDERED, Kernel
from ...ir.machine import Gpu
from ..analysis import Sweep, count, row_stores, sweeps, worth_keeping
from ..base import Launch, Params, Schedule, ceil_divide, power_of_two_below, round_up
from ..reducer import Reducer
from .common import (
    WARP,
    aligned_indices,
    chunks_to_fill,
    divisors,
    launch_of,
    max_unroll,
    power_of_two_above,
    registers_per_point,
    widest_vector,
)
from .strip import Strip, early_loads
from .team import Team

if TYPE_CHECKING:
    from ...codegen.cuda.frame import GpuKernel, ThreadFrame
    from ...codegen.memory import Variable
    from ...codegen.values import Val

_THREADS = 256
_MAX_TEAM = 512  # a block this large still leaves each thread 128 registers
_REGISTERS_FOR_ROW = 72
_MAX_POINTS_HELD = 32
_POINTS_IN_FLIGHT = 16
_PARTIAL_BYTES = 8


def _points_held(kernel: Kernel) -> int:
    """How many points a thread has the registers for."""
    loads = early_loads(kernel, range(len(kernel.body)), kernel.reduced)
    registers = registers_per_point(kernel, [*loads, *worth_keeping(kernel)])
    room = _REGISTERS_FOR_ROW - 4 * len(kernel.find("reduce"))
    return power_of_two_below(min(_MAX_POINTS_HELD, max_unroll(kernel), room // registers))


class _Reduction(Schedule):
    """Parameters: the threads in a `team`, `lanes` in a vector at most, and the most `chunks` to cut a row into."""

    def _layout(self, kernel: Kernel, team: int) -> tuple[int, int]:
        """The threads in a block, and how far apart a team's members lie."""
        return max(team, _THREADS // 2), 1

    def launch(self, kernel: Kernel, machine: Gpu, params: Params) -> Launch:
        rows, length, team = count(kernel, kernel.kept), count(kernel, kernel.reduced), params["team"]
        lanes = min(params["lanes"], widest_vector(kernel)) if params["lanes"] > 1 else 1
        threads, spacing = self._layout(kernel, team)
        held = max(1, _points_held(kernel) // lanes) if kernel.reduced else 1
        steps = power_of_two_above(ceil_divide(length, team * lanes))
        resident = params["chunks"] == 1 and steps <= held and length % lanes == 0
        if not resident:
            steps = max(1, min(held, _POINTS_IN_FLIGHT // lanes, 8))
        chunk = round_up(ceil_divide(length, params["chunks"]), team * lanes * steps)
        chunks, blocks = ceil_divide(length, chunk), ceil_divide(rows, threads // team)
        variant = {"threads": threads, "team": team, "spacing": spacing, "lanes": lanes, "steps": steps}
        variant |= {"aligned": aligned_indices(kernel, lanes), "resident": int(resident), "split": int(chunks > 1)}
        if chunks == 1:
            return launch_of(kernel, variant, [(blocks, {})])
        settings, passes, phases = {"chunk": chunk, "chunks": chunks, **divisors(blocks=blocks)}, sweeps(kernel), []
        for number, sweep in enumerate(passes):
            phases.append((blocks * chunks, {**settings, "stage": 2 * number}))
            if sweep.reductions or (sweep is passes[-1] and row_stores(kernel)):
                phases.append((blocks, {**settings, "stage": 2 * number + 1}))
        return launch_of(kernel, variant, phases, len(kernel.find("reduce")) * rows * (chunks + 1) * _PARTIAL_BYTES)

    def emit(self, code: GpuKernel, variant: Params) -> None:
        rows = _Rows(code, variant)
        if variant["split"]:
            rows.emit_stages()
        else:
            rows.emit_whole()


class RowReduction(_Reduction):
    """The last axis is reduced: a few threads, a warp or a block to a row, by its length."""

    name = "row"

    def accepts(self, kernel: Kernel, machine: Gpu) -> bool:
        return bool(kernel.find("reduce")) and kernel.loops[-1].reduced

    def defaults(self, kernel: Kernel, machine: Gpu) -> Params:
        length, lanes, held = count(kernel, kernel.reduced), widest_vector(kernel), _points_held(kernel)
        in_flight = max(lanes, min(held, _POINTS_IN_FLIGHT, 8 * lanes))
        team = power_of_two_above(max(ceil_divide(length, in_flight), min(length // lanes, 8)))
        if team > WARP and length <= WARP * held:
            team = WARP  # it needs no shared memory and no barrier
        if team > _MAX_TEAM:
            team = _MAX_TEAM if len(sweeps(kernel)) > 1 else _THREADS
        return {"team": team, "lanes": lanes, "chunks": 1}

    def space(self, kernel: Kernel, machine: Gpu) -> Mapping[str, Sequence[int]]:
        return {"team": (1, 4, 16, WARP, 128, _MAX_TEAM), "lanes": sorted({1, widest_vector(kernel)})}


class FullReduction(RowReduction):
    """A whole tensor, or a few long rows: blocks share each row."""

    name = "full"

    def accepts(self, kernel: Kernel, machine: Gpu) -> bool:
        # Below this, one block is done before a second launch could start.
        is_long = count(kernel, kernel.reduced) > _MAX_TEAM * _MAX_POINTS_HELD
        return super().accepts(kernel, machine) and is_long and self.defaults(kernel, machine)["chunks"] > 1

    def defaults(self, kernel: Kernel, machine: Gpu) -> Params:
        chunks = chunks_to_fill(kernel, machine, _THREADS, _POINTS_IN_FLIGHT)
        return {"team": _THREADS, "lanes": widest_vector(kernel), "chunks": chunks}

    def space(self, kernel: Kernel, machine: Gpu) -> Mapping[str, Sequence[int]]:
        chunks = self.defaults(kernel, machine)["chunks"]
        return {"team": (128, _THREADS, _MAX_TEAM), "chunks": (ceil_divide(chunks, 2), chunks, 2 * chunks)}


class ColumnReduction(_Reduction):
    """The last axis is kept: neighbouring threads take neighbouring columns, and a team runs down the block."""

    name = "column"

    def accepts(self, kernel: Kernel, machine: Gpu) -> bool:
        return bool(kernel.find("reduce")) and not kernel.loops[-1].reduced

    def defaults(self, kernel: Kernel, machine: Gpu) -> Params:
        columns, length = count(kernel, kernel.kept), count(kernel, kernel.reduced)
        team = power_of_two_above(ceil_divide(length, min(8, _points_held(kernel))))
        team = min(team, _MAX_TEAM // min(WARP, power_of_two_above(columns)))
        return {"team": team, "lanes": 1, "chunks": chunks_to_fill(kernel, machine, team, _POINTS_IN_FLIGHT)}

    def space(self, kernel: Kernel, machine: Gpu) -> Mapping[str, Sequence[int]]:
        chunks = self.defaults(kernel, machine)["chunks"]
        return {"team": (1, 4, 16, 64), "chunks": sorted({1, chunks, 2 * chunks})}

    def _layout(self, kernel: Kernel, team: int) -> tuple[int, int]:
        if team == 1:
            return _THREADS, 1
        spacing = min(WARP, _MAX_TEAM // team)
        return spacing * team, spacing


class Fallback(_Reduction):
    """A thread for each result, which runs any kernel. It gets the kernels with a single element."""

    name = "fallback"

    def accepts(self, kernel: Kernel, machine: Gpu) -> bool:
        return not kernel.find("dot", *ORDERED)

    def defaults(self, kernel: Kernel, machine: Gpu) -> Params:
        return {"team": 1, "lanes": 1, "chunks": 1}

    def space(self, kernel: Kernel, machine: Gpu) -> Mapping[str, Sequence[int]]:
        return {}


class _Rows:
    """The code for one thread."""

    def __init__(self, code: GpuKernel, variant: Params) -> None:
        b, root, kernel = code.b, code.frame, code.kernel
        self._b, self._code, self._kernel, self._variant = b, code, kernel, variant
        self._reducers = {ref: Reducer(root, ref) for ref in kernel.find("reduce")}
        layout = variant["threads"], variant["team"], variant["spacing"]
        self._team = Team(code, *layout, list(self._reducers.values()), wide=not variant["resident"])
        self._chunk, block = root.divmod(code.block, "blocks") if variant["split"] else (root.index(0), code.block)
        self._rows = root.count(kernel.kept)
        self._number, is_real = self._team.row_in(block, self._rows)
        self._length = b.select(is_real, root.count(kernel.reduced), 0)
        self._leads = is_real & self._team.member.equals(0)
        self._row = root.child(root.coordinates(kernel.kept, self._number))

    def emit_whole(self) -> None:
        kernel, row = self._kernel, self._row
        passes = sweeps(kernel) if kernel.reduced else []
        strip, kept = self._strip(row, row.index(0), self._length), worth_keeping(kernel) if passes else {}
        if self._variant["resident"]:
            strip.fetch(ref for sweep in passes for ref in sweep.roots(kernel))
        for number, sweep in enumerate(passes):
            row.hoist(sweep.roots(kernel))
            if self._variant["resident"]:
                values = self._take_in(strip, sweep, [ref for ref in kept if kept[ref] == number])
            else:
                values = self._stream(row, sweep, row.index(0), self._length)
            self._bind(row, sweep, self._team.combine(self._active(sweep), values))
        self._store_results(row)

    def emit_stages(self) -> None:
        """Stage 2p is pass p over a chunk, and stage 2p + 1 merges the chunks."""
        b, root, kernel, passes = self._b, self._code.frame, self._kernel, sweeps(self._kernel)
        chunks, rows = root.setting("chunks"), self._rows
        # For each reduction: every chunk's results, then the merged ones.
        nbytes = (rows * (chunks + 1)).to("int64") * _PARTIAL_BYTES
        partials = {
            ref: self._code.scratch_array(nbytes * position, reducer.stored_type)
            for position, (ref, reducer) in enumerate(self._reducers.items())
        }

        def place(chunk: Val) -> Val:
            """Neighbouring threads get neighbouring places."""
            return self._number * (chunks + 1) + chunk if self._variant["spacing"] == 1 else chunk * rows + self._number

        def after(number: int) -> ThreadFrame:
            row = self._row.child()
            for sweep in passes[:number]:
                self._bind(row, sweep, [partials[ref].load(place(chunks)) for ref in sweep.reductions])
            return row

        def save(sweep: Sweep, chunk: Val, values: Sequence[Val]) -> list[Val]:
            combined = self._team.combine(self._active(sweep), values)
            with b.when(self._leads):
                for ref, value in zip(sweep.reductions, combined):
                    partials[ref].store(place(chunk), value.to(partials[ref].dtype))
            return combined

        for number, sweep in enumerate(passes):
            with self._code.stage(2 * number):
                row, start = after(number), self._chunk * root.setting("chunk")
                row.hoist(sweep.roots(kernel))
                stop = start + b.minimum(root.setting("chunk"), self._length - start)
                save(sweep, self._chunk, self._stream(row, sweep, start, stop))
            with self._code.stage(2 * number + 1):
                totals = [reducer.start(wide=True) for reducer in self._active(sweep)]
                with b.loop(self._team.member, chunks, self._team.size, name="chunk") as chunk:
                    for reducer, total in zip(self._active(sweep), totals):
                        reducer.add(total, partials[reducer.ref].load(place(chunk)))
                merged = save(sweep, chunks, [total.get() for total in totals])
                if sweep is passes[-1]:
                    row = after(number)
                    self._bind(row, sweep, merged)
                    self._store_results(row)

    def _active(self, sweep: Sweep) -> list[Reducer]:
        return [self._reducers[ref] for ref in sweep.reductions]

    def _bind(self, row: ThreadFrame, sweep: Sweep, values: Sequence[Val]) -> None:
        for reducer, value in zip(self._active(sweep), values):
            row.bind(reducer.ref, reducer.result(value))

    def _strip(self, row: ThreadFrame, start: Val, stop: Val) -> Strip:
        lanes, steps, aligned = (self._variant[name] for name in ("lanes", "steps", "aligned"))
        first = start + self._team.member * lanes
        return Strip(row, self._kernel.reduced, first, stop, steps, self._team.size * lanes, lanes, aligned)

    def _take_in(self, strip: Strip, sweep: Sweep, keep: Sequence[int] = ()) -> list[Val]:
        """Make a pass over a strip, and return its share of each reduction."""
        partials = {reducer: reducer.start() for reducer in self._active(sweep)}

        def visit(point: ThreadFrame) -> None:
            for reducer, partial in partials.items():
                reducer.add(partial, point.value(self._kernel.body[reducer.ref].args[0]))

        strip.fetch(sweep.roots(self._kernel))
        strip.run(sweep.stores, visit, keep)
        return [partial.get() for partial in partials.values()]

    def _stream(self, row: ThreadFrame, sweep: Sweep, start: Val, stop: Val) -> list[Val]:
        """Make a pass over a stretch of any length, a strip at a time, adding those up in the wider type."""
        b, lanes = self._b, self._variant["lanes"]
        totals: list[Variable] = [reducer.start(wide=True) for reducer in self._active(sweep)]

        def take_in(strip: Strip) -> None:
            for reducer, total, partial in zip(self._active(sweep), totals, self._take_in(strip, sweep)):
                reducer.add(total, partial)

        whole = stop & -lanes
        with b.loop(start, whole, self._team.size * lanes * self._variant["steps"], name="strip") as first:
            take_in(self._strip(row, first, whole))
        if lanes > 1 and len(self._kernel.loops) == 1:  # with more axes, the last is whole vectors
            with b.loop(whole + self._team.member, stop, self._team.size, name="tail") as first:
                take_in(Strip(row, self._kernel.reduced, first, stop))
        return [total.get() for total in totals]

    def _store_results(self, row: ThreadFrame) -> None:
        kernel, stores = self._kernel, row_stores(self._kernel)
        read = {kernel.buffer_of(ref) for ref in kernel.find("load")}
        if not stores:
            return
        if kernel.reduced and any(store.buffer in read for store in stores):
            self._b.barrier()  # other threads may not yet have read what is updated in place
        with self._b.when(self._leads):
            row.child().store_all(stores)
