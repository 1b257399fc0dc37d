"""Contractions: blocks for the caches and for the threads. `matmul_nest` has the loops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

from ...ir.costs import cost_of
from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import count
from ..base import Launch, Params, Phase, Schedule, ceil_divide, round_up
from ..contraction import dot_of, epilogue
from .common import LINE_BYTES, SHORT_STRIDE, threads_for
from .matmul_layout import ALONG_ROWS, IN_PLACE, Choice, Estimate, Layout, estimates, reach, tile_lanes

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel

_DEPTH_BLOCK = 512
_STREAMS = 8  # rows of an operand in place that are read side by side; the prefetchers follow no more
_MAX_ROW_BLOCK = 1056  # bounds a thread's partial sums
_STRIP_ROWS = 48  # a multiple of every tile's height and of every vector's lanes
_CACHE_SET_PERIOD = 4096  # bytes
_TASK_CYCLES = 300
_LATE_SHARE = 0.2  # how far behind a thread tends to fall, in tasks; it makes smaller tasks worth something
_FEW_SUMS = 1 << 14
_DEPTH_PER_PART = 1024
_MAX_PARTS = 16


class Matmul(Schedule):
    """The order of a sum does not depend on the number of threads."""

    name = "matmul"

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        return bool(kernel.find("dot"))

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        choice, estimate = min(estimates(kernel, machine).items(), key=lambda item: item[1].total)
        return {
            **choice._asdict(),
            "tile_rows": estimate.tile[0],
            "tile_vectors": estimate.tile[1],
            "depth_block": _depth_block(kernel, machine, estimate.layout),
            "panel_kib": machine.l2_bytes // 2048,
            "prefetch": 1,
            "threads": threads_for(estimate.total, machine),
        }

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        choices = estimates(kernel, machine)
        return {
            "swapped": sorted({choice.swapped for choice in choices}),
            "packed": sorted({choice.packed for choice in choices}),
            "tile_rows": (2, 4, 6, 8),
            "tile_vectors": (1, 2, 3, 4) if machine.isa.vector_registers >= 32 else (1, 2, 3),
            "depth_block": (8, 16, 32) * any(not choice.packed for choice in choices) + (128, 256, 384, 512, 768, 1024),
            "panel_kib": tuple(machine.l2_bytes * eighths // 8192 for eighths in (1, 2, 4, 6, 8)),
            "prefetch": (0, 1),
            "threads": sorted({1, max(1, machine.threads // 2), machine.threads}),
        }

    def is_fixed(self, kernel: Kernel, axis: int | None, weight: int) -> bool:
        return axis in (kernel.kept[-1], kernel.reduced[-1]) and abs(weight) <= SHORT_STRIDE // 2

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        found = estimates(kernel, machine)
        estimate = found.get(Choice(params["swapped"], params["packed"])) or found[Choice(params["swapped"], 1)]
        layout, threads, lanes = estimate.layout, params["threads"], tile_lanes(kernel, machine)
        batch, rows, columns, depth = sizes = layout.roles.sizes(kernel)
        itemsize, width = kernel.body[dot_of(kernel)].dtype.itemsize, lanes * params["tile_vectors"]

        parts = _depth_parts(count(kernel, kernel.kept), depth)
        part_depth = ceil_divide(depth, parts)
        depth_block = _even_block(part_depth, params["depth_block"], 8)
        # Per column, a packed block has its panel in the cache, and one in place only its sums.
        cached = round_up(rows, 32) if layout.right.along == IN_PLACE else max(depth_block, 256)
        widest = max(width, params["panel_kib"] * 1024 // (cached * itemsize) // width * width)
        row_block, column_block = _task_blocks(estimate, sizes, parts, (params["tile_rows"], width), widest, threads)
        blocks = batch * ceil_divide(rows, row_block) * ceil_divide(columns, column_block)

        is_straight = ALONG_ROWS not in (layout.left.along, layout.sums.along)
        strip_rows = 2 * params["tile_rows"] if is_straight else _STRIP_ROWS
        line = LINE_BYTES // itemsize
        pitch = (
            ceil_divide(column_block + lanes, line) | 1
        ) * line  # an odd number of lines spreads rows over the cache
        keeps_sums = depth > depth_block
        sums_bytes = (
            (round_up(row_block if keeps_sums else min(row_block, strip_rows), params["tile_rows"]) + lanes)
            * pitch
            * itemsize
        )
        regions = {
            "left": (depth_block + lanes) * (8 if layout.left.along == IN_PLACE else (strip_rows + lanes) * itemsize),
            "right": (depth_block + lanes) * (8 if layout.right.along == IN_PLACE else column_block * itemsize),
            "turned": (layout.sums.along == ALONG_ROWS) * (column_block + 1) * strip_rows * itemsize,
            "sums": (parts == 1) * sums_bytes,
        }
        settings, worker_bytes, row_stride = {}, 0, _row_stride(kernel, layout)
        for name, nbytes in regions.items():
            settings[f"{name}_at"], worker_bytes = worker_bytes, worker_bytes + round_up(nbytes, 2 * LINE_BYTES)
        settings |= {
            "worker_bytes": worker_bytes,
            "row_block": row_block,
            "column_block": column_block,
            "depth_block": depth_block,
            "part_depth": part_depth,
            "pitch": pitch,
            "kept_pitch": pitch * keeps_sums,
            "parts": parts,
            "parts_at": threads * worker_bytes,
            "part_size": sums_bytes // itemsize,
            "joining": 0,
            # Rows that share their cache sets would push out those in use.
            "next_tile": row_stride * params["tile_rows"] if row_stride * itemsize % _CACHE_SET_PERIOD else 0,
        }
        phases = [Phase(blocks * parts, threads, settings)]
        if parts > 1:
            phases.append(Phase(blocks, threads, settings | {"joining": 1}))
        cost = sum(cost_of(kernel.body[ref].op) for ref in epilogue(kernel))
        variant = {
            **layout.encoded(),
            **{name: params[name] for name in ("tile_rows", "tile_vectors")},
            "prefetch": int(params["prefetch"] and row_stride != 0),
            "lanes": lanes,
            "strip_rows": strip_rows,
            "unroll": 1 if cost > 200 else 2,
            "in_parts": int(parts > 1),
        }
        return Launch(variant, phases, threads * worker_bytes + (parts > 1) * blocks * parts * sums_bytes)

    def slices(self, kernel: Kernel, launch: Launch) -> int:
        batch = Layout.decoded(launch.variant).roles.batch
        return count(kernel, takewhile(batch.__contains__, kernel.kept)) if len(launch.phases) == 1 else 1

    def emit(self, code: CpuKernel, variant: Params) -> None:
        from .matmul_nest import Nest

        Nest(code, variant).emit()


def _depth_block(kernel: Kernel, cpu: Cpu, layout: Layout) -> int:
    if layout.right.along == IN_PLACE:
        reached = reach(kernel, layout.roles.right, kernel.reduced)
        if reached > max(cpu.l1_bytes, count(kernel, kernel.reduced) * 8 * LINE_BYTES):
            return _STREAMS
    if layout.left.along == ALONG_ROWS:  # each tile reads from all over the strip, so that has to fit the L1 cache
        return cpu.l1_bytes * 3 // 4 // (_STRIP_ROWS * max(4, kernel.body[dot_of(kernel)].dtype.itemsize))
    # Shallower panels can be wider, and the left operand is packed once for each block of them.
    return _DEPTH_BLOCK if layout.left.along == IN_PLACE else _DEPTH_BLOCK // 2


def _row_stride(kernel: Kernel, layout: Layout) -> int:
    """For a packed right operand and a left one in place with each row in one piece, how far apart those are."""
    roles, left = layout.roles, layout.left
    if left.along != IN_PLACE or layout.right.along == IN_PLACE or left.depth_merged < len(kernel.reduced):
        return 0
    return int(kernel.stride(kernel.body[roles.left].args[0], roles.rows[-1])) if roles.rows else 0


def _depth_parts(sums: int, depth: int) -> int:
    """A few long sums are cut into parts, which threads share and a second phase joins."""
    parts = min(depth // _DEPTH_PER_PART, _MAX_PARTS) if sums <= _FEW_SUMS else 1
    return 1 << max(parts, 1).bit_length() - 1


def _even_block(extent: int, largest: int, multiple: int) -> int:
    """A block size of about `largest` at most that leaves no small block at the end."""
    return round_up(ceil_divide(extent, ceil_divide(extent, largest)), multiple)


def _task_blocks(
    estimate: Estimate, sizes: Sequence[int], parts: int, tile: tuple[int, int], widest: int, threads: int
) -> tuple[int, int]:
    """The rows and columns of a task. Each task packs for itself, so sharing work evenly costs repeated packing."""
    batch, rows, columns, _ = sizes

    def block_sizes(extent: int, largest: int, multiple: int, others: int) -> list[int]:
        """For the fewest blocks, and for as many as give each thread a few tasks."""
        fewest = ceil_divide(extent, largest)
        counts = {*range(fewest, fewest + 3), *(max(threads * each // others, fewest) for each in (1, 2, 4, 8))}
        return sorted({round_up(ceil_divide(extent, blocks), multiple) for blocks in counts}, reverse=True)

    def cycles(block: tuple[int, int]) -> float:
        row_blocks, column_blocks = ceil_divide(rows, block[0]), ceil_divide(columns, block[1])
        tasks = batch * parts * row_blocks * column_blocks
        share = min(block[0] / rows, 1) * min(block[1] / columns, 1) * row_blocks * column_blocks
        rereading = batch * rows * sizes[3] / 8 * column_blocks
        work = (estimate.multiply + estimate.sums) * share + estimate.right * row_blocks + rereading
        work += estimate.left * column_blocks / ceil_divide(columns, widest)
        return (work / tasks + _TASK_CYCLES) * (ceil_divide(tasks, threads) + _LATE_SHARE * (threads > 1))

    row_multiple = 24 if rows > 96 else tile[0]  # whole vectors too, where they run along the rows
    widths = {width for others in (1, 4, 16) for width in block_sizes(columns, widest, tile[1], batch * parts * others)}
    blocks = (
        (height, width)
        for width in sorted(widths, reverse=True)
        for height in block_sizes(rows, _MAX_ROW_BLOCK, row_multiple, batch * parts * ceil_divide(columns, width))
    )
    return min(blocks, key=cycles)
