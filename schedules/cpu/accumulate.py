"""Running results of reductions, as all reduction schedules keep them.

A block of up to a few dozen values per lane is combined in the reduction's own type, and blocks in a wider one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, cast

from ..analysis import Sweep
from ..reducer import Reducer as ScalarReducer
from .common import each_point

if TYPE_CHECKING:
    from ...codegen.llvm import LlvmBuilder
    from ...codegen.memory import Variable
    from ...codegen.simd import SimdFrame
    from ...codegen.values import Int, Val

_STEPS_PER_BLOCK = 64


class Reducer(ScalarReducer):
    """One reduction's arithmetic, on vectors."""

    def __init__(self, frame: SimdFrame, ref: int) -> None:
        super().__init__(frame, ref)
        is_cast = frame.kernel.body[self._operand].op == "cast"
        self._sums_widened = is_cast and self._combiner == "add" and self.block_type == "float64" and frame.b.has_fma

    @property
    def _is_float_extreme(self) -> bool:
        return self._dtype.is_float and self._combiner in ("maximum", "minimum")

    def combine(self, left: Val, right: Val) -> Val:
        if self._is_float_extreme:
            return _nan_where(left.is_nan(), self._pick(left, right))
        return super().combine(left, right)

    def _pick(self, left: Val, right: Val) -> Val:
        """One instruction, which drops a NaN on the left."""
        return getattr(self._b, self._combiner)(left, right)

    def add(self, running: Variable, value: Val) -> None:
        """`value` may be several vectors long."""
        from ...codegen.lanes import fold

        if self._is_float_extreme and value.lanes > running.lanes:
            # One comparison finds the NaNs of two vectors, which leaves a bare maximum for each.
            nans = fold(value, value.lanes // 2, lambda left, right: left.is_nan() | right.is_nan())
            picked = self._pick(fold(value, running.lanes, self._pick), running.get())
            running.set(_nan_where(fold(nans, running.lanes, lambda left, right: left | right), picked))
        elif self._sums_widened and value.dtype == running.dtype:
            running.set(_add_by_multiplier(fold(value, running.lanes, _add_by_multiplier), running.get()))
        else:
            running.set(self.combine(fold(value, running.lanes, self.combine).to(running.dtype), running.get()))

    def operand(self, frame: SimdFrame, along_reduced_axis: bool) -> Val:
        """What `frame` contributes. Lanes past the end of a reduced axis must not count, nor a term twice."""
        value, mask = frame.full(self._operand), frame.mask() if self._is_float_extreme else frame.counted()
        if self._is_float_extreme:  # or LLVM would look for NaNs among halves, and then have to widen its findings
            value = cast("LlvmBuilder", self._b).opaque(value)
        if mask is None or not along_reduced_axis:
            return value
        return self._b.select(mask, value, self._scalars.identity(self._b, self._combiner, self._dtype))


def _add_by_multiplier(left: Val, right: Val) -> Val:
    """The same bits as a sum, from the units that conversions leave idle."""
    b = cast("LlvmBuilder", left.builder)
    return b.fma(left, b.opaque(b.spread(1, left.lanes, left.dtype)), right)


def _nan_where(mask: Val, value: Val) -> Val:
    """A mask of all ones is itself a NaN, so this is an `or`, which costs less than a blend."""
    bits = value.view(value.dtype.replace("float", "int"))
    return value.builder.select(mask, -1, bits).view(value.dtype)


def take_in(frame: SimdFrame, sweep: Sweep, active: Sequence[Reducer], running: Sequence[Variable]) -> None:
    """A sweep's work at one frame: add to its reductions and make its stores."""
    along_reduced_axis = frame.kernel.loops[-1].reduced
    operands = [reducer.operand(frame, along_reduced_axis) for reducer in active]
    frame.store_all(sweep.stores)
    for reducer, variable, operand in zip(active, running, operands):
        reducer.add(variable, operand)


def reducers(frame: SimdFrame, refs: Iterable[int]) -> list[Reducer]:
    return [Reducer(frame, ref) for ref in refs]


class RowSweep:
    """One pass along the last axis, in as many stretches as the schedule likes.

    It may run over several `rows` together, each given by the axes that the frame leaves open.
    """

    def __init__(
        self, frame: SimdFrame, sweep: Sweep, lanes: int, unroll: int, rows: Sequence[Mapping[int, Val]] = ({},)
    ) -> None:
        self._sweep, self._lanes, self._unroll, self._rows = sweep, lanes, unroll, rows
        self.reducers = reducers(frame, sweep.reductions)
        self._totals = [[reducer.start(lanes, wide=True) for reducer in self.reducers] for _ in rows]

    def run(
        self, frame: SimdFrame, start: Int, stop: Int, before: Callable[[SimdFrame, Val], None] | None = None
    ) -> None:
        """Take in a stretch. `before(frame, first)` may supply or save values at each vector."""
        b, lanes, inner = frame.b, self._lanes, len(frame.kernel.loops) - 1
        frame.hoist(self._sweep.roots(frame.kernel))

        def stretch(start: Int, stop: Int, partials: Sequence[Sequence[Variable]]) -> None:
            def body(vector: SimdFrame, first: Val) -> None:
                if before is not None:
                    before(vector, first)
                self._take_in(vector, partials)

            # How a sum is grouped must not depend on where its row lies in memory.
            frame.sweep(inner, start, stop, lanes, self._unroll, body, () if self.reducers else self._sweep.stores)

        if not self.reducers:
            return stretch(start, stop, self._totals)
        block = lanes * self._unroll * _STEPS_PER_BLOCK
        with b.loop(start, stop, block, name="block") as first, self._block() as partials:
            stretch(first, b.minimum(first + block, stop), partials)
        return None

    def run_short_lines(self, frame: SimdFrame) -> None:
        """Take in everything along several reduced axes, of which the last is so short that a block holds several."""
        *outer, across, inner = frame.kernel.reduced
        b, length, lines = frame.b, frame.extent(inner), frame.extent(across)
        per_block = b.maximum(b.divide(self._lanes * self._unroll * _STEPS_PER_BLOCK // 2, length + self._lanes), 1)
        with (
            each_point(frame, outer) as (plane, _),
            b.loop(0, lines, per_block, name="block") as first,
            self._block() as partials,
            b.loop(first, b.minimum(first + per_block, lines), name="line") as line,
        ):
            along = plane.child({across: line})
            along.sweep(inner, 0, length, self._lanes, self._unroll, lambda at, _: self._take_in(at, partials))

    def run_in_strands(self, frame: SimdFrame, start: Val, stop: Val, strands: int) -> None:
        """As `run`, through several parts of the stretch together: memory serves a single stream slowly."""
        b, step, inner = frame.b, 2 * self._lanes, len(frame.kernel.loops) - 1
        part, block = (stop - start) // strands & -step, step * _STEPS_PER_BLOCK // strands
        frame.hoist(self._sweep.roots(frame.kernel))
        with (
            b.loop(0, part, block, name="block") as first,
            self._block() as partials,
            b.loop(first, b.minimum(first + block, part), step) as at,
        ):
            for strand in range(strands):
                self._take_in(frame.vector(inner, part * strand + at + start, step), partials)
        self.run(frame, part * strands + start, stop)

    def _take_in(self, vector: SimdFrame, partials: Sequence[Sequence[Variable]]) -> None:
        if len(self._rows) > 1:
            vector.hoist(self._sweep.roots(vector.kernel))  # what the rows share
        for axes, running in zip(self._rows, partials):
            take_in(vector.child(axes), self._sweep, self.reducers, running)

    @contextmanager
    def _block(self) -> Iterator[list[list[Variable]]]:
        partials = [[reducer.start(self._lanes) for reducer in self.reducers] for _ in self._rows]
        yield partials
        for totals, running in zip(self._totals, partials):
            for reducer, total, partial in zip(self.reducers, totals, running):
                reducer.add(total, partial.get())

    def totals(self, row: int = 0) -> list[Val]:
        """Each reduction over all the stretches, still in its running type."""
        from ...codegen.lanes import fold

        return [fold(total.get(), 1, reducer.combine) for reducer, total in zip(self.reducers, self._totals[row])]
