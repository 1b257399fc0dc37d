"""Walks a model's operations, and builds their nodes for inputs of given shapes."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .. import prims
from .._errors import explained
from ..frontend.tensors import arrays, tree
from ..frontend.tensors.arrays import Array
from ..ir import dtypes
from ..ir.graph import Node, Origin, as_origin, building
from . import operators
from .folding import KnownValues
from .model import LargeWeight, Operation, Subgraph
from .operators.table import Value

_MAX_OPERATIONS = 500_000
_STREAM_GAP = 0xD1342543DE82EF95  # odd, and unrelated to the step between one generator's draws
_REFUSALS = (TypeError, ValueError, IndexError, OverflowError, MemoryError, ZeroDivisionError, NotImplementedError)


class Translation(ABC):
    """It is the ops' `Context`. A subclass says where tensors lie, and computes those that NumPy cannot."""

    def __init__(self) -> None:
        self._known = KnownValues()
        self._scopes: ChainMap[str, Value] = ChainMap()
        self._held: list[Any] = []
        self._literals: dict[int, Node] = {}
        self._defined: Operation | None = None  # the op whose definition is being walked
        self._entropy: Node | None = None
        self._count = self.output_count = self._attempts = 0

    @abstractmethod
    def _input_for(self, value: Array | LargeWeight) -> Node:
        """A constant input of the graph."""

    @abstractmethod
    def _computed(self, node: Node) -> Array:
        """The value of `node`, from kernels."""

    def outputs(self, graph: Subgraph, feed: Mapping[str, Value], entropy: Node | None) -> list[Value]:
        """A random model needs `entropy`: the number of the call, and a seed for the ops that have none."""
        outer, building.evaluate, self._entropy = building.evaluate, self.evaluate, entropy
        try:
            return self._walk(graph, feed)
        finally:
            building.evaluate = outer

    def run(self, graph: Subgraph, arguments: Sequence[Value]) -> list[Value]:
        if len(arguments) != len(graph.inputs):
            raise ValueError(f"its body takes {len(graph.inputs)} inputs, and gets {len(arguments)}. Make them agree.")
        return self._walk(graph, dict(zip(graph.inputs, arguments)))

    def literal(self, array: Array) -> Node:
        node: Node | None
        if array.size <= 1:
            node = prims.constant(array.item() if array.size else 0, arrays.dtype_of(array), array.shape)
        elif (node := self._literals.get(id(array))) is None:
            node = self._literals[id(array)] = self._input_for(array)
        self._known.learn(node, array)  # which also keeps the array, and so its id
        return node

    def known(self, node: Node) -> Array | None:
        return self._known.value_of(node)

    def evaluate(self, node: Node) -> Array:
        if not node.size:
            return np.empty(node.shape, dtypes.to_numpy(node.dtype))
        if (value := self.known(node)) is None:
            if self._attempts:
                raise ValueError("a loop or a branch needs a value that only a run can give")
            self._known.learn(node, value := self._computed(node))
        return value

    def attempt(self, build: Callable[[], Any]) -> Any:
        self._attempts += 1
        try:
            return build()
        except _REFUSALS:
            return None
        finally:
            self._attempts -= 1

    @contextlib.contextmanager
    def holding(self, values: list[Any]) -> Iterator[None]:
        self._held.append(values)
        try:
            yield
        finally:
            self._held.pop()

    def live_nodes(self) -> list[Node]:
        """Those that later operations will read."""
        return tree.leaves([*self._scopes.maps, *self._held], Node)

    def random_state(self, seed: float | None) -> Node:
        assert self._entropy is not None
        if self._attempts:
            raise ValueError("each step of a loop needs a stream of its own")
        call, salt = (prims.reshape(prims.slice_axis(self._entropy, 0, range(at, at + 1)), ()) for at in range(2))
        stream = (call * _MAX_OPERATIONS + self._count) * _STREAM_GAP
        return stream + (salt if seed is None else int(np.float64(seed).view(np.uint64)))

    def _walk(self, graph: Subgraph, arguments: Mapping[str, Value]) -> list[Value]:
        scope: dict[str, Any] = {**graph.initializers, **arguments}
        outer, self._scopes = self._scopes, self._scopes.new_child(scope)
        try:
            for operation in graph.operations:
                scope.update(each for each in zip(operation.outputs, self._applied(operation)) if each[0])
                for name in operation.last_reads:
                    scope.pop(name, None)
            return [self._value(self._scopes[name]) for name in graph.outputs]
        finally:
            self._scopes = outer

    def _value(self, value: Any) -> Value:
        """An array becomes a node where it is read. So does a known scalar, which kernels then take as an argument."""
        if isinstance(value, LargeWeight):
            if id(value) not in self._literals:
                self._literals[id(value)] = self._input_for(value)
            return self._literals[id(value)]
        if isinstance(value, Node) and value.size == 1 and (known := self.known(value)) is not None:
            value = prims.constant(known.item(), value.dtype, value.shape) if known.dtype.hasobject else known
        return self.literal(value) if isinstance(value, np.ndarray) else value

    def _applied(self, operation: Operation) -> Sequence[Any]:
        self._count += 1
        named = self._defined or operation
        try:
            if self._count >= _MAX_OPERATIONS:
                raise ValueError(
                    f"with its loops unrolled, the model has over {_MAX_OPERATIONS:,} ops. Run fewer steps."
                )
            origin = building.origin if self._defined else Origin(operation.op, operation.line, operation.name)
            with as_origin(origin):
                inputs = [self._value(self._scopes[name]) if name else None for name in operation.inputs]
                results = self._results(operation, inputs)
            origin.note_shapes(inputs, results)
            return results
        except _REFUSALS as error:
            raise explained(error, named.op, named.line) from None

    def _results(self, operation: Operation, inputs: Sequence[Value]) -> Sequence[Any]:
        translator, self.output_count = operators.find(operation.op, operation.opset), len(operation.outputs)
        results = NotImplemented
        if translator is not None and not translator.unknown(operation.attributes):
            results = translator(self, inputs, operation.attributes)
        if results is NotImplemented:
            return self._by_definition(operation, inputs)
        results = results if isinstance(results, tuple) else (results,)
        if any(operation.outputs[len(results) :]):
            raise ValueError(f"it gives {len(results)} outputs here, not {len(operation.outputs)}. Name fewer.")
        return results

    def _by_definition(self, operation: Operation, inputs: Sequence[Value]) -> Sequence[Value]:
        if operation.definition is None:
            raise ValueError("its definition in other ops cannot be stored with dynamic axes. Export fixed shapes.")
        graph = operation.definition(tuple(x.type if isinstance(x, Node) else None for x in inputs))
        outer, self._defined = self._defined, self._defined or operation
        try:
            defined = iter(self.run(graph, [value for name, value in zip(operation.inputs, inputs) if name]))
        finally:
            self._defined = outer
        return [next(defined) if name else None for name in operation.outputs]
