"""Choices that all vectorised CPU schedules make alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import Access, accesses, bytes_moved, cost_per_point, footprint, points
from ..base import Params, Schedule

if TYPE_CHECKING:
    from ...codegen.builder import Val
    from ...codegen.simd import CpuKernel

SHORT_STRIDE = 4  # up to here, a strided load is a contiguous one and a shuffle
LINE_BYTES = 64
_WORK_PER_THREAD = 8_000  # vector instructions, about 1.5 us: below this, waking a thread costs more than it saves


def lanes_for(kernel: Kernel, cpu: Cpu) -> int:
    """The elements in one hardware vector."""
    return cpu.isa.vector_bytes // max(4, *(dtype.itemsize for dtype in kernel.buffers))


def is_gather(kernel: Kernel, access: Access) -> bool:
    """Whether an access has to go lane by lane."""
    stride = kernel.stride(access.at, len(kernel.loops) - 1)
    if access.width > 1:
        return False
    return stride is None or abs(stride) > (SHORT_STRIDE if access.read is not None else 1)


def threads_for(work: float, cpu: Cpu) -> int:
    return max(1, min(cpu.threads, int(work) // _WORK_PER_THREAD))


def streamable(kernel: Kernel, cpu: Cpu) -> int:
    """A bit for each large output whose every vector is aligned, and which the kernel does not read."""
    inner, found = len(kernel.loops) - 1, accesses(kernel)
    chosen, refused = 0, 0
    for access in found:
        itemsize = kernel.buffers[access.buffer].itemsize
        steps = [kernel.body[access.at].attr[1], *(kernel.stride(access.at, axis) for axis in range(inner))]
        aligned = all(step is not None and step * itemsize % cpu.isa.vector_bytes == 0 for step in steps)
        whole_lines = (
            kernel.stride(access.at, inner) == access.width and kernel.loops[inner].extent * itemsize >= 8 * LINE_BYTES
        )
        if access.read is None and aligned and whole_lines and footprint(kernel, access) >= cpu.l2_bytes:
            chosen |= 1 << access.buffer
        else:
            refused |= 1 << access.buffer
    return chosen & ~refused


class VectorSchedule(Schedule):
    """Runs vectors along the last axis. Parameters: `unroll` vectors in flight, `threads`, `stream`ing stores."""

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        cost = cost_per_point(kernel)
        found = accesses(kernel)
        gathers = sum(is_gather(kernel, access) for access in found)
        lanes = lanes_for(kernel, machine)
        irregular = gathers or any(access.width > 1 for access in found)
        return {
            "unroll": 1 if irregular or cost > 200 else 2 if cost > 60 else 4,
            "threads": threads_for(points(kernel) * (cost / lanes + gathers), machine),
            # Past this size the output would leave the cache before anyone reads it.
            "stream": int(bytes_moved(kernel) > machine.l3_bytes * 3 // 4),
        }

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        threads = sorted({1, max(1, machine.threads // 2), machine.threads})
        return {"unroll": (1, 2, 4, 8), "threads": threads, "stream": (0, 1) if streamable(kernel, machine) else (0,)}

    def is_fixed(self, kernel: Kernel, axis: int | None, weight: int) -> bool:
        return axis == len(kernel.loops) - 1 and abs(weight) <= SHORT_STRIDE

    def variant(self, kernel: Kernel, cpu: Cpu, params: Params) -> dict[str, int]:
        streamed = streamable(kernel, cpu) if params["stream"] else 0
        return {"lanes": lanes_for(kernel, cpu), "unroll": params["unroll"], "streamed": streamed}

    def emit(self, code: CpuKernel, variant: Params) -> None:
        buffers = range(len(code.kernel.buffers))
        code.frame.streamed = frozenset(buffer for buffer in buffers if variant["streamed"] >> buffer & 1)
        code.frame.hoist(range(len(code.kernel.body)))
        self.emit_loops(code, variant)
        if variant["streamed"]:
            code.b.fence()

    def emit_loops(self, code: CpuKernel, variant: Params) -> None:
        raise NotImplementedError


def next_block(task: Val, extent: Val, block: Val) -> tuple[Val, Val, Val]:
    """Peel a block of `extent` off a task number: what remains of the number, the block's start and its stop."""
    blocks = task.builder.ceil_divide(extent, block)
    start = task % blocks * block
    return task // blocks, start, task.builder.minimum(start + block, extent)
