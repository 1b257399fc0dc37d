"""Puts the axis that vectors should run along last, before a schedule is chosen."""

from __future__ import annotations

from ...ir.costs import cost_of
from ...ir.kernel import ORDERED, Kernel
from ...ir.machine import Cpu
from ..analysis import accesses, contiguous_axis, count, footprint, points
from ..contraction import as_reduction
from ..unroll import unrolled
from .common import SHORT_STRIDE
from .matmul_layout import is_better_as_reduction

_SHORT_AXIS = 8  # a shorter axis leaves most of a vector empty
_SMALL_WINDOW = 9
_WORTH_UNROLLING = 2048  # points; a smaller kernel is over before its own variant would pay
_MAX_UNROLLED_COST = 600


def arranged(kernel: Kernel, cpu: Cpu) -> Kernel:
    """An equivalent kernel whose last axis is long and contiguous, as far as there is such an axis."""
    if kernel.find("dot"):
        if not is_better_as_reduction(kernel, cpu):
            return kernel
        kernel = as_reduction(kernel)
    if len(kernel.loops) < 2 or kernel.find(*ORDERED):
        return kernel
    if kernel.reduced:
        kernel = kernel.with_last(contiguous_axis(kernel))
    inner = len(kernel.loops) - 1
    if kernel.loops[inner].extent >= _SHORT_AXIS or points(kernel) < _WORTH_UNROLLING:
        return kernel
    short = kernel.reduced if kernel.loops[inner].reduced else (inner,)
    others = [axis for axis in range(inner) if axis not in short]
    if not others:
        return kernel
    longer = max(
        reversed(others), key=lambda axis: (kernel.loops[axis].extent >= _SHORT_AXIS, -_least_stride(kernel, axis))
    )
    if kernel.loops[longer].extent <= kernel.loops[inner].extent:
        return kernel
    copies = count(kernel, short)
    if copies <= _SMALL_WINDOW and copies * sum(cost_of(instr.op) for instr in kernel.body) <= _MAX_UNROLLED_COST:
        return unrolled(kernel, short, longer).with_last(others.index(longer))
    return kernel.with_last(longer) if _least_stride(kernel, longer) <= SHORT_STRIDE else kernel


def _least_stride(kernel: Kernel, axis: int) -> float:
    """The stride along `axis` of the largest access."""
    stride = kernel.stride(max(accesses(kernel), key=lambda access: footprint(kernel, access)).at, axis)
    return abs(stride) if stride else float("inf")
