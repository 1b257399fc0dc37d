"""Branches and loops. Each becomes one node if its tensors keep their shapes, and it needs no value at compile time.

Otherwise the branch that is taken is inlined, and the loop is unrolled, as a short one always is.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...library import joining, shape
from ...library.checks import axis_in
from ..model import Subgraph
from .table import Context, Value, number, op

_MAX_STEPS = 10_000
_SHORT = 8


@op("If")
def branch(context: Context, condition: Node, *, then_branch: Subgraph, else_branch: Subgraph) -> tuple[Value, ...]:
    def as_node() -> Sequence[Node]:
        arms = (functools.partial(_tensors, context, arm, ()) for arm in (then_branch, else_branch))
        return prims.branch(condition, *arms)

    if context.known(condition) is None and condition.size == 1 and (results := context.attempt(as_node)):
        return tuple(results)
    return tuple(context.run(then_branch if number(condition) else else_branch, ()))


def _tensors(context: Context, graph: Subgraph, arguments: Sequence[Value]) -> list[Node]:
    results = context.run(graph, arguments)
    if not all(isinstance(each, Node) for each in (*arguments, *results)):
        raise TypeError("a sequence cannot be carried")
    return [each for each in results if isinstance(each, Node)]


class _Recorded:
    """A loop's body on placeholders. `step(counter, *state)` gives `go`, the next state, and a row of each output."""

    def __init__(self, initial: Sequence[Any], step: Callable[..., Sequence[Node]]) -> None:
        if not all(isinstance(each, Node) for each in initial):
            raise TypeError("a sequence cannot be carried")
        self._initial, self._step = initial, step
        sources = [prims.placeholder((), dtypes.int64), *(prims.placeholder(*each.type) for each in initial)]
        outputs, ends = step(*sources), len(sources)
        self.rows = outputs[ends:]
        self.without_rows = functools.partial(
            prims.loop.around, initial=initial, sources=sources, outputs=outputs[:ends]
        )
        self.without_rows(0)  # which checks the types

    def with_rows(self, count: int, backwards: Sequence[bool] = ()) -> Sequence[Node]:
        ends, flips = len(self._initial), backwards or [False] * len(self.rows)

        def step(counter: Node, *carried: Node) -> Sequence[Node]:
            _, *values = self._step(counter, *carried[:ends])
            places = (count - 1 - counter if flip else counter for flip in flips)
            return *values[:ends], *map(prims.with_row, carried[ends:], places, values[ends:])

        initial = [*self._initial, *(prims.unset(0, row.dtype, (count, *row.shape)) for row in self.rows)]
        return prims.loop(count, initial, step) if count else initial


def _loop_node(context: Context, most: Any, condition: Any, initial: Sequence[Value], body: Subgraph) -> Any:
    """None if it has to be unrolled. Where rows are wanted and the count is not known, a first loop finds it."""
    true = prims.constant(True, dtypes.bool_, () if condition is None else condition.shape)
    limit = None if most is None else context.known(most)
    is_tested = condition is not None or most is None

    def step(counter: Node, *state: Node) -> Sequence[Node]:
        go, *rest = _tensors(context, body, [counter, true, *state])
        return go if is_tested else true, *rest

    is_short = limit is not None and limit.size == 1 and limit.item() <= _SHORT and not is_tested
    if is_short or any(x is not None and x.size != 1 for x in (most, condition)):
        return None
    if (recorded := context.attempt(lambda: _Recorded(initial, step))) is None:
        return None
    count = (
        prims.constant(prims.ENDLESS, dtypes.int64)
        if most is None
        else prims.cast(prims.reshape(most, ()), dtypes.int64)
    )
    if condition is not None and not ((known := context.known(condition)) is not None and known.item()):
        count = prims.select(prims.reshape(prims.cast(condition, dtypes.bool_), ()), count, 0)
    trips, *state = recorded.without_rows(count)
    if not recorded.rows:
        return tuple(state)
    known_trips = prims.loop.known_trips(trips.inputs[0])
    with context.holding([list(initial)]):
        return tuple(recorded.with_rows(number(trips) if known_trips is None else known_trips))


def _stacked(rows: Sequence[Any], template: Any, axis: int = 0) -> Node:
    """With no rows, `template` is what a step would have given."""
    pieces = rows or [template]
    if not all(isinstance(each, Node) for each in pieces):
        raise TypeError("a scan output is not a tensor. Make it one.")
    whole = joining.stack(pieces, axis)
    return whole if rows else prims.slice_axis(whole, axis % whole.ndim, range(0))


@op("Loop", tensors_only=False)
def loop(context: Context, most: Any, condition: Any, *initial: Value, body: Subgraph) -> tuple[Value, ...]:
    if (results := _loop_node(context, most, condition, initial, body)) is not None:
        return results
    state, count, is_conditional = list(initial), len(initial), condition is not None
    condition = condition if is_conditional else context.literal(np.array(True))
    rows: list[list[Value]] = []
    with context.holding([state, rows]):
        for step in itertools.count() if most is None else range(number(most)):
            if (is_conditional or most is None) and not number(condition):
                break
            if step == _MAX_STEPS:
                raise NotImplementedError(
                    f"this loop's tensors change shape, or its body needs their values, so it is unrolled, up to "
                    f"{_MAX_STEPS:,} steps. Run it in Python."
                )
            condition, *outputs = context.run(body, [prims.constant(step, dtypes.int64), condition, *state])
            state[:] = outputs[:count]
            rows.append(outputs[count:])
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
    lengths = {x.shape[axis_in(axis, x.ndim)] for x, axis, _ in scanned}
    if len(lengths) == 1 and (length := lengths.pop()) > _SHORT:
        leading = [shape.movedim(x, axis, 0) for x, axis, _ in scanned]

        def one_step(counter: Node, *carried: Node) -> Sequence[Node]:
            places = (counter if step > 0 else length - 1 - counter for *_, step in scanned)
            items = map(prims.row_of, leading, places)
            return prims.constant(True, dtypes.bool_), *_tensors(context, body, [*carried, *items])

        if (recorded := context.attempt(lambda: _Recorded(state, one_step))) is not None:
            columns = _with_settings(recorded.rows, scan_output_axes, scan_output_directions)
            found = recorded.with_rows(length, [step < 0 for *_, step in columns])
            return *found[:count], *(shape.movedim(x, 0, axis) for x, (_, axis, _) in zip(found[count:], columns))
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
