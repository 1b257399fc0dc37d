"""Choices that all vectorised CPU schedules make alike."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ...ir.sizes import whole
from ..analysis import Access, accesses, bytes_moved, cost_per_point, footprint, points
from ..base import Params, Schedule
from .latency import meeting_points, vectors_in_flight

if TYPE_CHECKING:
    from ...codegen.simd import CpuKernel, SimdFrame
    from ...codegen.values import Int, Val

SHORT_STRIDE = 4  # up to here, a strided load is a contiguous one and a shuffle
FEWEST_LANES = 4
LINE_BYTES = 64
WORTH_A_VARIANT = 1 << 16  # points: a smaller kernel does not repay a compile for its own sizes
_MANY_ROWS = 128
_LONG_ROW = 512
_WORK_PER_THREAD = 8_000  # vector instructions, about 1.5 us: below this, waking a thread costs more than it saves


def lanes_for(kernel: Kernel, cpu: Cpu) -> int:
    """The elements in one hardware vector, or in a narrower one that many short rows can fill."""
    lanes = cpu.isa.vector_bytes // max(4, *(dtype.itemsize for dtype in kernel.buffers))
    length = kernel.loops[-1].extent if kernel.loops else 0
    if FEWEST_LANES <= length < lanes and points(kernel) >= _MANY_ROWS * length and not kernel.reduced:
        return int(1 << length.bit_length() - 1)
    return lanes


def is_gather(kernel: Kernel, access: Access) -> bool:
    """Whether an access has to go lane by lane."""
    stride = kernel.stride(access.at, len(kernel.loops) - 1)
    if access.width > 1:
        return False
    return stride is None or abs(stride) > (SHORT_STRIDE if access.read is not None else 1)


def threads_for(work: float, cpu: Cpu) -> int:
    return cpu.threads if work >= cpu.threads * _WORK_PER_THREAD else int(max(1, whole(work) // _WORK_PER_THREAD))


def from_memory(kernel: Kernel, cpu: Cpu) -> bool:
    """Whether the kernel's data cannot stay in the caches. A few cores of a big server get only a share of them."""
    share = min(cpu.l3_bytes, max(32 << 20, cpu.threads * 4 << 20))
    return bytes_moved(kernel) > share * 15 // 16


def streamable(kernel: Kernel, cpu: Cpu, aligned: bool) -> int:
    """A bit for each large output that the kernel does not read, and whose rows are `aligned` to vectors or are not."""
    inner, chosen, refused = len(kernel.loops) - 1, 0, 0
    for access in accesses(kernel):
        itemsize = kernel.buffers[access.buffer].itemsize
        steps = [kernel.body[access.at].attr[1], *(kernel.stride(access.at, axis) for axis in range(inner))]
        is_aligned = all(step is not None and step * itemsize % cpu.isa.vector_bytes == 0 for step in steps)
        lines = kernel.loops[inner].extent * itemsize // LINE_BYTES
        suits = lines >= 8 if is_aligned else lines >= 32 and access.width == 1
        contiguous = kernel.stride(access.at, inner) == access.width
        large = footprint(kernel, access) >= cpu.l2_bytes
        if access.read is None and is_aligned == aligned and suits and contiguous and large:
            chosen |= 1 << access.buffer
        else:
            refused |= 1 << access.buffer
    return chosen & ~refused


def read_throughout(kernel: Kernel) -> int:
    """A bit for each buffer that is read at a new place at every point."""
    reads = (access for access in accesses(kernel) if access.read is not None)
    return sum({1 << read.buffer for read in reads if len(kernel.axes_of[read.at]) == len(kernel.loops)})


def updates_in_place(kernel: Kernel) -> bool:
    read = {access.buffer for access in accesses(kernel) if access.read is not None}
    return any(store.buffer in read for store in kernel.stores)


def may_overlap(kernel: Kernel, cpu: Cpu) -> bool:
    """Whether there are rows at least a vector long, and doing a point twice does no harm."""
    return len(kernel.loops) > 1 and kernel.loops[-1].extent >= lanes_for(kernel, cpu) and not updates_in_place(kernel)


def members(bits: int) -> frozenset[int]:
    return frozenset(bit for bit in range(bits.bit_length()) if bits >> bit & 1)


class VectorSchedule(Schedule):
    """Runs vectors along the last axis.

    Parameters: `unroll` vectors in flight, `threads`, `stream` stores past the caches, `prefetch` loads.
    """

    peels = False  # whether it passes its stores to `sweep`, which can then stream rows that are not aligned
    overlaps = False  # whether its sweeps may end on a whole vector that overlaps the one before, which needs no mask

    def defaults(self, kernel: Kernel, machine: Cpu) -> Params:
        cost = cost_per_point(kernel)
        found = accesses(kernel)
        gathers = sum(is_gather(kernel, access) for access in found)
        lanes = lanes_for(kernel, machine)
        widest = max(access.width for access in found)
        short_lines = len(kernel.reduced) > 1 and kernel.loops[-1].reduced and kernel.loops[-1].extent < 8 * lanes
        unroll = 2 if cost > 60 or widest > 1 or short_lines else 4
        unroll = 1 if gathers or cost > 200 or widest > 5 else unroll
        if not gathers and widest == 1 and (len(kernel.loops) == 1 or kernel.loops[-1].extent >= _LONG_ROW):
            unroll = max(unroll, vectors_in_flight(kernel))
        return {
            "unroll": unroll,
            "threads": threads_for(points(kernel) * (cost / lanes + gathers), machine),
            **dict.fromkeys(("stream", "prefetch"), int(from_memory(kernel, machine))),
        }

    def space(self, kernel: Kernel, machine: Cpu) -> Mapping[str, Sequence[int]]:
        threads = sorted({1, max(1, machine.threads // 2), machine.threads})
        streams = streamable(kernel, machine, True) or (self.peels and streamable(kernel, machine, False))
        return {"unroll": (1, 2, 4, 8), "threads": threads, "stream": (0, 1) if streams else (0,), "prefetch": (0, 1)}

    def is_fixed(self, kernel: Kernel, axis: int | None, weight: int) -> bool:
        return axis == len(kernel.loops) - 1 and abs(weight) <= SHORT_STRIDE

    def variant(self, kernel: Kernel, cpu: Cpu, params: Params) -> dict[str, int]:
        return {
            "lanes": lanes_for(kernel, cpu),
            "unroll": params["unroll"],
            "overlaps": int(self.overlaps and may_overlap(kernel, cpu)),
            "streamed": streamable(kernel, cpu, aligned=True) if params["stream"] else 0,
            "peeled": streamable(kernel, cpu, aligned=False) if params["stream"] and self.peels else 0,
            "prefetched": read_throughout(kernel) if params["prefetch"] else 0,
        }

    def emit(self, code: CpuKernel, variant: Params) -> None:
        root = code.frame
        root.streamed, root.peeled = members(variant["streamed"]), members(variant["peeled"])
        root.prefetched, root.overlaps = members(variant["prefetched"]), bool(variant["overlaps"])
        root.in_step = meeting_points(code.kernel)
        root.hoist(range(len(code.kernel.body)))
        self.emit_loops(code, variant)
        if root.streamed or root.peeled:
            code.b.fence()

    def emit_loops(self, code: CpuKernel, variant: Params) -> None:
        raise NotImplementedError


def prefetch_along(vector: SimdFrame, found: Iterable[Access], axis: int, steps: Int) -> None:
    """Ask for what the contiguous accesses among `found` will touch `steps` further along `axis`."""
    from ...codegen.simd import Ramp

    for access in found:
        stride = vector.kernel.stride(access.at, axis)
        if (
            stride
            and isinstance(index := vector.raw(access.at), Ramp)
            and isinstance(index.step, int)
            and index.step == 1
        ):
            vector.prefetch(access.buffer, index.first + vector.number(stride) * steps, vector.lanes)


def next_block(task: Val, extent: Val, block: Val) -> tuple[Val, Val, Val]:
    """Peel a block of `extent` off a task number: what remains of the number, the block's start and its stop."""
    blocks = task.builder.ceil_divide(extent, block)
    start = task % blocks * block
    return task // blocks, start, task.builder.minimum(start + block, extent)


@contextmanager
def each_point(frame: SimdFrame, axes: Sequence[int]) -> Iterator[tuple[SimdFrame, Val]]:
    """Nested loops over `axes`, which need no division: the frame at each point, and the point's number."""
    number = frame.b.const(0, "int64")
    with ExitStack() as loops:
        for axis in axes:
            counter = loops.enter_context(frame.b.loop(0, frame.extent(axis), name="line"))
            frame, number = frame.child({axis: counter}), number * frame.extent(axis) + counter
        yield frame.child(), number
