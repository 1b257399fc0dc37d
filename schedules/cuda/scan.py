"""Scans. Along the last axis, up to a warp of threads scans a line by shuffles; along another, one thread does.

Lines that are too few to fill the card are cut into chunks, and a first launch finds each chunk's total.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Gpu
from ..analysis import count, may_regroup_scan
from ..base import Launch, Params, ceil_divide, round_up
from ..reducer import Reducer
from .common import WARP, OrderedSchedule, chunks_to_fill, divisors, launch_of, max_unroll, power_of_two_above
from .team import Team

if TYPE_CHECKING:
    from ...codegen.cuda.frame import GpuKernel
    from ...codegen.memory import Array
    from ...codegen.values import Val

_THREADS = 128
_STEPS = 4  # loads in flight
_LEAST_PER_THREAD = 32
_TOTALS_PER_THREAD = 128  # each team adds up the totals of all the chunks before its own
_TOTAL_BYTES = 8
_TOTAL, _SCAN = range(2)


class Scan(OrderedSchedule):
    """Parameters: the threads in a `team`, and the most `chunks` to cut a line into."""

    name = "scan"

    def defaults(self, kernel: Kernel, machine: Gpu) -> Params:
        if not may_regroup_scan(kernel):
            return {"team": 1, "chunks": 1}
        team = min(WARP, power_of_two_above(kernel.loops[-1].extent)) if kernel.loops[-1].reduced else 1
        chunks = chunks_to_fill(kernel, machine, team, _LEAST_PER_THREAD)
        return {"team": team, "chunks": min(chunks, team * _TOTALS_PER_THREAD)}

    def space(self, kernel: Kernel, machine: Gpu) -> Mapping[str, Sequence[int]]:
        return {"team": (1, 8, WARP), "chunks": (1, 4, 64)} if may_regroup_scan(kernel) else {}

    def launch(self, kernel: Kernel, machine: Gpu, params: Params) -> Launch:
        lines, length, team = count(kernel, kernel.kept), count(kernel, kernel.reduced), params["team"]
        steps = min(_STEPS, max_unroll(kernel))
        chunk = round_up(ceil_divide(length, params["chunks"]), team * steps)
        chunks, blocks = ceil_divide(length, chunk), ceil_divide(lines, _THREADS // team)
        variant = {"threads": _THREADS, "team": team, "steps": steps, "split": int(chunks > 1)}
        settings = {"chunk": chunk, **divisors(blocks=blocks)}
        phases = [
            (blocks * (chunks - 1), {**settings, "stage": _TOTAL}),
            (blocks * chunks, {**settings, "stage": _SCAN}),
        ]
        return launch_of(kernel, variant, phases[chunks == 1 :], lines * (chunks - 1) * _TOTAL_BYTES)

    def emit(self, code: GpuKernel, variant: Params) -> None:
        line = _Line(code, variant)
        if not variant["split"]:
            return line.scan(line.identity())
        totals = code.scratch_array(0, line.reducer.stored_type)
        with code.stage(_TOTAL):
            line.save_total(totals)
        with code.stage(_SCAN):
            return line.scan(line.total_before(totals))


class _Line:
    """The code for one thread."""

    def __init__(self, code: GpuKernel, variant: Params) -> None:
        b, root, kernel = code.b, code.frame, code.kernel
        self._b, self._root, self._kernel, self._steps = b, root, kernel, variant["steps"]
        self.reducer = Reducer(root, kernel.stores[0].values[0])
        self._team = Team(code, _THREADS, variant["team"], 1, [self.reducer], wide=True)
        self._chunk, block = root.divmod(code.block, "blocks")
        self._lines = root.count(kernel.kept)
        self._number, self._is_real = self._team.row_in(block, self._lines)
        self._frame = root.child(root.coordinates(kernel.kept, self._number))
        self._frame.hoist(kernel.body[self.reducer.ref].args)

    def identity(self) -> Val:
        return self.reducer.start(wide=True).get()

    @contextmanager
    def _each_point(self) -> Iterator[tuple[Val, Val, Val]]:
        """This thread's positions in the chunk, whether each exists, and its operand or else the identity."""
        b, root, size, (axis,) = self._b, self._root, self._team.size, self._kernel.reduced
        start, operand = self._chunk * root.setting("chunk"), self._kernel.body[self.reducer.ref].args[1]
        stop = start + b.minimum(root.setting("chunk"), root.extent(axis) - start)
        with b.loop(start, stop, size * self._steps, name="strip") as first:

            def locate(step: Val) -> tuple[Val, Val]:
                position = first + root.index(step) * size + self._team.member
                return position, self._is_real & (position < stop)

            operands = b.local_array(self._steps, self.reducer.block_type)
            with b.unrolled(self._steps, "step") as step:
                position, exists = locate(step)
                operands.store(step, self.reducer.start().get().to(operands.dtype))
                with b.when(exists):
                    operands.store(step, self._frame.child({axis: position}).value(operand).to(operands.dtype))
            with b.unrolled(self._steps, "step") as step:
                yield *locate(step), operands.load(step)

    def save_total(self, totals: Array) -> None:
        running = self.reducer.start(wide=True)
        with self._each_point() as (_, _, operand):
            self.reducer.add(running, operand)
        (total,) = self._team.combine([self.reducer], [running.get()])
        with self._b.when(self._is_real & self._team.member.equals(0)):
            totals.store(self._chunk * self._lines + self._number, total.to(totals.dtype))

    def total_before(self, totals: Array) -> Val:
        running = self.reducer.start(wide=True)
        with self._b.loop(self._team.member, self._chunk, self._team.size, name="chunk") as chunk:
            self.reducer.add(running, totals.load(chunk * self._lines + self._number))
        return self._team.combine([self.reducer], [running.get()])[0]

    def scan(self, before: Val) -> None:
        b, reducer, team = self._b, self.reducer, self._team
        carry = b.variable(before)
        with self._each_point() as (position, exists, operand):
            running = operand.to(carry.dtype)
            for level in range(team.size.bit_length() - 1):
                earlier = reducer.combine(b.from_lane("up", running, 1 << level), running)
                running = b.select(team.member >= 1 << level, earlier, running)
            running = reducer.combine(carry.get(), running)
            with b.when(exists):
                point = self._frame.child({self._kernel.reduced[0]: position})
                point.bind(reducer.ref, reducer.result(running))
                point.store_all(self._kernel.stores)
            last_member = team.member.to("int32") ^ team.size - 1
            carry.set(b.from_lane("xor", running, last_member) if team.size > 1 else running)
