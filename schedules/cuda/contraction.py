"""Matrix products and convolutions: a block computes a tile of results from slices of both operands in shared memory.

Each thread keeps a small tile of sums in registers, and fetches the next slices while it multiplies the present ones.
When there are too few tiles to fill the card, the depth is cut into chunks, and a second launch adds their sums.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from ...ir.kernel import Kernel
from ...ir.machine import Gpu
from ..analysis import count
from ..base import Launch, Params, Schedule, ceil_divide, round_up
from ..contraction import dot_of
from .common import VECTOR_BYTES, divisors, launch_of, power_of_two_above

if TYPE_CHECKING:
    from ...codegen.cuda.frame import GpuKernel, ThreadFrame
    from ...codegen.memory import Array
    from ...codegen.values import Val

_SIDE = 16  # a block is this many threads each way, and a slice this deep
_THREADS = _SIDE * _SIDE
_PAD = 4  # spreads a slice's rows over the banks, and keeps them aligned for vector loads
_LONGEST_RUN = 1024  # a deeper sum is added up in blocks, which bounds its rounding error
_BLOCK_DEPTH = 256
_MIN_CHUNK = 128


class _Roles(NamedTuple):
    """`left` varies along `rows` and `right` along `columns`, which has the results that lie side by side."""

    left: int
    right: int
    batch: list[int]
    rows: list[int]
    columns: list[int]


def _roles(kernel: Kernel) -> _Roles:
    left, right = kernel.body[dot_of(kernel)].args
    rows, columns = (
        [axis for axis in kernel.kept if axis in kernel.axes_of[mine] - kernel.axes_of[other]]
        for mine, other in ((left, right), (right, left))
    )
    batch = [axis for axis in kernel.kept if axis not in rows + columns]
    return (
        _Roles(right, left, batch, columns, rows)
        if rows[-1:] > columns[-1:]
        else _Roles(left, right, batch, rows, columns)
    )


def is_worth_tiling(kernel: Kernel) -> bool:
    """Otherwise a tile would be nearly empty, and the kernel is better run as a reduction."""
    rows, columns = (count(kernel, axes) for axes in _roles(kernel)[3:])
    return min(rows, columns) >= 4 and rows * columns >= _THREADS // 4


def _runs_along_depth(kernel: Kernel, operand: int, side: Sequence[int]) -> bool:
    """Whether an operand's elements lie closer together along the depth than along its own side."""

    def distance(axis: int) -> float:
        loads = (kernel.body[ref] for ref in kernel.needed([operand]) if kernel.body[ref].op == "load")
        return min((abs(kernel.stride(load.args[0], axis) or 1 << 62) for load in loads), default=0)

    return distance(kernel.reduced[-1]) < distance(side[-1])


class Contraction(Schedule):
    """Parameters: the `rows` and `columns` of a thread's tile, and the most `chunks` to cut the depth into."""

    name = "contraction"

    def accepts(self, kernel: Kernel, machine: Gpu) -> bool:
        return bool(kernel.find("dot"))

    def defaults(self, kernel: Kernel, machine: Gpu) -> Params:
        batch, *sides = (count(kernel, axes) for axes in _roles(kernel)[2:])
        for largest in self.space(kernel, machine)["rows"][:1:-1]:
            rows, columns = (min(largest, power_of_two_above(ceil_divide(side, _SIDE))) for side in sides)
            tiles = batch * ceil_divide(sides[0], _SIDE * rows) * ceil_divide(sides[1], _SIDE * columns)
            if tiles >= machine.multiprocessors:
                break
        chunks = min(2 * machine.multiprocessors // tiles, count(kernel, kernel.reduced) // _MIN_CHUNK)
        return {"rows": rows, "columns": columns, "chunks": max(1, chunks)}

    def space(self, kernel: Kernel, machine: Gpu) -> Mapping[str, Sequence[int]]:
        sides = (1, 2, 4) if kernel.body[dot_of(kernel)].dtype.itemsize == 8 else (1, 2, 4, 8)
        return {"rows": sides, "columns": sides, "chunks": (1, 2, 8)}

    def launch(self, kernel: Kernel, machine: Gpu, params: Params) -> Launch:
        roles, depth = _roles(kernel), count(kernel, kernel.reduced)
        batch, rows, columns = (count(kernel, axes) for axes in roles[2:])
        down, along = ceil_divide(rows, _SIDE * params["rows"]), ceil_divide(columns, _SIDE * params["columns"])
        chunk = round_up(ceil_divide(depth, params["chunks"]), _SIDE)
        chunks, results = ceil_divide(depth, chunk), batch * rows * columns
        variant = {
            "threads": _THREADS,
            "rows": params["rows"],
            "columns": params["columns"],
            "left_along_depth": int(_runs_along_depth(kernel, roles.left, roles.rows)),
            "right_along_depth": int(_runs_along_depth(kernel, roles.right, roles.columns)),
            "blocked": int(chunk > _LONGEST_RUN),
            "split": int(chunks > 1),
        }
        settings = {"chunk": chunk, **divisors(chunks=chunks, tiles_down=down, tiles_along=along)}
        phases = [(batch * chunks * down * along, {**settings, "stage": 0})]
        if chunks == 1:
            return launch_of(kernel, variant, phases)
        phases.append((ceil_divide(results, _THREADS), {**settings, "stage": 1}))
        return launch_of(kernel, variant, phases, chunks * results * kernel.body[dot_of(kernel)].dtype.itemsize)

    def emit(self, code: GpuKernel, variant: Params) -> None:
        if not variant["split"]:
            return _Tile(code, variant).compute()
        with code.stage(0):
            _Tile(code, variant).compute()
        with code.stage(1):
            return _add_chunks(code)


class _Operand:
    """One thread's part in moving an operand's slices through shared memory. `per_thread` is its side of the tile."""

    def __init__(
        self, code: GpuKernel, ref: int, axes: Sequence[int], tile: Val, per_thread: int, along_depth: bool
    ) -> None:
        dtype = code.kernel.body[ref].dtype
        self._b, self._code, self._ref, self._axes, self._along_depth = code.b, code, ref, axes, along_depth
        self.per_thread, self._length = per_thread, _SIDE * per_thread
        self.first, self.extent = tile * self._length, code.frame.count(axes)
        self._lanes = min(per_thread, _PAD, VECTOR_BYTES // dtype.itemsize)
        self._slice = code.b.shared_array(_SIDE * (self._length + _PAD), dtype.name)
        self._fetched, self.factors = (code.b.local_array(per_thread, dtype.name) for _ in range(2))

    @contextmanager
    def _each_element(self) -> Iterator[tuple[Val, Val, Val]]:
        """This thread's elements of a slice: their number, their depth and their place along the side."""
        thread = self._code.thread
        with self._b.unrolled(self.per_thread, "element") as number:
            if self._along_depth:
                yield number, thread % _SIDE, thread // _SIDE + number * _SIDE
            else:
                yield number, thread // self._length + number * (_THREADS // self._length), thread % self._length

    def fetch(self, frame: ThreadFrame, start: Val, stop: Val) -> None:
        """Past the side's end it repeats the last element, whose sums are never stored. Past `stop` it has zeros."""
        b = self._b
        with self._each_element() as (number, depth, place):
            deep, side = start + frame.index(depth), b.minimum(self.first + frame.index(place), self.extent - 1)
            at = frame.coordinates(self._axes, side) | frame.coordinates(
                frame.kernel.reduced, b.minimum(deep, stop - 1)
            )
            self._fetched.store(number, b.select(deep < stop, frame.child(at).value(self._ref), 0))

    def share(self) -> None:
        with self._each_element() as (number, depth, place):
            self._slice.store(depth * (self._length + _PAD) + place, self._fetched.load(number))

    def place(self, owner: Val, number: Val) -> Val:
        """Where along the tile's side a thread has its `number`th sum. Short runs keep a warp's reads together."""
        return (number // self._lanes * _SIDE + owner) * self._lanes + number % self._lanes

    def read(self, depth: Val, owner: Val) -> None:
        """Fill `factors` from the slice."""
        with self._b.unrolled(self.per_thread // self._lanes, "run") as run:
            at = depth * (self._length + _PAD) + (run * _SIDE + owner) * self._lanes
            self._b.load_vector(self.factors, run * self._lanes, self._slice, at, self._lanes)


class _Tile:
    """The code for one thread."""

    def __init__(self, code: GpuKernel, variant: Params) -> None:
        root, self._roles = code.frame, _roles(code.kernel)
        self._b, self._code, self._variant, self._dot = code.b, code, variant, dot_of(code.kernel)
        self._dtype = code.kernel.body[self._dot].dtype
        rest, along = root.divmod(code.block, "tiles_along")
        rest, down = root.divmod(rest, "tiles_down")
        self._product, self._chunk = root.divmod(rest, "chunks")
        self._frame = root.child(root.coordinates(self._roles.batch, self._product))
        self._frame.hoist(range(len(code.kernel.body)))
        left, right, _, rows, columns = self._roles
        self._left = _Operand(code, left, rows, down, variant["rows"], bool(variant["left_along_depth"]))
        self._right = _Operand(code, right, columns, along, variant["columns"], bool(variant["right_along_depth"]))
        self._down, self._along = code.thread // _SIDE, code.thread % _SIDE
        self._count = variant["rows"] * variant["columns"]

    def _zeros(self) -> Array:
        sums = self._b.local_array(self._count, self._dtype.name)
        with self._b.unrolled(self._count) as i:
            sums.store(i, 0)
        return sums

    def compute(self) -> None:
        from ...codegen import scalars

        b, frame, operands = self._b, self._frame, (self._left, self._right)
        start = self._chunk * frame.setting("chunk")
        stop = start + b.minimum(frame.setting("chunk"), frame.count(frame.kernel.reduced) - start)
        sums = self._zeros()
        totals = self._zeros() if self._variant["blocked"] else sums
        with b.loop(start, stop + _SIDE, _SIDE, name="depth") as depth:  # the sums are one slice behind
            with b.when(depth < stop):
                for operand in operands:
                    operand.fetch(frame, depth, stop)
            with b.when(depth > start):
                self._multiply(sums)
            if totals is not sums:
                with b.when(((depth & _BLOCK_DEPTH - 1) < _SIDE) | (depth >= stop)), b.unrolled(self._count) as i:
                    totals.store(i, scalars.compute("add", self._dtype, totals.load(i), sums.load(i)))
                    sums.store(i, 0)
            with b.when(depth < stop):
                b.barrier()
                for operand in operands:
                    operand.share()
                b.barrier()
        self._finish(totals)

    def _multiply(self, sums: Array) -> None:
        b, left, right = self._b, self._left, self._right
        with b.unrolled(_SIDE, "k") as depth:
            left.read(depth, self._down)
            right.read(depth, self._along)
            with b.unrolled(left.per_thread, "row") as row, b.unrolled(right.per_thread, "column") as column:
                at = row * right.per_thread + column
                factors, old = (left.factors.load(row), right.factors.load(column)), sums.load(at)
                new = b.fma(*factors, old) if old.is_float else b.wrapping("add", b.wrapping("mul", *factors), old)
                sums.store(at, new)

    def _finish(self, sums: Array) -> None:
        """The sums pass through shared memory, a row of each thread's at a time.

        That coalesces the stores, and lets whatever is fused after the product be written once, in a plain loop.
        """
        b, frame, left, right = self._b, self._frame, self._left, self._right
        width = _SIDE * right.per_thread
        band, first_cell = b.shared_array(_SIDE * width, self._dtype.name), self._down * width
        with b.rolled(left.per_thread, "turn") as turn:
            with b.unrolled(self._count) as i, b.when((i // right.per_thread).equals(turn)):
                band.store(first_cell + right.place(self._along, i % right.per_thread), sums.load(i))
            b.barrier()
            row = left.first + frame.index(left.place(self._down, turn))
            with b.rolled(right.per_thread, "step") as step:
                place = step * _SIDE + self._along
                column = right.first + frame.index(place)
                with b.when((row < left.extent) & (column < right.extent)):
                    self._store(row, column, band.load(first_cell + place))
            b.barrier()

    def _store(self, row: Val, column: Val, value: Val) -> None:
        frame, roles = self._frame, self._roles
        if self._variant["split"]:
            result = (self._product * self._left.extent + row) * self._right.extent + column
            self._code.scratch_array(0, value.dtype).store(self._chunk * frame.count(frame.kernel.kept) + result, value)
        else:
            point = frame.child(frame.coordinates(roles.rows, row) | frame.coordinates(roles.columns, column))
            point.bind(self._dot, value)
            point.store_all(frame.kernel.stores)


def _add_chunks(code: GpuKernel) -> None:
    from ...codegen import scalars

    b, root, kernel, roles = code.b, code.frame, code.kernel, _roles(code.kernel)
    dtype, results = kernel.body[dot_of(kernel)].dtype, root.count(kernel.kept)
    partials, total = code.scratch_array(0, dtype.name), b.variable(b.const(0, dtype.name))
    with code.each_of(results) as result:
        with b.loop(0, root.setting("chunks"), name="chunk") as chunk:
            total.set(scalars.compute("add", dtype, total.get(), partials.load(chunk * results + result)))
        point = root.child(root.coordinates([*roles.batch, *roles.rows, *roles.columns], result))
        point.bind(dot_of(kernel), total.get())
        point.store_all(kernel.stores)
