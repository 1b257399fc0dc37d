"""Choices that all CUDA schedules make alike."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ...ir.kernel import Kernel
from ...ir.machine import Gpu
from ..analysis import accesses, cost_per_point, count, points
from ..base import Launch, Params, Phase, Schedule, power_of_two_below

WARP = 32
VECTOR_BYTES = 16
THREADS_TO_FILL = 1024  # per multiprocessor
_MAX_32_BIT_INDEX = (1 << 31) - (1 << 24)  # leaves room for the threads past the end
_REGISTERS_FOR_VECTORS = 64
_UNROLLED_COST = 1000  # instructions in a thread's unrolled code; more only slows the compile and takes registers


class OrderedSchedule(Schedule):
    """Runs the kernels whose ordered instruction has the schedule's name."""

    def accepts(self, kernel: Kernel, machine: Gpu) -> bool:
        return bool(kernel.find(self.name))

    def defaults(self, kernel: Kernel, machine: Gpu) -> Params:
        return {}

    def space(self, kernel: Kernel, machine: Gpu) -> Mapping[str, Sequence[int]]:
        return {}


def power_of_two_above(count: int) -> int:
    """The least power of two that is at least `count`."""
    return 1 << max(count - 1, 0).bit_length()


def members(bits: int) -> list[int]:
    """A variant holds a set of instructions as the bits of a number."""
    return [ref for ref in range(bits.bit_length()) if bits >> ref & 1]


def as_bits(refs: Iterable[int]) -> int:
    return sum(1 << ref for ref in set(refs))


def aligned_indices(kernel: Kernel, lanes: int) -> int:
    """The addresses that are contiguous along the last axis, and a multiple of `lanes` wherever that axis is."""
    inner, found = len(kernel.loops) - 1, []
    for access in accesses(kernel) if lanes > 1 else ():
        index = kernel.body[access.at]
        others = (weight for term, weight in zip(index.args, index.attr[0]) if inner not in kernel.axes_of[term])
        if kernel.stride(access.at, inner) == 1 and all(step % lanes == 0 for step in (index.attr[1], *others)):
            found.append(access.at)
    return as_bits(found)


def widest_vector(kernel: Kernel) -> int:
    """How many neighbours along the last axis a thread should take, so as to move up to 128 bits at a time."""
    inner = len(kernel.loops) - 1
    moving = [access for access in accesses(kernel) if inner in kernel.axes_of[access.at]]
    lanes = VECTOR_BYTES // max((kernel.buffers[access.buffer].itemsize for access in moving), default=VECTOR_BYTES)
    room = _REGISTERS_FOR_VECTORS // registers_per_point(kernel, kernel.find("load"))
    lanes = min(lanes, max_unroll(kernel), power_of_two_below(room))
    # With several lanes to a thread, an access that is no vector is no longer coalesced.
    while lanes > 1:
        aligned = aligned_indices(kernel, lanes)
        scalar = sum(
            not aligned >> access.at & 1 or (access.read is not None and len(kernel.body[access.read].args) > 1)
            for access in moving
        )
        if (inner == 0 or kernel.loops[inner].extent % lanes == 0) and 2 * scalar < len(moving):
            break
        lanes //= 2
    return lanes


def max_unroll(kernel: Kernel) -> int:
    """The most points that a thread should have code for."""
    return power_of_two_below(_UNROLLED_COST // max(1, cost_per_point(kernel)))


def chunks_to_fill(kernel: Kernel, gpu: Gpu, team: int, least_points: int) -> int:
    """How many teams to put on each row, if each thread should have at least `least_points`."""
    wanted = gpu.multiprocessors * THREADS_TO_FILL // (count(kernel, kernel.kept) * team)
    return max(1, min(wanted, count(kernel, kernel.reduced) // (team * least_points)))


def registers_per_point(kernel: Kernel, refs: Iterable[int]) -> int:
    return max(1, sum(max(1, kernel.body[ref].dtype.itemsize // 4) for ref in refs))


def index_bits(kernel: Kernel) -> int:
    """32 if every address and count that the kernel computes fits that many bits, and otherwise 64."""
    bounds: list[int] = []
    for instr in kernel.body:
        if instr.op == "index":
            terms = (abs(weight) * bounds[term] for term, weight in zip(instr.args, instr.attr[0]))
            bounds.append(abs(instr.attr[1]) + sum(terms))
        elif instr.op == "axis":
            bounds.append(kernel.loops[instr.attr].extent - 1)
        elif instr.op == "digit":
            bounds.append(instr.attr[1] if instr.attr[0] < _MAX_32_BIT_INDEX else instr.attr[0])
        else:
            bounds.append(instr.attr[0] if instr.op == "checked" else instr.attr if instr.op == "within" else 0)
    counts = [count(kernel, kernel.kept), count(kernel, kernel.reduced)] if kernel.find("dot") else [points(kernel)]
    return 32 if max(*counts, *bounds) < _MAX_32_BIT_INDEX else 64


def divisors(**named: int) -> dict[str, int]:
    """Settings that `ThreadFrame.divmod` can divide by: each with its shift above its 32-bit multiplier."""
    settings = dict(named)
    for name, divisor in named.items():
        shift = (divisor - 1).bit_length()
        settings[f"{name}_reciprocal"] = shift << 32 | (((1 << shift) - divisor << 32) // divisor + 1)
    return settings


def launch_of(
    kernel: Kernel,
    variant: Params,
    phases: Iterable[tuple[int, Mapping[str, int]]],
    scratch_bytes: int = 0,
    **common: int,
) -> Launch:
    """Adds what every kernel needs. A phase is its number of blocks, and its settings beside the `common` ones."""
    extents = divisors(**{f"extent{axis}": loop.extent for axis, loop in enumerate(kernel.loops)})
    return Launch(
        {"index_bits": index_bits(kernel), **variant},
        [Phase(blocks, variant["threads"], {**extents, **common, **settings}) for blocks, settings in phases],
        scratch_bytes,
    )
