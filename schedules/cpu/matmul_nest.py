"""The loop nest of a contraction.

    for each task, a block of rows and columns:
        for each block of the depth:
            pack the right operand into panels as wide as the tile      (they stay in the L2 cache)
            for each strip of rows:
                for each tile's rows, for each panel: multiply          (the rows stay in the L1 cache)
                after the last block, run the epilogue on the strip's sums

Packing stores whole vectors. What they spill past the end of a run is overwritten by the next one, or never read.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...codegen import scalars
from ...codegen.builder import Array, Val
from ...codegen.simd import CpuKernel, SimdFrame, transposed
from ..base import Params
from ..contraction import Span, dot_of, epilogue
from .common import next_block
from .matmul_layout import ALONG_COLUMNS, ALONG_DEPTH, IN_PLACE, Layout, Route
from .spans import Stretch, at_origin, points, runs


class _Range(NamedTuple):
    start: Val
    stop: Val


_Reader = Callable[[Val], Sequence[Val]]  # from a step of the depth block to the left number of each of a tile's rows


class Nest:
    def __init__(self, code: CpuKernel, variant: Params) -> None:
        self.code, self.b, self.kernel, self.settings, self.variant = code, code.b, code.kernel, code.settings, variant
        self.layout = Layout.decoded(variant)
        self.roles, self.dot = self.layout.roles, dot_of(code.kernel)
        self.lanes, self.strip_rows, self.tile_rows = variant["lanes"], variant["strip_rows"], variant["tile_rows"]
        self.width = self.lanes * variant["tile_vectors"]
        self.dtype = scalars.register_type(self.kernel.body[self.dot].dtype)
        self.panels, self.strip, self.turned = (self._own(name, self.dtype) for name in ("panels", "strip", "turned"))
        self.depth_offsets = self._own("offsets", "int64")
        self.row_offsets = self.b.local_array(self.strip_rows + self.lanes, "int64")
        self.padded_depth = self.settings["depth_block"] + self.lanes
        if variant["in_parts"]:
            self.sums = self.b.array(code.scratch + self.settings["parts_at"], self.dtype, "sums")
        else:
            self.sums = self._own("sums", self.dtype)

    def _own(self, name: str, dtype: str) -> Array:
        start = self.code.scratch + self.code.worker * self.settings["worker_bytes"]
        return self.b.array(start + self.settings[f"{name}_at"], dtype, name)

    def _rows(self, route: Route, rows: _Range) -> Stretch:
        return Stretch(Span(self.roles.rows, route.rows_merged), *rows)

    def _depth(self, route: Route, depth: _Range) -> Stretch:
        return Stretch(Span(self.kernel.reduced, route.depth_merged), *depth)

    def emit(self) -> None:
        b, root, roles, settings = self.b, self.code.frame, self.roles, self.settings
        root.hoist(epilogue(self.kernel))
        with self.code.parallel() as task:
            whole_depth, origin = root.count(self.kernel.reduced), b.const(0, "int64")
            part, joining = _Range(origin, whole_depth), settings["joining"] > 0
            if self.variant["in_parts"]:
                number = b.select(joining, task * settings["parts"], task)
                task, origin = number // settings["parts"], number * settings["part_size"]
                first = number % settings["parts"] * settings["part_depth"]
                part = _Range(first, b.select(joining, 1, b.minimum(first + settings["part_depth"], whole_depth)))
            task, left, right = next_block(task, root.count(roles.columns), settings["column_block"])
            task, top, bottom = next_block(task, root.count(roles.rows), settings["row_block"])
            frame = at_origin(root.child(root.coordinates(roles.batch, task)), roles.columns[:-1])
            self._task(frame, _Range(top, bottom), _Range(left, right), part, origin)

    def _task(self, frame: SimdFrame, rows: _Range, columns: _Range, part: _Range, origin: Val) -> None:
        """In the joining phase `part` is a single step, in which the parts are added up rather than multiplied."""
        b, settings, in_parts = self.b, self.settings, self.variant["in_parts"]
        joining = settings["joining"] > 0 if in_parts else b.const(False, "bool")
        with b.loop(*part, settings["depth_block"], name="depth") as front:
            depth = _Range(front, b.minimum(front + settings["depth_block"], part.stop))
            with b.when(~joining):
                self._pack_right(frame, depth, columns)
                self._tabulate_depth(frame, depth)
            with b.loop(*rows, self.strip_rows, name="strip") as top:
                strip = _Range(top, b.minimum(top + self.strip_rows, rows.stop))
                sums_at = origin + (top - rows.start) * settings["kept_pitch"]
                with b.when(~joining):
                    self._multiply_strip(frame, strip, columns, depth, sums_at, adds=front > part.start)
                with b.when(joining if in_parts else depth.stop.equals(part.stop)):
                    if in_parts:
                        self._join_parts(strip, columns, sums_at)
                    self._finish(frame, strip, columns, sums_at)

    # The operands

    def _pack_right(self, frame: SimdFrame, depth: _Range, columns: _Range) -> None:
        b, ref, axis, lanes = self.b, self.roles.right, self.roles.columns[-1], self.lanes
        stretch = self._depth(self.layout.right, depth)

        def place(column: Val, step: Val) -> Val:
            offset = (column - columns.start).view("uint64")
            within = (offset % self.width).view("int64")
            return (offset.view("int64") - within) * self.padded_depth + within + step * self.width

        if self.layout.right.along == ALONG_COLUMNS:
            with points(frame, stretch) as (line, step):
                unroll = self.variant["tile_vectors"] & -self.variant["tile_vectors"]
                line.sweep(axis, *columns, lanes, unroll, lambda at, i: self.panels.store(place(i, step), at.full(ref)))
            return
        with b.loop(*columns, lanes, name="column") as column, runs(frame, stretch) as run:
            first = place(column, run.shift)
            whole = run.stop - ((run.stop - run.start) & (lanes - 1))
            # Past the edge, repeat the last column.
            lines = [run.frame.child({axis: b.minimum(column + lane, columns.stop - 1)}) for lane in range(lanes)]
            with b.loop(run.start, whole, lanes, name="step") as step:
                square = transposed([line.vector(run.axis, step, lanes).full(ref) for line in lines])
                for ahead, vector in enumerate(square):
                    self.panels.store(first + (step + ahead) * self.width, vector)
            with b.loop(whole, run.stop, name="step") as step, b.loop(0, lanes, name="lane") as lane:
                point = run.frame.child({axis: b.minimum(column + lane, columns.stop - 1), run.axis: step})
                self.panels.store(first + step * self.width + lane, point.value(ref))

    def _pack_left(self, frame: SimdFrame, stretch: Stretch, at: Val) -> None:
        with runs(frame, stretch) as run:

            def store(vector: SimdFrame, first: Val) -> None:
                self.strip.store(at + run.shift + first, vector.full(self.roles.left))

            run.frame.sweep(run.axis, run.start, run.stop, self.lanes, 1, store)

    def _tabulate(self, frame: SimdFrame, stretch: Stretch, table: Array, origin: Val | int = 0) -> None:
        """Note the left operand's index at each point of a stretch."""
        lanes = self.b.isa.vector_bytes // 8
        with runs(frame, stretch) as run, self.b.loop(run.start, run.stop, lanes) as first:
            table.store(first + run.shift, run.frame.vector(run.axis, first, lanes).full(self._left_index) - origin)

    @property
    def _left_index(self) -> int:
        return self.kernel.body[self.roles.left].args[0]

    def _tabulate_depth(self, frame: SimdFrame, depth: _Range) -> None:
        """Where the depth is not one run, note how far into the left operand each step of it lies."""
        stretch = self._depth(self.layout.left, depth)
        if self.layout.left.along == IN_PLACE and stretch.span.outer:
            line = at_origin(frame, self.roles.rows)
            origin = at_origin(line, self.kernel.reduced).value(self._left_index)
            self._tabulate(line, stretch, self.depth_offsets, origin)

    def _prepare_left(self, frame: SimdFrame, strip: _Range, depth: _Range) -> Callable[[Sequence[Val]], _Reader]:
        """Make a strip of the left operand readable. The result takes a tile's rows, counted within the strip."""
        b, route, ref = self.b, self.layout.left, self.roles.left
        rows, steps = self._rows(route, strip), self._depth(route, depth)
        if route.along == ALONG_DEPTH:
            with points(frame, rows) as (line, row):
                self._pack_left(line, steps, row * self.padded_depth)
            return lambda tile: lambda step: [self.strip.load(row * self.padded_depth + step) for row in tile]
        if route.along != IN_PLACE:
            with points(frame, steps) as (line, step):
                self._pack_left(line, rows, step * self.strip_rows)
            return lambda tile: lambda step: [self.strip.load(step * self.strip_rows + row) for row in tile]

        index, axis, source = self._left_index, self.kernel.reduced[-1], frame.arrays[self.kernel.buffer_of(ref)]
        front = at_origin(frame, self.kernel.reduced)
        if not steps.span.outer:
            front = front.child({axis: depth.start})
        self._tabulate(front, rows, self.row_offsets)
        stride = frame.number(self.kernel.stride(index, axis))

        def reader(tile: Sequence[Val]) -> _Reader:
            lines = [b.array(source.pointer(self.row_offsets.load(row)), self.dtype) for row in tile]

            def read(step: Val) -> list[Val]:
                offset = self.depth_offsets.load(step) if steps.span.outer else step * stride
                return [line.load(offset) for line in lines]

            return read

        return reader

    # The products

    def _multiply_strip(
        self, frame: SimdFrame, strip: _Range, columns: _Range, depth: _Range, sums_at: Val, adds: Val
    ) -> None:
        b, reader = self.b, self._prepare_left(frame, strip, depth)
        height, breadth, steps = (stop - start for start, stop in (strip, columns, depth))
        whole = (breadth + (self.lanes - 1)) // self.width * self.width
        with b.loop(0, height, self.tile_rows, name="row") as top:
            # Past the edge, repeat the last row.
            read = reader([b.minimum(top + row, height - 1) for row in range(self.tile_rows)])
            corner = sums_at + top * self.settings["pitch"]
            with b.loop(0, whole, self.width, name="panel") as column:
                self._tile(read, column * self.padded_depth, self.variant["tile_vectors"], steps, corner + column, adds)
            if self.variant["tile_vectors"] > 1:
                with b.loop(whole, breadth, self.lanes, name="edge") as column:
                    self._tile(read, whole * self.padded_depth + (column - whole), 1, steps, corner + column, adds)

    def _tile(self, read: _Reader, panel: Val, vectors: int, steps: Val, corner: Val, adds: Val) -> None:
        b, lanes, pitch = self.b, self.lanes, self.settings["pitch"]
        cells = [(row, vector) for row in range(self.tile_rows) for vector in range(vectors)]
        sums = {cell: b.variable(b.spread(0, lanes, self.dtype)) for cell in cells}
        with b.loop(0, steps, name="step") as step:
            rights = [self.panels.load(panel + step * self.width + vector * lanes, lanes) for vector in range(vectors)]
            lefts = read(step)
            for (row, vector), total in sums.items():
                total.set(self._multiply_add(lefts[row], rights[vector], total.get()))
        places = {(row, vector): corner + pitch * row + vector * lanes for row, vector in cells}
        with b.when(adds):
            for cell, total in sums.items():
                total.set(self._add(total.get(), self.sums.load(places[cell], lanes)))
        for cell, total in sums.items():
            self.sums.store(places[cell], total.get())

    def _multiply_add(self, left: Val, right: Val, addend: Val) -> Val:
        if addend.is_float:
            return self.b.fma(left, right, addend)
        return self._add(self.b.wrapping("mul", left, right), addend)

    def _add(self, left: Val, right: Val) -> Val:
        return left + right if left.is_float else self.b.wrapping("add", left, right)

    # The sums

    def _join_parts(self, strip: _Range, columns: _Range, sums_at: Val) -> None:
        b, settings = self.b, self.settings
        with (
            b.loop(0, strip.stop - strip.start, name="row") as row,
            b.loop(0, columns.stop - columns.start, self.lanes, name="column") as column,
        ):
            at = sums_at + row * settings["pitch"] + column
            total = b.variable(self.sums.load(at, self.lanes))
            with b.loop(1, settings["parts"], name="part") as part:
                total.set(self._add(total.get(), self.sums.load(at + part * settings["part_size"], self.lanes)))
            self.sums.store(at, total.get())

    def _finish(self, frame: SimdFrame, strip: _Range, columns: _Range, sums_at: Val) -> None:
        b, lanes, pitch, axis = self.b, self.lanes, self.settings["pitch"], self.roles.columns[-1]
        rows = self._rows(self.layout.sums, strip)
        if self.layout.sums.along == ALONG_COLUMNS:
            with points(frame, rows) as (line, row):
                self._run_epilogue(line, axis, columns, self.sums, sums_at + row * pitch - columns.start)
            return
        with (
            b.loop(0, columns.stop - columns.start, lanes, name="column") as column,
            b.loop(0, rows.length, lanes, name="row") as row,
        ):
            square = [self.sums.load(sums_at + (row + ahead) * pitch + column, lanes) for ahead in range(lanes)]
            for ahead, vector in enumerate(transposed(square)):
                self.turned.store((column + ahead) * self.strip_rows + row, vector)
        with runs(frame, rows) as run, b.loop(*columns, name="column") as column:
            at = (column - columns.start) * self.strip_rows + run.shift
            self._run_epilogue(run.frame.child({axis: column}), run.axis, _Range(run.start, run.stop), self.turned, at)

    def _run_epilogue(self, line: SimdFrame, axis: int, along: _Range, sums: Array, at: Val) -> None:
        def body(vector: SimdFrame, first: Val) -> None:
            vector.bind(self.dot, sums.load(at + first, vector.lanes))
            vector.store_all(self.kernel.stores)

        line.hoist(epilogue(self.kernel))
        line.sweep(axis, *along, self.lanes, self.variant["unroll"], body)
