"""The loop nest of a contraction with packed panels.

for each task, a block of tiles and of panels:          (the panels stay in the L2 cache, and the next ones arrive)
    for each tile's rows:
        note where each row's taps lie                  (padding points at zeros)
        for each panel: multiply over the whole depth   (the sums stay in registers)
        run the epilogue

A panel that is too deep for the cache is taken in blocks, each for all the task's rows.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext

from ...codegen import scalars
from ...codegen.memory import Array
from ...codegen.simd import CpuKernel, SimdFrame
from ...codegen.values import Int, Val
from ...codegen.word_products import add_products
from ..base import Params
from ..contraction import Span, dot_of, epilogue
from .common import LINE_BYTES, each_point, next_block
from .matmul_operands import Range
from .panel_form import form_of
from .spans import Interval, at_origin, points, runs

_SUMS_IN_FLIGHT = 8
Sums = Mapping[tuple[int, int], Val]  # a tile's vectors, by row and first column


class PanelCode:
    """The register tile and the epilogue, which the direct nest and Winograd's share."""

    abreast = 1  # the panels in a tile

    def __init__(self, code: CpuKernel, variant: Params) -> None:
        form = form_of(code.kernel)
        self.code, self.b, self.kernel, self.settings, self.variant = code, code.b, code.kernel, code.settings, variant
        self.form, self.lanes, self.height, self.dot = form, variant["lanes"], variant["height"], dot_of(code.kernel)
        self.dtype = scalars.register_type(self.kernel.body[self.dot].dtype)
        self.itemsize = self.kernel.body[self.dot].dtype.itemsize
        self.sums = self.b.array(self.scratch("sums"), self.dtype, "sums")
        self.columns = code.frame.count(form.columns)
        self.per_group = self.b.ceil_divide(self.columns, form.width)
        self.ahead = self.b.variable(self.b.const(0, "int64"))  # the address of the weights to ask for next

    def scratch(self, region: str) -> Val:
        """The address of one of this thread's own regions."""
        return self.code.scratch + self.code.worker * self.settings["worker_bytes"] + self.settings[f"{region}_at"]

    def start_of(self, load: int) -> Val:
        """The address of the buffer that `load` reads."""
        return self.b.address(self.code.frame.arrays[self.kernel.buffer_of(load)], 0)

    def first_row(self, tile: Val) -> Val:
        return tile * (self.height - 1) + self.b.minimum(tile, self.settings["tall"])

    def group_of(self, panel: Val) -> Int:
        return panel // self.per_group if self.form.groups else 0

    def first_column(self, panel: Val) -> Val:
        """Counted through all groups."""
        if not self.form.groups:
            return self.b.minimum(panel * self.form.width, self.columns)
        return panel // self.per_group * self.columns + panel % self.per_group * self.form.width

    def each_height(self, rows: Val) -> Iterator[int]:
        """Code for a tall tile and for a short one."""
        for height in (self.height, self.height - 1)[: 1 + self.variant["has_short"]]:
            with self.b.when(rows.equals(height)):
                yield height

    @contextmanager
    def tile(self, height: int, panel: int, finish: Callable[[Sums], None]) -> Iterator[Callable[..., None]]:
        """It gives a function that adds a run of steps to the sums."""
        b, lanes, unroll, width = self.b, self.lanes, self.variant["unroll"], self.form.width * self.abreast
        cells = [(row, first) for row in range(height) for first in range(0, width, lanes)]
        b.free_vector_registers()
        # Too few sums would each wait for their own last step.
        copies = max(1, min(unroll, _SUMS_IN_FLIGHT // len(cells)))
        sums = [{cell: b.variable(b.spread(0, lanes, self.dtype)) for cell in cells} for _ in range(copies)]
        stored = self.kernel.body[panel].dtype

        def add_run(lines: Sequence[Array], stride: Int, addresses: Sequence[Val], steps: Val) -> None:
            panels = [b.array(address, scalars.memory_type(stored)) for address in addresses]
            places = [(weights, first) for weights in panels for first in range(0, self.form.width, lanes)]
            with b.loop(0, steps, unroll, name="step") as start:
                self._ask_ahead()
                for number in range(unroll):
                    step = start + number
                    loaded = (weights.load(step * self.form.width + first, lanes) for weights, first in places)
                    rights = [self._converted(panel, scalars.from_memory(each, stored)) for each in loaded]
                    for row, line in enumerate(lines):
                        left = line.load(step * stride)
                        for first, right in zip(range(0, width, lanes), rights):
                            total = sums[number % copies][row, first]
                            total.set(self._multiply_add(left, right, total.get()))

        yield add_run
        finish({cell: functools.reduce(self._add, (each[cell].get() for each in sums)) for cell in cells})

    def set_aside(self, at: Val, pitch: Int, sums: Sums, apart: Int = 1) -> None:
        for (row, column), total in sums.items():
            panel, first = divmod(column, self.form.width)
            self.sums.store(at + pitch * row + apart * (panel * self.form.width) + first, total)

    def _multiply_add(self, left: Val, right: Val, total: Val) -> Val:
        words = self.kernel.body[self.dot].attr
        return add_products(self.b, words, left, right, total) if words else self.b.fma(left, right, total)

    def _add(self, left: Val, right: Val) -> Val:
        return left + right if left.is_float else self.b.wrapping("add", left, right)

    def _converted(self, panel: int, vector: Val) -> Val:
        return self.code.frame.given({panel: vector}).value(self.form.right) if panel == self.form.panel else vector

    def _ask_ahead(self) -> None:
        if self.variant["lines_ahead"]:
            ahead = self.b.array(self.ahead.get(), "uint8")
            for line in range(self.variant["lines_ahead"]):
                self.b.prefetch(ahead, line * LINE_BYTES, locality=2)
            self.ahead.set(self.ahead.get() + self.settings["pace"])

    def finish_row(self, line: SimdFrame, start: Val, stop: Val, sums: Array, at: Val) -> None:
        """Run the epilogue on some columns, counted through all groups, whose sums begin `at`."""
        span = Span(self.form.groups + self.form.columns, self.variant["columns_merged"])
        with runs(line, Interval(span, start, stop)) as run:

            def body(vector: SimdFrame, first: Val) -> None:
                vector.bind(self.dot, sums.load(at + run.shift + first, vector.lanes))
                vector.store_all(self.kernel.stores)

            run.frame.hoist(epilogue(self.kernel))
            if lanes := self.lanes * self.variant["whole_vectors"]:
                with self.b.loop(run.start, run.stop, lanes, name="column") as first:
                    body(run.frame.vector(run.axis, first, lanes), first)
            else:
                run.frame.sweep(run.axis, run.start, run.stop, self.lanes, 1, body)


def write_zeros(code: CpuKernel, address: Val, count: Val, dtype: str, lanes: int) -> None:
    """For taps in the padding to point at."""
    zeros = code.b.array(address, dtype)
    with code.b.loop(0, count, lanes, name="zero") as first:
        zeros.store(first, code.b.spread(0, lanes, dtype))
    code.b.compiler_barrier()


def tap_address(frame: SimdFrame, load: int, start: Val, zeros: Val) -> Val:
    """Where `load` reads at the frame's point."""
    index, *conditions = frame.kernel.body[load].args
    address = start + frame.value(index) * frame.kernel.body[load].dtype.itemsize
    inside = [frame.value(each) for each in conditions]
    return frame.b.select(functools.reduce(operator.and_, inside), address, zeros) if inside else address


class ProductNest(PanelCode):
    def __init__(self, code: CpuKernel, variant: Params) -> None:
        super().__init__(code, variant)
        b, root, form = self.b, code.frame, self.form
        self.abreast = variant["abreast"]
        self.lines = b.array(self.scratch("lines"), "int64", "lines")
        self.step_bytes = form.width * self.kernel.body[form.panel].dtype.itemsize
        self.panel_bytes = root.count(self.kernel.reduced) * self.step_bytes
        self.weights = self.start_of(self.kernel.body[form.panel].args[0])

    def emit(self) -> None:
        b, root, form, settings = self.b, self.code.frame, self.form, self.settings
        root.hoist(epilogue(self.kernel))
        if self.kernel.body[form.load].args[1:]:
            write_zeros(self.code, self.scratch("zeros"), settings["zero_count"], self.dtype, self.lanes)
        panels = root.count(form.groups) * self.per_group
        with self.code.parallel() as task:
            task, first, last = next_block(task, panels, settings["panel_block"])
            number, top, bottom = next_block(task, settings["tiles"], settings["tile_block"])
            following = self.weights + b.select(last < panels, last, 0) * self.panel_bytes
            origin, depth = number * settings["slice_rows"], root.count(self.kernel.reduced)
            if not self.variant["in_blocks"]:
                self.ahead.set(following)
                self._pass_rows(origin, Range(top, bottom), Range(first, last), None)
                return
            with b.loop(0, depth, settings["depth_block"], name="depth") as front:
                back = b.minimum(front + settings["depth_block"], depth)
                self.ahead.set(
                    b.select(back < depth, self.weights + first * self.panel_bytes + back * self.step_bytes, following)
                )
                self._pass_rows(origin, Range(top, bottom), Range(first, last), Range(front, back))

    def _pass_rows(self, origin: Val, tiles: Range, panels: Range, depth: Range | None) -> None:
        """Over a block of the `depth`, or all of it. The sums of all the tiles wait from one block to the next."""
        b, root, pitch = self.b, self.code.frame, self.settings["pitch"]
        start, stop = map(self.first_column, panels)
        # The panels of a tile lie apart, so that each stream of weights goes on into the next panel.
        apart = b.ceil_divide(panels.length, self.abreast)
        with b.loop(*tiles, name="tile") as tile:
            rows = Range(origin + self.first_row(tile), origin + self.first_row(tile + 1))
            at = (tile - tiles.start) * self.height * pitch if depth else 0
            self._note_lines(*rows)
            for height in self.each_height(rows.length):
                with b.loop(panels.start, panels.start + apart, name="panel") as panel:
                    column = self.first_column(panel)
                    finish = functools.partial(self.set_aside, column - start + at, pitch, apart=apart)
                    if self.variant["at_once"]:
                        finish = functools.partial(self._finish_tile, rows.start, column)
                    elif depth:
                        finish = functools.partial(self._add_to_earlier, at, depth.start > 0)
                    self._multiply(height, panel, apart, panels.stop, depth, finish)
            if not self.variant["at_once"]:
                with (
                    b.when(depth.stop.equals(root.count(self.kernel.reduced))) if depth else nullcontext(),
                    points(root, Interval(Span(self.form.rows, self.variant["rows_merged"]), *rows)) as (line, row),
                ):
                    self.finish_row(line, start, stop, self.sums, row * pitch + at)

    def _add_to_earlier(self, at: Int, has_earlier: Val, sums: Sums) -> None:
        for (row, first), total in sums.items():
            place = self.settings["pitch"] * row + at + first
            self.sums.store(place, self._add(total, self.b.select(has_earlier, self.sums.load(place, self.lanes), 0)))

    def _finish_tile(self, top: Val, left: Val, sums: Sums) -> None:
        """Runs the epilogue on sums that are still in registers. The rows are one run, and so are the columns."""
        *others, across = self.form.groups + self.form.columns
        frame = at_origin(self.code.frame, (*self.form.rows[:-1], *others))
        for first in range(0, self.form.width, self.lanes):
            vector = frame.vector(across, left + first, self.lanes)
            vector.hoist(epilogue(self.kernel))
            for row in (row for row, column in sums if column == first):
                point = vector.child({self.form.rows[-1]: top + row})
                point.bind(self.dot, sums[row, first])
                point.store_all(self.kernel.stores)

    def _note_lines(self, top: Val, bottom: Val) -> None:
        *taps, run = self.kernel.reduced
        frame, start = at_origin(self.code.frame, (*self.form.groups, run)), self.start_of(self.form.load)
        rows = Interval(Span(self.form.rows, self.variant["left_merged"]), top, bottom)
        with points(frame, rows) as (line, row), each_point(line, taps) as (tap, number):
            self.lines.store(number * self.height + row, tap_address(tap, self.form.load, start, self.scratch("zeros")))

    def _multiply(
        self, height: int, panel: Val, apart: Val, stop: Val, depth: Range | None, finish: Callable[[Sums], None]
    ) -> None:
        """A tile that would reach past the panel before `stop` repeats that one."""
        b, root, (*taps, run) = self.b, self.code.frame, self.kernel.reduced
        index, group = self.kernel.body[self.form.load].args[0], panel // self.per_group
        offsets = root.coordinates(self.form.groups, group).items()
        shift = sum(place * root.number(self.kernel.stride(index, axis)) for axis, place in offsets) * self.itemsize
        length, stride = root.extent(run), root.number(self.kernel.stride(index, run))
        first, last = (depth.start // length, b.ceil_divide(depth.stop, length)) if depth else (0, root.count(taps))
        with self.tile(height, self.form.panel, finish) as add_run, b.loop(first, last, name="tap") as tap:
            front = b.maximum(depth.start, tap * length) if depth else tap * length
            steps = b.minimum(depth.stop, (tap + 1) * length) - front if depth else length
            shift = shift + (front - tap * length) * stride * self.itemsize if depth else shift
            lines = [b.array(self.lines.load(tap * self.height + row) + shift, self.dtype) for row in range(height)]
            panels = panel, *(b.minimum(panel + apart * ahead, stop - 1) for ahead in range(1, self.abreast))
            weights = [self.weights + front * self.step_bytes + each * self.panel_bytes for each in panels]
            add_run(lines, stride, weights, steps)
