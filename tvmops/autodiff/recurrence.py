"""A loop whose step is pointwise but for one product of its state with a matrix, as in a recurrent layer.

The general gradient of a loop would run the steps twice, and add to the matrix's gradient at each. Here the one forward
loop keeps its products, and that gradient is a single product over all steps.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from ..ir.sizes import span
from .reverse import cotangents

Nodes = Sequence[Node]
# The new state, from the time, the gates of that step's input and of the product, and the old state.
Step = Callable[[Node, Nodes, Nodes, Nodes], Nodes]


def gates_of(x: Node, size: int) -> list[Node]:
    last = x.ndim - 1
    return [prims.slice_axis(x, last, range(start, start + size)) for start in range(0, x.shape[last], size)]


def _parts_of(joined: Node) -> list[Node]:
    places = range(joined.shape[0])
    return [prims.reshape(prims.slice_axis(joined, 0, range(at, at + 1)), joined.shape[1:]) for at in places]


def states_along(step: Step, inputs: Node, initial: Nodes, weight: Node, bias: Node, is_reversed: bool) -> list[Node]:
    """Each part of the state after each of `inputs` (time, batch, gates * size).

    The product is `state[0] @ weight.T + bias`, and each part of the state is (batch, size).
    """
    count, size, parts = inputs.shape[0], weight.shape[1], len(initial)
    turned = prims.copy(prims.transpose(weight, (1, 0)))  # on a CPU, a loop gets a copy in panels
    before, after = int(is_reversed), int(not is_reversed)  # how far a step's old and new state lie from its time

    def blank(rows: int, like: Node) -> Node:
        return prims.unset(0, like.dtype, (rows, *like.shape[-2:]))

    def gates_at(rows: Node, time: Node) -> Nodes:
        """Each is read where it lies, which a slice of the row would not be."""
        return [prims.row_of(gate, time) for gate in gates_of(rows, size)]

    def forward(number: Node, products: Node, *carried: Node) -> Nodes:
        time, state = count - 1 - number if is_reversed else number, carried[:parts]
        product = prims.matmul(state[0], turned) + bias
        new = step(time, gates_at(inputs, time), gates_of(product, size), state)
        return (
            prims.with_row(products, time, product),
            *new,
            *map(prims.with_row, carried[parts:], [time + after] * parts, new),
        )

    start = prims.constant(count * before, dtypes.int64)
    started = [prims.with_row(blank(count + 1, each), start, each) for each in initial]
    products, *carried = prims.loop(count, [blank(count, inputs), *initial, *started], forward)
    olds, news = ([prims.slice_axis(x, 0, span(at, at + count)) for x in carried[parts:]] for at in (before, after))

    def gradients(given: Node, _: Node) -> Nodes:
        seeds = _parts_of(given)
        straight = prims.copy(weight)
        are_alike = False  # whether the two sets of gates only occur as their sums

        def backward(number: Node, of_inputs: Node, of_products: Node, *later: Node) -> Nodes:
            nonlocal are_alike
            time = number if is_reversed else count - 1 - number
            own, recalled = gates_at(inputs, time), gates_at(products, time)
            state, gates = [prims.row_of(each, time) for each in olds], len(own)
            totals = [total + prims.row_of(seed, time) for total, seed in zip(later, seeds)]
            found = cotangents(step(time, own, recalled, state), totals, [*own, *recalled, *state])
            are_alike = all(first is second for first, second in zip(found[:gates], found[gates:]))
            for_input, for_product = prims.concat(found[:gates], 1), prims.concat(found[gates : 2 * gates], 1)
            earlier = prims.matmul(for_product, straight) + found[2 * gates], *found[2 * gates + 1 :]
            return prims.with_row(of_inputs, time, for_input), prims.with_row(of_products, time, for_product), *earlier

        zeros = [prims.constant(0, each.dtype, each.shape) for each in initial]
        of_inputs, of_products, *of_initial = prims.loop(
            count, [blank(count, inputs), blank(count, inputs), *zeros], backward
        )
        rows = prims.reshape(of_products, (count * inputs.shape[1], inputs.shape[2]))
        of_weight = prims.matmul(rows, prims.reshape(olds[0], (rows.shape[0], size)), transpose_a=True)
        return of_products if are_alike else of_inputs, of_weight, prims.sum_to_shape(rows, bias.shape), *of_initial

    joined = prims.concat([prims.reshape(each, (1, *each.shape)) for each in news], 0)
    return _parts_of(prims.custom_gradient(joined, [inputs, weight, bias, *initial], gradients))
