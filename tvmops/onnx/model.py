"""A model once it is read: plain data, with nothing of the `onnx` package in it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._errors import SourceLine
from ..compiler.weights import Weight
from ..frontend.tensors import arrays
from ..frontend.tensors.arrays import Array
from ..ir.graph import TensorType
from .element_types import ElementType


class LargeWeight:
    """An initializer that only kernels read, so its memory can go once it is packed."""

    def __init__(self, array: Array) -> None:
        self.spec, storage = arrays.shared_in(array, writable=False)
        self.storage, self.shape, self.dtype = Weight(storage), array.shape, array.dtype


def as_array(value: Array | LargeWeight) -> Array:
    return arrays.viewed(value.spec, value.storage.loaded()) if isinstance(value, LargeWeight) else value


class Operation(NamedTuple):
    """One of ONNX's nodes. An omitted input or output has the empty name."""

    op: str  # with its domain in front, unless that is the standard's
    opset: int
    line: SourceLine  # the model's file and the node's name, and then its number
    inputs: Sequence[str]
    outputs: Sequence[str]
    attributes: Mapping[str, Any]
    last_reads: Sequence[str]  # the values that nothing needs after it
    # The standard's definition of the op in other ops, for these types of inputs.
    definition: Callable[[Sequence[TensorType | None]], Subgraph] | None

    @property
    def name(self) -> str:
        """The node's, as the line quotes it."""
        return self.line.file.partition(", node ")[2][1:-2]


class Subgraph(NamedTuple):
    """The operations are in an order in which they can run, and the outputs need all of them."""

    inputs: Sequence[str]
    initializers: Mapping[str, Array | LargeWeight]
    operations: Sequence[Operation]
    outputs: Sequence[str]


@dataclass(frozen=True)
class NodeArg:
    """An input or an output of a model. Each size in `shape` is a number, the name of a dynamic axis, or None."""

    name: str
    type: str
    shape: list[int | str | None]


class Port(NamedTuple):
    """What a model declares of an input or an output."""

    name: str
    element: ElementType
    shape: Sequence[int | str | None] | None  # None for any rank
    is_sequence: bool
    is_optional: bool

    @property
    def sizes(self) -> list[int | None] | None:
        """With None for each dynamic axis."""
        return None if self.shape is None else [size if isinstance(size, int) else None for size in self.shape]

    @property
    def node_arg(self) -> NodeArg:
        kind = f"seq(tensor({self.element.name}))" if self.is_sequence else f"tensor({self.element.name})"
        shape = [] if self.is_sequence else list(self.shape or ())
        return NodeArg(self.name, f"optional({kind})" if self.is_optional else kind, shape)


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


class Model(NamedTuple):
    graph: Subgraph
    inputs: Mapping[str, Port]  # with those that an initializer gives a default
    outputs: Mapping[str, Port]
    metadata: ModelMetadata
    is_random: bool

    @property
    def required_inputs(self) -> list[Port]:
        return [port for name, port in self.inputs.items() if name not in self.graph.initializers]
