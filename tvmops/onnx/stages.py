"""What a signature compiles to. Mostly that is one plan.

Where the translation needs a value that only a run can give, such as a shape that is an input, a count of non-zeros or
the condition of an `If`, a stage ends. Each value that has been seen there has its own next stage, so a later call that
meets the same values builds no graph.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .. import prims
from ..compiler.constants import FrozenGraph
from ..compiler.stages import unreshaped
from ..frontend.tensors import arrays, tree
from ..frontend.tensors.arrays import Array
from ..frontend.tensors.spec import Spec, spec_of
from ..ir import dtypes
from ..ir.graph import Graph, Node, ancestors
from ..runtime.eviction import evict
from ..runtime.storage import Storage
from .feeds import checked_output
from .model import LargeWeight, Model
from .translation import Translation
from .weights import Weights

ANSWERS_KEPT = 256
_SMALL = 64  # elements; work on no more than this is repeated, rather than fusion broken around it


class Slot(NamedTuple):
    """A tensor of one call. The inputs are numbered first, and then the results of each stage."""

    number: int
    spec: Spec

    def array(self, slots: Sequence[Storage]) -> Array:
        return arrays.viewed(self.spec, slots[self.number])


class Stage:
    """The last has `outputs`, with a Slot for each tensor. Any other has a `question`, whose answer picks the next."""

    def __init__(self, frozen: FrozenGraph | None, reads: Sequence[int]) -> None:
        self.frozen, self.reads = frozen, reads
        self.question: Slot | None = None
        self.following: dict[bytes, Stage] = {}
        self.outputs: list[Any] = []

    def run(self, slots: list[Storage]) -> None:
        if self.frozen is not None:
            slots += self.frozen.run([slots[number] for number in self.reads])


def run_stages(stage: Stage | None, slots: list[Storage]) -> Stage | None:
    """Adds the results to `slots`. Gives the last stage, or None at an answer that is new."""
    while stage is not None:
        stage.run(slots)
        if stage.question is None:
            return stage
        stage = stage.following.get(stage.question.array(slots).tobytes())
    return None


class StageBuilder(Translation):
    """Builds and runs the stages that one call lacks. `slots` has the results of those that it has run already."""

    def __init__(self, weights: Weights, choices: dict[Any, Stage], key: Any, slots: list[Storage]) -> None:
        super().__init__()
        self._weights, self._slots = weights, slots
        self._choices, self._key = choices, key  # where the next stage is or belongs
        self._constants: dict[Node, Storage] = {}
        self._stored: dict[Node, int] = {}

    def last_stage(self, model: Model, feed: Mapping[str, Any], names: Sequence[str], entropy: Array | None) -> Stage:
        """The arrays of `feed` and then `entropy` are the first slots."""
        nodes, entropy_node = tree.mapped(lambda leaf: leaf if leaf is None else self._fed(leaf), (feed, entropy))
        found = dict(zip(model.graph.outputs, self.outputs(model.graph, nodes, entropy_node)))
        outputs = [checked_output(model.outputs[name], found[name]) for name in names]
        wanted, first = tree.leaves(outputs, Node), len(self._stored)
        stage = self._next_stage(wanted)
        slots = (self._slot(number, node) for number, node in enumerate(wanted, first))
        stage.outputs = tree.refilled(outputs, Node, slots)
        self._keep(stage)
        return stage

    def _fed(self, array: Array) -> Node:
        node = prims.placeholder(array.shape, arrays.dtype_of(array))
        self._stored[node] = len(self._stored)
        return node

    def _slot(self, number: int, node: Node) -> Slot:
        return Slot(number, spec_of(node.shape, node.dtype, self._weights.memory))

    def _input_for(self, value: Array | LargeWeight) -> Node:
        node = prims.placeholder(value.shape, dtypes.as_dtype(value.dtype))
        self._constants[node] = self._weights.storage_of(value)
        return node

    def _computed(self, node: Node) -> Array:
        source, needed = unreshaped(node), ancestors([node], self._stored)
        if self._stored.keys().isdisjoint(needed):
            return self._slot(0, node).array(self._frozen([node])[0].run([]))
        wanted = [] if source in self._stored else [source]
        if wanted and any(each.size > _SMALL for each in needed if each.inputs and each not in self._stored):
            wanted = self._varying_among([source, *self.live_nodes()])  # or the next stage would compute it all again
        stage = self._next_stage(wanted)
        self._stored.update((each, number) for number, each in enumerate(wanted, len(self._stored)))
        stage.question = self._slot(self._stored[source], node)
        self._keep(stage)
        answer = stage.question.array(self._slots).copy()
        self._choices, self._key = stage.following, answer.tobytes()
        return answer

    def _varying_among(self, nodes: Sequence[Node]) -> list[Node]:
        varying: set[Node] = set()
        for node in ancestors(nodes, self._stored):
            if node in self._stored or not varying.isdisjoint(node.inputs):
                varying.add(node)
        return [node for node in dict.fromkeys(nodes) if node in varying and node not in self._stored]

    def _frozen(self, wanted: Sequence[Node]) -> tuple[FrozenGraph, list[int]]:
        inputs = tuple(x for x in ancestors(wanted, self._stored) if x in self._stored or x in self._constants)
        frozen = self._weights.pool.freeze(Graph(inputs, tuple(wanted)), self._constants)
        return frozen, [self._stored[node] for node in inputs if node in self._stored]

    def _next_stage(self, wanted: Sequence[Node]) -> Stage:
        stage = self._choices.get(self._key) or (Stage(*self._frozen(wanted)) if wanted else Stage(None, ()))
        if len(self._slots) == len(self._stored):
            stage.run(self._slots)
        return stage

    def _keep(self, stage: Stage) -> None:
        self._choices[self._key] = stage
        evict(self._choices, ANSWERS_KEPT)
