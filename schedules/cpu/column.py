"""Reductions along an outer axis: vectors run across the columns, whose running results lie in scratch space.

A task takes a tile of columns. When there are tiles enough it makes every pass over them; otherwise the rows are cut
into chunks as well, and each pass is a launch, followed by one that merges the chunks. The code is the same: steps
2p and 2p + 1 are pass p and its merge, and a launch says which steps to run.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel, Store
from ...ir.machine import Cpu
from ..analysis import Sweep, count, row_stores, sweeps
from ..base import Launch, Params, Phase, ceil_divide, round_up
from ..contraction import Span
from .abreast import each_group, vectors_abreast
from .accumulate import Reducer, reducers, take_in
from .common import LINE_BYTES, VectorSchedule, lanes_for, next_block
from .spans import Interval, points

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel, SimdFrame
    from ...codegen.values import Val
    from .abreast import Group

_RUNNING_BYTES = 8
_MIN_CHUNK_ROWS = 64
_MAX_CHUNK_ROWS = 1 << 16  # bounds the rounding error of a float64 sum


class ColumnReduction(VectorSchedule):
    """More parameters: the `tile`'s width, the `rows` combined in registers before scratch space is touched, and
    whether to take narrow rows `abreast`."""

    name = "column"
    overlaps = True

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        return bool(kernel.reduced) and not kernel.loops[-1].reduced and not kernel.find("dot")

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        params = super().defaults(kernel, machine)
        wide = any(kernel.body[ref].dtype.itemsize == 8 for ref in kernel.find("reduce"))
        # A band's rows are already as many streams as memory can serve, so asking ahead only gets in their way.
        params = {**params, "unroll": min(params["unroll"], 2 if wide else 4), "tile": 4096, "prefetch": 0}
        return {**params, "rows": 32 if _whole_row_abreast(kernel, machine) else 8, "abreast": 1}

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        sizes = {"tile": (64, 256, 1024, 4096), "rows": (2, 4, 8, 16, 32)}
        return {
            **super().space(kernel, machine),
            **sizes,
            "abreast": (0, 1) if _whole_row_abreast(kernel, machine) else (1,),
        }

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        rows, columns, threads = count(kernel, kernel.reduced), kernel.loops[-1].extent, params["threads"]
        width = round_up(ceil_divide(columns, ceil_divide(columns, params["tile"])), LINE_BYTES)
        tiles = count(kernel, kernel.kept[:-1]) * ceil_divide(columns, width)
        wanted = ceil_divide(4 * threads, tiles) if threads > 1 else 1
        chunk_rows = min(max(ceil_divide(rows, wanted), _MIN_CHUNK_ROWS), _MAX_CHUNK_ROWS)
        chunks, passes = ceil_divide(rows, chunk_rows), sweeps(kernel)
        abreast = _whole_row_abreast(kernel, machine) if params["abreast"] and width >= columns else 0
        settings = {"width": width, "chunk_rows": chunk_rows, "rows": params["rows"]}

        def phase(first: int, last: int, tasks_per_tile: int, threads: int) -> Phase:
            steps = {"first_step": first, "last_step": last, "tasks_per_tile": tasks_per_tile}
            return Phase(tiles * tasks_per_tile, threads, {**settings, **steps})

        end = 2 * len(passes)
        phases = [phase(0, end, 1, threads)]
        if chunks > 1:
            phases = []
            for number in range(len(passes)):
                last = end if number == len(passes) - 1 else 2 * number + 1
                phases += phase(2 * number, 2 * number, chunks, threads), phase(2 * number + 1, last, 1, 1)
        slots = tiles * chunks if chunks > 1 else threads
        scratch = slots * len(kernel.find("reduce")) * width * _RUNNING_BYTES
        return Launch(
            {
                **self.variant(kernel, machine, params),
                "abreast": abreast,
                "apart": int(not abreast and len(kernel.reduced) == 1),
            },
            phases,
            scratch,
        )

    def emit_loops(self, code: CpuKernel, variant: Params) -> None:
        b, passes = code.b, sweeps(code.kernel)

        def runs(step: int) -> Val:
            return (code.settings["first_step"] <= step) & (code.settings["last_step"] >= step)

        with code.parallel() as task:
            tile = _Tile(code, variant, task)
            for number, sweep in enumerate(passes):
                with b.when(runs(2 * number)):
                    tile.accumulate(sweep, number)
                if sweep.reductions:
                    with b.when(runs(2 * number + 1)):
                        tile.merge(sweep)
            if stores := row_stores(code.kernel):
                with b.when(runs(2 * len(passes))):
                    tile.finish(len(passes), stores)


def _whole_row_abreast(kernel: Kernel, cpu: Cpu) -> int:
    """The vectors in a row, if they make one group. Wider rows gain more from lying apart."""
    vectors = vectors_abreast(kernel, cpu)
    return vectors if vectors * lanes_for(kernel, cpu) >= kernel.loops[-1].extent else 0


class _Tile:
    """The code for one task."""

    def __init__(self, code: CpuKernel, variant: Params, task: Val) -> None:
        b, root, kernel, settings = code.b, code.frame, code.kernel, code.settings
        self._b, self._kernel, self._settings, self._variant = b, kernel, settings, variant
        self._reducers = {each.ref: each for each in reducers(root, kernel.find("reduce"))}
        number, self._chunk = task // settings["tasks_per_tile"], task % settings["tasks_per_tile"]
        self._rows = root.count(kernel.reduced)
        self._chunks = b.ceil_divide(self._rows, settings["chunk_rows"])
        plane, self._left, self._right = next_block(number, root.extent(kernel.kept[-1]), settings["width"])
        self._frame = root.child(root.coordinates(kernel.kept[:-1], plane))
        self._frame.hoist(range(len(kernel.body)))
        first_slot = b.select(self._chunks > 1, number * self._chunks, code.worker)
        line_bytes = settings["width"] * _RUNNING_BYTES
        self._arrays = {
            ref: b.array(code.scratch + (first_slot * len(self._reducers) + position) * line_bytes, each.stored_type)
            for position, (ref, each) in enumerate(self._reducers.items())
        }

    def _place(self, reducer: Reducer, chunk: Val | int, first: Val) -> Val:
        per_slot = len(self._reducers) * _RUNNING_BYTES // _itemsize(reducer.stored_type)
        return self._settings["width"] * per_slot * chunk + (first - self._left)

    def _add(self, reducer: Reducer, chunk: Val | int, first: Val, value: Val) -> None:
        array, place = self._arrays[reducer.ref], self._place(reducer, chunk, first)
        array.store(place, reducer.combine(array.load(place, value.lanes), value.to(array.dtype)))

    def _across(self, level: int, variant: Params, body: Callable[[Group], None]) -> None:
        """Run `body` across the tile's columns, with the reductions of the first `level` passes known.

        A vector that steps back keeps its running results where it would have lain, so no term counts twice.
        """

        def with_results(group: Group) -> None:
            for ref, reducer in self._reducers.items():
                for vector, first in group if self._kernel.level_of[ref] <= level else ():
                    running = self._arrays[ref].load(self._place(reducer, 0, first), vector.lanes)
                    vector.bind(ref, reducer.result(running))
            body(group)

        each_group(self._frame, self._left, self._right, variant, with_results)

    def accumulate(self, sweep: Sweep, level: int) -> None:
        b, kernel, lanes = self._b, self._kernel, self._variant["lanes"]
        active = [self._reducers[ref] for ref in sweep.reductions]
        with b.loop(self._left, self._right, lanes) as first:
            for reducer in active:
                identity = reducer.start(lanes, wide=True).get().to(reducer.stored_type)
                self._arrays[reducer.ref].store(self._place(reducer, self._chunk, first), identity)
        top = self._chunk * self._settings["chunk_rows"]
        bottom = b.minimum(top + self._settings["chunk_rows"], self._rows)
        bands = (
            b.ceil_divide(bottom - top, self._settings["rows"]) | self._variant["apart"]
        )  # odd: no shared cache sets
        with b.loop(0, bands, name="band") as band:

            def body(group: Group) -> None:
                for vector, _ in group:
                    vector.hoist(sweep.roots(kernel))
                partials = [[reducer.start(vector.lanes) for reducer in active] for vector, _ in group]
                with self._each_row(top, bottom, band, bands) as line:
                    for (vector, _), running in zip(group, partials):
                        take_in(vector.child(line.axes), sweep, active, running)
                for (_, first), running in zip(group, partials):
                    for reducer, partial in zip(active, running):
                        self._add(reducer, self._chunk, first, partial.get())

            self._across(level, self._variant, body)

    @contextmanager
    def _each_row(self, top: Val, bottom: Val, band: Val, bands: Val) -> Iterator[SimdFrame]:
        """The rows of a band. If they lie `apart`, each goes on as one stream into the next band."""
        b, reduced, height = self._b, self._kernel.reduced, self._settings["rows"]
        if self._variant["apart"]:
            with b.loop(top + band, bottom, bands, name="row") as row:
                yield self._frame.child({reduced[0]: row})
        else:
            first = top + band * height
            with points(self._frame, Interval(Span(reduced, 1), first, b.minimum(first + height, bottom))) as (line, _):
                yield line

    def finish(self, level: int, stores: Sequence[Store]) -> None:
        def body(group: Group) -> None:
            group[0][0].store_all(stores)

        self._across(level, {**self._variant, "unroll": 1, "abreast": 0}, body)

    def merge(self, sweep: Sweep) -> None:
        """Combine every chunk's results into the first chunk's."""
        b, lanes = self._b, self._variant["lanes"]
        with b.loop(1, self._chunks, name="chunk") as chunk, b.loop(self._left, self._right, lanes) as first:
            for reducer in map(self._reducers.__getitem__, sweep.reductions):
                self._add(reducer, 0, first, self._arrays[reducer.ref].load(self._place(reducer, chunk, first), lanes))


def _itemsize(type_name: str) -> int:
    from ...codegen.values import bits_of

    return bits_of(type_name) // 8
