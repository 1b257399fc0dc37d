"""Once an axis of a feed has been seen to change, the model is translated with a symbol for it, and then not again."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from .. import prims
from ..compiler.constants import FrozenGraph
from ..frontend.tensors import arrays
from ..frontend.tensors.arrays import Array
from ..frontend.tensors.spec import spec_of
from ..ir.cases import Cases, Symbols, Variation
from ..ir.graph import Node, TensorType, ancestors
from ..runtime.plan import Plan
from ..runtime.storage import Storage
from .feeds import checked_output
from .model import Model
from .stages import Slot, Stage, StageBuilder
from .weights import Weights


class Family:
    """The feeds that differ only in their sizes. It serves models that are one stage, from tensors to tensors."""

    def __init__(self, model: Model, weights: Weights, names: Sequence[str]) -> None:
        self._model, self._weights, self._names = model, weights, names
        self._variation, self._cases = Variation(), Cases()

    def stage_for(self, feed: Mapping[str, Array], entropy: Array | None) -> Stage | None:
        values = [size for array in (*feed.values(), entropy) if array is not None for size in array.shape]
        if (found := self._cases.at(values)) is not None:
            self._variation.note_reuse()
        else:
            for place, value in enumerate(values):
                self._variation.varies(place, value)
            build = functools.partial(self._translated, feed, entropy)
            if (found := self._variation.generalised(build) if self._variation.pays else None) is None:
                return None
        frozen, reads, outputs = found
        return _SizedStage(frozen, frozen.plans.at(values), reads, outputs)

    def _translated(self, feed: Mapping[str, Array], entropy: Array | None, symbols: Symbols) -> Any:
        try:
            made = _Builder(self._weights, self._variation, symbols).only_stage(self._model, feed, self._names, entropy)
        except (TypeError, ValueError, LookupError, ArithmeticError, NotImplementedError) as error:
            symbols.pin_all(isinstance(error, TypeError))
            return None
        return self._cases.added(symbols, made) if made else symbols.pin_all()


class _SizedStage(Stage):
    def __init__(self, frozen: FrozenGraph, plan: Plan, reads: Sequence[int], outputs: Sequence[Any]) -> None:
        super().__init__(frozen, reads)
        self._plan, self._constants = plan, frozen.constants
        self.outputs = [Slot(number, spec_of(shape, dtype, plan.device.memory)) for number, (shape, dtype) in outputs]

    def run(self, slots: list[Storage]) -> None:
        slots += self._plan.run([*map(slots.__getitem__, self.reads), *self._constants])


class _Builder(StageBuilder):
    def __init__(self, weights: Weights, variation: Variation, symbols: Symbols) -> None:
        super().__init__(weights, {}, None, [])
        self._variation, self._symbols, self._axes = variation, symbols, 0

    def only_stage(
        self, model: Model, feed: Mapping[str, Array], names: Sequence[str], entropy: Array | None
    ) -> tuple[FrozenGraph, list[int], list[tuple[int, TensorType]]] | None:
        nodes, state = {name: self._fed(x) for name, x in feed.items()}, None if entropy is None else self._fed(entropy)
        found = dict(zip(model.graph.outputs, self.outputs(model.graph, nodes, state)))
        outputs = [checked_output(model.outputs[name], found[name]) for name in names]
        if not all(isinstance(each, Node) for each in outputs):
            return None
        return *self._frozen(outputs), list(enumerate((each.type for each in outputs), len(self._stored)))

    def _fed(self, array: Array) -> Node:
        places = enumerate(array.shape, self._axes)
        shape = tuple([self._variation.size_in(self._symbols, place, size) for place, size in places])
        self._axes += array.ndim
        self._stored[node := prims.placeholder(shape, arrays.dtype_of(array))] = len(self._stored)
        return node

    def _computed(self, node: Node) -> Array:
        needed = ancestors([node], self._stored)
        if any(each in self._stored for each in needed):
            self._symbols.pin_all()
            raise ValueError("it has several stages")
        if any(each.has_sizes for each in needed):
            self._symbols.pin_all()
        return super()._computed(node)
