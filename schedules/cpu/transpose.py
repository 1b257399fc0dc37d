"""Pointwise kernels that read across the axis they write along: such loads pass through a tile in the L1 cache."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import accesses, count
from ..base import Launch, Params, Phase, ceil_divide
from .common import VectorSchedule, is_gather, next_block

if TYPE_CHECKING:
    from ...codegen.memory import Array
    from ...codegen.simd import CpuKernel, SimdFrame
    from ...codegen.values import Val

_SQUARE = 8  # the side of a block that is transposed in registers
_MAX_STAGED = 4


def _crossing(kernel: Kernel) -> tuple[int, list[int]]:
    """The axis along which most strided loads are contiguous, and those loads."""
    strided = [
        access
        for access in accesses(kernel)
        if access.read is not None and len(kernel.body[access.read].args) == 1 and is_gather(kernel, access)
        if kernel.stride(access.at, len(kernel.loops) - 1) is not None and kernel.buffers[access.buffer].kind != "b"
    ]
    along = {
        axis: [access.read or 0 for access in strided if kernel.stride(access.at, axis) == 1]
        for axis in range(len(kernel.loops) - 1)
    }
    axis = max(along, key=lambda axis: len(along[axis]))
    return axis, along[axis][:_MAX_STAGED]


class Transpose(VectorSchedule):
    name = "transpose"

    def accepts(self, kernel: Kernel, machine: Cpu) -> bool:
        return len(kernel.loops) >= 2 and not kernel.reduced and bool(_crossing(kernel)[1])

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        return {**super().defaults(kernel, machine), "unroll": 2, "tile_rows": 32, "tile_columns": 128}

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        return {**super().space(kernel, machine), "tile_rows": (16, 32, 64), "tile_columns": (32, 64, 128, 256)}

    def launch(self, kernel: Kernel, machine: Cpu, params: Params) -> Launch:
        across, loads = _crossing(kernel)
        inner = len(kernel.loops) - 1
        tile = {name: params[name] for name in ("tile_rows", "tile_columns")}
        tasks = count(kernel, (axis for axis in range(inner) if axis != across))
        tasks *= ceil_divide(kernel.loops[across].extent, tile["tile_rows"])
        tasks *= ceil_divide(kernel.loops[inner].extent, tile["tile_columns"])
        variant = {
            **self.variant(kernel, machine, params),
            **tile,
            "across": across,
            "staged": sum(1 << ref for ref in loads),
        }
        return Launch(variant, [Phase(tasks, params["threads"], {})])

    def emit_loops(self, code: CpuKernel, variant: Params) -> None:
        from ...codegen import scalars

        b, root, kernel = code.b, code.frame, code.kernel
        across, inner, pitch = variant["across"], len(kernel.loops) - 1, variant["tile_columns"]
        staged = [ref for ref in range(len(kernel.body)) if variant["staged"] >> ref & 1]
        tiles = {
            ref: b.local_array(variant["tile_rows"] * pitch, scalars.register_type(kernel.body[ref].dtype))
            for ref in staged
        }
        with code.parallel() as task:
            task, left, right = next_block(task, root.extent(inner), b.const(pitch, "int64"))
            task, top, bottom = next_block(task, root.extent(across), b.const(variant["tile_rows"], "int64"))
            plane = root.child(root.coordinates([axis for axis in range(inner) if axis != across], task))
            plane.hoist(range(len(kernel.body)))
            for ref, tile in tiles.items():
                stage_transposed(plane, ref, (across, top, bottom), (inner, left, right), tile, pitch)
            with b.loop(top, bottom, name="row") as row:

                def body(vector: SimdFrame, first: Val) -> None:
                    for ref, tile in tiles.items():
                        vector.bind(ref, tile.load((row - top) * pitch + (first - left), vector.lanes))
                    vector.store_all(kernel.stores)

                frame = plane.child({across: row})
                frame.hoist(range(len(kernel.body)))
                frame.sweep(inner, left, right, variant["lanes"], variant["unroll"], body)


def stage_transposed(
    frame: SimdFrame, ref: int, rows: tuple[int, Val, Val], columns: tuple[int, Val, Val], tile: Array, pitch: int
) -> None:
    """Fill `tile` with a value that is contiguous along the rows' axis. Both ranges are (axis, start, stop)."""
    from ...codegen.lanes import transposed

    b, (across, top, bottom), (inner, left, right) = frame.b, rows, columns
    with b.loop(left, right, _SQUARE, name="column") as column:
        # Past the edge, repeat the last column: nothing reads those cells.
        lines = [frame.child({inner: b.minimum(column + step, right - 1)}) for step in range(_SQUARE)]
        with b.loop(top, bottom, _SQUARE, name="row") as row:
            active = b.minimum(bottom - row, _SQUARE)
            square = transposed([line.vector(across, row, _SQUARE, active).full(ref) for line in lines])
            for step, vector in enumerate(square):
                tile.store((row - top + step) * pitch + (column - left), vector)
