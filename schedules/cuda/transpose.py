"""Pointwise kernels that read across the axis they write along: such loads pass through a tile of shared memory."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Gpu
from ..analysis import count
from ..base import Launch, Params, Schedule, ceil_divide
from .common import WARP, as_bits, divisors, launch_of, max_unroll, members

if TYPE_CHECKING:
    from ...codegen.cuda.frame import GpuKernel, ThreadFrame
    from ...codegen.values import Val

_THREADS = 256
_MAX_STAGED = 4
_SHORTEST_SIDE = 12  # a tile with a shorter side idles most threads, and the L1 cache serves such strides well


def _crossing(kernel: Kernel) -> tuple[int, list[int]]:
    """The axis along which most strided loads are contiguous, and those loads."""
    inner = len(kernel.loops) - 1
    addresses = {ref: kernel.body[ref].args[0] for ref in kernel.find("load")}
    strided = [ref for ref, at in addresses.items() if abs(kernel.stride(at, inner) or 0) > 1]
    along = {
        axis: [ref for ref in strided if kernel.stride(addresses[ref], axis) in (1, -1)]
        for axis in range(inner)
        if min(kernel.loops[axis].extent, kernel.loops[inner].extent) >= _SHORTEST_SIDE
    }
    axis = max(along, key=lambda axis: len(along[axis]), default=0)
    return axis, along.get(axis, [])[:_MAX_STAGED]


class Transpose(Schedule):
    """The parameter is the `side` of the square tile."""

    name = "transpose"

    def accepts(self, kernel: Kernel, machine: Gpu) -> bool:
        return not kernel.reduced and bool(_crossing(kernel)[1])

    def defaults(self, kernel: Kernel, machine: Gpu) -> Params:
        across, inner = kernel.loops[_crossing(kernel)[0]].extent, kernel.loops[-1].extent
        is_large = min(across, inner) >= 8 * WARP and max_unroll(kernel) >= 16
        return {"side": self.space(kernel, machine)["side"][-1 if is_large else 0]}

    def space(self, kernel: Kernel, machine: Gpu) -> Mapping[str, Sequence[int]]:
        item_bytes = sum(kernel.body[ref].dtype.itemsize for ref in _crossing(kernel)[1])
        return {"side": (WARP, 2 * WARP) if item_bytes <= 4 else (WARP,)}

    def launch(self, kernel: Kernel, machine: Gpu, params: Params) -> Launch:
        (across, loads), inner = _crossing(kernel), len(kernel.loops) - 1
        down, along = (ceil_divide(kernel.loops[axis].extent, params["side"]) for axis in (across, inner))
        planes = count(kernel, (axis for axis in range(inner) if axis != across))
        variant = {**params, "threads": _THREADS, "across": across, "staged": as_bits(loads)}
        return launch_of(kernel, variant, [(planes * down * along, divisors(tiles_down=down, tiles_along=along))])

    def emit(self, code: GpuKernel, variant: Params) -> None:
        from ...codegen import scalars

        b, root, kernel = code.b, code.frame, code.kernel
        side, across, inner = variant["side"], variant["across"], len(kernel.loops) - 1
        rest, column = root.divmod(code.block, "tiles_along")
        rest, row = root.divmod(rest, "tiles_down")
        corner = {across: row * side, inner: column * side}
        plane = root.child(root.coordinates([axis for axis in range(inner) if axis != across], rest))
        plane.hoist(range(len(kernel.body)))

        @contextmanager
        def each_point(slow: int, fast: int) -> Iterator[tuple[ThreadFrame, Val]]:
            """This thread's points and their cells, with neighbouring threads along axis `fast`."""
            with b.unrolled(side * side // _THREADS, "step") as step:
                offsets = {fast: code.thread % side, slow: code.thread // side + step * (_THREADS // side)}
                at = {axis: corner[axis] + root.index(offset) for axis, offset in offsets.items()}
                with b.when((at[slow] < root.extent(slow)) & (at[fast] < root.extent(fast))):
                    # The extra column puts the cells of a column in different banks.
                    yield plane.child(at), offsets[across] * (side + 1) + offsets[inner]

        loads = {ref: kernel.body[ref] for ref in members(variant["staged"])}
        tiles = {ref: b.shared_array(side * (side + 1), root.arrays[load.attr].dtype) for ref, load in loads.items()}
        with each_point(inner, across) as (point, cell):
            for ref, tile in tiles.items():
                tile.store(cell, point.stored(loads[ref]))
        b.barrier()
        with each_point(across, inner) as (point, cell):
            for ref, tile in tiles.items():
                point.bind(ref, scalars.from_memory(tile.load(cell), loads[ref].dtype))
            point.store_all(kernel.stores)
