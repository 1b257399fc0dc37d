"""Scatters. Repeated indices give what the CPU gives, bit for bit, because updates that round apply in order.

There are three ways. Integer sums and extremes, whose order cannot show, use atomics. Where few updates can meet, one
thread makes them all. Otherwise they are sorted by target, and one thread makes those of each target.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from ...ir.kernel import Instr, Kernel
from ...ir.machine import Gpu
from ..analysis import count, points
from ..base import Launch, Params, ceil_divide
from .common import THREADS_TO_FILL, OrderedSchedule, divisors, index_bits, launch_of
from .sorter import FIRST_FREE_STAGE, THREADS, Sorter, plan_sort

if TYPE_CHECKING:
    from ...codegen.cuda.frame import GpuKernel, ThreadFrame
    from ...codegen.values import Val

_IN_TURN, _SORTED, _ATOMIC = range(3)
_CHECK, _APPLY = FIRST_FREE_STAGE, FIRST_FREE_STAGE + 1
_ATOMICS = {"add": "atomicAdd", "maximum": "atomicMax", "minimum": "atomicMin"}
_FEW_UPDATES = 32


def _instr(kernel: Kernel) -> Instr:
    return kernel.body[kernel.stores[0].values[0]]


def _line_axes(kernel: Kernel) -> tuple[list[int], list[int]]:
    """The kept axes along which the indices or the condition vary, and the others, which can share one sort."""
    index, _, *condition = _instr(kernel).args
    deciding = [*(ref for ref in kernel.needed([index]) if kernel.body[ref].op == "checked"), *condition]
    lines = [axis for axis in kernel.kept if any(axis in kernel.axes_of[ref] for ref in deciding)]
    return lines, [axis for axis in kernel.kept if axis not in lines]


class Scatter(OrderedSchedule):
    """The parameter is the `method`."""

    name = "scatter"

    def defaults(self, kernel: Kernel, machine: Gpu) -> Params:
        fills_card = count(kernel, kernel.kept) >= machine.multiprocessors * THREADS_TO_FILL // 4
        in_turn = count(kernel, kernel.reduced) <= _FEW_UPDATES or fills_card
        return {"method": _IN_TURN if in_turn else self.space(kernel, machine)["method"][-1]}

    def space(self, kernel: Kernel, machine: Gpu) -> Mapping[str, Sequence[int]]:
        instr = _instr(kernel)
        commutes = instr.dtype.is_integer and instr.dtype.itemsize >= 4 and instr.attr in _ATOMICS
        return {"method": (_IN_TURN, _SORTED, _ATOMIC) if commutes else (_IN_TURN, _SORTED)}

    def launch(self, kernel: Kernel, machine: Gpu, params: Params) -> Launch:
        method, everyone = params["method"], ceil_divide(points(kernel), THREADS)
        phases: list[tuple[int, Mapping[str, int]]] = []
        settings: Mapping[str, int] = {}
        common, scratch_bytes = {}, 0
        if method == _SORTED:
            lines, shared = (count(kernel, axes) for axes in _line_axes(kernel))
            length, index_bytes = count(kernel, kernel.reduced), index_bits(kernel) // 8
            phases, settings, scratch_bytes = plan_sort(lines, length, length, index_bytes, index_bytes)
            common = divisors(shared=shared)
        if kernel.checks_first:
            phases.append((everyone, {**settings, "stage": _CHECK}))
        blocks = ceil_divide(count(kernel, kernel.kept), THREADS) if method == _IN_TURN else everyone
        phases.append((blocks, {**settings, "stage": _APPLY}))
        return launch_of(kernel, {"threads": THREADS, "method": method}, phases, scratch_bytes, **common)

    def emit(self, code: GpuKernel, variant: Params) -> None:
        b, root, kernel = code.b, code.frame, code.kernel
        updates = _Updates(code)
        sorter = updates.sort() if variant["method"] == _SORTED else None
        if kernel.checks_first:
            with code.stage(_CHECK), code.each_of(root.count(updates.axes)) as number:
                point = root.child(root.coordinates(updates.axes, number))
                for check in kernel.find("checked"):
                    point.raw(check)
        with code.stage(_APPLY), ExitStack() as branch:
            if kernel.checks_first:
                branch.enter_context(b.when(root.faults.load(0).equals(0)))
            if sorter is not None:
                updates.apply_sorted(sorter)
            elif variant["method"] == _ATOMIC:
                updates.apply_atomically()
            else:
                updates.apply_in_turn()


class _Updates:
    """The code for one thread."""

    def __init__(self, code: GpuKernel) -> None:
        self._b, self._code, self._root, self._kernel = code.b, code, code.frame, code.kernel
        self._instr, self.axes = _instr(code.kernel), range(len(code.kernel.loops))
        self._index, self._update, *self._condition = self._instr.args
        self._target = code.frame.arrays[code.kernel.stores[0].buffer]

    def _if_wanted(self, point: ThreadFrame) -> ExitStack:
        branch = ExitStack()
        for condition in self._condition:
            branch.enter_context(self._b.when(point.value(condition)))
        return branch

    def _combined(self, stored: Val, update: Val) -> Val:
        """An element after one more update, as it lies in memory."""
        from ...codegen import scalars

        combiner, dtype = self._instr.attr, self._instr.dtype
        if combiner != "update":
            update = scalars.compute(combiner, dtype, scalars.from_memory(stored, dtype), update)
        return scalars.to_memory(update, dtype)

    def apply_in_turn(self) -> None:
        root, kernel = self._root, self._kernel
        with self._code.each_of(root.count(kernel.kept)) as number:
            line = root.child(root.coordinates(kernel.kept, number))
            line.hoist(self._instr.args)
            with self._b.loop(0, root.count(kernel.reduced), name="turn") as turn:
                point = line.child(root.coordinates(kernel.reduced, turn))
                at, update = point.value(self._index), point.value(self._update)
                with self._if_wanted(point):
                    self._target.store(at, self._combined(self._target.load(at), update))

    def apply_atomically(self) -> None:
        b, root, target = self._b, self._root, self._target
        if self._instr.attr == "add":  # CUDA has no signed 64-bit sum, and the unsigned one gives the same bits
            target = b.array(b.address_of(target), "u" + target.dtype.removeprefix("u"))
        with self._code.each_of(root.count(self.axes)) as number:
            point = root.child(root.coordinates(self.axes, number))
            at, update = point.value(self._index), point.value(self._update)
            with self._if_wanted(point):
                b.atomic(_ATOMICS[self._instr.attr], target, at, update.to(target.dtype))

    def sort(self) -> Sorter:
        """The key is the target's address. Updates that are left out get the last key."""
        root, (lines, shared) = self._root, _line_axes(self._kernel)
        sorter = Sorter(self._code, f"u{root.index_type}")

        def key_of(line: Val, turn: Val) -> Val:
            at = root.coordinates(lines, line) | root.coordinates(self._kernel.reduced, turn)
            point = root.child(at | dict.fromkeys(shared, root.index(0)))
            key = point.value(self._index).to(sorter.last_key.dtype)
            for condition in self._condition:
                key = self._b.select(point.value(condition), key, sorter.last_key)
            return key

        sorter.emit(key_of)
        return sorter

    def apply_sorted(self, sorter: Sorter) -> None:
        """The thread at the first update of a target makes them all."""
        b, root, (lines, shared) = self._b, self._root, _line_axes(self._kernel)
        with self._code.each_of(root.count(self.axes)) as number:
            rest, column = root.divmod(number, "shared")
            line, rank = root.divmod(rest, "length")
            start = sorter.start_of(line)
            first, last = start + rank.to("int64"), start + root.settings["length"] - 1
            key, key_before = sorter.keys.load(first), sorter.keys.load(b.maximum(first - 1, start))
            with b.when((rank.equals(0) | (key_before < key)) & (key < sorter.last_key)):
                frame, place = (
                    root.child(root.coordinates(lines, line) | root.coordinates(shared, column)),
                    b.variable(first),
                )

                def update_at_place() -> ThreadFrame:
                    return frame.child(root.coordinates(self._kernel.reduced, sorter.positions.load(place.get())))

                at = update_at_place().value(self._index)
                element = b.variable(self._target.load(at))
                with b.while_(
                    lambda: (place.get() <= last) & sorter.keys.load(b.minimum(place.get(), last)).equals(key)
                ):
                    element.set(self._combined(element.get(), update_at_place().value(self._update)))
                    place.set(place.get() + 1)
                self._target.store(at, element.get())
