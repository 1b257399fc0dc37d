"""A model within an export that has dynamic axes. It is translated for each new shape, which needs no `onnx`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._errors import SourceLine
from ..frontend.tensors import arrays
from ..frontend.tensors.arrays import Array
from ..frontend.tensors.tensor import Tensor
from ..frontend.tracing.trace import Trace
from ..ir.graph import Node
from .model import Operation, Subgraph, as_array
from .tracing import TracedTranslation


def as_data(graph: Subgraph) -> dict[str, Any]:
    """In dicts, lists, numbers, strings and arrays."""
    operations = [
        [op, opset, list(line), inputs, outputs, {name: _attribute_data(x) for name, x in attributes.items()}, reads]
        for op, opset, line, inputs, outputs, attributes, reads, _ in graph.operations
    ]
    initializers = {name: as_array(value) for name, value in graph.initializers.items()}
    return {**graph._asdict(), "initializers": initializers, "operations": operations}


def _attribute_data(value: Any) -> Any:
    return as_data(value) if isinstance(value, Subgraph) else value


def _from_data(value: Any) -> Any:
    """The inverse of `as_data`, once the arrays have become Tensors."""
    if isinstance(value, Tensor):
        return arrays.viewed(value._spec, value._storage)
    if not isinstance(value, dict):
        return value
    operations = [
        Operation(op, opset, SourceLine(*line), inputs, outputs, _each_from_data(attributes), reads, None)
        for op, opset, line, inputs, outputs, attributes, reads in value["operations"]
    ]
    return Subgraph(value["inputs"], _each_from_data(value["initializers"]), operations, value["outputs"])


def _each_from_data(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _from_data(value) for name, value in values.items()}


class _StoredTranslation(TracedTranslation):
    def _finished(self, outputs: Sequence[Node]) -> Sequence[Node]:
        return outputs  # each shape would get its own copy of what follows from the weights

    def _from_feed(self, node: Node) -> Array:
        raise ValueError("it needs a tensor's value, so the graph depends on the data. Run this model as a session.")


def replay(trace: Trace, data: dict[str, Any], feed: Mapping[str, Any], entropy: Tensor | None) -> list[Any]:
    return _StoredTranslation(trace).on_tensors(_from_data(data), feed, entropy)
