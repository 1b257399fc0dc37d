"""Turns a compute without a reducer into nodes. Selects on its axes become pads and joins of the parts they choose."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ... import prims
from ...ir.graph import Node, Shape
from .elements import Elements, is_table
from .guards import ALWAYS
from .known import known_over
from .terms import Box, Term


def shape_of(box: Box) -> Shape:
    return tuple(map(len, box.values()))


def tensor_of(element: Term, box: Box, tensors: Sequence[Node]) -> Node:
    """The values of `element` throughout `box`."""
    if 0 in shape_of(box):
        return prims.constant(0, element.dtype, shape_of(box))
    if element.op == "select" and not is_table(element):
        pieced = _joined(element, box, tensors) if element.reads_tensors else None
        pieced = _padded(element, box, tensors) if pieced is None else pieced
        if pieced is not None:
            return pieced
    elements = Elements([(element, ALWAYS)], box, tensors)
    return prims.reshape(prims.broadcast(elements.node_of(element), elements.grid.shape), shape_of(box))


def _region(condition: Term, holds: bool, box: Box) -> Box | None:
    """The part of `box` in which `condition` is `holds`, if that is a box too."""
    if len(condition.variables) == 1 and (truths := known_over(condition, box)) is not None:
        (axis,) = condition.variables
        picked = np.flatnonzero(truths == holds)
        if not picked.size:
            return box | {axis: range(0)}
        steps = np.diff(picked)
        step = steps[0] if steps.size else 1
        return box | {axis: box[axis][picked[0] : picked[-1] + 1 : step]} if (steps == step).all() else None
    if condition.op == "not":
        return _region(condition.args[0], not holds, box)
    if condition.op != ("and" if holds else "or"):
        return None
    first = _region(condition.args[0], holds, box)
    return None if first is None else _region(condition.args[1], holds, first)


def _padded(select: Term, box: Box, tensors: Sequence[Node]) -> Node | None:
    condition, if_true, if_false = select.args
    for holds, inner, fill in (True, if_true, if_false), (False, if_false, if_true):
        if fill.op == "constant" and (region := _region(condition, holds, box)) is not None:
            if 0 in shape_of(region):
                return prims.constant(fill.value, fill.dtype, shape_of(box))
            widths = [
                (whole.index(part[0]), whole[::-1].index(part[-1]), part.step // whole.step - 1)
                for whole, part in zip(box.values(), region.values())
            ]
            return prims.pad(tensor_of(inner, region, tensors), widths, fill.value)
    return None


def _joined(element: Term, box: Box, tensors: Sequence[Node]) -> Node | None:
    """A chain of selects, each of which takes one end off the same axis."""
    if len(element.args[0].variables) != 1 or any(side.op == "constant" for side in element.args[1:]):
        return None
    (axis,) = element.args[0].variables
    pieces, rest = [], box
    while element.op == "select" and element.args[0].variables == {axis}:
        taken, left = (_region(element.args[0], holds, rest) for holds in (True, False))
        if taken is None or left is None:
            break
        if any(part[axis] and part[axis].step != box[axis].step for part in (taken, left)):
            break
        pieces.append((element.args[1], taken))
        element, rest = element.args[2], left
    if not pieces:
        return None
    ordered = sorted([*pieces, (element, rest)], key=lambda piece: piece[1][axis].start)
    return prims.concat([tensor_of(term, part, tensors) for term, part in ordered], list(box).index(axis))
