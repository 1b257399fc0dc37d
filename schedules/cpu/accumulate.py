"""Running results of reductions, as all reduction schedules keep them.

A block of up to a few dozen values per lane is combined in the reduction's own type, and blocks in a wider one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from ..analysis import Sweep

if TYPE_CHECKING:
    from ...codegen.builder import Int, Val, Variable
    from ...codegen.simd import SimdFrame

_STEPS_PER_BLOCK = 64


class Reducer:
    """One reduction's arithmetic."""

    def __init__(self, frame: SimdFrame, ref: int) -> None:
        from ...codegen import scalars

        instr = frame.kernel.body[ref]
        self._b, self._scalars = frame.b, scalars
        self.ref, self._operand, self._combiner, self._dtype = ref, instr.args[0], instr.attr, instr.dtype
        self._wide = scalars.running_type(instr.attr, instr.dtype)
        self.stored_type = scalars.register_type(self._wide).replace("bool", "uint8")

    def start(self, lanes: int, wide: bool = False) -> Variable:
        identity = self._scalars.identity(self._b, self._combiner, self._wide if wide else self._dtype)
        return self._b.variable(self._b.spread(identity, lanes))

    def combine(self, left: Val, right: Val) -> Val:
        return self._scalars.compute(self._combiner, self._wide, left, right)

    def add(self, running: Variable, value: Val) -> None:
        running.set(self.combine(running.get(), value.to(running.dtype)))

    def operand(self, frame: SimdFrame, along_reduced_axis: bool) -> Val:
        """What `frame` contributes. Lanes past the end of a reduced axis must not count."""
        value, mask = frame.full(self._operand), frame.mask()
        if mask is None or not along_reduced_axis:
            return value
        return self._b.select(mask, value, self._scalars.identity(self._b, self._combiner, self._dtype))

    def result(self, running: Val) -> Val:
        """The reduction's value from a running one, which may have been in memory."""
        return self._scalars.cast(running, self._dtype)


def reducers(frame: SimdFrame, refs: Iterable[int]) -> list[Reducer]:
    return [Reducer(frame, ref) for ref in refs]


class RowSweep:
    """One pass along the last axis, in as many stretches as the schedule likes."""

    def __init__(self, frame: SimdFrame, sweep: Sweep, lanes: int, unroll: int) -> None:
        self._sweep, self._lanes, self._unroll = sweep, lanes, unroll
        self.reducers = reducers(frame, sweep.reductions)
        self._totals = [reducer.start(lanes, wide=True) for reducer in self.reducers]

    def run(
        self, frame: SimdFrame, start: Int, stop: Int, before: Callable[[SimdFrame, Val], None] | None = None
    ) -> None:
        """Take in a stretch. `before(frame, first)` may supply or save values at each vector."""
        from ...codegen.simd import fold

        b, lanes, inner = frame.b, self._lanes, len(frame.kernel.loops) - 1
        frame.hoist(self._sweep.roots(frame.kernel))

        def stretch(start: Int, stop: Int, whole: Sequence[Variable]) -> None:
            def body(vector: SimdFrame, first: Val) -> None:
                if before is not None:
                    before(vector, first)
                operands = [reducer.operand(vector, along_reduced_axis=True) for reducer in self.reducers]
                vector.store_all(self._sweep.stores)
                for reducer, running, operand in zip(
                    self.reducers, whole if vector.active is None else self._totals, operands
                ):
                    reducer.add(running, fold(operand, running.lanes, reducer.combine))

            frame.sweep(inner, start, stop, lanes, self._unroll, body)

        if not self.reducers:
            return stretch(start, stop, [])
        block = lanes * self._unroll * _STEPS_PER_BLOCK
        with b.loop(start, stop, block, name="block") as first:
            partials = [reducer.start(lanes) for reducer in self.reducers]
            stretch(first, b.minimum(first + block, stop), partials)
            for reducer, total, partial in zip(self.reducers, self._totals, partials):
                reducer.add(total, partial.get())
        return None

    def totals(self) -> list[Val]:
        """Each reduction over all the stretches, still in its running type."""
        from ...codegen.simd import fold

        return [fold(total.get(), 1, reducer.combine) for reducer, total in zip(self.reducers, self._totals)]
