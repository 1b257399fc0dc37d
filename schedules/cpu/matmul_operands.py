"""The code that brings a contraction's operands to the register tile.

Packing stores whole vectors. What they spill past the end of a run is overwritten by the next one, or never read.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from ...codegen import scalars
from ...codegen.lanes import transposed
from ...codegen.memory import Array
from ...codegen.simd import CpuKernel, Ramp, SimdFrame
from ...codegen.values import Int, Val
from ..base import Params
from ..contraction import Span, dot_of
from .matmul_dataflow import ALONG_COLUMNS, ALONG_DEPTH, ALONG_ROWS, IN_PLACE, Dataflow, Route, source_of
from .spans import Interval, at_origin, points, runs

_STEPS_AHEAD = 8
Reader = Callable[[Val], Sequence[Val]]  # from a step of the depth block to one side's values for a tile


class Range(NamedTuple):
    start: Val
    stop: Val

    @property
    def length(self) -> Val:
        return self.stop - self.start


class Part:
    """What every part of the loop nest knows."""

    def __init__(self, code: CpuKernel, variant: Params) -> None:
        self.code, self.b, self.kernel, self.settings, self.variant = code, code.b, code.kernel, code.settings, variant
        self.dataflow = Dataflow.decoded(variant)
        self.roles, self.dot = self.dataflow.roles, dot_of(code.kernel)
        self.lanes, self.strip_rows = variant["lanes"], variant["strip_rows"]
        self.width = self.lanes * variant["tile_vectors"]
        self.dtype = scalars.register_type(self.kernel.body[self.dot].dtype)

    def scratch(self, region: str, dtype: str) -> Array:
        """One of this thread's own regions."""
        start = self.code.scratch + self.code.worker * self.settings["worker_bytes"]
        return self.b.array(start + self.settings[f"{region}_at"], dtype, region)

    def along_rows(self, route: Route, rows: Range) -> Interval:
        return Interval(Span(self.roles.rows, route.rows_merged), *rows)

    def at_column(self, frame: SimdFrame, route: Route, column: Val) -> SimdFrame:
        axes = self.roles.columns
        return frame.child({axes[-1]: column} if route.columns_merged == len(axes) else frame.coordinates(axes, column))

    def along_depth(self, route: Route, depth: Range) -> Interval:
        return Interval(Span(self.kernel.reduced, route.depth_merged), *depth)


class _Operand(Part):
    def __init__(self, code: CpuKernel, variant: Params, side: str) -> None:
        super().__init__(code, variant)
        self.ref: int = getattr(self.roles, side)
        self.route: Route = getattr(self.dataflow, side)
        self.padded_depth = self.settings["depth_block"] + self.lanes
        # The packed elements, or for an operand in place, how far into it each step of the depth lies.
        self.memory = self.scratch(side, "int64" if self.route.along == IN_PLACE else self.dtype)
        self.has_table = self.route.along == IN_PLACE and self.route.depth_merged < len(self.kernel.reduced)

    @property
    def index(self) -> int:
        return self.kernel.body[source_of(self.kernel, self.ref)].args[0]

    def prefetch(self, frame: SimdFrame, axes: dict[int, Val]) -> None:
        """Ask for a point a few steps deeper: the processor does not foresee short pieces that lie far apart."""
        load, last = self.kernel.body[source_of(self.kernel, self.ref)], self.kernel.reduced[-1]
        if load.op == "load":
            ahead = self.code.frame.child({**frame.axes, **axes, last: frame.axes[last] + _STEPS_AHEAD})
            self.b.prefetch(frame.arrays[load.attr], ahead.value(self.index))

    def tabulate(self, frame: SimdFrame, interval: Interval, table: Array, origin: Int = 0) -> None:
        """Note the index at each point of an interval."""
        lanes = self.b.isa.vector_bytes // 8
        with runs(frame, interval) as run, self.b.loop(run.start, run.stop, lanes) as first:
            table.store(first + run.shift, run.frame.vector(run.axis, first, lanes).full(self.index) - origin)

    def tabulate_depth(self, frame: SimdFrame, depth: Range) -> None:
        if self.has_table:
            line = at_origin(frame, (*self.roles.batch, *self.roles.rows, *self.roles.columns))
            origin = at_origin(line, self.kernel.reduced).value(self.index)
            self.tabulate(line, self.along_depth(self.route, depth), self.memory, origin)

    def front(self, frame: SimdFrame, depth: Range) -> SimdFrame:
        """The frame from which `offset` counts."""
        frame = at_origin(frame, self.kernel.reduced)
        return frame if self.has_table else frame.child({self.kernel.reduced[-1]: depth.start})

    def offset(self, step: Val) -> Val:
        if self.has_table:
            return self.memory.load(step)
        return step * self.code.frame.number(self.kernel.stride(self.index, self.kernel.reduced[-1]))


class Left(_Operand):
    def __init__(self, code: CpuKernel, variant: Params) -> None:
        super().__init__(code, variant, "left")
        self._lines: list[Array] = []

    def prepare_strip(self, frame: SimdFrame, strip: Range, depth: Range) -> Callable[[Sequence[Val]], Reader]:
        """Make a strip readable. The result takes a tile's rows, counted within the strip."""
        b, rows, steps = self.b, self.along_rows(self.route, strip), self.along_depth(self.route, depth)
        if self.route.along == ALONG_DEPTH:
            with points(frame, rows) as (line, row):
                self._pack(line, steps, row * self.padded_depth)
            return lambda tile: lambda step: [self.memory.load(row * self.padded_depth + step) for row in tile]
        if self.route.along != IN_PLACE:
            with points(frame, steps) as (line, step):
                self._pack(line, rows, step * self.strip_rows)
            return lambda tile: lambda step: [self.memory.load(step * self.strip_rows + row) for row in tile]
        starts = b.local_array(self.strip_rows + self.lanes, "int64")
        self.tabulate(self.front(frame, depth), rows, starts)
        source = frame.arrays[self.kernel.buffer_of(self.ref)]

        def reader(tile: Sequence[Val]) -> Reader:
            lines = [b.array(source.pointer(starts.load(row)), self.dtype) for row in tile]
            self._lines = lines
            return lambda step: [line.load(offset) for offset in [self.offset(step)] for line in lines]

        return reader

    def prefetch_next_tile(self, step: Val) -> None:
        """Ask for what the rows after the current tile's have at `step`."""
        for line in self._lines:
            self.b.prefetch(line, self.offset(step) + self.settings["next_tile"])

    def _pack(self, frame: SimdFrame, interval: Interval, at: Val) -> None:
        with runs(frame, interval) as run:

            def store(vector: SimdFrame, first: Val) -> None:
                self.memory.store(at + run.shift + first, vector.full(self.ref))
                if self.route.along == ALONG_ROWS:
                    self.prefetch(run.frame, {run.axis: first})

            run.frame.sweep(run.axis, run.start, run.stop, self.lanes, 1, store)


class Right(_Operand):
    def __init__(self, code: CpuKernel, variant: Params) -> None:
        super().__init__(code, variant, "right")
        self.axis = self.roles.columns[-1]

    def prepare_block(self, frame: SimdFrame, depth: Range, columns: Range) -> None:
        if self.route.along == IN_PLACE:
            self.tabulate_depth(frame, depth)
        elif self.route.along == ALONG_COLUMNS:
            self._pack(frame, self.along_depth(self.route, depth), columns)
        else:
            self._pack_transposed(frame, self.along_depth(self.route, depth), columns)

    def packed_reader(self, column: Val, vectors: int) -> Reader:
        """For a tile whose first column is counted within the block."""
        first, lanes = self._place(column), self.lanes
        return lambda step: [self.memory.load(first + step * self.width + i * lanes, lanes) for i in range(vectors)]

    def reader_in_place(self, frame: SimdFrame, depth: Range, column: Val) -> Reader:
        """A vector that would pass the last column is moved back to end there; see `overshoot`."""
        b, buffer = self.b, self.kernel.buffer_of(source_of(self.kernel, self.ref))
        front, last = self.front(frame, depth), frame.count(self.roles.columns) - self.lanes
        vectors = []
        for ahead in range(0, self.width, self.lanes):
            first = b.minimum(column + ahead, last)
            shifted = front.with_array(buffer, front.child({self.axis: first}).value(self.index))
            vectors.append(shifted.vector(self.axis, first, self.lanes))
        stride = frame.number(self.kernel.stride(self.index, self.axis))

        def read(step: Val) -> list[Val]:
            index, frames = Ramp(self.offset(step), stride), [vector.child() for vector in vectors]
            for each in frames:
                each.bind(self.index, index)
            return [each.full(self.ref) for each in frames]

        return read

    def overshoot(self, columns: Range) -> Val:
        """By how many lanes `reader_in_place` moves back the last vector of a block."""
        return self.b.subtract(0, columns.length) & (self.lanes - 1)

    def _place(self, column: Val) -> Val:
        within = (column.view("uint64") % self.width).view("int64")
        return (column - within) * self.padded_depth + within

    def _pack(self, frame: SimdFrame, steps: Interval, columns: Range) -> None:
        vectors = self.variant["tile_vectors"]
        with points(frame, steps) as (line, step):

            def store(vector: SimdFrame, first: Val) -> None:
                self.memory.store(self._place(first - columns.start) + step * self.width, vector.full(self.ref))
                self.prefetch(line, {self.axis: first})

            line.sweep(self.axis, *columns, self.lanes, vectors & -vectors, store)

    def _pack_transposed(self, frame: SimdFrame, steps: Interval, columns: Range) -> None:
        b, lanes = self.b, self.lanes
        with b.loop(*columns, lanes, name="column") as column, ExitStack() as inner:
            # Past the edge, repeat the last column.
            starts = [self.at_column(frame, self.route, b.minimum(column + i, columns.stop - 1)) for i in range(lanes)]
            run = inner.enter_context(runs(frame, steps))
            first = self._place(column - columns.start) + run.shift * self.width
            whole = run.stop - ((run.stop - run.start) & (lanes - 1))
            lines = [run.frame.child(start.axes) for start in starts]
            with b.loop(run.start, whole, lanes, name="step") as step:
                square = transposed([line.vector(run.axis, step, lanes).full(self.ref) for line in lines])
                for ahead, vector in enumerate(square):
                    self.memory.store(first + (step + ahead) * self.width, vector)
            with b.loop(whole, run.stop, name="step") as step:
                gathered = b.join([line.child({run.axis: step}).value(self.ref) for line in lines])
                self.memory.store(first + step * self.width, gathered)
