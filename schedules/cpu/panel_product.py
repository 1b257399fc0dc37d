"""Contractions whose right operand was packed ahead of time: the products and convolutions of a frozen network."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...ir.costs import cost_of
from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import count, points
from ..base import Launch, Params, Phase, Schedule, ceil_divide, round_up
from ..contraction import dot_of, epilogue, span_for
from .common import LINE_BYTES, threads_for
from .panel_form import PanelForm, fits_panels, form_of, without_panel_count
from .panel_tiles import Tiling, lanes_of, lines_ahead, tallest_tile, unrolled_steps

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel

_TASKS_PER_THREAD = 8
_MOST_STREAMS = 4
_SHALLOW = 256  # steps; with more, it costs next to nothing to set the sums aside for the epilogue
_CHEAP_EPILOGUE = 40
_MOST_WAITING_TILES = 64
_MOST_COLUMNS = 256  # a tile's sums for them wait in the L1 cache for the epilogue


class PanelProduct(Schedule):
    """`block_kib` of weights stay in the cache while the rows pass. The epilogue may run `at_once` on each tile."""

    name = "panels"

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        return fits_panels(kernel)

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        threads = threads_for(points(kernel) / lanes_of(kernel.body[dot_of(kernel)].dtype, machine), machine)
        is_shallow = count(kernel, kernel.reduced) <= _SHALLOW
        return {"block_kib": machine.l2_bytes // 4096, "prefetch": 1, "at_once": int(is_shallow), "threads": threads}

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        return {
            "block_kib": tuple(machine.l2_bytes // share // 1024 for share in (32, 16, 8, 4, 2)),
            "prefetch": (0, 1),
            "at_once": (0, 1),
            "threads": sorted({1, max(1, machine.threads // 2), machine.threads}),
        }

    def generic(self, kernel: Kernel) -> tuple[Kernel, list[int]]:
        return super().generic(without_panel_count(kernel))

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        form, dtype, threads = form_of(kernel), kernel.body[dot_of(kernel)].dtype, params["threads"]
        slices = params.get("slices", 1)  # of the rows, each with tiles and tasks of its own
        rows, depth, run = count(kernel, form.rows) // slices, count(kernel, kernel.reduced), kernel.loops[-1].extent
        panels = count(kernel, form.groups) * ceil_divide(count(kernel, form.columns), form.width)
        tiling = Tiling.of(rows, tallest := tallest_tile(form.width, dtype, machine))
        step_bytes = form.width * kernel.body[form.panel].dtype.itemsize
        is_large = panels * depth * step_bytes > machine.l2_bytes // 4
        # A few rows only wait for the weights, and the processor fetches several streams of those faster than one.
        abreast = max(1, min(tallest // rows, _MOST_STREAMS)) if is_large and not form.groups else 1
        cached = params["block_kib"] * 1024 // (depth * step_bytes) if abreast == 1 else panels
        most_panels = max(1, min(cached, _MOST_COLUMNS // form.width))
        tile_block, panel_block = _task_shape(
            tiling, panels, most_panels, form.width, depth * dtype.itemsize, machine, threads if slices == 1 else 1
        )
        panel_block = round_up(panel_block, abreast)
        blocks = depth * step_bytes // (params["block_kib"] * 1024) if tiling.tiles > 1 and panel_block == 1 else 0
        in_blocks = blocks > 1
        if in_blocks:
            tile_block = ceil_divide(tiling.tiles, ceil_divide(tiling.tiles, min(tile_block, _MOST_WAITING_TILES)))
        tasks = slices * ceil_divide(tiling.tiles, tile_block) * ceil_divide(panels, panel_block)

        index, *conditions = kernel.body[form.load].args
        reached = 1 + sum(
            kernel.stride(index, axis) * (kernel.loops[axis].extent - 1) for axis in (*form.groups, kernel.reduced[-1])
        )
        unroll, pitch = unrolled_steps(run), (panel_block + 1) * form.width
        regions = {
            "sums": (tile_block if in_blocks else 1) * tiling.height * pitch * dtype.itemsize,
            "lines": depth // run * tiling.height * 8,
            "zeros": reached * dtype.itemsize * bool(conditions),
        }
        settings = scratch_layout(regions) | {
            "slice_rows": rows,
            "tiles": tiling.tiles,
            "tall": tiling.tall,
            "tile_block": tile_block,
            "panel_block": panel_block,
            "depth_block": round_up(ceil_divide(depth, max(blocks, 1)), unroll),
            "pitch": pitch,
            "zero_count": reached,
            "pace": ceil_divide(step_bytes * unroll, tile_block),
        }
        asks_ahead = params["prefetch"] and is_large and abreast == 1
        variant = {
            "abreast": abreast,
            "in_blocks": int(in_blocks),
            "lanes": min(lanes_of(dtype, machine), form.width & -form.width),
            "height": tiling.height,
            "has_short": int(tiling.has_short),
            "unroll": unroll,
            "lines_ahead": lines_ahead(step_bytes, unroll, tile_block) * asks_ahead,
            "left_merged": span_for(kernel, kernel.needed([form.load]), form.rows).merged,
            "rows_merged": span_for(kernel, epilogue(kernel), form.rows).merged,
        }
        variant |= epilogue_variant(kernel, form, variant["lanes"])
        variant["at_once"] = int(params["at_once"] and _may_finish_in_registers(kernel, form, variant))
        return Launch(variant, [Phase(tasks, threads, settings)], threads * settings["worker_bytes"])

    def slices(self, kernel: Kernel, launch: Launch) -> int:
        return count(kernel, form_of(kernel).rows) // launch.phases[0].settings["slice_rows"]

    def possible_slices(self, kernel: Kernel, launch: Launch, machine: Cpu) -> int:
        """Each slice reads all the weights, so those have to stay in the cache."""
        form = form_of(kernel)
        weights = count(kernel, (*form.groups, *form.columns, *kernel.reduced)) * kernel.body[form.panel].dtype.itemsize
        return count(kernel, form.rows) if weights <= machine.l2_bytes // 4 else 1

    def emit(self, code: CpuKernel, variant: Params) -> None:
        from .panel_nest import ProductNest

        ProductNest(code, variant).emit()


def _may_finish_in_registers(kernel: Kernel, form: PanelForm, variant: Params) -> bool:
    """The epilogue is then written out for each of a tile's vectors."""
    if not form.rows or variant["abreast"] > 1 or variant["in_blocks"]:
        return False
    is_one_run = variant["rows_merged"] + variant["columns_merged"] == len(kernel.kept)
    is_cheap = sum(cost_of(kernel.body[ref].op) for ref in epilogue(kernel)) <= _CHEAP_EPILOGUE
    return is_one_run and is_cheap and count(kernel, form.columns) % form.width == 0


def scratch_layout(regions: Mapping[str, int]) -> dict[str, int]:
    """Settings that say where each region of so many bytes lies in a thread's scratch space."""
    settings, end = {}, 0
    for name, nbytes in regions.items():
        settings[f"{name}_at"], end = end, end + round_up(nbytes + LINE_BYTES, 2 * LINE_BYTES)
    return settings | {"worker_bytes": end}


def epilogue_variant(kernel: Kernel, form: PanelForm, lanes: int) -> dict[str, int]:
    """`whole_vectors` at a time cover every run of columns; with none, runs end under a mask."""
    span = span_for(kernel, epilogue(kernel), form.groups + form.columns)
    lengths = count(kernel, span.run), count(kernel, form.columns), form.width
    whole = next((vectors for vectors in (2, 1) if not any(length % (vectors * lanes) for length in lengths)), 0)
    return {"columns_merged": span.merged, "whole_vectors": whole}


def _task_shape(
    tiling: Tiling, panels: int, most_panels: int, width: int, row_bytes: int, cpu: Cpu, threads: int
) -> tuple[int, int]:
    """The tiles and the panels of a task. Threads split the larger operand, and each reads all of the other."""
    wanted = _TASKS_PER_THREAD * threads if threads > 1 else 1

    def blocks(extent: int, fewest: int, others: int) -> int:
        """At least `fewest`, and if that is few, as many as the threads can share evenly."""
        number = max(fewest, ceil_divide(wanted, others))
        return min(extent, number if others % threads == 0 or number == 1 else round_up(number, threads))

    column_blocks = ceil_divide(panels, most_panels)
    if tiling.tiles * tiling.height < panels * width:
        column_blocks = blocks(panels, column_blocks, 1)
        column_blocks = ceil_divide(panels, ceil_divide(panels, column_blocks))
        row_blocks = 1 if column_blocks >= wanted // 2 else blocks(tiling.tiles, 1, column_blocks * 2)
    else:
        cached_tiles = max(8, cpu.l2_bytes // 2 // (row_bytes * tiling.height))
        row_blocks = blocks(
            tiling.tiles, ceil_divide(tiling.tiles, cached_tiles) if column_blocks > 1 else 1, column_blocks
        )
    return ceil_divide(tiling.tiles, row_blocks), ceil_divide(panels, column_blocks)
