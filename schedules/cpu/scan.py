"""Scans. Along the last axis a vector is scanned in registers; along another, vectors run across the columns.

Rows that are too few for the threads are cut into chunks, and a first launch finds each chunk's total.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...ir import dtypes
from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import count, may_regroup_scan
from ..base import Launch, Params, Phase, ceil_divide, round_up
from .accumulate import Reducer
from .common import LINE_BYTES, lanes_for, next_block
from .ordered import SHORT_AXIS, OrderedSchedule

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel, SimdFrame
    from ...codegen.values import Val

_TILE = 1024
_MIN_CHUNK = 1 << 15
_TOTAL_BYTES = 8
_POINTS_PER_TASK = 2048


class Scan(OrderedSchedule):
    name = "scan"

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        threads, last = params["threads"], kernel.loops[-1].extent
        length, lines = count(kernel, kernel.reduced), count(kernel, kernel.kept)
        variant = {"lanes": lanes_for(kernel, machine), "chunked": 0}
        if last < SHORT_AXIS:
            variant["lanes"] = 1
        elif not kernel.loops[-1].reduced:
            planes = lines // last
            width = min(round_up(ceil_divide(last, ceil_divide(threads, planes)), LINE_BYTES), _TILE)
            return Launch(variant, [Phase(planes * ceil_divide(last, width), threads, {"width": width})])
        chunk = length
        if lines < threads and variant["lanes"] > 1 and may_regroup_scan(kernel):
            chunk = max(ceil_divide(length, threads), _MIN_CHUNK)
        chunks, rows = ceil_divide(length, chunk), ceil_divide(_POINTS_PER_TASK, length)
        tasks, variant["chunked"] = ceil_divide(lines, rows) * chunks, int(chunks > 1)
        passes = (1, 0) if chunks > 1 else (0,)
        phases = [Phase(tasks, threads, {"chunk": chunk, "rows": rows, "totalling": each}) for each in passes]
        return Launch(variant, phases, tasks * _TOTAL_BYTES if chunks > 1 else 0)

    def emit(self, code: CpuKernel, variant: Params) -> None:
        running = _Running(code, variant["lanes"])
        with code.parallel() as task:
            if code.kernel.loops[-1].reduced or variant["lanes"] == 1:
                running.along_rows(task, bool(variant["chunked"]))
            else:
                running.down_columns(task)


class _Running:
    """The code for one task."""

    def __init__(self, code: CpuKernel, lanes: int) -> None:
        self._code, self._b, self._kernel, self._lanes = code, code.b, code.kernel, lanes
        self._reducer = Reducer(code.frame, code.kernel.stores[0].values[0])
        self._operands = code.kernel.body[self._reducer.ref].args
        (self._axis,) = code.kernel.reduced

    def _identity(self, lanes: int) -> Val:
        return self._reducer.start(lanes, wide=True).get().to(self._reducer.stored_type)

    def _operand(self, frame: SimdFrame, masked: bool = False) -> Val:
        return self._reducer.operand(frame, along_reduced_axis=masked).to(self._reducer.stored_type)

    def _combine(self, left: Val, right: Val) -> Val:
        if self._kernel.body[self._reducer.ref].dtype is dtypes.bool_:
            return self._reducer.combine(left > 0, right > 0).to(left.dtype)
        return self._reducer.combine(left, right)

    def _store(self, frame: SimdFrame, running: Val) -> None:
        frame.bind(self._reducer.ref, self._reducer.result(running))
        frame.store_all(self._kernel.stores)

    def down_columns(self, task: Val) -> None:
        b, root, inner = self._b, self._code.frame, self._kernel.kept[-1]
        plane, left, right = next_block(task, root.extent(inner), self._code.settings["width"])
        tile = root.child(root.coordinates(self._kernel.kept[:-1], plane))
        totals = b.local_array(_TILE, self._reducer.stored_type)
        with b.loop(0, right - left, self._lanes) as column:
            totals.store(column, self._identity(self._lanes))

        def body(vector: SimdFrame, first: Val) -> None:
            running = self._combine(totals.load(first - left, vector.lanes), self._operand(vector))
            totals.store(first - left, running)
            self._store(vector, running)

        with b.loop(0, root.extent(self._axis), name="step") as step:
            row = tile.child({self._axis: step})
            row.hoist(self._operands)
            row.sweep(inner, left, right, self._lanes, 2, body)

    def along_rows(self, task: Val, chunked: bool) -> None:
        b, root, settings = self._b, self._code.frame, self._code.settings
        block, start, stop = next_block(task, root.extent(self._axis), settings["chunk"])
        _, top, bottom = next_block(block, root.count(self._kernel.kept), settings["rows"])
        with b.loop(top, bottom, name="row") as number:
            row = root.child(root.coordinates(self._kernel.kept, number))
            row.hoist(self._operands)
            if not chunked:
                return self._stretch(row, start, stop, self._identity(1))
            totals = b.array(self._code.scratch, self._reducer.stored_type, "totals")
            with b.when((settings["totalling"] > 0) & (stop < root.extent(self._axis))):
                totals.store(task, self._total(row, start, stop))
            with b.when(settings["totalling"].equals(0)):
                before = b.variable(self._identity(1))
                with b.loop(task - start // settings["chunk"], task, name="chunk") as earlier:
                    before.set(self._combine(before.get(), totals.load(earlier)))
                return self._stretch(row, start, stop, before.get())

    def _total(self, row: SimdFrame, start: Val, stop: Val) -> Val:
        from ...codegen.lanes import fold

        total = self._b.variable(self._identity(self._lanes))

        def body(vector: SimdFrame, _: Val) -> None:
            total.set(self._combine(total.get(), fold(self._operand(vector, True), self._lanes, self._combine)))

        row.sweep(self._axis, start, stop, self._lanes, 4, body)
        return fold(total.get(), 1, self._combine)

    def _stretch(self, row: SimdFrame, start: Val, stop: Val, before: Val) -> None:
        b, carry = self._b, self._b.variable(before)

        def step(value: Val) -> Val:
            carry.set(self._combine(carry.get(), value))
            return carry.get()

        def body(vector: SimdFrame, _: Val) -> None:
            values = self._operand(vector)
            if not may_regroup_scan(self._kernel):
                return self._store(vector, b.join([step(b.lane(values, lane)) for lane in range(values.lanes)]))
            values = self._scanned(values)
            self._store(vector, self._combine(b.spread(carry.get(), values.lanes), values))
            step(b.lane(values, values.lanes - 1))
            return None

        if self._lanes > 1:
            return row.sweep(self._axis, start, stop, self._lanes, 1, body)
        with b.loop(start, stop) as position:
            point = row.child({self._axis: position})
            return self._store(point, step(self._operand(point)))

    def _scanned(self, values: Val) -> Val:
        """Ever larger blocks of lanes take in the last lane of the block before them."""
        lanes, block = values.lanes, 1
        while block < lanes:
            picks = [lane // block * block - 1 if lane & block else lanes for lane in range(lanes)]
            values = self._combine(self._b.shuffle([values, self._identity(lanes)], picks), values)
            block *= 2
        return values
