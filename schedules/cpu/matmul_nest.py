"""The loop nest of a contraction.

for each task, a block of rows and columns:
    for each block of the depth:
        pack the right operand into panels as wide as the tile      (they stay in the L2 cache)
        for each strip of rows:
            for each tile's rows, for each panel: multiply          (the rows stay in the L1 cache)
            after the last block, run the epilogue on the strip's sums
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ...codegen.lanes import transposed
from ...codegen.memory import Array
from ...codegen.simd import CpuKernel, SimdFrame
from ...codegen.values import Val
from ..base import Params
from ..contraction import epilogue
from .common import LINE_BYTES, next_block
from .matmul_dataflow import ALONG_COLUMNS, IN_PLACE
from .matmul_operands import Left, Part, Range, Reader, Right
from .spans import at_origin, points, runs


class Nest(Part):
    def __init__(self, code: CpuKernel, variant: Params) -> None:
        super().__init__(code, variant)
        self.left, self.right = Left(code, variant), Right(code, variant)
        self.turned = self.scratch("turned", self.dtype)
        if variant["in_parts"]:
            self.sums = self.b.array(code.scratch + self.settings["parts_at"], self.dtype, "sums")
        else:
            self.sums = self.scratch("sums", self.dtype)

    def emit(self) -> None:
        b, root, roles, settings = self.b, self.code.frame, self.roles, self.settings
        root.hoist(epilogue(self.kernel))
        with self.code.parallel() as task:
            whole_depth, origin = root.count(self.kernel.reduced), b.const(0, "int64")
            part, joining = Range(origin, whole_depth), settings["joining"] > 0
            if self.variant["in_parts"]:
                number = b.select(joining, task * settings["parts"], task)
                task, origin = number // settings["parts"], number * settings["part_size"]
                first = number % settings["parts"] * settings["part_depth"]
                part = Range(first, b.select(joining, 1, b.minimum(first + settings["part_depth"], whole_depth)))
            task, left, right = next_block(task, root.count(roles.columns), settings["column_block"])
            task, top, bottom = next_block(task, root.count(roles.rows), settings["row_block"])
            frame = at_origin(root.child(root.coordinates(roles.batch, task)), roles.columns[:-1])
            self._task(frame, Range(top, bottom), Range(left, right), part, origin)

    def _task(self, frame: SimdFrame, rows: Range, columns: Range, part: Range, origin: Val) -> None:
        """In the joining phase `part` is a single step, in which the parts are added up rather than multiplied."""
        b, settings, in_parts = self.b, self.settings, self.variant["in_parts"]
        joining = settings["joining"] > 0 if in_parts else b.const(False, "bool")
        with b.loop(*part, settings["depth_block"], name="depth") as front:
            depth = Range(front, b.minimum(front + settings["depth_block"], part.stop))
            with b.when(~joining):
                self.right.prepare_block(frame, depth, columns)
                self.left.tabulate_depth(frame, depth)
            with b.loop(*rows, self.strip_rows, name="strip") as top:
                strip = Range(top, b.minimum(top + self.strip_rows, rows.stop))
                sums_at = origin + (top - rows.start) * settings["kept_pitch"]
                with b.when(~joining):
                    self._multiply_strip(frame, strip, columns, depth, sums_at, adds=front > part.start)
                with b.when(joining if in_parts else depth.stop.equals(part.stop)):
                    if in_parts:
                        self._join_parts(strip, columns, sums_at)
                    self._finish(frame, strip, columns, sums_at)

    def _multiply_strip(
        self, frame: SimdFrame, strip: Range, columns: Range, depth: Range, sums_at: Val, adds: Val
    ) -> None:
        b, vectors, steps = self.b, self.variant["tile_vectors"], depth.length
        reader, height, breadth = self.left.prepare_strip(frame, strip, depth), strip.length, columns.length
        with b.loop(0, height, self.variant["tile_rows"], name="row") as top:
            # Past the edge, repeat the last row.
            lefts = reader([b.minimum(top + row, height - 1) for row in range(self.variant["tile_rows"])])
            corner = sums_at + top * self.settings["pitch"]
            if self.dataflow.right.along == IN_PLACE:
                with b.loop(0, breadth, self.width, name="column") as column:
                    rights = self.right.reader_in_place(frame, depth, columns.start + column)
                    self._tile(lefts, rights, vectors, steps, corner + column, adds)
                return
            whole = (breadth + (self.lanes - 1)) // self.width * self.width
            with b.loop(0, whole, self.width, name="panel") as column:
                self._tile(lefts, self.right.packed_reader(column, vectors), vectors, steps, corner + column, adds)
            if vectors > 1:
                with b.loop(whole, breadth, self.lanes, name="edge") as column:
                    self._tile(lefts, self.right.packed_reader(column, 1), 1, steps, corner + column, adds)

    def _tile(self, read_left: Reader, read_right: Reader, vectors: int, steps: Val, corner: Val, adds: Val) -> None:
        b, lanes, pitch = self.b, self.lanes, self.settings["pitch"]
        cells = [(row, vector) for row in range(self.variant["tile_rows"]) for vector in range(vectors)]
        sums = {cell: b.variable(b.spread(0, lanes, self.dtype)) for cell in cells}
        places = {(row, vector): corner + pitch * row + vector * lanes for row, vector in cells}
        together = self.variant["steps"] if vectors == self.variant["tile_vectors"] else 1
        if together > 1:
            for (_, vector), place in places.items():
                if vector * self.b.isa.vector_bytes % LINE_BYTES == 0:
                    b.prefetch(self.sums, place)

        def multiply(step: Val) -> None:
            rights, lefts = read_right(step), read_left(step)
            for (row, vector), total in sums.items():
                total.set(self._multiply_add(lefts[row], rights[vector], total.get()))

        whole = steps & -together
        with self._steps(whole, together) as first:
            for ahead in range(together):
                if ahead:
                    b.keep_loads_in_order()
                multiply(first + ahead)
        if together > 1:
            with b.loop(whole, steps, name="step") as step:
                multiply(step)
        with b.when(adds):
            for cell, total in sums.items():
                total.set(self._add(total.get(), self.sums.load(places[cell], lanes)))
        for cell, total in sums.items():
            self.sums.store(places[cell], total.get())

    @contextmanager
    def _steps(self, count: Val, stride: int) -> Iterator[Val]:
        b, line = self.b, LINE_BYTES // self.kernel.body[self.dot].dtype.itemsize
        if not self.variant["prefetch"]:
            with b.loop(0, count, stride, name="step") as step:
                yield step
            return
        with b.loop(0, count, 2 * line, name="lines") as first:
            for ahead in (0, line):
                self.left.prefetch_next_tile(first + ahead)
            with b.loop(first, b.minimum(first + 2 * line, count), stride, name="step") as step:
                yield step

    def _multiply_add(self, left: Val, right: Val, addend: Val) -> Val:
        if addend.is_float:
            return self.b.fma(left, right, addend)
        return self._add(self.b.wrapping("mul", left, right), addend)

    def _add(self, left: Val, right: Val) -> Val:
        return left + right if left.is_float else self.b.wrapping("add", left, right)

    def _join_parts(self, strip: Range, columns: Range, sums_at: Val) -> None:
        b, settings = self.b, self.settings
        with (
            b.loop(0, strip.length, name="row") as row,
            b.loop(0, columns.length, self.lanes, name="column") as column,
        ):
            at = sums_at + row * settings["pitch"] + column
            total = b.variable(self.sums.load(at, self.lanes))
            with b.loop(1, settings["parts"], name="part") as part:
                total.set(self._add(total.get(), self.sums.load(at + part * settings["part_size"], self.lanes)))
            self.sums.store(at, total.get())

    def _finish(self, frame: SimdFrame, strip: Range, columns: Range, sums_at: Val) -> None:
        b, lanes, pitch, axis = self.b, self.lanes, self.settings["pitch"], self.roles.columns[-1]
        rows = self.along_rows(self.dataflow.sums, strip)
        if self.dataflow.right.along == IN_PLACE:
            overshoot = self.right.overshoot(columns)
            with b.loop(0, b.select(overshoot > 0, strip.length, 0), name="row") as row:
                last = sums_at + row * pitch + columns.length + overshoot - lanes
                self.sums.store(last, self.sums.load(last + overshoot, lanes))
        if self.dataflow.sums.along == ALONG_COLUMNS:
            with points(frame, rows) as (line, row):
                self._run_epilogue(line, axis, columns, self.sums, sums_at + row * pitch - columns.start)
            return
        with (
            b.loop(0, columns.length, lanes, name="column") as column,
            b.loop(0, strip.length, lanes, name="row") as row,
        ):
            square = [self.sums.load(sums_at + (row + ahead) * pitch + column, lanes) for ahead in range(lanes)]
            for ahead, vector in enumerate(transposed(square)):
                self.turned.store((column + ahead) * self.strip_rows + row, vector)
        with runs(frame, rows) as run, b.loop(*columns, name="column") as column:
            at = (column - columns.start) * self.strip_rows + run.shift
            self._run_epilogue(
                self.at_column(run.frame, self.dataflow.sums, column),
                run.axis,
                Range(run.start, run.stop),
                self.turned,
                at,
            )

    def _run_epilogue(self, line: SimdFrame, axis: int, along: Range, sums: Array, at: Val) -> None:
        def body(vector: SimdFrame, first: Val) -> None:
            vector.bind(self.dot, sums.load(at + first, vector.lanes))
            vector.store_all(self.kernel.stores)

        line.hoist(epilogue(self.kernel))
        line.sweep(axis, *along, self.lanes, self.variant["unroll"], body)
