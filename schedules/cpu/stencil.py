"""Contractions that slide a few weights over an image that no other weights use, as depthwise convolution does.

There is nothing to pack or to share, so a tile of rows and vectors reads the image where it lies, tap by tap.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import accesses, count, points
from ..base import Launch, Params, Phase, Schedule, ceil_divide, round_up
from ..contraction import dot_of, epilogue
from .common import FEWEST_LANES, each_point, next_block, prefetch_along, threads_for, updates_in_place
from .matmul_dataflow import is_plain_load, source_of, tile_lanes
from .spans import at_origin

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel, SimdFrame
    from ...codegen.values import Val

_SUMS_IN_FLIGHT = 8
_MAX_SHARERS = 4  # with more outputs to an image, a matrix product's tile saves loads
_MAX_PRODUCTS = 256  # for all the outputs at one place
_POINTS_PER_TASK = 4096
_ROWS_AHEAD = 16


def sliding_operand(kernel: Kernel) -> int | None:
    """The dot's operand that is the image, if the kernel is a stencil."""
    dot, depth = kernel.body[dot_of(kernel)], count(kernel, kernel.reduced)
    # The last tiles overlap those before, so nothing may be updated in place.
    if len(kernel.kept) < 2 or not dot.dtype.is_float or updates_in_place(kernel):
        return None
    inner = kernel.kept[-1]
    width = kernel.loops[inner].extent
    for image, weights in (dot.args, dot.args[::-1]):
        if width < FEWEST_LANES or inner in kernel.axes_of[weights]:
            continue
        if not is_plain_load(kernel, source_of(kernel, image)):
            continue
        index = _index_of(kernel, image)
        sharers = count(kernel, set(kernel.kept) - kernel.axes_of[image])
        slides = any(0 < abs(kernel.stride(index, axis)) < width for axis in kernel.reduced)
        if slides and kernel.stride(index, inner) in (1, 2) and sharers <= min(_MAX_SHARERS, _MAX_PRODUCTS // depth):
            return int(image)
    return None


def _index_of(kernel: Kernel, image: int) -> int:
    return kernel.body[source_of(kernel, image)].args[0]


class Stencil(Schedule):
    """Parameters: the `vectors` across a tile, and `threads`."""

    name = "stencil"

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        return bool(kernel.find("dot")) and sliding_operand(kernel) is not None

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        height, width = (kernel.loops[axis].extent for axis in kernel.kept[-2:])

        def covered(vectors: int) -> int:
            tile = _tile_for(kernel, machine, vectors)
            return round_up(height, tile["rows"]) * round_up(width, vectors * tile["lanes"])

        vectors = min((2, 1, 4), key=covered)
        return {"vectors": vectors, "threads": threads_for(2 * points(kernel) / tile_lanes(kernel, machine), machine)}

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        return {"vectors": (1, 2, 4), "threads": sorted({1, max(1, machine.threads // 2), machine.threads})}

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        tile = _tile_for(kernel, machine, params["vectors"])
        height, width = (kernel.loops[axis].extent for axis in kernel.kept[-2:])
        rows = round_up(ceil_divide(_POINTS_PER_TASK, width), tile["rows"])
        tasks = count(kernel, kernel.kept[:-2]) * ceil_divide(height, rows) * ceil_divide(width, _POINTS_PER_TASK)
        return Launch(tile, [Phase(tasks, params["threads"], {"row_block": rows, "column_block": _POINTS_PER_TASK})])

    def slices(self, kernel: Kernel, launch: Launch) -> int:
        return count(kernel, kernel.kept[:-2])

    def is_fixed(self, kernel: Kernel, axis: int | None, weight: int) -> bool:
        return axis in (kernel.kept[-1], kernel.reduced[-1]) and abs(weight) <= 2

    def emit(self, code: CpuKernel, variant: Params) -> None:
        b, root, kernel, everything = code.b, code.frame, code.kernel, range(len(code.kernel.body))
        (*outer, down, across), lanes = kernel.kept, variant["lanes"]
        results = [access for access in accesses(kernel) if access.read is None]
        root.hoist(everything)
        with code.parallel() as task:
            task, left, right = next_block(task, root.extent(across), code.settings["column_block"])
            task, top, bottom = next_block(task, root.extent(down), code.settings["row_block"])
            plane = root.child(root.coordinates(outer, task))
            plane.hoist(everything)
            with (
                b.loop(top, bottom, variant["rows"], name="row") as row,
                b.loop(left, right, variant["vectors"] * lanes, name="column") as column,
            ):
                # Past an edge, step back to the last row or the last whole vector.
                rows = [b.minimum(row + ahead, bottom - 1) for ahead in range(variant["rows"])]
                columns = [
                    b.minimum(column + i * lanes, root.extent(across) - lanes) for i in range(variant["vectors"])
                ]
                sums = b.local_array(len(rows) * len(columns) * lanes, _sum_type(kernel))
                for cell, total in enumerate(_tile_sums(plane, variant, rows, columns)):
                    sums.store(cell * lanes, total)
                with b.loop(0, b.minimum(bottom - row, len(rows)), name="line") as line:
                    frame = plane.child({down: row + line})
                    frame.hoist(epilogue(kernel))
                    for position, first in enumerate(columns):
                        vector = frame.vector(across, first, lanes)
                        vector.bind(dot_of(kernel), sums.load((line * len(columns) + position) * lanes, lanes))
                        vector.store_all(kernel.stores)
                        prefetch_along(vector, results, down, _ROWS_AHEAD)


def _tile_for(kernel: Kernel, cpu: Cpu, vectors: int) -> dict[str, int]:
    image, inner = sliding_operand(kernel), kernel.kept[-1]
    assert image is not None
    lanes = min(tile_lanes(kernel, cpu), 1 << kernel.loops[inner].extent.bit_length() - 1)
    stride = int(kernel.stride(_index_of(kernel, image), inner))
    rows = _SUMS_IN_FLIGHT // (stride * vectors)
    return {"image": image, "lanes": lanes, "stride": stride, "rows": rows, "vectors": vectors}


def _sum_type(kernel: Kernel) -> str:
    from ...codegen.scalars import register_type

    return register_type(kernel.body[dot_of(kernel)].dtype)


def _tile_sums(plane: SimdFrame, variant: Params, rows: Sequence[Val], columns: Sequence[Val]) -> list[Val]:
    """A vector for each row and column, row by row.

    With a stride of 2 the places in between are summed too, and dropped: that takes one shuffle, not one for each tap.
    """
    from ...codegen.simd import Ramp

    b, kernel, lanes, image = plane.b, plane.kernel, variant["lanes"], variant["image"]
    (down, across), operands = kernel.kept[-2:], kernel.body[dot_of(kernel)].args
    weights, index, buffer = sum(operands) - image, _index_of(kernel, image), kernel.buffer_of(source_of(kernel, image))
    shifts = (0, lanes - 1)[: variant["stride"]]  # the second vector ends on the last place wanted
    origin = at_origin(plane, kernel.reduced)
    cells = []
    for row in rows:
        for first in columns:
            start = origin.child({down: row, across: first}).value(index)
            shifted = plane.with_array(buffer, start)
            cells.append((row, shifted, [b.variable(b.spread(0, lanes, _sum_type(kernel))) for _ in shifts]))
    with each_point(plane, kernel.reduced) as (tap, _):
        offset = sum(tap.axes[axis] * plane.number(kernel.stride(index, axis)) for axis in kernel.reduced)
        tap.hoist([weights])
        for row, shifted, totals in cells:
            weight = tap.child({down: row}).value(weights)
            for shift, total in zip(shifts, totals):
                vector = shifted.vector(across, columns[0], lanes)
                vector.bind(index, Ramp(offset + shift, 1))
                total.set(b.fma(weight, vector.full(image), total.get()))
    picks = range(lanes) if len(shifts) == 1 else [*range(0, lanes, 2), *range(lanes + 1, 2 * lanes, 2)]
    return [b.shuffle([total.get() for total in totals], picks) for _, _, totals in cells]
