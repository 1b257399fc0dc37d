"""RNN, GRU and LSTM. The inputs' products are taken for all steps at once."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ... import prims
from ...ir.graph import Node
from ...library import activation, combining, joining, products, smooth_activations
from ...library.checks import require_rank, require_shape
from ...library.recurrence import Cell, State, along
from ...library.shape import swapaxes
from . import pointwise
from .table import chosen, op

Activation = Callable[[Node], Node]


def _affine(x: Node, alpha: float = 1, beta: float = 0) -> Node:
    return x * alpha + beta


def _scaled_tanh(x: Node, alpha: float = 1, beta: float = 1) -> Node:
    return activation.tanh(x * beta) * alpha


# Each with the attributes that it takes from the lists of alphas and betas.
_ACTIVATIONS: dict[str, tuple[Callable[..., Node], tuple[str, ...]]] = {
    "relu": (activation.relu, ()),
    "tanh": (activation.tanh, ()),
    "sigmoid": (activation.sigmoid, ()),
    "softsign": (smooth_activations.softsign, ()),
    "softplus": (smooth_activations.plain_softplus, ()),
    "elu": (smooth_activations.elu, ("alpha",)),
    "leakyrelu": (pointwise.leaky_relu, ("alpha",)),
    "thresholdedrelu": (pointwise.thresholded_relu, ("alpha",)),
    "hardsigmoid": (pointwise.hard_sigmoid, ("alpha", "beta")),
    "affine": (_affine, ("alpha", "beta")),
    "scaledtanh": (_scaled_tanh, ("alpha", "beta")),
}


class _Layer(NamedTuple):
    direction: str = "forward"
    activations: Sequence[str] = ()
    activation_alpha: Sequence[float] = ()
    activation_beta: Sequence[float] = ()
    clip: float | None = None
    hidden_size: int = 0
    layout: int = 0

    @property
    def reversals(self) -> tuple[bool, ...]:
        choices = {"forward": (False,), "reverse": (True,), "bidirectional": (False, True)}
        return tuple(chosen("direction", self.direction, choices))

    def functions(self, usual: Sequence[str]) -> Iterator[Activation]:
        """Those of the first direction, and then those of the second."""
        settings = {"alpha": list(self.activation_alpha), "beta": list(self.activation_beta)}
        for name in self.activations or [*usual] * 2:
            function, taken = chosen("an activation", name.lower(), _ACTIVATIONS)
            yield functools.partial(function, **{key: settings[key].pop(0) for key in taken if settings[key]})

    def clipped(self, x: Node) -> Node:
        return x if self.clip is None else combining.clamp(x, -self.clip, self.clip)

    def run(
        self,
        cell_for: Callable[[int, Node, Node, Sequence[Activation]], Cell],
        usual: Sequence[str],
        gates: int,
        tensors: tuple[Node, Node, Node, Node | None, Node | None],
        *initial: Node | None,
    ) -> tuple[Node, ...]:
        """`cell_for` gets the number of the direction, its recurrent weight and bias, and its activations."""
        x, w, r, b, lengths = tensors
        for name, each in zip("XWR", (x, w, r)):
            require_rank(name, each, 3)
        x, count, size = swapaxes(x, 0, 1) if self.layout else x, len(self.reversals), r.shape[2]
        b = prims.constant(0, x.dtype, (count, 2 * gates * size)) if b is None else b
        zeros = prims.constant(0, x.dtype, (count, x.shape[1], size))
        starts = [zeros if each is None else swapaxes(each, 0, 1) if self.layout else each for each in initial]
        require_shape("W", w, (count, gates * size, x.shape[2]))
        require_shape("R", r, (count, gates * size, size))
        require_shape("B", b, (count, 2 * gates * size))
        for start in starts:
            require_shape("an initial state", start, zeros.shape)
        functions, results = list(self.functions(usual)), []
        if len(functions) < count * len(usual):
            raise ValueError(f"it has {len(functions)} activations. Name {len(usual)} for each direction.")
        directions = zip(self.reversals, *(joining.unstack(each, 0) for each in (w, r, b, *starts)))
        for at, (is_reversed, weight, recurrent, biases, *state) in enumerate(directions):
            input_bias, recurrent_bias = joining.tensor_split(biases, 2)
            cell = cell_for(at, recurrent, recurrent_bias, functions[at * len(usual) :])
            outputs, last = along(cell, products.dense(x, weight, input_bias), state, lengths, is_reversed)
            results.append((outputs, *last))
        outputs_by_direction, *states = zip(*results)
        y = joining.stack(outputs_by_direction, 1)
        y = prims.transpose(y, (2, 0, 1, 3)) if self.layout else y
        return y, *(joining.stack(each, 1 if self.layout else 0) for each in states)


@op("RNN", shared=_Layer._fields)
def rnn(
    x: Node, w: Node, r: Node, b: Node | None = None, lengths: Node | None = None, h: Node | None = None, **shared: Any
) -> tuple[Node, ...]:
    layer = _Layer(**shared)

    def cell_for(_: int, weight: Node, bias: Node, functions: Sequence[Activation]) -> Cell:
        return lambda step, state: [functions[0](layer.clipped(step + products.dense(state[0], weight, bias)))]

    return layer.run(cell_for, ["tanh"], 1, (x, w, r, b, lengths), h)


@op("GRU", shared=_Layer._fields)
def gru(
    x: Node,
    w: Node,
    r: Node,
    b: Node | None = None,
    lengths: Node | None = None,
    h: Node | None = None,
    *,
    linear_before_reset: int = 0,
    **shared: Any,
) -> tuple[Node, ...]:
    layer = _Layer(**shared)

    def cell_for(_: int, weight: Node, bias: Node, functions: Sequence[Activation]) -> Cell:
        cut = [2 * weight.shape[1]]
        weights, biases = joining.tensor_split(weight, cut), joining.tensor_split(bias, cut)

        def cell(step: Node, state: State) -> State:
            (hidden,), (for_gates, for_candidate) = state, joining.tensor_split(step, cut, 1)
            gates = functions[0](layer.clipped(for_gates + products.dense(hidden, weights[0], biases[0])))
            update, reset = joining.tensor_split(gates, 2, 1)
            recalled = products.dense(hidden if linear_before_reset else reset * hidden, weights[1], biases[1])
            candidate = functions[1](
                layer.clipped(for_candidate + (reset * recalled if linear_before_reset else recalled))
            )
            return [(1 - update) * candidate + update * hidden]

        return cell

    return layer.run(cell_for, ["sigmoid", "tanh"], 3, (x, w, r, b, lengths), h)


@op("LSTM", shared=_Layer._fields)
def lstm(
    x: Node,
    w: Node,
    r: Node,
    b: Node | None = None,
    lengths: Node | None = None,
    h: Node | None = None,
    c: Node | None = None,
    p: Node | None = None,
    *,
    input_forget: int = 0,
    **shared: Any,
) -> tuple[Node, ...]:
    layer = _Layer(**shared)

    def cell_for(direction: int, weight: Node, bias: Node, functions: Sequence[Activation]) -> Cell:
        peepholes = None if p is None else joining.tensor_split(joining.unstack(p, 0)[direction], 3)

        def cell(step: Node, state: State) -> State:
            sums = joining.tensor_split(step + products.dense(state[0], weight, bias), 4, 1)

            def gate(number: int, memory: Node) -> Node:
                return functions[0](
                    layer.clipped(sums[number] + peepholes[number] * memory if peepholes else sums[number])
                )

            admitted = gate(0, state[1])
            kept = 1 - admitted if input_forget else gate(2, state[1])
            memory = kept * state[1] + admitted * functions[1](layer.clipped(sums[3]))
            return [gate(1, memory) * functions[2](memory), memory]

        return cell

    return layer.run(cell_for, ["sigmoid", "tanh", "tanh"], 4, (x, w, r, b, lengths), h, c)
