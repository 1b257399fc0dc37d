"""One simple loop nest for nearly any kernel, with vectors along its last axis, and each axis as long as its limit."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import contiguous_axis, row_stores, sweeps
from ..limits import limits_of
from .accumulate import reducers, take_in
from .arrange import as_reduction

if TYPE_CHECKING:
    from ...codegen.simd import SimdFrame
    from ...codegen.values import Int, Val

_SHORTEST_VECTOR = 8
_UNROLL = 4  # where there are sums, which would each wait for their last step


def fits_plain_loops(kernel: Kernel) -> bool:
    return not kernel.find("scan", "sort", "mix", "panel", "record")


def in_plain_order(kernel: Kernel) -> Kernel:
    kernel = as_reduction(kernel) if kernel.find("dot") else kernel
    return kernel.with_last(contiguous_axis(kernel)) if len(kernel.loops) > 1 and not kernel.find("scatter") else kernel


def plain_lanes(kernel: Kernel, cpu: Cpu) -> int:
    last = len(kernel.loops) - 1
    if last < 0 or kernel.loops[last].extent < _SHORTEST_VECTOR:
        return 1
    for ref in kernel.find("scatter"):
        index, _, *conditions = kernel.body[ref].args
        is_masked = any(last in kernel.axes_of[each] for each in conditions) and last not in limits_of(kernel)
        if is_masked or last in kernel.reduced or kernel.stride(index, last) != 1:
            return 1
    return cpu.isa.vector_bytes // max(4, *(dtype.itemsize for dtype in kernel.buffers))


class PlainLoops:
    def __init__(self, frame: SimdFrame, lanes: int) -> None:
        self._root, self._b, self._kernel, self._lanes = frame.child(), frame.b, frame.kernel, lanes
        self._everything, self._last = range(len(frame.kernel.body)), len(frame.kernel.loops) - 1
        self.ranges: dict[int, tuple[Int, Val]] = {axis: (0, frame.extent(axis)) for axis in range(self._last + 1)}
        for axis, limit in limits_of(self._kernel).items():
            stop = self.ranges[axis][1]
            for test in limit.tests:
                stop = self._b.minimum(stop, self._root.value(self._kernel.body[test].args[1]))
            for within in limit.inside:
                stop = self._b.minimum(stop, self._room(within, axis))
            self.ranges[axis] = 0, self._b.maximum(stop, 0)
            for ref in (*limit.tests, *limit.inside):
                self._root.bind(ref, self._b.const(True, "bool"))

    def _room(self, within: int, axis: int) -> Val:
        """How many elements of a slice lie in its tensor. No more count anyway, but memory must not depend on that."""
        (index,), root = self._kernel.body[within].args, self._root
        start = root.value(next(term for term in self._kernel.body[index].args if not self._kernel.axes_of[term]))
        step, size = root.number(self._kernel.stride(index, axis)), root.number(self._kernel.body[within].attr)
        step = self._b.spread(step, 1, "int64")
        return self._b.select(step > 0, size - 1 - start, start) // self._b.maximum(step, -step) + 1

    def emit(self) -> None:
        if self._kernel.find("scatter"):
            self._over(self._root, range(self._last + 1), self._scatter)
        else:
            self._over(self._root, self._kernel.kept, self._row)

    def _over(self, frame: SimdFrame, axes: Sequence[int], body: Callable[[SimdFrame], None]) -> None:
        with ExitStack() as loops:
            for axis in axes:
                frame = frame.child()
                frame.hoist(self._everything if self._lanes > 1 or len(axes) > 1 else ())
                if axis == self._last and self._lanes > 1:
                    unroll = _UNROLL if self._kernel.find("reduce") else 1
                    return frame.sweep(axis, *self.ranges[axis], self._lanes, unroll, lambda vector, _: body(vector))
                frame = frame.child({axis: loops.enter_context(self._b.plain_loop(*self.ranges[axis]))})
            return body(frame)

    def _row(self, row: SimdFrame) -> None:
        from ...codegen.lanes import fold

        kernel = self._kernel
        along = self._lanes if self._last in kernel.reduced else 1
        for sweep in sweeps(kernel) if kernel.reduced else ():
            active = reducers(row, sweep.reductions)
            totals = [reducer.start(along * row.lanes, wide=True) for reducer in active]
            self._over(row, kernel.reduced, functools.partial(take_in, sweep=sweep, active=active, running=totals))
            for reducer, total in zip(active, totals):
                row.bind(reducer.ref, reducer.result(fold(total.get(), row.lanes, reducer.combine)))
        row.store_all(row_stores(kernel))

    def _scatter(self, point: SimdFrame) -> None:
        from ...codegen import scalars

        (store,) = self._kernel.stores
        _, dtype, (index, update, *conditions), combiner = self._kernel.body[store.values[0]]
        point.hoist([index, update, *conditions])
        with self._b.when(point.value(conditions[0])) if conditions else nullcontext():
            value, point = point.value(update), point.child()
            if combiner != "update":
                value = scalars.compute(combiner, dtype, point.loaded(store.buffer, index), point.full(update))
            point.bind(store.values[0], value)
            point.store_all([store])
