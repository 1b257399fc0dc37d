"""Turns ONNX's graphs into `Subgraph`s: checked, ordered, without dead nodes, and with their ops known to run."""

from __future__ import annotations

import functools
import graphlib
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import onnx.inliner

from .._errors import SourceLine
from .._text import printable
from ..frontend.tensors import arrays
from ..frontend.tensors.arrays import Array
from ..ir.graph import TensorType
from . import operators
from .element_types import CODES, NARROW_CODES, dtype_for
from .model import LargeWeight, Operation, Subgraph

_DEFINITIONS = "tvmops.definitions"  # the domain in which an op's definition is handed to the inliner
_TYPE_ATTRIBUTES = {"QuantizeLinear": "output_dtype", "CastLike": "to"}


def opsets_of(proto: onnx.ModelProto | onnx.FunctionProto) -> dict[str, int]:
    return {_domain(each.domain): each.version for each in proto.opset_import}


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def array_of(tensor: onnx.TensorProto, folder: str | None) -> Array:
    """In memory that kernels can read. The package refuses external data that lies outside `folder`."""
    dtype = dtype_for(tensor.data_type)
    if min(tensor.dims, default=0) < 0:
        raise ValueError(f"tensor {tensor.name!r} has shape {tuple(tensor.dims)}")
    if folder is None and onnx.external_data_helper.uses_external_data(tensor):
        raise NotImplementedError(
            f"{tensor.name!r} is external data, which bytes cannot locate. Pass the model's path."
        )
    if folder is not None and onnx.external_data_helper.uses_external_data(tensor):
        tensor = onnx.TensorProto.FromString(tensor.SerializeToString())  # whose data is freed with it
    return arrays.viewed(*arrays.copied_in(onnx.numpy_helper.to_array(tensor, folder or ""), dtype))


def _dense(sparse: onnx.SparseTensorProto, folder: str | None) -> Array:
    onnx.checker.check_sparse_tensor(sparse)
    values, indices = array_of(sparse.values, folder), array_of(sparse.indices, folder)
    dense = np.zeros(tuple(sparse.dims), values.dtype)
    dense.flat[indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), dense.shape)] = values
    return dense


class GraphReader:
    def __init__(self, file: str, opsets: Mapping[str, int], ir_version: int, folder: str | None = None) -> None:
        self._file, self._opsets, self._folder = file, opsets, folder
        self._checking = onnx.checker.C.CheckerContext()
        self._checking.ir_version, self._checking.opset_imports = ir_version, dict(opsets)
        self._lacking: set[str] = set()
        self._types: dict[str, int] = {}
        self.is_random = False

    def read(self, graph: onnx.GraphProto, weights: Mapping[str, Array | LargeWeight] = {}) -> Subgraph:
        result, undefined = self._subgraph(graph, weights)
        if self._lacking:
            listed = ", ".join(map(printable, sorted(self._lacking)))
            raise NotImplementedError(f"tvmops lacks these ops: {listed}. Export the model without them.")
        if undefined:
            raise ValueError(f"nothing computes {min(undefined)!r}")
        return result

    def _subgraph(
        self, graph: onnx.GraphProto, weights: Mapping[str, Array | LargeWeight] = {}
    ) -> tuple[Subgraph, set[str]]:
        """Also gives the names that it takes from the graphs around it."""
        initializers = {**weights, **{each.name: array_of(each, self._folder) for each in graph.initializer}}
        initializers.update({each.values.name: _dense(each, self._folder) for each in graph.sparse_initializer})
        inputs, outputs = ([each.name for each in values] for values in (graph.input, graph.output))
        self._types.update((x.name, x.type.tensor_type.elem_type) for x in (*graph.value_info, *graph.output))
        defined = [*{*inputs, *initializers}, *(name for node in graph.node for name in node.output if name)]
        if not all(isinstance(name, str) for name in defined):
            raise ValueError("a name is not UTF-8")
        if len(set(defined)) < len(defined) or len(set(inputs)) < len(inputs):
            raise ValueError("two values have one name")
        operations, needed = [], set(outputs)
        for number, node in reversed(_in_order(graph.node)):
            if not needed.isdisjoint(filter(None, node.output)):
                operation, reads = self._operation(node, number)
                operations.append(operation._replace(last_reads=sorted({*reads, *node.output} - needed)))
                needed |= reads
        used = {name: array for name, array in initializers.items() if name in needed or name in inputs}
        return Subgraph(inputs, used, operations[::-1], outputs), needed.difference(defined)

    def _operation(self, node: onnx.NodeProto, number: int) -> tuple[Operation, set[str]]:
        domain, reads = _domain(node.domain), set(filter(None, node.input))
        op = f"{domain}.{node.op_type}" if domain else node.op_type
        if domain not in self._opsets:
            raise ValueError(f"it uses {op!r}, and declares no opset for that domain")
        opset = self._opsets[domain]
        schema = _schema(node.op_type, opset, domain)
        if schema is not None:
            self._check(node)
        attributes = {each.name: self._attribute(each, reads, op) for each in node.attribute}
        if op in _TYPE_ATTRIBUTES and self._types.get(node.output[0]) in NARROW_CODES:
            attributes[_TYPE_ATTRIBUTES[op]] = self._types[node.output[0]]
        # Angle brackets keep the name from being opened as a source file.
        line = SourceLine(printable(f"<{self._file}, node {node.name or node.output[0]!r}>"), number)
        definition = None
        if schema is not None and (schema.has_function or schema.has_context_dependent_function):
            definition = functools.partial(_definition, schema, node.SerializeToString(), tuple(self._opsets.items()))
        translator = operators.find(op, opset)
        if translator is None and definition is None:
            self._lacking.add(op)
        elif translator is not None and definition is None and (unknown := translator.unknown(attributes)):
            self._lacking.add(f"{op} with {' and '.join(unknown)}")
        self.is_random |= operators.may_draw(op, node.input)
        return Operation(op, opset, line, list(node.input), list(node.output), attributes, (), definition), reads

    def _check(self, node: onnx.NodeProto) -> None:
        """Subgraphs and tensors are checked as they are read, where their scope and their folder are known."""
        bare = onnx.NodeProto(op_type=node.op_type, name=node.name, input=node.input, output=node.output)
        bare.domain = _domain(node.domain)
        for attribute in node.attribute:
            if attribute.type == attribute.GRAPH:
                attribute = onnx.helper.make_attribute(attribute.name, onnx.GraphProto(name="body"))
            elif attribute.type == attribute.TENSOR:
                attribute = onnx.helper.make_attribute(attribute.name, onnx.numpy_helper.from_array(np.zeros(1)))
            bare.attribute.append(attribute)
        onnx.checker.check_node(bare, self._checking)

    def _attribute(self, attribute: onnx.AttributeProto, reads: set[str], op: str) -> Any:
        value = onnx.helper.get_attribute_value(attribute)
        if isinstance(value, onnx.GraphProto):
            value, captured = self._subgraph(value)
            reads |= captured
        elif isinstance(value, onnx.TensorProto | onnx.SparseTensorProto):
            try:
                return array_of(value, self._folder) if attribute.HasField("t") else _dense(value, self._folder)
            except NotImplementedError:
                if operators.find(op, math.inf) is not None:
                    raise
        elif isinstance(value, bytes):
            return value.decode(errors="replace")
        elif attribute.type == attribute.STRINGS:
            return [each.decode(errors="replace") for each in value]
        return None if isinstance(value, onnx.TypeProto) else value


@functools.lru_cache(maxsize=1024)
def _schema(op_type: str, opset: int, domain: str) -> Any:
    if not onnx.defs.has(op_type, opset, domain):
        return None
    schema = onnx.defs.get_schema(op_type, opset, domain)
    return None if schema.deprecated else schema  # which exporters still write, and the checker refuses


def _names_read(node: onnx.NodeProto) -> Iterator[str]:
    yield from node.input
    for graph in (attribute.g for attribute in node.attribute if attribute.HasField("g")):
        own = {each.name for each in (*graph.input, *graph.initializer)}
        own.update(name for inner in graph.node for name in inner.output)
        read = (*(each.name for each in graph.output), *(name for inner in graph.node for name in _names_read(inner)))
        yield from (name for name in read if name not in own)


def _in_order(nodes: Collection[onnx.NodeProto]) -> list[tuple[int, onnx.NodeProto]]:
    """With their numbers. The standard wants them sorted, but not every exporter does it."""
    numbered = list(enumerate(nodes))
    makers = {name: number for number, node in numbered for name in node.output if name}
    earlier = {number: [makers[name] for name in _names_read(node) if name in makers] for number, node in numbered}
    if all(maker < number for number, found in earlier.items() for maker in found):
        return numbered
    try:
        return [numbered[number] for number in graphlib.TopologicalSorter(earlier).static_order()]
    except graphlib.CycleError:
        raise ValueError("its nodes form a cycle") from None


@functools.lru_cache(maxsize=256)
def _definition(
    schema: Any, serialised: bytes, opsets: Sequence[tuple[str, int]], types: Sequence[TensorType | None]
) -> Subgraph:
    """A graph that takes the node's inputs and gives its outputs, without the omitted ones."""
    node = onnx.NodeProto.FromString(serialised)
    given = {each.name for each in node.attribute}
    defaults = (each.default_value for name, each in schema.attributes.items() if name not in given)
    node.attribute.extend(each for each in defaults if each.type)
    node.input[:] = [name and f"input {number} of {node.output[0]}" for number, name in enumerate(node.input)]
    function = _function_of(schema, node, dict(opsets)[schema.domain], types)
    function.domain = node.domain = _DEFINITIONS
    inputs, outputs = ([onnx.ValueInfoProto(name=x) for x in names if x] for names in (node.input, node.output))
    imports = [*function.opset_import, onnx.helper.make_opsetid(_DEFINITIONS, 1)]
    graph = onnx.helper.make_graph([node], "definition", inputs, outputs)
    model = onnx.inliner.inline_local_functions(
        onnx.helper.make_model(graph, functions=[function], opset_imports=imports)
    )
    try:
        return GraphReader(schema.name, {**dict(opsets), **opsets_of(function)}, model.ir_version).read(model.graph)
    except onnx.checker.ValidationError as error:
        raise ValueError("its definition does not fit the model's opsets. Export the model again.") from error


def _function_of(schema: Any, node: onnx.NodeProto, opset: int, types: Sequence[TensorType | None]) -> Any:
    versions = schema.function_opset_versions or schema.context_dependent_function_opset_versions
    version = max((each for each in versions if each <= opset), default=min(versions))
    if schema.has_function:
        return onnx.FunctionProto.FromString(schema.get_function_with_opset_version(version))
    protos = (onnx.helper.make_tensor_type_proto(CODES[x.dtype], x.shape) if x else onnx.TypeProto() for x in types)
    arguments = version, node.SerializeToString(), [each.SerializeToString() for each in protos]
    try:
        function = onnx.FunctionProto.FromString(schema.get_context_dependent_function_with_opset_version(*arguments))
    except onnx.shape_inference.InferenceError as error:
        raise ValueError(f"{str(error).rstrip('.')}. Pass inputs that fit its attributes.") from error
    if not function.node:
        raise ValueError("the standard does not define it for these inputs and attributes. Export the model again.")
    return function
