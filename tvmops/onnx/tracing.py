"""A model as a function of Tensors within a trace, which is how `explain`, `tune` and `export` take a session."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import explained, explaining
from ..compiler.constants import ConstantPool
from ..frontend.tensors import arrays, tree
from ..frontend.tensors.active import this_thread
from ..frontend.tensors.arrays import Array
from ..frontend.tensors.declarations import Declaration
from ..frontend.tensors.spec import spec_of
from ..frontend.tensors.tensor import Tensor, tensor_on
from ..frontend.tracing.freezing import spliced
from ..frontend.tracing.trace import Trace
from ..ir import dtypes
from ..ir.graph import Graph, Node, ancestors
from ..runtime.storage import Storage
from .feeds import as_feed, checked_feed
from .model import LargeWeight, Subgraph, as_array
from .session import InferenceSession
from .translation import Translation
from .weights import placed

_NAME = InferenceSession.__name__


class TracedTranslation(Translation):
    """Its constants are tensors that the trace has captured."""

    def __init__(self, trace: Trace, precision: str = "float32") -> None:
        super().__init__()
        self._trace, self._precision = trace, precision
        self._constants: dict[Node, Storage] = {}

    def on_tensors(self, graph: Subgraph, feed: Mapping[str, Any], entropy: Tensor | None) -> list[Any]:
        trace = self._trace
        nodes, state = tree.mapped(lambda leaf: leaf if leaf is None else trace.node_of(leaf), (feed, entropy))
        outputs = self.outputs(graph, nodes, state)
        if entropy is not None:
            trace.variable_of(entropy).node = state + 1
        return list(tree.refilled(outputs, Node, map(trace.tensor_for, self._finished(tree.leaves(outputs, Node)))))

    def _finished(self, outputs: Sequence[Node]) -> Sequence[Node]:
        """The outputs from the very graph that a session runs."""
        sources = self._sources(outputs)
        pool = ConstantPool(self._trace.backend, self._precision)
        rest = pool.freeze(Graph(sources, tuple(outputs)), self._constants)
        return spliced(self._trace, rest, [node for node in sources if node not in self._constants])

    def _input_for(self, value: Array | LargeWeight) -> Node:
        memory = self._trace.memory
        storage = placed(as_array(value), memory)
        node = self._trace.node_of(tensor_on(spec_of(value.shape, dtypes.as_dtype(value.dtype), memory), storage))
        self._constants[node] = storage
        return node

    def _computed(self, node: Node) -> Array:
        sources = self._sources([node])
        if any(each.has_sizes for each in ancestors([node], self._trace.storages)):
            self._trace.pin_sizes()
        if not self._constants.keys() >= set(sources):
            return self._from_feed(node)
        (storage,) = ConstantPool(self._trace.backend).freeze(Graph(sources, (node,)), self._constants).run([])
        return arrays.viewed(spec_of(*node.type, self._trace.memory), storage)

    def _from_feed(self, node: Node) -> Array:
        return self._trace.evaluate(node)

    def _sources(self, nodes: Sequence[Node]) -> tuple[Node, ...]:
        return tuple(node for node in ancestors(nodes, self._trace.storages) if node in self._trace.storages)


class TensorCall:
    """A session's run, as a function to trace with `arguments`.

    The inputs come as a feed, by keyword or in order, and may be Tensors that only declare a shape. With none, they are
    those that the model declares.
    """

    def __init__(self, session: InferenceSession, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        model, self.precision = session._model, session._precision
        with explaining(_NAME):
            given = as_feed([port.name for port in model.required_inputs], args, kwargs) or {
                port.name: Tensor(shape=port.sizes, dtype=port.element.dtype) for port in model.required_inputs
            }
            declared = {name: x for name, x in given.items() if _is_declared(x)}
            feed = checked_feed(model, {**given, **{name: _example_of(x._storage) for name, x in declared.items()}})
        feed = {**tree.mapped(lambda leaf: leaf if leaf is None else Tensor(leaf), feed), **declared}
        self.graph, self.names = model.graph, [name for name in model.inputs if name in feed]
        self.arguments = tuple(feed[name] for name in self.names)
        self.entropy = Tensor(np.array([0, session._seed], np.uint64)) if model.is_random else None

    def examples(self) -> list[Any]:
        """The arguments, with zeros for those that are only declared."""
        for name, each in zip(self.names, self.arguments):
            if _is_declared(each) and min(each.shape, default=0) < 0:
                raise explained(ValueError(f"input {name!r} has dynamic axes. Pass an example of it."), _NAME)
        return [Tensor(_example_of(each._storage)) if _is_declared(each) else each for each in self.arguments]

    def __call__(self, *values: Any) -> list[Any]:
        assert this_thread.trace is not None
        translation = TracedTranslation(this_thread.trace, self.precision)
        return translation.on_tensors(self.graph, dict(zip(self.names, values)), self.entropy)


def _is_declared(value: Any) -> bool:
    return isinstance(value, Tensor) and isinstance(value._storage, Declaration)


def _example_of(declaration: Declaration) -> Array:
    sizes = [1 if size is None else size for size in declaration.shape or ()]
    return np.broadcast_to(np.zeros((), dtypes.to_numpy(declaration.dtype)), sizes)
