"""Parses a model field by field. Parsed whole, its weights would be in memory twice: as the file and as the message."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterator
from typing import BinaryIO

import onnx
from google.protobuf.message import DecodeError

_VARINT, _DELIMITED, _FIXED_BYTES = 0, 2, {1: 8, 5: 4}  # protobuf's wire types
_GRAPH = onnx.ModelProto.GRAPH_FIELD_NUMBER << 3 | _DELIMITED
_INITIALIZER = onnx.GraphProto.INITIALIZER_FIELD_NUMBER << 3 | _DELIMITED
_LONGEST_VARINT = 10


def parsed(file: BinaryIO, takes: Callable[[onnx.TensorProto], bool]) -> onnx.ModelProto:
    """The model, without the initializers that `takes` has accepted."""
    model, size = onnx.ModelProto(), file.seek(0, os.SEEK_END)
    file.seek(0)
    for tag, head, length in _fields(file, size):
        if tag == _GRAPH:
            _read_graph(file, file.tell() + length, model.graph, takes)
        else:
            model.MergeFromString(head + file.read(length))
    return model


def _read_graph(file: BinaryIO, end: int, graph: onnx.GraphProto, takes: Callable[[onnx.TensorProto], bool]) -> None:
    for tag, head, length in _fields(file, end):
        if tag != _INITIALIZER:
            graph.MergeFromString(head + file.read(length))
        elif not takes(tensor := onnx.TensorProto.FromString(file.read(length))):
            graph.initializer.append(tensor)


def _fields(file: BinaryIO, end: int) -> Iterator[tuple[int, bytes, int]]:
    """Each one's tag, its bytes so far, and how many more the caller has to read."""
    while file.tell() < end:
        tag, head = _varint(file)
        length, rest = _varint(file) if tag & 7 in (_VARINT, _DELIMITED) else (0, b"")
        length = length if tag & 7 == _DELIMITED else _FIXED_BYTES.get(tag & 7, 0)
        if file.tell() + length > end:
            raise DecodeError
        yield tag, head + rest, length


def _varint(file: BinaryIO) -> tuple[int, bytes]:
    digits = b""
    for byte in itertools.islice(iter(lambda: file.read(1), b""), _LONGEST_VARINT):
        digits += byte
        if byte[0] < 128:
            return sum((digit & 127) << 7 * place for place, digit in enumerate(digits)), digits
    raise DecodeError
