"""The cells of the recurrent layers, for one step and along a sequence."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ... import prims
from ...autodiff.recurrence import Nodes, gates_of, states_along
from ...ir import dtypes
from ...ir.graph import Node
from ...ir.sizes import span
from ...library.activation import relu, sigmoid, tanh
from ...library.checks import require_rank, require_shape
from ...library.gathering import padded, require_integer
from ...library.products import dense
from .._promotion import floats_only


def _lstm(own: Nodes, recalled: Nodes, state: Nodes) -> Nodes:
    admitted, kept, candidate, shown = map(prims.add, own, recalled)
    memory = sigmoid(kept) * state[1] + sigmoid(admitted) * tanh(candidate)
    return sigmoid(shown) * tanh(memory), memory


def _gru(own: Nodes, recalled: Nodes, state: Nodes) -> Nodes:
    candidate = tanh(own[2] + sigmoid(own[0] + recalled[0]) * recalled[2])
    return [candidate + sigmoid(own[1] + recalled[1]) * (state[0] - candidate)]


class Kind(NamedTuple):
    gates: int
    advanced: Callable[[Nodes, Nodes, Nodes], Nodes]


KINDS = {
    "LSTM": Kind(4, _lstm),
    "GRU": Kind(3, _gru),
    "RNN_TANH": Kind(1, lambda own, recalled, _: [tanh(own[0] + recalled[0])]),
    "RNN_RELU": Kind(1, lambda own, recalled, _: [relu(own[0] + recalled[0])]),
}


def _require_fit(x: Node, weight_ih: Node, weight_hh: Node, state: Sequence[Node]) -> None:
    require_shape("x", x, (*x.shape[:-1], weight_ih.shape[1]))
    for part in state:
        require_shape("hx", part, (x.shape[-2], weight_hh.shape[1]))


@floats_only
def one_step(
    mode: str, x: Node, weight_ih: Node, weight_hh: Node, bias_ih: Node | None, bias_hh: Node | None, *state: Node
) -> tuple[Node, ...]:
    require_rank("x", x, 2)
    _require_fit(x, weight_ih, weight_hh, state)
    products = dense(x, weight_ih, bias_ih), dense(state[0], weight_hh, bias_hh)
    own, recalled = (gates_of(each, weight_hh.shape[1]) for each in products)
    return tuple(KINDS[mode].advanced(own, recalled, state))


def all_steps(mode: str, is_reversed: bool, lengths: Node | None, *operands: Node | None) -> tuple[Node, ...]:
    """The outputs for (time, batch, features), and the last state. Past its length a sequence gives zeros."""
    if lengths is not None:
        require_integer("seq_length", lengths)
    ends = None if lengths is None else padded(prims.cast(lengths, dtypes.int64), 1)

    def step(time: Node, own: Nodes, recalled: Nodes, old: Nodes) -> Nodes:
        new = KINDS[mode].advanced(own, recalled, old)
        return new if ends is None else [prims.select(time < ends, *pair) for pair in zip(new, old)]

    @floats_only
    def run(
        x: Node, weight_ih: Node, weight_hh: Node, bias_ih: Node | None, bias_hh: Node | None, *state: Node
    ) -> Nodes:
        _require_fit(x, weight_ih, weight_hh, state)
        if lengths is not None:
            require_shape("seq_length", lengths, x.shape[1:2])
        if not x.size:
            return prims.constant(0, x.dtype, (x.shape[0], *state[0].shape)), *state
        bias = prims.constant(0, x.dtype, weight_hh.shape[:1]) if bias_hh is None else bias_hh
        rows = states_along(step, dense(x, weight_ih, bias_ih), state, weight_hh, bias, is_reversed)
        last = span(1) if is_reversed else span(x.shape[0] - 1, x.shape[0])
        outputs = rows[0] if ends is None else prims.select(prims.iota((x.shape[0], 1, 1), 0) < ends, rows[0], 0)
        return outputs, *(prims.reshape(prims.slice_axis(each, 0, last), state[0].shape) for each in rows)

    return tuple(run(*operands))  # type: ignore[arg-type]
