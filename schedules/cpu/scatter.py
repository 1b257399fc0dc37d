"""Scatters. One thread makes all the updates of an element, in order, so the result never depends on the threads.

Tasks are blocks of one kept axis. When that is not enough and whole rows are scattered, each task reads all the
indices and applies the rows whose targets it owns.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import cost_per_point
from ..base import Launch, Params, Phase, ceil_divide, round_up
from .common import LINE_BYTES, lanes_for, next_block
from .ordered import SHORT_AXIS, OrderedSchedule

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel, SimdFrame
    from ...codegen.values import Int, Val

_WIDE_BLOCK = 1024  # columns; threads that share narrower rows waste most of what the prefetcher fetches
_OWNED_ROW = 32  # a shorter row costs less than the mispredicted branch that skips it
_CHEAP_POINT = 16  # instructions; fewer do not repay taking vectors apart
_UNROLL = 2
_SPARE_BYTES = 2 * LINE_BYTES  # for each thread, where unwanted updates go


def _has_rows(kernel: Kernel) -> bool:
    """Whether neighbours along the last axis go to neighbouring elements."""
    inner = len(kernel.loops) - 1
    return inner in kernel.kept and kernel.stride(kernel.stores[0].at, inner) == 1


class Scatter(OrderedSchedule):
    name = "scatter"

    def scalar_work(self, kernel: Kernel) -> float:
        return 0 if _has_rows(kernel) else 3

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        extents, threads = [loop.extent for loop in kernel.loops], params["threads"]
        inner, columns = len(extents) - 1, extents[-1] if extents else 1
        split = next((axis for axis in kernel.kept if extents[axis] >= threads), max(kernel.kept, default=-1))
        extent = extents[split] if kernel.kept else 1
        block, owners = ceil_divide(extent, threads), 1
        if split == inner:
            block = round_up(block, LINE_BYTES)
            if _has_rows(kernel) and kernel.reduced and block < _WIDE_BLOCK:
                block, owners = extent, threads if columns >= _OWNED_ROW else 1
        settings = {"block": block, "owners": owners, "row_bits": columns.bit_length() + 2}
        phases = [Phase(ceil_divide(extent, block) * owners, threads, {**settings, "checking": 0})]
        if kernel.checks_first:
            phases.insert(0, Phase(1, 1, {**settings, "checking": 1}))
        is_masked = len(kernel.body[kernel.stores[0].values[0]].args) > 2  # scalar code would branch on the mask
        vectors = columns >= SHORT_AXIS and (_has_rows(kernel) or is_masked or cost_per_point(kernel) > _CHEAP_POINT)
        variant = {"lanes": lanes_for(kernel, machine) if vectors else 1, "split": split}
        return Launch(variant, phases, threads * _SPARE_BYTES if is_masked else 0)

    def emit(self, code: CpuKernel, variant: Params) -> None:
        b, kernel = code.b, code.kernel
        with code.parallel() as task:
            if kernel.checks_first:
                with b.when(code.settings["checking"] > 0), ExitStack() as loops:
                    checks = kernel.find("checked")
                    axes = sorted(frozenset().union(*(kernel.axes_of[ref] for ref in checks)))
                    _nest(loops, code.frame, {axis: (0, code.frame.extent(axis)) for axis in axes}, checks)
            with b.when(code.settings["checking"].equals(0)):
                _Updates(code, variant["lanes"]).apply(task, variant["split"])


def _nest(loops: ExitStack, frame: SimdFrame, ranges: dict[int, tuple[Int, Int]], roots: Iterable[int]) -> SimdFrame:
    """Open a loop for each of `ranges`, computing what `roots` need as early as possible."""
    frame = frame.child()
    frame.hoist(roots)
    for axis, bounds in ranges.items():
        frame = frame.child({axis: loops.enter_context(frame.b.loop(*bounds))})
        frame.hoist(roots)
    return frame


class _Updates:
    """The code for one task."""

    def __init__(self, code: CpuKernel, lanes: int) -> None:
        self._code, self._b, self._lanes = code, code.b, lanes
        (self._store,) = code.kernel.stores
        self._instr = code.kernel.body[self._store.values[0]]
        self._target = code.frame.arrays[self._store.buffer]

    def apply(self, task: Val, split: int) -> None:
        b, root, kernel, settings = self._b, self._code.frame, self._code.kernel, self._code.settings
        ranges: dict[int, tuple[Int, Int]] = {axis: (0, root.extent(axis)) for axis in range(len(kernel.loops))}
        owner = task
        if split >= 0:
            owner, start, stop = next_block(task, root.extent(split), settings["block"])
            ranges[split] = start, stop
        with ExitStack() as loops:
            if self._lanes == 1:
                frame = _nest(loops, root, ranges, self._instr.args)
                return self._element(*map(frame.value, self._instr.args))
            inner, bounds = ranges.popitem()
            frame = _nest(loops, root, ranges, self._instr.args)
            rows = _has_rows(kernel) and all(inner not in kernel.axes_of[ref] for ref in self._instr.args[2:])
            if rows:
                first = frame.child({inner: b.const(0, "int64")}).value(self._store.at)
                mine = self._owner(first).equals(owner)
                for condition in self._instr.args[2:]:
                    mine &= frame.value(condition)
                loops.enter_context(b.when(mine))
            else:
                loops.enter_context(b.when(owner.equals(0)))
            return frame.sweep(inner, *bounds, self._lanes, _UNROLL, self._row if rows else self._each_lane)

    def _owner(self, first: Val) -> Val:
        """Spreads blocks of a few rows evenly, by a multiplicative hash."""
        settings = self._code.settings
        hashed = self._b.wrapping("mul", (first >> settings["row_bits"]).to("uint32"), 0x9E3779B1)
        return hashed.to("int64") * settings["owners"] >> 32

    def _combined(self, stored: Val, update: Val) -> Val:
        from ...codegen import scalars

        combiner, dtype = self._instr.attr, self._instr.dtype
        if combiner == "update":
            return update
        return scalars.compute(combiner, dtype, scalars.from_memory(stored, dtype), update)

    def _element(self, at: Val, update: Val, wanted: Val | None = None) -> None:
        from ...codegen import scalars

        new = scalars.to_memory(self._combined(self._target.load(at), update), self._instr.dtype)
        if wanted is None:
            self._target.store(at, new)
        else:
            spare = self._b.array(self._code.scratch + self._code.worker * _SPARE_BYTES, self._target.dtype, "spare")
            self._b.store_if(self._target, at, new, wanted, spare)

    def _row(self, vector: SimdFrame, _: Val) -> None:
        first, mask = vector.raw(self._store.at).first, vector.mask()
        old = self._target.load(first, vector.lanes) if mask is None else self._b.masked_load(self._target, first, mask)
        vector.bind(self._store.values[0], self._combined(old, vector.full(self._instr.args[1])))
        vector.store_all([self._store])

    def _each_lane(self, vector: SimdFrame, _: Val) -> None:
        """Indices and updates are computed in vectors, and applied one by one."""
        values = [vector.full(ref) for ref in self._instr.args]
        b = self._b
        held = [value.to("uint8") if value.dtype == "bool" else value for value in values]

        def apply(lane: Sequence[Val]) -> None:
            self._element(*(each > 0 if value.dtype == "bool" else each for each, value in zip(lane, values)))

        def apply_all(vectors: Sequence[Val]) -> None:
            for lane in range(vector.lanes):
                apply([b.lane(each, lane) for each in vectors])

        if vector.active is not None or len(values) == 2:
            with vector.each_lane(vector.lanes if vector.active is None else vector.active, *held) as lane:
                return apply(lane)
        leaves_some_out = b.any(~values[2])
        with b.when(leaves_some_out):
            apply_all(held)
        with b.when(~leaves_some_out):
            return apply_all(held[:2])
