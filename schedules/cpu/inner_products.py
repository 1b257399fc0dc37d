"""Many rows times a few columns, as in a matrix times a vector: vectors run along the sums, not across the results.

for each task, a block of rows:
    pack the columns, each in one piece                          (they stay in the cache)
    for each few rows, for each few columns:
        multiply along the depth, then add up each vector's lanes
    run the epilogue on the block's sums
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import count
from ..base import Launch, Params, Phase, Schedule, ceil_divide, round_up
from ..contraction import dot_of, epilogue
from .common import LINE_BYTES, SHORT_STRIDE, each_point, next_block, threads_for
from .matmul_dataflow import estimates, tile_lanes

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel, SimdFrame
    from ...codegen.values import Val

_TILE_ROWS = 4
_MAX_COLUMNS = 16
_FEWEST_ROWS = 32  # fewer do not repay packing the columns
_MAX_ROW_BLOCK = 1024
_TASKS_PER_THREAD = 4
_STEPS_PER_BLOCK = 256  # bounds the rounding error, as the depth blocks of a tile do
_STEP_CYCLES = 0.6  # for a vector of products
_SUM_CYCLES = 4  # to add up a vector's lanes and store the result


class _Roles(NamedTuple):
    """The axes that are neither `rows` nor `columns` nor summed count the products."""

    left: int
    right: int
    rows: int
    columns: tuple[int, ...]

    def batch(self, kernel: Kernel) -> list[int]:
        return [axis for axis in kernel.kept if axis != self.rows and axis not in self.columns]


def _roles(kernel: Kernel, swapped: int, rows: int) -> _Roles:
    left, right = kernel.body[dot_of(kernel)].args[:: -1 if swapped else 1]
    return _Roles(left, right, rows, tuple(axis for axis in kernel.kept if axis not in kernel.axes_of[left]))


def _candidates(kernel: Kernel, cpu: Cpu) -> list[tuple[int, int]]:
    """Each choice of the left operand and of its rows that this schedule can run, the one with most rows first."""
    (depth,), found = kernel.reduced, []
    for swapped, rows in ((swapped, rows) for swapped in (0, 1) for rows in kernel.kept):
        roles = _roles(kernel, swapped, rows)
        reads = [kernel.body[ref].args[0] for ref in kernel.needed([roles.left]) if kernel.body[ref].op == "load"]
        columns, itemsize = count(kernel, roles.columns), kernel.body[dot_of(kernel)].dtype.itemsize
        if (
            rows in kernel.axes_of[roles.left] - kernel.axes_of[roles.right]
            and kernel.loops[rows].extent >= _FEWEST_ROWS
            and columns <= _MAX_COLUMNS
            and columns * kernel.loops[depth].extent * itemsize <= cpu.l2_bytes // 2
            and all(kernel.stride(read, depth) in (0, 1) for read in reads)
        ):
            found.append((swapped, rows))
    return sorted(found, key=lambda choice: -kernel.loops[choice[1]].extent)


def _tile_columns(columns: int, cpu: Cpu) -> int:
    """The sums, a vector of each column and one of a row fill the registers."""
    most = (cpu.isa.vector_registers - 2 + cpu.isa.has_fma) // (_TILE_ROWS + 1)
    return ceil_divide(columns, ceil_divide(columns, most))


def _cycles(kernel: Kernel, cpu: Cpu) -> float:
    columns = count(kernel, _roles(kernel, *_candidates(kernel, cpu)[0]).columns)
    sums = count(kernel, kernel.kept) // columns * round_up(columns, _tile_columns(columns, cpu))
    return sums * (ceil_divide(count(kernel, kernel.reduced), tile_lanes(kernel, cpu)) * _STEP_CYCLES + _SUM_CYCLES)


def has_few_columns(kernel: Kernel, cpu: Cpu) -> bool:
    """Whether a contraction is best run by this schedule."""
    if not kernel.body[dot_of(kernel)].dtype.is_float or len(kernel.reduced) != 1:
        return False
    if count(kernel, kernel.reduced) < 2 * tile_lanes(kernel, cpu) or not _candidates(kernel, cpu):
        return False
    return all(_cycles(kernel, cpu) < estimate.total for estimate in estimates(kernel, cpu).values())


class InnerProducts(Schedule):
    """Parameters: the `tile_columns` multiplied together, and `threads`. Neither changes the order of a sum."""

    name = "inner_products"

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        return bool(kernel.find("dot")) and has_few_columns(kernel, machine)

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        columns = count(kernel, _roles(kernel, *_candidates(kernel, machine)[0]).columns)
        threads = threads_for(_cycles(kernel, machine) * 2, machine)
        return {"tile_columns": _tile_columns(columns, machine), "threads": threads}

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        return {"tile_columns": (1, 2, 3, 4, 6), "threads": sorted({1, max(1, machine.threads // 2), machine.threads})}

    def is_fixed(self, kernel: Kernel, axis: int | None, weight: int) -> bool:
        return axis == kernel.reduced[-1] and abs(weight) <= SHORT_STRIDE

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        swapped, axis = _candidates(kernel, machine)[0]
        roles, threads, lanes = _roles(kernel, swapped, axis), params["threads"], tile_lanes(kernel, machine)
        batch, rows = count(kernel, roles.batch(kernel)), kernel.loops[axis].extent
        blocks = ceil_divide(threads * _TASKS_PER_THREAD, batch) if threads > 1 else 1
        row_block = round_up(min(max(ceil_divide(rows, blocks), _FEWEST_ROWS), _MAX_ROW_BLOCK), lanes * 2)
        columns, pitch = count(kernel, roles.columns), round_up(count(kernel, kernel.reduced), lanes)
        itemsize = max(4, kernel.body[dot_of(kernel)].dtype.itemsize)
        worker_bytes = round_up(columns * (pitch + row_block) * itemsize, 2 * LINE_BYTES)
        settings = {"row_block": row_block, "pitch": pitch, "worker_bytes": worker_bytes}
        variant = {"swapped": swapped, "rows": axis, "lanes": lanes, "tile_columns": params["tile_columns"]}
        return Launch(variant, [Phase(batch * ceil_divide(rows, row_block), threads, settings)], threads * worker_bytes)

    def emit(self, code: CpuKernel, variant: Params) -> None:
        code.frame.hoist(range(len(code.kernel.body)))
        with code.parallel() as task:
            _Task(code, variant, task).emit()


class _Task:
    def __init__(self, code: CpuKernel, variant: Params, task: Val) -> None:
        from ...codegen.scalars import register_type

        b, root, kernel = code.b, code.frame, code.kernel
        self._b, self._kernel, self._lanes, self._breadth = b, kernel, variant["lanes"], variant["tile_columns"]
        self._roles = roles = _roles(kernel, variant["swapped"], variant["rows"])
        self._row_block, self._pitch = code.settings["row_block"], code.settings["pitch"]
        number, self._top, self._bottom = next_block(task, root.extent(roles.rows), self._row_block)
        self._frame = root.child(root.coordinates(roles.batch(kernel), number))
        self._columns, self._dtype = root.count(roles.columns), register_type(kernel.body[dot_of(kernel)].dtype)
        # The packed columns, and after them each column's sums.
        self._memory = code.scratch_array(code.worker * code.settings["worker_bytes"], self._dtype)
        self._sums_at = self._columns * self._pitch - self._top
        self._last = self._pitch - self._lanes

    def emit(self) -> None:
        b, top, bottom = self._b, self._top, self._bottom
        self._pack()
        # The rows of a tile lie far apart, so that each goes on as one stream. Past the edge, the last repeats.
        apart = b.ceil_divide(bottom - top, _TILE_ROWS)
        with b.loop(top, top + apart, name="row") as row, b.loop(0, self._columns, self._breadth, "column") as column:
            self._tile(
                [b.minimum(row + apart * ahead, bottom - 1) for ahead in range(_TILE_ROWS)],
                [b.minimum(column + ahead, self._columns - 1) for ahead in range(self._breadth)],
            )
        self._finish()

    def _vector(self, line: SimdFrame, ref: int, step: Val) -> Val:
        return line.vector(self._kernel.reduced[0], step, self._lanes).full(ref)

    def _last_vector(self, line: SimdFrame, ref: int) -> Val:
        """It steps back to end with the sum, and has zeros for the terms that the one before has."""
        first = line.extent(self._kernel.reduced[0]) - self._lanes
        is_new = self._b.ramp(0, 1, self._lanes, "int32") >= (self._last - first).to("int32")
        return self._b.select(is_new, self._vector(line, ref, first), 0)

    def _pack(self) -> None:
        right = self._roles.right
        with each_point(self._frame, self._roles.columns) as (line, column):
            with self._b.loop(0, self._last, self._lanes, name="step") as step:
                self._memory.store(column * self._pitch + step, self._vector(line, right, step))
            self._memory.store(column * self._pitch + self._last, self._last_vector(line, right))

    def _tile(self, rows: Sequence[Val], columns: Sequence[Val]) -> None:
        from ...codegen.lanes import fold_apart

        b, lanes, left, block = self._b, self._lanes, self._roles.left, self._lanes * _STEPS_PER_BLOCK
        lines = [self._frame.child({self._roles.rows: row}) for row in rows]
        totals = [b.variable(b.spread(0, len(rows), self._dtype)) for _ in columns]
        with b.loop(0, self._pitch, block, name="block") as first:
            sums = [[b.variable(b.spread(0, lanes, self._dtype)) for _ in rows] for _ in columns]

            def multiply(lefts: Sequence[Val], step: Val) -> None:
                rights = [self._memory.load(column * self._pitch + step, lanes) for column in columns]
                for row, value in enumerate(lefts):
                    for right, running in zip(rights, sums):
                        running[row].set(b.fma(value, right, running[row].get()))

            with b.loop(first, b.minimum(first + block, self._last), lanes, name="step") as step:
                multiply([self._vector(line, left, step) for line in lines], step)
            with b.when(first + block > self._last):
                multiply([self._last_vector(line, left) for line in lines], self._last)
            for total, running in zip(totals, sums):
                total.set(total.get() + fold_apart([each.get() for each in running], b.add))
        for column, total in zip(columns, totals):
            for lane, row in enumerate(rows):
                self._memory.store(self._sums_at + column * self._row_block + row, b.lane(total.get(), lane))

    def _finish(self) -> None:
        with each_point(self._frame, self._roles.columns) as (line, column):

            def body(vector: SimdFrame, first: Val) -> None:
                place = self._sums_at + column * self._row_block + first
                vector.bind(dot_of(self._kernel), self._memory.load(place, vector.lanes))
                vector.store_all(self._kernel.stores)

            line.hoist(epilogue(self._kernel))
            line.sweep(self._roles.rows, self._top, self._bottom, self._lanes, 1, body)
