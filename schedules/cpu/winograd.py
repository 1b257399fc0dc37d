"""Convolutions of 3 by 3 taps whose weights come with their Winograd form: a quarter of the multiplications."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...ir import dtypes
from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ...ir.winograd import PLANES, RESULTS, TAPS
from ..analysis import count, points
from ..base import Launch, Params, Phase, Schedule, ceil_divide, round_up
from .common import LINE_BYTES, threads_for
from .panel_form import fits_panels, form_of, lies_in_order, without_panel_count
from .panel_product import epilogue_variant, scratch_layout
from .panel_tiles import Tiling, lanes_of, lines_ahead, tallest_tile, unrolled_steps

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel

_ITEM_BYTES = 4
_GROUPED_COLUMNS = 64  # in one task; other groups share none of their inputs


def transformed_panel(kernel: Kernel) -> int:
    (marker,) = kernel.find("winograd")
    return kernel.body[marker].args[1]


class Winograd(Schedule):
    """A patch is 4 by 4 results, and a row of the 36 products. Parameters: the `tiles` of a task, and `threads`."""

    name = "winograd"

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        if not kernel.find("winograd") or not fits_panels(kernel):
            return False
        form, (*taps, channels) = form_of(kernel), kernel.reduced
        if [kernel.loops[axis].extent for axis in taps] != [TAPS, TAPS] or len(form.rows) < 2 or len(form.groups) > 1:
            return False
        index, *conditions = kernel.body[form.load].args
        for each in (index, *(kernel.body[condition].args[0] for condition in conditions)):
            strides = [kernel.stride(each, axis) for axis in (*form.rows[-2:], *taps)]
            if None in strides or strides[:2] != strides[2:]:
                return False
        run = kernel.loops[channels].extent
        is_one_run = [kernel.stride(index, axis) for axis in (channels, *form.groups)] in ([1], [1, run])
        fills_vectors = run >= lanes_of(dtypes.float32, machine)
        return (
            is_one_run and fills_vectors and lies_in_order(kernel, form, transformed_panel(kernel), [channels], PLANES)
        )

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        """The weights pass once for each task's patches, so more of them pay where the weights are far away."""
        form = form_of(kernel)
        weight_bytes = PLANES * _ITEM_BYTES * count(kernel, (*form.groups, *form.columns, kernel.reduced[-1]))
        tiles = 2 if weight_bytes <= 2 * machine.l2_bytes else 4 if weight_bytes <= machine.l3_bytes // 4 else 8
        return {"tiles": tiles, "threads": threads_for(points(kernel) / 3 / lanes_of(dtypes.float32, machine), machine)}

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        return {"tiles": (1, 2, 3, 4, 6, 8, 12), "threads": sorted({1, max(1, machine.threads // 2), machine.threads})}

    def generic(self, kernel: Kernel) -> tuple[Kernel, list[int]]:
        return super().generic(without_panel_count(kernel))

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        form, run, threads = form_of(kernel), kernel.loops[-1].extent, params["threads"]
        down, across = (ceil_divide(kernel.loops[axis].extent, RESULTS) for axis in form.rows[-2:])
        tiling = Tiling.of(
            count(kernel, form.rows[:-2]) * down * across, tallest_tile(form.width, dtypes.float32, machine)
        )
        groups, per_group = count(kernel, form.groups), ceil_divide(count(kernel, form.columns), form.width)
        row_blocks = round(tiling.tiles / params["tiles"]) or 1
        if row_blocks >= threads and not form.groups:
            row_blocks = round_up(row_blocks, threads)
        tile_block = ceil_divide(tiling.tiles, row_blocks)
        row_blocks = ceil_divide(tiling.tiles, tile_block)
        if form.groups:
            group_block = ceil_divide(_GROUPED_COLUMNS, count(kernel, form.columns))
            panel_block = group_block * per_group
        else:  # each block of panels transforms the inputs again, so there are only enough to keep the threads even
            is_even = row_blocks % threads == 0 or row_blocks > 4 * threads
            group_block, panel_block = 1, per_group if is_even else ceil_divide(per_group, threads)
        lanes, unroll = min(lanes_of(dtypes.float32, machine), form.width & -form.width), unrolled_steps(run)
        patches, line = tile_block * tiling.height, LINE_BYTES // _ITEM_BYTES
        plane = (ceil_divide(patches * group_block * run, line) | 1) * line  # an odd number of lines spreads the planes
        regions = {"sums": patches * PLANES * form.width, "planes": PLANES * plane, "zeros": groups * run}
        settings = scratch_layout({name: size * _ITEM_BYTES for name, size in regions.items()}) | {
            "tiles": tiling.tiles,
            "tall": tiling.tall,
            "tile_block": tile_block,
            "panel_block": panel_block,
            "plane": plane,
            "pace": ceil_divide(form.width * _ITEM_BYTES * unroll, tile_block),
        }
        variant = {
            "lanes": lanes,
            "height": tiling.height,
            "has_short": int(tiling.has_short),
            "unroll": unroll,
            "lines_ahead": lines_ahead(form.width * _ITEM_BYTES, unroll, tile_block),
            **epilogue_variant(kernel, form, lanes),
        }
        tasks = row_blocks * ceil_divide(groups * per_group, panel_block)
        return Launch(variant, [Phase(tasks, threads, settings)], threads * settings["worker_bytes"])

    def emit(self, code: CpuKernel, variant: Params) -> None:
        from .winograd_nest import WinogradNest

        WinogradNest(code, variant, transformed_panel(code.kernel)).emit()
