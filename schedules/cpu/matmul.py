"""Contractions. `matmul_dataflow` and `matmul_blocks` make the choices, and `matmul_nest` writes the loops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

from ...ir.costs import cost_of
from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ...ir.sizes import Size
from ..analysis import count, points
from ..base import Launch, Params, Phase, Schedule, ceil_divide, round_up
from ..contraction import dot_of, epilogue
from .common import LINE_BYTES, SHORT_STRIDE, threads_for
from .matmul_blocks import Blocks, blocks_for, default_depth_block
from .matmul_dataflow import ALONG_ROWS, IN_PLACE, Choice, Dataflow, estimates, tile_lanes

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel

_CACHE_SET_PERIOD = 4096  # bytes
_STEPS_TOGETHER = 4  # in one turn of the tile's loop, whose counting competes with its loads for the decoders
_LARGE = 1 << 21  # multiplications; fewer do not repay compiling that
_MANY_COLUMNS = 256  # a tile's rows then serve so many panels that waiting for them once costs less than asking ahead
_NEARLY_AS_FAST = 1.12


class Matmul(Schedule):
    """The order of a sum does not depend on the number of threads."""

    name = "matmul"

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        return bool(kernel.find("dot"))

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        return self.defaults_near(kernel, machine, ())

    def defaults_near(self, kernel: Kernel, machine: Cpu, compiled: Sequence[Params]) -> Params:
        found = estimates(kernel, machine)
        choice, estimate = min(found.items(), key=lambda item: item[1].total)
        best = {
            **choice._asdict(),
            "tile_rows": estimate.tile[0],
            "tile_vectors": estimate.tile[1],
            "depth_block": default_depth_block(kernel, machine, estimate.dataflow),
            "panel_kib": machine.l2_bytes // 2048,
            "prefetch": int(estimate.dataflow.roles.sizes(kernel)[2] < _MANY_COLUMNS),
            "threads": threads_for(estimate.total, machine),
        }
        for params in compiled:  # only `depth_block` decides the order of the sums
            other = found.get(Choice(params["swapped"], params["packed"]))
            if other and params["packed"] == choice.packed and other.total <= estimate.total * _NEARLY_AS_FAST:
                return best | {name: params[name] for name in ("swapped", "tile_rows", "tile_vectors", "prefetch")}
        return best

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
        dataflow, threads, lanes = estimate.dataflow, params["threads"], tile_lanes(kernel, machine)
        blocks, row_stride = blocks_for(kernel, machine, estimate, params), _row_stride(kernel, dataflow)
        batch, rows, columns, _ = dataflow.roles.sizes(kernel)
        tasks = batch * ceil_divide(rows, blocks.row_block) * ceil_divide(columns, blocks.column_block)
        itemsize = kernel.body[dot_of(kernel)].dtype.itemsize
        settings = blocks._asdict() | _scratch_layout(kernel, dataflow, blocks, params["tile_rows"], lanes)
        # Rows that share their cache sets would push out those in use.
        settings["next_tile"] = row_stride * params["tile_rows"] if row_stride * itemsize % _CACHE_SET_PERIOD else 0
        settings["parts_at"] = scratch_bytes = threads * settings["worker_bytes"]
        phases = [Phase(tasks * blocks.parts, threads, settings | {"joining": 0})]
        if blocks.parts > 1:
            phases.append(Phase(tasks, threads, settings | {"joining": 1}))
            scratch_bytes += tasks * blocks.parts * settings["part_size"] * itemsize
        is_large = type(points(kernel)) is Size or (
            points(kernel) >= _LARGE and blocks.depth_block >= 8 * _STEPS_TOGETHER
        )
        variant = {
            **dataflow.encoded(),
            **{name: params[name] for name in ("tile_rows", "tile_vectors")},
            "prefetch": int(params["prefetch"] and row_stride != 0),
            "lanes": lanes,
            "steps": _STEPS_TOGETHER if is_large and dataflow.right.along != IN_PLACE else 1,
            "strip_rows": blocks.strip_rows,
            "unroll": 1 if sum(cost_of(kernel.body[ref].op) for ref in epilogue(kernel)) > 200 else 2,
            "in_parts": int(blocks.parts > 1),
        }
        return Launch(variant, phases, scratch_bytes)

    def slices(self, kernel: Kernel, launch: Launch) -> int:
        batch = Dataflow.decoded(launch.variant).roles.batch
        return count(kernel, takewhile(batch.__contains__, kernel.kept)) if len(launch.phases) == 1 else 1

    def emit(self, code: CpuKernel, variant: Params) -> None:
        from .matmul_nest import Nest

        Nest(code, variant).emit()


def _scratch_layout(kernel: Kernel, dataflow: Dataflow, blocks: Blocks, tile_rows: int, lanes: int) -> dict[str, int]:
    """Where each region lies in a thread's scratch space. All have a vector to spare, for stores that spill."""
    itemsize, strip_rows, columns = kernel.body[dot_of(kernel)].dtype.itemsize, blocks.strip_rows, blocks.column_block
    line, steps = LINE_BYTES // itemsize, blocks.depth_block + lanes
    pitch = (ceil_divide(columns + lanes, line) | 1) * line  # an odd number of lines spreads rows over the cache
    keeps_sums = count(kernel, kernel.reduced) > blocks.depth_block or blocks.parts > 1
    sum_rows = round_up(blocks.row_block if keeps_sums else min(blocks.row_block, strip_rows), tile_rows) + lanes
    regions = {
        "left": steps * (8 if dataflow.left.along == IN_PLACE else (strip_rows + lanes) * itemsize),
        "right": steps * (8 if dataflow.right.along == IN_PLACE else columns * itemsize),
        "turned": (columns + 1) * strip_rows * itemsize if dataflow.sums.along == ALONG_ROWS else 0,
        "sums": sum_rows * pitch * itemsize if blocks.parts == 1 else 0,  # parts are shared, so they lie elsewhere
    }
    settings, end = {"pitch": pitch, "kept_pitch": pitch * keeps_sums, "part_size": sum_rows * pitch}, 0
    for name, nbytes in regions.items():
        settings[f"{name}_at"], end = end, end + round_up(nbytes, 2 * LINE_BYTES)
    return settings | {"worker_bytes": end}


def _row_stride(kernel: Kernel, dataflow: Dataflow) -> int:
    """For a packed right operand and a left one in place with each row in one piece, how far apart those are."""
    roles, left = dataflow.roles, dataflow.left
    if left.along != IN_PLACE or dataflow.right.along == IN_PLACE or left.depth_merged < len(kernel.reduced):
        return 0
    return kernel.stride(kernel.body[roles.left].args[0], roles.rows[-1]) if roles.rows else 0
