"""Runs a recurrent cell along a sequence, unrolled."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .. import prims
from ..ir.graph import Node
from .checks import require_shape
from .gathering import padded, require_integer
from .joining import stack, unstack

State = Sequence[Node]  # each is (batch, size), and the first is the cell's output
Cell = Callable[[Node, State], State]


def unrolled(cell: Cell, steps: Node, state: State, lengths: Node | None, is_reversed: bool) -> tuple[Node, State]:
    """The output for each of `steps` (time, batch, ...), and the last state.

    Past its length, a sequence keeps its state and gives zeros.
    """
    if lengths is not None:
        require_integer("lengths", lengths)
        require_shape("lengths", lengths, steps.shape[1:2])
    if not steps.shape[0]:
        return prims.constant(0, state[0].dtype, (0, *state[0].shape)), state
    outputs, order = [], -1 if is_reversed else 1
    for time, step in list(enumerate(unstack(steps, 0)))[::order]:
        new = cell(step, state)
        if lengths is None:
            outputs.append(new[0])
        else:
            is_running = padded(lengths > time, 1)
            outputs.append(prims.select(is_running, new[0], 0))
            new = [prims.select(is_running, *pair) for pair in zip(new, state)]
        state = new
    return stack(outputs[::order]), state
