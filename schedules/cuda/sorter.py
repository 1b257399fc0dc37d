"""A stable sort of lines of keys, in scratch space, which sorts and scatters share.

Blocks sort runs in shared memory with a bitonic network. Each later launch merges pairs of runs, from one half of the
scratch space to the other: a thread finds one key's rank in the other run by bisection.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from ..base import ceil_divide, round_up
from .common import divisors, power_of_two_above

if TYPE_CHECKING:
    from ...codegen.cuda.frame import GpuKernel
    from ...codegen.memory import Array
    from ...codegen.values import Val

THREADS = 256
_TILE = 4 * THREADS
_SORT_RUNS, _MERGE, FIRST_FREE_STAGE = range(3)


class SortPlan(NamedTuple):
    phases: list[tuple[int, Mapping[str, int]]]
    settings: Mapping[str, int]  # for the launches that read the result
    scratch_bytes: int


def plan_sort(lines: int, length: int, wanted: int, key_bytes: int, position_bytes: int) -> SortPlan:
    """The launches that put the first `wanted` keys of each line in order."""
    run, room = min(power_of_two_above(length), _TILE), round_up(lines * length, 2)
    runs = ceil_divide(length, run)
    settings = {"lines": lines, "room": room, "half": 0, "run_bits": run.bit_length() - 1}
    settings |= divisors(length=length, wanted=wanted, runs=runs)
    phases: list[tuple[int, Mapping[str, int]]] = [
        (ceil_divide(lines * runs * run, _TILE), {**settings, "stage": _SORT_RUNS})
    ]
    while 1 << settings["run_bits"] < length:
        phases.append((ceil_divide(lines * length, THREADS), {**settings, "stage": _MERGE}))
        settings |= {"half": 1 - settings["half"], "run_bits": settings["run_bits"] + 1}
    return SortPlan(phases, settings, 2 * room * (key_bytes + position_bytes))


class Sorter:
    """The code of a `SortPlan`. After its launches, `keys` and `positions` hold each line from `start_of(line)` on."""

    def __init__(self, code: GpuKernel, key_type: str) -> None:
        from ...codegen.values import bits_of

        root = code.frame
        self._b, self._code, self._root, self._key_type = code.b, code, root, key_type
        self.last_key = code.b.const((1 << bits_of(key_type)) - 1, key_type)
        self._length, self._run_bits = root.setting("length"), root.setting("run_bits")
        self.keys = code.scratch_array(0, key_type)
        self.positions = code.scratch_array(root.settings["room"] * (2 * bits_of(key_type) // 8), root.index_type)

    def start_of(self, line: Val, other_half: bool = False) -> Val:
        half = self._root.settings["half"] ^ int(other_half)
        return half * self._root.settings["room"] + (line * self._length).to("int64")

    def emit(self, key_of: Callable[[Val, Val], Val]) -> None:
        """`key_of(line, position)` writes the code for one key."""
        with self._code.stage(_SORT_RUNS):
            self._sort_runs(key_of)
        with self._code.stage(_MERGE), self._code.each_of(self._root.setting("lines") * self._length) as number:
            self._merge(*self._root.divmod(number, "length"))

    def _locate(self, cell: Val) -> tuple[Val, Val, Val]:
        """The line and the position for a cell of this block's tile, and whether there is such a key."""
        root, cell = self._root, self._root.index(cell)
        line, run = root.divmod(
            self._code.block * (root.index(_TILE) >> self._run_bits) + (cell >> self._run_bits), "runs"
        )
        position = (run << self._run_bits) + (cell & (1 << self._run_bits) - 1)
        return line, position, (line < root.setting("lines")) & (position < self._length)

    def _sort_runs(self, key_of: Callable[[Val, Val], Val]) -> None:
        b, thread = self._b, self._code.thread
        keys, cells = b.shared_array(_TILE, self._key_type), b.shared_array(_TILE, "int32")
        with b.loop(thread, _TILE, THREADS, name="cell") as cell:
            line, position, is_real = self._locate(cell)
            key = b.variable(self.last_key)  # ties go by cell, so padding ends up last
            with b.when(is_real):
                key.set(key_of(line, position))
            keys.store(cell, key.get())
            cells.store(cell, cell)
        b.barrier()
        with b.loop(0, self._run_bits.to("int32"), name="level") as level, b.loop(0, level + 1, name="step") as step:
            distance = 1 << level - step
            # A level's first step compares mirror images, so that every comparison ascends.
            flipped = b.select(step.equals(0), 2 * distance - 1, distance)
            with b.unrolled(_TILE // THREADS // 2, "pair") as turn:
                pair = turn * THREADS + thread
                low = 2 * pair - (pair & distance - 1)
                self._order(keys, cells, low, low ^ flipped)
            b.barrier()
        with b.loop(thread, _TILE, THREADS, name="cell") as cell:
            line, position, is_real = self._locate(cell)
            with b.when(is_real):
                place = self.start_of(line) + position.to("int64")
                self.keys.store(place, keys.load(cell))
                self.positions.store(place, position + self._root.index(cells.load(cell) - cell))

    def _order(self, keys: Array, cells: Array, low: Val, high: Val) -> None:
        (low_key, high_key), (low_cell, high_cell) = ([array.load(low), array.load(high)] for array in (keys, cells))
        with self._b.when((high_key < low_key) | (high_key.equals(low_key) & (high_cell < low_cell))):
            for at, key, cell in ((low, high_key, high_cell), (high, low_key, low_cell)):
                keys.store(at, key)
                cells.store(at, cell)

    def _merge(self, line: Val, place: Val) -> None:
        """Keys beyond the first `wanted` of a run can never be among those of the line, so they are left behind."""
        b, wanted, run = self._b, self._root.setting("wanted"), 1 << self._run_bits
        offset, other, start = place & run - 1, (place ^ run) & -run, self.start_of(line)
        with b.when(offset < wanted):
            key, is_later = self.keys.load(start + place.to("int64")), other < place
            low = b.variable(self._root.index(0))
            high = b.variable(b.minimum(b.minimum(run, wanted), self._length - other))
            with b.while_(lambda: low.get() < high.get()):
                middle = low.get() + high.get() >> 1
                theirs = self.keys.load(start + (other + middle).to("int64"))
                is_before = (theirs < key) | (is_later & theirs.equals(key))
                low.set(b.select(is_before, middle + 1, low.get()))
                high.set(b.select(is_before, high.get(), middle))
            target = self.start_of(line, other_half=True) + (b.minimum(place, other) & -run).to("int64")
            target += (offset + low.get()).to("int64")
            self.keys.store(target, key)
            self.positions.store(target, self.positions.load(start + place.to("int64")))
