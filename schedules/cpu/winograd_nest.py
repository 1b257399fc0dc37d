"""The loop nest of Winograd's convolution. Nothing but its inputs and its results leaves the caches.

for each task, a block of patches and of panels:
    transform each patch's 6 by 6 inputs into 36 planes
    for each panel:
        for each plane, for each tile of patches: multiply
        for each patch: transform its 36 sums into 4 by 4 results, and run the epilogue
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ...codegen.simd import CpuKernel, SimdFrame
from ...codegen.values import Int, Val
from ...ir.winograd import FAR, NEAR, PLANES, POINTS, RESULTS, TAPS
from ..base import Params
from ..contraction import epilogue
from .common import next_block
from .panel_nest import PanelCode, tap_address, write_zeros
from .spans import at_origin

_BYTES_AHEAD = 16 << 10
Transform = Callable[[Sequence[Val]], list[Val]]


def _transformed_inputs(d: Sequence[Val]) -> list[Val]:
    fma, near, far = d[0].builder.fma, NEAR * NEAR, FAR * FAR
    first, last = (fma(d[at], near * far, fma(d[at + 2], -near - far, d[at + 4])) for at in (0, 1))
    middle: list[Val] = []
    for point, other in ((NEAR, far), (FAR, near)):
        even, odd = fma(d[2], -other, d[4]), fma(d[1], -other, d[3])
        middle += fma(odd, point, even), fma(odd, -point, even)
    return [first, *middle, last]


def _results(m: Sequence[Val]) -> list[Val]:
    fma = m[0].builder.fma
    near, far, near_odd, far_odd = m[1] + m[2], m[3] + m[4], m[1] - m[2], m[3] - m[4]
    return [
        m[0] + near + far,
        fma(near_odd, NEAR, far_odd * FAR),
        fma(near, NEAR**2, far * FAR**2),
        fma(near_odd, NEAR**3, fma(far_odd, FAR**3, m[5])),
    ]


class WinogradNest(PanelCode):
    def __init__(self, code: CpuKernel, variant: Params, panel: int) -> None:
        super().__init__(code, variant)
        b, root = self.b, code.frame
        self.panel, self.run = panel, root.extent(self.kernel.reduced[-1])
        *self.outer, self.down, self.across = self.form.rows
        self.planes = b.array(self.scratch("planes"), self.dtype, "planes")
        self.halfway = b.local_array(PLANES * self.lanes, self.dtype)

    def emit(self) -> None:
        b, root, settings = self.b, self.code.frame, self.settings
        root.hoist(epilogue(self.kernel))
        groups = root.count(self.form.groups)
        write_zeros(self.code, self.scratch("zeros"), groups * self.run, self.dtype, self.lanes)
        with self.code.parallel() as task:
            task, first, last = next_block(task, groups * self.per_group, settings["panel_block"])
            _, top, bottom = next_block(task, settings["tiles"], settings["tile_block"])
            patches = self.first_row(top), self.first_row(bottom)
            start, stop = self.run * self.group_of(first), self.run * (self.group_of(last - 1) + 1)
            with self._each_patch(*patches) as (frame, number):
                self._transform_inputs(frame, start, stop, number * (stop - start) - start)
            b.compiler_barrier()
            with b.loop(first, last, name="panel") as panel:
                self._multiply(panel, top, bottom, self.run * self.group_of(panel) - start, stop - start)
                columns = self.first_column(panel), self.first_column(panel + 1)
                with self._each_patch(*patches) as (frame, number):
                    self._finish(frame, number * (PLANES * self.form.width), *columns)
            b.compiler_barrier()

    @contextmanager
    def _each_patch(self, start: Val, stop: Val) -> Iterator[tuple[SimdFrame, Val]]:
        """The frame at each patch's first result, and its number within the task."""
        b, root = self.b, self.code.frame
        wide, high = (b.ceil_divide(root.extent(axis), RESULTS) for axis in (self.across, self.down))
        with b.loop(start // wide, b.ceil_divide(stop, wide), name="band") as band:
            line = root.child({**root.coordinates(self.outer, band // high), self.down: band % high * RESULTS})
            ends = b.maximum(start - band * wide, 0), b.minimum(stop - band * wide, wide)
            with b.loop(*ends, name="patch") as patch:
                yield line.child({self.across: patch * RESULTS}), band * wide + patch - start

    def _transform_inputs(self, patch: SimdFrame, start: Val, stop: Val, at: Val) -> None:
        b, zeros, origin = self.b, self.scratch("zeros"), at_origin(patch, (*self.form.groups, *self.kernel.reduced))
        pixels, image = b.local_array(PLANES, "int64"), self.start_of(self.form.load)
        with b.loop(0, POINTS, name="down") as down:
            for across in range(POINTS):
                place = {self.down: patch.axes[self.down] + down, self.across: patch.axes[self.across] + across}
                rows, columns = (place[axis] < patch.extent(axis) + (TAPS - 1) for axis in place)
                address = tap_address(origin.child(place), self.form.load, image, zeros)
                pixels.store(down * POINTS + across, b.select(rows & columns, address, zeros))
        with b.loop(start, stop, self.lanes, name="channel") as wanted:
            first = b.minimum(wanted, stop - self.lanes)
            self._both_ways(
                _transformed_inputs,
                lambda place: b.array(pixels.load(place), self.dtype).load(first, self.lanes),
                lambda place, vector: self.planes.store(self.settings["plane"] * place + at + first, vector),
                POINTS,
            )

    def _both_ways(
        self, transform: Transform, load: Callable[[Val], Val], store: Callable[[Val, Val], None], size: int
    ) -> None:
        """From a square of 6 by 6 vectors to one of `size` by `size`. Both are counted row by row."""
        b, lanes = self.b, self.lanes
        with b.loop(0, POINTS, name="across") as across:
            for place, vector in enumerate(transform([load(across + place * POINTS) for place in range(POINTS)])):
                self.halfway.store((across + place * POINTS) * lanes, vector)
        with b.loop(0, size, name="down") as down:
            row = [self.halfway.load((down * POINTS + place) * lanes, lanes) for place in range(POINTS)]
            for place, vector in enumerate(transform(row)):
                store(down * size + place, vector)

    def _multiply(self, panel: Val, top: Val, bottom: Val, channel: Int, channels: Val) -> None:
        b, width = self.b, self.form.width
        plane_bytes, origin = self.run * (width * self.itemsize), self.first_row(top)
        start = self.start_of(self.kernel.body[self.panel].args[0]) + panel * PLANES * plane_bytes
        with b.loop(0, PLANES, name="plane") as plane:
            weights = start + plane * plane_bytes
            self.ahead.set(weights + b.maximum(plane_bytes, _BYTES_AHEAD))
            with b.loop(top, bottom, name="tile") as tile:
                first = self.first_row(tile) - origin
                inputs = (
                    self.scratch("planes")
                    + (plane * self.settings["plane"] + first * channels + channel) * self.itemsize
                )
                for height in self.each_height(self.first_row(tile + 1) - origin - first):
                    lines = [b.array(inputs + channels * (row * self.itemsize), self.dtype) for row in range(height)]
                    finish = functools.partial(self.set_aside, (first * PLANES + plane) * width, PLANES * width)
                    with self.tile(height, self.panel, finish) as add_run:
                        add_run(lines, 1, [weights], self.run)

    def _finish(self, patch: SimdFrame, at: Val, start: Val, stop: Val) -> None:
        b, width = self.b, self.form.width
        results = b.local_array(RESULTS * RESULTS * width, self.dtype)
        with b.loop(0, stop - start, self.lanes, name="column") as column:
            self._both_ways(
                _results,
                lambda place: self.sums.load(at + place * width + column, self.lanes),
                lambda place, vector: results.store(place * width + column, vector),
                RESULTS,
            )
        top, left = patch.axes[self.down], patch.axes[self.across]
        with (
            b.loop(0, b.minimum(patch.extent(self.down) - top, RESULTS), name="down") as down,
            b.loop(0, b.minimum(patch.extent(self.across) - left, RESULTS), name="across") as across,
        ):
            pixel = patch.child({self.down: top + down, self.across: left + across})
            self.finish_row(pixel, start, stop, results, (down * RESULTS + across) * width)
