"""Narrow rows under a reduction along outer axes: their vectors go down the rows abreast, in equal groups.

A wide vector and its tails would each go down alone, and a lone vector waits for its own last result at every row.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import cost_per_point, points
from ..base import Params, ceil_divide
from .common import WORTH_A_VARIANT, lanes_for, may_overlap

if TYPE_CHECKING:
    from ...codegen.simd import SimdFrame
    from ...codegen.values import Val

    Group = Sequence[tuple[SimdFrame, Val]]  # each vector, and the column where it would start if none stepped back

_NARROW = 24  # vectors
_MOST_ABREAST = 8
_MAX_COST = 240  # of a group's instructions


def vectors_abreast(kernel: Kernel, cpu: Cpu) -> int:
    """The vectors in a group, or 0 if groups would not pay."""
    vectors = ceil_divide(kernel.loops[-1].extent, lanes_for(kernel, cpu))
    widest = max(kernel.body[ref].dtype.itemsize for ref in kernel.find("reduce"))
    registers = len(kernel.find("reduce")) * ceil_divide(widest * lanes_for(kernel, cpu), cpu.isa.vector_bytes)
    most = min(_MOST_ABREAST, _MAX_COST // cost_per_point(kernel), cpu.isa.vector_registers * 3 // 4 // registers)
    if vectors > _NARROW or most < 2 or points(kernel) < WORTH_A_VARIANT or not may_overlap(kernel, cpu):
        return 0
    return ceil_divide(vectors, ceil_divide(vectors, most))


def each_group(frame: SimdFrame, start: Val, stop: Val, variant: Params, body: Callable[[Group], None]) -> None:
    """Run `body` across the last axis. Without a number of vectors `abreast`, each of a sweep's is a group."""
    b, axis, lanes = frame.b, len(frame.kernel.loops) - 1, variant["lanes"]

    def alone(vector: SimdFrame, first: Val) -> None:
        body([(vector, first if vector.repeated is None else first + vector.repeated)])

    if not variant["abreast"]:
        return frame.sweep(axis, start, stop, lanes, variant["unroll"], alone)
    with b.loop(start, stop, lanes * variant["abreast"], name="group") as first:
        places = (first + ahead * lanes for ahead in range(variant["abreast"]))
        return body([(frame.vector(axis, b.minimum(place, stop - lanes), lanes), place) for place in places])
