"""Turns a program of tensor expressions into nodes."""

from __future__ import annotations

from collections.abc import Sequence

from ... import prims
from ...ir.graph import Node
from .pieces import shape_of, tensor_of
from .ragged import first_axis_apart, rectangular
from .reductions import Totals
from .terms import Compute, Program, naming


def translated(program: Program, inputs: Sequence[Node]) -> list[Node]:
    tensors = list(inputs)
    for compute in program.computes:
        with naming(compute.name):
            tensors += _tensors_of(compute, tensors)
    return [tensors[number] for number in program.results]


def _tensors_of(compute: Compute, tensors: Sequence[Node]) -> list[Node]:
    _, box, elements, reduction = compute
    if reduction is not None and all(box.values()):
        reduced, condition = rectangular(reduction, box)
        if condition is not None and (halves := first_axis_apart(compute, tensors)):
            return _tensors_of(halves[1], [*tensors, *_tensors_of(halves[0], tensors)])
        if all(reduced.values()):
            totals = Totals(reduction, elements, box, reduced, condition, tensors)
            return [prims.reshape(total, shape_of(box)) for total in totals.nodes()]
        elements = reduction.start
    return [tensor_of(element, box, tensors) for element in elements]
