"""Choices that all CUDA schedules make alike."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ...ir.kernel import Kernel
from ..analysis import accesses, contiguous_axis, cost_per_point, points
from ..base import Launch, Params, Phase

WARP = 32
VECTOR_BYTES = 16
_MAX_32_BIT_INDEX = (1 << 31) - (1 << 24)  # leaves room for the threads past the end
_UNROLLED_COST = 1000  # instructions in a thread's unrolled code; more only slows the compile and takes registers


def arranged(kernel: Kernel) -> Kernel:
    """An equivalent kernel whose last axis is the one that neighbouring threads should run along."""
    return kernel.with_last(contiguous_axis(kernel)) if kernel.find("reduce") else kernel


def power_of_two_above(count: int) -> int:
    """The least power of two that is at least `count`."""
    return 1 << max(count - 1, 0).bit_length()


def power_of_two_below(count: int) -> int:
    """The greatest power of two that is at most `count`, and at least 1."""
    return 1 << max(count, 1).bit_length() - 1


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
    lanes = min(lanes, max_unroll(kernel))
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
    return 32 if max(points(kernel), *bounds) < _MAX_32_BIT_INDEX else 64


def divisors(**named: int) -> dict[str, int]:
    """Settings that `ThreadFrame.divmod` can divide by: each with its shift above its 32-bit multiplier."""
    settings = dict(named)
    for name, divisor in named.items():
        shift = (divisor - 1).bit_length()
        settings[f"{name}_reciprocal"] = shift << 32 | (((1 << shift) - divisor << 32) // divisor + 1)
    return settings


def launch_of(
    kernel: Kernel, variant: Params, phases: Iterable[tuple[int, Mapping[str, int]]], scratch_bytes: int = 0
) -> Launch:
    """A launch with what every kernel needs added. A phase is its number of blocks and its settings."""
    extents = divisors(**{f"extent{axis}": loop.extent for axis, loop in enumerate(kernel.loops) if axis})
    return Launch(
        {"index_bits": index_bits(kernel), **variant},
        [Phase(blocks, variant["threads"], {**extents, **settings}) for blocks, settings in phases],
        scratch_bytes,
    )
