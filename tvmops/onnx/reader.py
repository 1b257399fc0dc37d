"""Reads a model's file. The `onnx` package parses and checks it, inlines its functions and converts old opsets."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import onnx
import onnx.inliner
import onnx.version_converter
from google.protobuf.message import DecodeError

from .._text import printable
from ..frontend.tensors.arrays import Array
from .element_types import NARROW_CODES, element_type
from .graph_reader import GraphReader, array_of, opsets_of
from .model import LargeWeight, Model, ModelMetadata, Port
from .streaming import parsed

OLDEST_OPSET = 9
_KEPT_FOR_INFERENCE = 64  # elements; an initializer this small may be a shape
_LARGE = 1 << 14
_PACKAGE_ERRORS = (
    DecodeError,
    RuntimeError,
    onnx.checker.ValidationError,
    onnx.shape_inference.InferenceError,
    onnx.version_converter.ConvertError,
)


def read_model(source: str | os.PathLike[str] | bytes) -> Model:
    """Raises ValueError for a damaged model, and NotImplementedError for one that needs what we lack."""
    path = None if isinstance(source, bytes) else Path(source)
    name = "the model" if path is None else printable(path)
    try:
        weights = _Weights(None if path is None else str(path.absolute().parent))
        with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
            return _converted(parsed(file, weights.takes), weights, path)
    except NotImplementedError:
        raise
    except (*_PACKAGE_ERRORS, ValueError, TypeError) as error:
        reason = "it is cut short, damaged or of another format" if isinstance(error, DecodeError) else str(error)
        reason = printable(" ".join(reason.split())).rstrip(".")
        raise ValueError(f"{name} is not a valid ONNX model: {reason}. Export or download it again.") from error


def _converted(proto: onnx.ModelProto, weights: _Weights, path: Path | None) -> Model:
    if not (proto.ir_version and proto.graph.output and proto.opset_import):
        raise ValueError("it lacks a version, an opset or a graph with outputs")
    declared = [each.name for each in proto.graph.input]
    proto.graph.input.extend(each for name, each in weights.inputs.items() if name not in declared)
    proto = _modernised(proto)
    if _needs_types(proto):
        proto = onnx.shape_inference.infer_shapes(proto)
    reader = GraphReader("model" if path is None else path.name, opsets_of(proto), proto.ir_version, weights.folder)
    graph = reader.read(proto.graph, weights.values)
    inputs = {each.name: _port(each) for each in proto.graph.input if each.name in declared}
    outputs = {each.name: _port(each) for each in proto.graph.output}
    described = proto.producer_name, proto.graph.name, proto.graph.doc_string, proto.domain, proto.doc_string
    metadata = ModelMetadata(*described, proto.model_version, {each.key: each.value for each in proto.metadata_props})
    return Model(graph, inputs, outputs, metadata, reader.is_random)


class _Weights:
    """Large initializers become inputs, since the package's tools copy a model, and refuse one over 2 GB."""

    def __init__(self, folder: str | None) -> None:
        self.folder = folder
        self.values: dict[str, Array | LargeWeight] = {}
        self.inputs: dict[str, onnx.ValueInfoProto] = {}

    def takes(self, tensor: onnx.TensorProto) -> bool:
        is_external = onnx.external_data_helper.uses_external_data(tensor)
        if not is_external and max(tensor.dims, default=0) <= _KEPT_FOR_INFERENCE:
            return False
        array = array_of(tensor, self.folder)
        self.values[tensor.name] = LargeWeight(array) if array.ndim > 1 and array.size >= _LARGE else array
        self.inputs[tensor.name] = onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
        return True


def _modernised(proto: onnx.ModelProto) -> onnx.ModelProto:
    if proto.functions:
        _pass_defaults(proto)
        proto = onnx.inliner.inline_local_functions(proto, convert_version=True)
    opset, newest = opsets_of(proto).get("", OLDEST_OPSET), onnx.defs.onnx_opset_version()
    if opset > newest:
        raise NotImplementedError(f"the model has opset {opset}, and onnx knows {newest}. Run `pip install -U onnx`.")
    if opset >= OLDEST_OPSET:
        return proto
    try:
        converted = onnx.version_converter.convert_version(proto, OLDEST_OPSET)
    except _PACKAGE_ERRORS:
        converted = None
    ports = [*map(_port, proto.graph.input)]  # converting a Scan drops their batch axis
    if converted is None or [*map(_port, converted.graph.input[: len(ports)])] != ports:
        raise NotImplementedError(f"onnx cannot convert this model from opset {opset}. Export it with a newer one.")
    return converted


def _pass_defaults(proto: onnx.ModelProto) -> None:
    """The inliner drops an attribute that a call leaves out, even if the function has a default for it."""
    defaults = {(each.domain, each.name, each.overload): each.attribute_proto for each in proto.functions}
    for node in (node for owner in (proto.graph, *proto.functions) for node in _all_nodes(owner.node)):
        given = {each.name for each in node.attribute}
        node.attribute.extend(
            x for x in defaults.get((node.domain, node.op_type, node.overload), ()) if x.name not in given
        )


def _all_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from _all_nodes(attribute.g.node)


def _needs_types(proto: onnx.ModelProto) -> bool:
    """Inference is for outputs that are not fully declared, and for the types that our tensors do not tell apart."""
    untyped = any(not each.type.tensor_type.HasField("shape") for each in proto.graph.output)
    return untyped or not NARROW_CODES.isdisjoint(_element_codes(proto.graph))


def _element_codes(graph: onnx.GraphProto) -> Iterator[int]:
    yield from (each.type.tensor_type.elem_type for each in graph.input)
    yield from (each.data_type for each in graph.initializer)
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        yield attribute.i if attribute.name in ("to", "output_dtype") else attribute.t.data_type
        yield from _element_codes(attribute.g) if attribute.HasField("g") else ()


def _port(value: onnx.ValueInfoProto) -> Port:
    kind: Any = value.type
    if is_optional := kind.HasField("optional_type"):
        kind = kind.optional_type.elem_type
    if is_sequence := kind.HasField("sequence_type"):
        kind = kind.sequence_type.elem_type
    if kind.WhichOneof("value") is None:
        raise ValueError(f"{value.name!r} has no type")
    if not kind.HasField("tensor_type"):
        raise NotImplementedError(f"{value.name!r} is not a tensor or a sequence of tensors. Export it as one.")
    tensor = kind.tensor_type
    sizes = [
        x.dim_value if x.HasField("dim_value") and x.dim_value >= 0 else x.dim_param or None for x in tensor.shape.dim
    ]
    shape = sizes if tensor.HasField("shape") else None
    return Port(value.name, element_type(tensor.elem_type), shape, is_sequence, is_optional)
