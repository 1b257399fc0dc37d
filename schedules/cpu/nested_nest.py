"""The loop nest of a nested contraction.

for each task, a block of one batch's rows:
    pack all keys and values
    for each strip of rows, as many as one or two vectors have lanes:
        leave out the keys at both ends that a mask hides from all of them
        for each block of keys:
            take the inner products, turn them into weights, and add the weighted values      (all in the L1 cache)
        store the strip's sums

A running softmax rescales the sums whenever a block has a larger score. Other weights that need a reduction along the
keys are computed exactly as written: the strip's inner products are kept for all keys, and swept once for each level.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ...codegen import scalars
from ...codegen.simd import CpuKernel, SimdFrame
from ...codegen.values import Int, Val
from ..base import Params
from ..nested import Hiding, Softmax, Sweep, hiding_of, softmax_of, sweeps_of, weights_of
from ..reducer import Reducer
from .common import next_block
from .nested_form import holds_whole_rows, is_running
from .nested_tiles import Peak, Tiles

_MODERATE = 2.0**32  # a scaled sum of products of such numbers is far from overflow


def emit_nest(code: CpuKernel, variant: Params) -> None:
    b, root, tiles = code.b, code.frame, Tiles(code, variant)
    roles, lanes, strip = tiles.roles, variant["lanes"], variant["strip"]
    hiding = hiding_of(code.kernel, roles)
    root.hoist(range(len(code.kernel.body)))
    with code.parallel() as task:
        task, start, stop = next_block(task, root.extent(roles.rows), code.settings["row_block"])
        frame, peak = root.child(root.coordinates(roles.batch(code.kernel), task)), Peak(tiles.filled(0, lanes))
        frame.hoist(range(len(code.kernel.body)))
        tiles.pack_keys(frame, _noting(peak, hiding))
        edge = stop - lanes if variant["has_edge"] else stop
        with b.loop(start, edge, strip, name="strip") as top:
            _Strip(tiles, frame.child(), top, strip, hiding, peak).emit()
        if variant["has_edge"]:
            with b.loop(start + (edge - start + (strip - 1) & -strip), stop, lanes, name="edge") as top:
                _Strip(tiles, frame.child(), top, lanes, hiding, peak).emit()


def _noting(peak: Peak, hiding: Hiding | None) -> Callable[[Val], Val]:
    return peak.add if hiding else lambda value: value


class _Strip:
    """`first` and `stop` bound the keys that it visits."""

    def __init__(self, tiles: Tiles, frame: SimdFrame, top: Val, size: int, hiding: Hiding | None, peak: Peak) -> None:
        self.tiles, self.b, self.kernel, self.roles = tiles, tiles.b, tiles.kernel, tiles.roles
        self.frame, self.top, self.size = frame, top, size
        self.count = self.b.minimum(frame.extent(self.roles.rows) - top, size)
        self.line = frame.vector(self.roles.rows, top, size, self.count)
        self.line.hoist([weights_of(self.kernel)])
        self.inner = [each.ref for each in tiles.products]
        self.first, self.stop = self.b.const(0, "int64"), frame.extent(self.roles.keys)
        peak = Peak(peak.value)
        tiles.pack_rows(frame, top, size, _noting(peak, hiding))
        if hiding:
            self._trim(hiding, peak)

    def emit(self) -> None:
        if is_running(self.kernel):
            softmax = softmax_of(self.kernel)
            assert softmax is not None
            self._run(softmax)
        else:
            self.tiles.clear_sums(self.size)
            held, sweeps = self.inner, sweeps_of(self.kernel)
            for sweep in sweeps:
                self._sweep(sweep, held, is_first=sweep is sweeps[0])
                held = sweep.holds
        self._store()

    def _at_key(self, key: Val, held: Sequence[int] = (), place: Int = 0) -> SimdFrame:
        """The frame for one key, in which the slots at `place` give the `held` values."""
        point = self.line.child({self.roles.keys: key})
        for ref, packed in self.tiles.matrices.items():
            value = packed.load(key * self.size, self.size)
            point.bind(ref, value > 0 if self.kernel.body[ref].dtype.kind == "b" else value)
        for ref, slot in zip(held, self.tiles.slots):
            point.bind(ref, slot.load(place * self.size, self.size))
        return point

    def _trim(self, hiding: Hiding, peak: Peak) -> None:
        """One key always stays. So do all beside an infinity or a NaN, which no weight of zero would hide."""
        b, zero = self.b, self.tiles.filled(0, self.size)

        def is_hidden(key: Val) -> Val:
            point = self._at_key(key)
            point.known.update(dict.fromkeys(self.inner, zero))
            hidden = point.full(hiding.exponent).equals(-math.inf)
            if hiding.power is not None:
                point.bind(hiding.power, zero)
                hidden &= point.full(weights_of(self.kernel)).equals(0)
            return ~b.any(~hidden & (b.ramp(0, 1, self.size, "int32") < self.count.to("int32")))

        first, last = b.variable(self.first), b.variable(self.stop - 1)
        with b.when(peak.is_below(_MODERATE)):
            for end, step in ((last, -1), (first, 1)):
                with b.while_(lambda end=end: (first.get() < last.get()) & is_hidden(end.get())):  # type: ignore[misc]
                    end.set(end.get() + step)
        self.first, self.stop = first.get(), last.get() + 1

    @contextmanager
    def _blocks(self, multiplies: bool = True) -> Iterator[tuple[Val, Val, Int]]:
        """For each block of keys: the first, their number, and their place in the slots."""
        b, tiles, length = self.b, self.tiles, self.tiles.settings["key_block"]
        with b.loop(self.first, self.stop, length, name="block") as first:
            count, place = b.minimum(self.stop - first, length), first if holds_whole_rows(self.kernel) else 0
            for product, slot in zip(tiles.products if multiplies else (), tiles.slots):
                tiles.multiply(product, first, count, self.size, slot, place)
            yield first, count, place

    def _sweep(self, sweep: Sweep, held: Sequence[int], is_first: bool) -> None:
        b, size, reducers = self.b, self.size, [Reducer(self.line, ref) for ref in sweep.reductions]
        totals = [reducer.start(size, wide=True) for reducer in reducers]
        with self._blocks(multiplies=is_first) as (first, count, place):
            parts = [reducer.start(size) for reducer in reducers]
            with b.loop(0, count, name="key") as key:
                point = self._at_key(first + key, held, key + place)
                for reducer, part in zip(reducers, parts):
                    reducer.add(part, point.full(self.kernel.body[reducer.ref].args[0]))
                for value, slot in zip([point.full(ref) for ref in sweep.holds], self.tiles.slots):
                    slot.store((key + place) * size, value)
            for reducer, total, part in zip(reducers, totals, parts):
                reducer.add(total, part.get())
            if not reducers:
                self.tiles.add_values(first, count, size, place)
        for reducer, total in zip(reducers, totals):
            self.line.bind(reducer.ref, reducer.result(total.get()))
        self.line.hoist([weights_of(self.kernel)])

    def _run(self, softmax: Softmax) -> None:
        """Sums that are not finite are taken again, from the finished weights.

        So they overflow only where those of the plain softmax do, and an infinite value meets the same zeros.
        """
        b, tiles, size, slot = self.b, self.tiles, self.size, self.tiles.slots[0]
        largest, total, sum_so_far = (b.variable(tiles.filled(start, size)) for start in (-math.inf, 0, 0))
        pending = b.variable(b.const(True, "bool"))
        with b.loop(0, 2, name="attempt") as attempt, b.when(pending.get()):
            tiles.clear_sums(size)
            finished = self.line.given({softmax.largest: largest.get(), softmax.total: total.get()})
            finished.raw(softmax.share)
            sum_so_far.set(0)
            with self._blocks() as (first, count, _):
                before = largest.get()
                with b.loop(0, count, name="key") as key:
                    score = self._at_key(first + key, self.inner, key).full(softmax.score)
                    slot.store(key * size, score)
                    largest.set(b.maximum(score, largest.get()))  # a NaN shows in the total instead
                shift = b.select(largest.get().equals(-math.inf), 0, largest.get())
                part, decay = b.variable(tiles.filled(0, size)), self._exp(before - shift)
                with b.loop(0, count, name="key") as key:
                    weight = self._exp(slot.load(key * size, size) - shift)
                    slot.store(key * size, weight)
                    part.set(part.get() + weight)
                sum_so_far.set(b.fma(sum_so_far.get(), decay, part.get()))
                with b.loop(0, count * attempt, name="key") as key:
                    point = finished.given({softmax.power: slot.load(key * size, size)})
                    slot.store(key * size, point.full(weights_of(self.kernel)))
                tiles.add_values(first, count, size, 0, decay)
            with b.when(attempt.equals(0)):
                total.set(sum_so_far.get())
                share = self.line.given({softmax.largest: largest.get(), softmax.total: total.get()}).full(
                    softmax.share
                )
                peak = Peak(tiles.filled(0, size))
                with tiles.each_column() as column:
                    tiles.sums.store(column * size, peak.add(tiles.sums.load(column * size, size) * share))
                pending.set(~peak.is_below(math.inf))
        self.line.bind(softmax.largest, largest.get())
        self.line.bind(softmax.total, total.get())

    def _exp(self, x: Val) -> Val:
        return scalars.compute("exp_nonpositive", self.kernel.body[self.tiles.mix].dtype, x)

    def _store(self) -> None:
        b, tiles, kernel = self.b, self.tiles, self.kernel
        needed = kernel.needed((ref for store in kernel.stores for ref in store.values), [tiles.mix])
        statistics = {ref: b.local_array(self.size, tiles.dtype) for ref in kernel.find("reduce") if ref in needed}
        for ref, array in statistics.items():
            array.store(0, self.line.full(ref))
        with tiles.each_row_of_sums(self.size, self.count) as (row, at):
            line = self.frame.child({self.roles.rows: self.top + row})
            line.known.update({ref: array.load(row) for ref, array in statistics.items()})

            def store(vector: SimdFrame, first: Val) -> None:
                vector.bind(tiles.mix, tiles.turned.load(at + first, vector.lanes))
                vector.store_all(kernel.stores)

            line.sweep(self.roles.columns, 0, line.extent(self.roles.columns), tiles.lanes, 1, store)
