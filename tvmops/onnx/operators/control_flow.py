"""Branches and loops, decided at compile time: the branch that is taken is inlined, and a loop is unrolled."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...library import joining
from ..model import Subgraph
from .table import Context, Value, number, op

_MAX_STEPS = 10_000


@op("If")
def branch(context: Context, condition: Node, *, then_branch: Subgraph, else_branch: Subgraph) -> tuple[Value, ...]:
    return tuple(context.run(then_branch if number(condition) else else_branch, ()))


def _stacked(rows: Sequence[Any], template: Any, axis: int = 0) -> Node:
    """With no rows, `template` is what a step would have given."""
    pieces = rows or [template]
    if not all(isinstance(each, Node) for each in pieces):
        raise TypeError("a scan output is not a tensor. Make it one.")
    whole = joining.stack(pieces, axis)
    return whole if rows else prims.slice_axis(whole, axis % whole.ndim, range(0))


@op("Loop", tensors_only=False)
def loop(context: Context, most: Any, condition: Any, *initial: Value, body: Subgraph) -> tuple[Value, ...]:
    state, count, is_conditional = list(initial), len(initial), condition is not None
    condition = condition if is_conditional else context.literal(np.array(True))
    rows: list[list[Value]] = []
    with context.holding([state, rows]):
        for step in itertools.count() if most is None else range(number(most)):
            if (is_conditional or most is None) and not number(condition):
                break
            if step == _MAX_STEPS:
                raise NotImplementedError(f"tvmops unrolls loops, up to {_MAX_STEPS:,} steps. Run it in Python.")
            condition, *results = context.run(body, [prims.constant(step, dtypes.int64), condition, *state])
            state[:] = results[:count]
            rows.append(results[count:])
    width = len(body.outputs) - 1 - count
    templates = rows[0] if rows else [None] * width
    if width and not rows:
        templates = context.run(body, [prims.constant(0, dtypes.int64), condition, *state])[1 + count :]
    return *state, *(_stacked([row[at] for row in rows], templates[at]) for at in range(width))


@op("Scan")
def scan(
    context: Context,
    *inputs: Node,
    body: Subgraph,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
) -> tuple[Value, ...]:
    if not 0 < num_scan_inputs <= len(inputs):
        raise ValueError(f"`num_scan_inputs` is {num_scan_inputs}, of {len(inputs)} inputs. Scan at least one.")
    count = len(inputs) - num_scan_inputs
    state: list[Value] = list(inputs[:count])
    scanned = _with_settings(inputs[count:], scan_input_axes, scan_input_directions)
    rows: list[list[Value]] = []
    with context.holding([state, rows]):
        for items in zip(*(joining.unstack(x, axis)[::step] for x, axis, step in scanned), strict=True):
            results = context.run(body, [*state, *items])
            state[:] = results[:count]
            rows.append(results[count:])
    templates = rows[0] if rows else context.run(body, [*state, *(_blank(x, axis) for x, axis, _ in scanned)])[count:]
    columns = _with_settings(range(len(templates)), scan_output_axes, scan_output_directions)
    return *state, *(_stacked([row[at] for row in rows[::step]], templates[at], axis) for at, axis, step in columns)


def _with_settings(items: Sequence[Any], axes: Sequence[int], directions: Sequence[int]) -> list[tuple[Any, int, int]]:
    """Each item with its axis, and 1 or -1 for its direction."""
    steps = [-1 if backwards else 1 for backwards in directions or [0] * len(items)]
    return list(zip(items, axes or [0] * len(items), steps, strict=True))


def _blank(x: Node, axis: int) -> Node:
    """Zeros like one slice of `x`."""
    return prims.constant(0, x.dtype, tuple(size for at, size in enumerate(x.shape) if at != axis % x.ndim))
