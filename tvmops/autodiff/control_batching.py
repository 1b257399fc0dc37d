"""Loops and branches under `vmap`.

Where the examples disagree on what runs, all take every step and keep what is theirs. If such a needless step could
raise or go on for ever, they run one after another instead.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from .. import prims
from ..ir import dtypes
from ..ir.graph import Batch, Graph, Node
from ..ir.walk import dependents

NewBatch = Callable[[int, Mapping[Node, Node]], Batch]


def batched_control(node: Node, batch: Batch, new_batch: NewBatch) -> Node:
    varies = [batch.varies(operand) for operand in node.inputs]
    operands = [batch.stacked(x) if does else x for x, does in zip(node.inputs, varies)]
    rule = _Rule(node, batch.size, operands, varies, new_batch)
    return prims.pack(*(rule.loop() if node.prim is prims.loop else rule.branch()))


def _by_example(mask: Node, like: Node) -> Node:
    return prims.reshape(mask, (*mask.shape, *[1] * (like.ndim - 1)))


class _Rule:
    def __init__(
        self, node: Node, size: int, operands: Sequence[Node], varies: Sequence[bool], new_batch: NewBatch
    ) -> None:
        self._node, self._size, self._operands, self._varies, self._new_batch = node, size, operands, varies, new_batch
        self._is_harmless = all(prims.is_harmless(each) for body in node.attrs for each in body.nodes)

    def _stacked(self, value: Node, varies: bool) -> Node:
        return value if varies else prims.broadcast(value, (self._size, *value.shape))

    def _applied(
        self, body: Graph, operands: Sequence[Node], varies: Sequence[bool], stacks: Sequence[bool]
    ) -> list[Node]:
        """The outputs, of which those that it `stacks` are for all examples."""
        given = [prims.placeholder(*each.type) if does else x for each, x, does in zip(body.inputs, operands, varies)]
        batch = self._new_batch(self._size, {each: x for each, x, does in zip(given, operands, varies) if does})
        return [batch.stacked(output) if does else output for output, does in zip(body.applied(given), stacks)]

    def branch(self) -> Sequence[Node]:
        condition, *captured = self._operands
        first, second = self._node.attrs

        def arm(body: Graph) -> list[Node]:
            return self._applied(body, captured, self._varies[1:], [True] * len(body.outputs))

        if not self._varies[0]:
            return prims.branch(condition, lambda: arm(first), lambda: arm(second))
        if not self._is_harmless:
            return self._in_turn()
        return [prims.select(_by_example(condition, x), x, y) for x, y in zip(arm(first), arm(second))]

    def loop(self) -> Sequence[Node]:
        (body,), (count, *operands) = self._node.attrs, self._operands
        ends, varies = len(body.outputs), [False, *self._varies[1:]]
        while True:
            reached = dependents([each for each, does in zip(body.inputs, varies) if does], body.nodes)
            new = [at for at in range(1, ends) if not varies[at] and body.outputs[at] in reached]
            if not new:
                break
            varies = [does or at in new for at, does in enumerate(varies)]
        if self._varies[0] or body.outputs[0] in reached:
            return self._in_step(body) if self._is_harmless else self._in_turn()
        initial = [
            self._stacked(x, was) if does else x for x, was, does in zip(operands, self._varies[1:], varies[1:ends])
        ]
        sources = [prims.placeholder((), dtypes.int64), *(prims.placeholder(*each.type) for each in initial)]
        outputs = self._applied(body, [*sources, *operands[ends - 1 :]], varies, varies)
        return [*map(self._stacked, prims.loop.around(count, initial, sources, outputs), varies)]

    def _in_step(self, body: Graph) -> Sequence[Node]:
        ends = len(body.outputs)
        counts, *initial = map(self._stacked, self._operands[:ends], self._varies)
        varies = [False, *[True] * (ends - 1), *self._varies[ends:]]

        def step(counter: Node, going: Node, trips: Node, *carried: Node) -> Sequence[Node]:
            go, *following = self._applied(body, [counter, *carried, *self._operands[ends:]], varies, [True] * ends)
            kept = [prims.select(_by_example(going, new), new, old) for new, old in zip(following, carried)]
            still = going & go & (counter + 1 < counts)
            return prims.reduce_max(still, [0]), still, trips + prims.cast(going, dtypes.int64), *kept

        longest, none = prims.reshape(prims.reduce_max(counts, [0]), ()), prims.constant(0, dtypes.int64, counts.shape)
        return prims.loop(longest, [counts > 0, none, *initial], step, tests=True)[1:]

    def _in_turn(self) -> Sequence[Node]:
        def step(example: Node, *stacks: Node) -> Sequence[Node]:
            own = [prims.row_of(x, example) if does else x for x, does in zip(self._operands, self._varies)]
            results = prims.results(self._node.with_inputs(tuple(own)))
            return [prims.with_row(stack, example, value) for stack, value in zip(stacks, results)]

        blank = [prims.unset(0, each.dtype, (self._size, *each.shape)) for each in prims.results(self._node)]
        return prims.loop(self._size, blank, step)
