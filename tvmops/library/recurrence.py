"""Runs a recurrent cell along a sequence."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .checks import require_shape
from .gathering import padded, require_integer
from .joining import stack, unstack

State = Sequence[Node]  # each is (batch, size), and the first is the cell's output
Cell = Callable[[Node, State], State]
_MOST_UNROLLED = 16  # steps


def along(cell: Cell, steps: Node, state: State, lengths: Node | None, is_reversed: bool) -> tuple[Node, State]:
    """The output for each of `steps` (time, batch, ...), and the last state.

    Past its length, a sequence keeps its state and gives zeros.
    """
    if lengths is not None:
        require_integer("lengths", lengths)
        require_shape("lengths", lengths, steps.shape[1:2])
    count = steps.shape[0]

    def advanced(time: Node | int, step: Node, old: State) -> tuple[Node, State]:
        new = cell(step, old)
        if lengths is None:
            return new[0], new
        is_running = padded(prims.cast(lengths, dtypes.int64) > time, 1)
        return prims.select(is_running, new[0], 0), [prims.select(is_running, *pair) for pair in zip(new, old)]

    def body(counter: Node, rows: Node, *old: Node) -> Sequence[Node]:
        time = count - 1 - counter if is_reversed else counter
        output, new = advanced(time, prims.row_of(steps, time), old)
        return prims.with_row(rows, time, output), *new

    blank = prims.constant(0, state[0].dtype, (count, *state[0].shape))
    if not blank.size:
        return blank, state
    if count > _MOST_UNROLLED:
        rows, *last = prims.loop(count, [blank, *state], body)
        return rows, last
    outputs, order = [], -1 if is_reversed else 1
    for time, step in list(enumerate(unstack(steps, 0)))[::order]:
        output, state = advanced(time, step, state)
        outputs.append(output)
    return stack(outputs[::order]), state
