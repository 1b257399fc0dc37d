"""The way from a kernel through `te` and `s_tir` to code. It imports TVM, so only `emit` may import it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ..codegen.scalars import memory_type
from ..codegen.te.expression import Point, Select, computed, int64, reduce_axes
from ..codegen.te.lowering import Expander, Share, loop_nests, schedule_of
from ..codegen.te.opaque import OpaqueExpression, usually
from ..ir.kernel import ADDRESSING, REDUCTIONS
from .te_stages import LANE, Stage, stages_of


def write_stages(code: Any, lanes: int, arrange: Callable[[Any, Any, Stage], None], share: Share) -> None:
    """Write a kernel. `arrange(schedule, block, stage)` schedules the loops of one stage."""
    stages, expression = stages_of(code.kernel, lanes), OpaqueExpression(code.kernel, code.frame)
    stored, inlined = _computes(expression, stages)
    s = schedule_of([*expression.inputs, *stored])
    for tensor in inlined:
        s.compute_inline(s.get_sblock(tensor.name))
    for stage, tensor in zip(stages, stored):
        arrange(s, s.get_sblock(tensor.name), stage)

    buffers = code.frame.arrays
    arrays = {tensor.name: array for tensor, array in zip(expression.inputs, buffers)}
    offsets = itertools.accumulate((stage.scratch_bytes for stage in stages), initial=0)
    for stage, tensor, offset in zip(stages, stored, offsets):
        kind = memory_type(stage.dtype)
        arrays[tensor.name] = code.scratch_array(offset, kind) if stage.buffer is None else buffers[stage.buffer]
    expander, nests = Expander(code.b, expression.expansions, arrays, share), loop_nests(s.mod)
    for number, tensor in enumerate(stored):
        with code.stage(number):
            expander.write(nests[tensor.name])


def _computes(expression: OpaqueExpression, stages: Sequence[Stage]) -> tuple[list[Any], list[Any]]:
    """The tensor of each stage, and those of the kernel's operations."""
    stored, inlined = {}, []
    for ref, instr in enumerate(expression.kernel.body):
        if instr.args and instr.op not in (*ADDRESSING, "load", *REDUCTIONS):
            inlined.append(expression.define(ref).tensor)
        term: Callable[[Point], Any] = partial(expression.term, ref)
        for number, stage in enumerate(stages):
            if stage.ref == ref:
                formula = partial(_level, expression, stage, term) if stage.terms else partial(expression.value, ref)
                found = computed(stage.axes, formula, f"stage{number}")
                stored[number], term = found.tensor, found.at
                if stage.buffer is None:
                    expression.known[ref] = partial(expression.read, found, instr.dtype)
    return [stored[number] for number in range(len(stages))], inlined


def _level(expression: OpaqueExpression, stage: Stage, term: Callable[[Point], Any], point: Point) -> Any:
    """One point of a reduction's level, given the terms: the kernel's own, or the points of the level before."""
    steps = reduce_axes({axis: count for axis, count in stage.steps.items() if count > 1})
    at, conditions = dict(point), []
    for axis, extent in stage.terms.items():
        index = point.get(axis, int64(0)) * stage.steps[axis] + (steps[axis].var if axis in steps else 0)
        reach = stage.axes.get(axis, 1) * stage.steps[axis]
        if stage.lanes > 1 and axis == max(stage.terms):
            index, reach = index * stage.lanes + point[LANE], reach * stage.lanes
        if reach > extent:  # the last block is short, so its other steps read the first term and do not count
            conditions.append(usually(index < extent))
            index = Select(conditions[-1], index, int64(0))
        at[axis] = index
    return expression.reduce(stage.ref, stage.dtype, term(at), steps.values(), conditions)
