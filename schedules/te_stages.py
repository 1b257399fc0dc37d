"""Decides which computes of a kernel's tensor expression the TE route stores, and in what shape. The rest are inlined.

Each stored one is a stage: a loop nest and a launch of its own. The stages are the kernel's results, the levels of its
reductions, and a few values that it would be wrong or too dear to inline. All but the results lie in scratch space.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..ir.dtypes import DType, float64
from ..ir.kernel import ADDRESSING, REDUCTIONS, Kernel
from .analysis import accesses, contiguous_axis
from .base import ceil_divide, power_of_two_below, round_up
from .contraction import as_reduction, dot_of, is_tileable

LANE, UNIT = -1, -2  # axes that only stages have
_TERMS_PER_LEVEL, _PRODUCTS_PER_LEVEL = 64, 512
_LARGEST_INLINED = 200  # nodes; inlining a value that is used twice doubles them
_FEWEST_LANES, _STEPS_PER_LANE = 8, 8
_ALIGNMENT = 128


class Stage(NamedTuple):
    """The value of instruction `ref` over `axes`, or one level of a reduction.

    A level combines `steps` terms along each axis of `terms`, which leaves a block of that axis to each of its points.
    With `lanes`, the terms along the last axis are first dealt out in turn to so many points along `LANE`.
    """

    ref: int
    dtype: DType
    axes: Mapping[int, int]  # the extent of each, outermost first; so are `terms` and `steps`
    buffer: int | None = None  # for a result
    terms: Mapping[int, int] = {}
    steps: Mapping[int, int] = {}
    lanes: int = 1

    @property
    def points(self) -> int:
        return math.prod(self.axes.values())

    @property
    def scratch_bytes(self) -> int:
        return round_up(self.points * self.dtype.itemsize, _ALIGNMENT) if self.buffer is None else 0


def arranged(kernel: Kernel) -> Kernel:
    """An equivalent kernel whose last axis suits vectors or threads. A product's rows come just before its columns."""
    kernel = kernel.pruned()
    if kernel.find("dot"):
        if is_tileable(kernel):
            columns = kernel.kept[-1]
            along = max((kernel.axes_of[ref] for ref in kernel.body[dot_of(kernel)].args), key=lambda a: columns in a)
            rows = next(axis for axis in reversed(kernel.kept) if axis not in along)
            return kernel.reordered(sorted(range(len(kernel.loops)), key=lambda axis: (axis == columns, axis == rows)))
        kernel = as_reduction(kernel)
    return kernel.with_last(contiguous_axis(kernel)) if kernel.reduced else kernel


def stages_of(kernel: Kernel, most_lanes: int) -> list[Stage]:
    """The stages in the order they run."""
    stages, sizes, stored = list[Stage](), list[int](), _stored_in_any_case(kernel)
    for ref, instr in enumerate(kernel.body):
        sizes.append(1 + sum(sizes[arg] for arg in instr.args))
        if instr.op in REDUCTIONS:
            stages += _levels(kernel, ref, most_lanes)
        elif instr.op not in ADDRESSING and (ref in stored or sizes[ref] > _LARGEST_INLINED):
            stages.append(Stage(ref, instr.dtype, kernel.extents(kernel.axes_of[ref])))
        else:
            continue
        sizes[ref] = 1
    for store in kernel.stores:
        stages.append(Stage(store.values[0], kernel.buffers[store.buffer], kernel.stored_axes(store), store.buffer))
    return [
        stage._replace(axes={axis: extent for axis, extent in stage.axes.items() if extent > 1} or {UNIT: 1})
        for stage in stages
    ]


def _stored_in_any_case(kernel: Kernel) -> set[int]:
    stored, last = set[int](), len(kernel.loops) - 1
    read = {access.buffer for access in accesses(kernel) if access.read is not None}
    if len(kernel.stores) > 1 and any(store.buffer in read for store in kernel.stores):
        # One result overwrites what another may need, so all are computed before any is written.
        stored.update(store.values[0] for store in kernel.stores)
    for ref in kernel.body[dot_of(kernel)].args if kernel.find("dot") else ():
        # Many sums use each element of a factor, so it pays to lay one out along the vectors, and to compute it once.
        op, _, args, _ = kernel.body[ref]
        if op != "load" or args[1:] or kernel.stride(args[0], last) not in (0, 1):
            stored.add(ref)
    return stored


def _levels(kernel: Kernel, ref: int, most_lanes: int) -> Iterator[Stage]:
    """A tree of short reductions, which keeps long sums accurate and gives every thread work."""
    instr, kept, terms = kernel.body[ref], kernel.extents(kernel.axes_of[ref]), kernel.extents(kernel.reduced)
    dtype, room = instr.dtype, _PRODUCTS_PER_LEVEL if instr.op == "dot" else _TERMS_PER_LEVEL
    length, lanes = kernel.loops[-1].extent, 1
    if kernel.loops[-1].reduced and length >= 2 * _FEWEST_LANES:
        lanes = min(most_lanes, power_of_two_below(max(_FEWEST_LANES, length // _STEPS_PER_LANE)))
    while terms:
        steps, blocks = dict[int, int](), dict[int, int]()
        for axis in reversed(terms):
            count = terms[axis] if steps else ceil_divide(terms[axis], lanes)
            blocks = {axis: ceil_divide(count, room), **blocks}
            steps = {axis: ceil_divide(count, blocks[axis]), **steps}
            room //= steps[axis]
        dealt = {LANE: lanes} if lanes > 1 else {}
        yield Stage(ref, dtype, {**blocks, **kept, **dealt}, None, terms, steps, lanes)
        terms = {axis: extent for axis, extent in {**blocks, **dealt}.items() if extent > 1}
        dtype = float64 if dtype.is_float and instr.attr in ("add", None) else dtype
        room, lanes = _TERMS_PER_LEVEL, 1
