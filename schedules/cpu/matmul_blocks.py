"""Cuts a contraction into blocks, for the caches and for the threads."""

from __future__ import annotations

from typing import NamedTuple

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ...ir.sizes import hint, mapped, roughly
from ..analysis import count
from ..base import Params, ceil_divide, round_up
from ..contraction import dot_of
from .common import LINE_BYTES
from .matmul_dataflow import ALONG_ROWS, IN_PLACE, Dataflow, Estimate, reach, tile_lanes

_DEPTH_BLOCK = 512
_STREAMS = 8  # rows of an operand in place that are read side by side; the prefetchers follow no more
_MAX_ROW_BLOCK = 1056  # bounds a thread's partial sums
_TURNED_STRIP = 48  # for vectors along the rows: a multiple of every tile's height and of every vector's lanes
_TASK_CYCLES = 300
_LINE_CYCLES = 20  # to start on one row of a block
_LATE_SHARE = 0.2  # how far behind a thread tends to fall, in tasks; it makes smaller tasks worth something
_FEW_SUMS = 1 << 14
_DEPTH_PER_PART = 1024
_MAX_PARTS = 16


class Blocks(NamedTuple):
    row_block: int
    column_block: int
    depth_block: int
    parts: int  # a few long sums are cut into parts, which threads share and a second phase joins
    part_depth: int
    strip_rows: int


def default_depth_block(kernel: Kernel, cpu: Cpu, dataflow: Dataflow) -> int:
    if dataflow.right.along == IN_PLACE:
        reached = reach(kernel, dataflow.roles.right, kernel.reduced)
        if reached > max(cpu.l1_bytes, count(kernel, kernel.reduced) * 8 * LINE_BYTES):
            return _STREAMS if dataflow.roles.rows else 3 * _STREAMS  # one row has too little work between additions
    if dataflow.left.along == ALONG_ROWS:  # each tile reads from all over the strip, so that has to fit the L1 cache
        return cpu.l1_bytes * 3 // 4 // (_TURNED_STRIP * max(4, kernel.body[dot_of(kernel)].dtype.itemsize))
    # Shallower panels can be wider, and the left operand is packed once for each block of them.
    return _DEPTH_BLOCK if dataflow.left.along == IN_PLACE else _DEPTH_BLOCK // 2


def blocks_for(kernel: Kernel, cpu: Cpu, estimate: Estimate, params: Params) -> Blocks:
    dataflow = estimate.dataflow
    _, rows, _, depth = dataflow.roles.sizes(kernel)
    parts = min(depth // _DEPTH_PER_PART, _MAX_PARTS) if count(kernel, kernel.kept) <= _FEW_SUMS else 1
    parts = 1 << max(parts, 1).bit_length() - 1
    part_depth = ceil_divide(depth, parts)
    depth_block = round_up(ceil_divide(part_depth, ceil_divide(part_depth, params["depth_block"])), 8)
    is_straight = ALONG_ROWS not in (dataflow.left.along, dataflow.sums.along)
    strip_rows = 2 * params["tile_rows"] if is_straight else _TURNED_STRIP

    # What each column keeps in the cache: its part of a panel, and sums.
    if dataflow.right.along == IN_PLACE:
        cached = round_up(rows, 32)
    else:
        cached = max(depth_block, 128 if is_straight and depth <= depth_block else 256)
    width = tile_lanes(kernel, cpu) * params["tile_vectors"]
    widest = params["panel_kib"] * 1024 // (cached * kernel.body[dot_of(kernel)].dtype.itemsize) // width * width
    task = _task_shape(kernel, estimate, parts, (params["tile_rows"], width), max(widest, width), params["threads"])
    return Blocks(*task, depth_block, parts, part_depth, strip_rows)


def _task_shape(
    kernel: Kernel, estimate: Estimate, parts: int, tile: tuple[int, int], widest: int, threads: int
) -> tuple[int, int]:
    """The rows and columns of a task. Each task packs for itself, so sharing work evenly costs repeated packing."""
    extents = estimate.dataflow.roles.sizes(kernel)
    (batch, rows, columns, depth), (estimate, parts, widest) = (
        map(roughly, extents),
        mapped(hint, (estimate, parts, widest)),
    )

    def block_sizes(extent: int, largest: int, multiple: int, others: int) -> list[int]:
        """For the fewest blocks, and for as many as give each thread a few tasks."""
        fewest = ceil_divide(extent, largest)
        counts = {*range(fewest, fewest + 3), *(max(threads * each // others, fewest) for each in (1, 2, 4, 8))}
        return sorted({round_up(ceil_divide(extent, blocks), multiple) for blocks in counts}, reverse=True)

    def cycles(shape: tuple[int, int]) -> float:
        row_blocks, column_blocks = ceil_divide(rows, shape[0]), ceil_divide(columns, shape[1])
        tasks = batch * parts * row_blocks * column_blocks
        unevenness = min(shape[0] / rows, 1) * min(shape[1] / columns, 1) * row_blocks * column_blocks
        per_column_block = batch * rows * (depth / 8 + _LINE_CYCLES) + estimate.left / ceil_divide(columns, widest)
        work = (estimate.multiply + estimate.sums) * unevenness
        work += estimate.right * row_blocks + per_column_block * column_blocks
        return (work / tasks + _TASK_CYCLES) * (ceil_divide(tasks, threads) + _LATE_SHARE * (threads > 1))

    row_multiple = 24 if rows > 96 else tile[0]  # whole vectors too, where they run along the rows
    widths = {width for others in (1, 4, 16) for width in block_sizes(columns, widest, tile[1], batch * parts * others)}
    shapes = (
        (height, width)
        for width in sorted(widths, reverse=True)
        for height in block_sizes(rows, _MAX_ROW_BLOCK, row_multiple, batch * parts * ceil_divide(columns, width))
    )
    # Other sizes nearby get as many blocks.
    sides = zip(min(shapes, key=cycles), (rows, columns), extents[1:3], (row_multiple, tile[1]))
    height, width = (
        side if type(extent) is int else round_up(ceil_divide(extent, ceil_divide(known, side)), multiple)
        for side, known, extent, multiple in sides
    )
    return height, width
