"""Reads MindSpore's `.ckpt`: a protocol buffer of three small messages, and perhaps a checksum after it.

    Checkpoint { repeated Value = 1 }
    Value { name = 1, Tensor = 2 }
    Tensor { repeated dims = 1, type = 2, data = 3 }

That is too little to make everyone install `protobuf` for.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..frontend.tensors.arrays import Array
from ..ir import dtypes

_CHECKSUM_MARK, _CHECKSUM_BYTES = b"crc_num", 10
_NUMBER, _BYTES = 0, 2  # the wire types in use


def read(path: Path) -> dict[str, Array | str]:
    """Raises ValueError for anything but a whole checkpoint."""
    pieces: dict[str, tuple[list[int], str, list[memoryview]]] = {}  # a large tensor is stored as several Values
    for field, value in _fields(_checked(memoryview(path.read_bytes()))):
        parts = dict(_fields(value)) if field == 1 else {}
        if not all(isinstance(parts.get(field), memoryview) for field in (1, 2)):
            raise ValueError("an entry is not a named tensor")
        shape, kind, data = [], "", []
        for field, part in _fields(parts[2]):
            if field == 1:
                shape += [part] if isinstance(part, int) else _packed(part)
            elif isinstance(part, int):
                raise ValueError("a tensor has a number where its type or data should be")
            elif field == 2:
                kind = str(part, "utf-8")
            else:
                data.append(part)
        pieces.setdefault(str(parts[1], "utf-8"), (shape, kind, []))[2].extend(data)
    if not pieces:
        raise ValueError("it is empty")
    return {name: _decoded(name, *each) for name, each in pieces.items()}


def _checked(contents: memoryview) -> memoryview:
    end = len(contents) - len(_CHECKSUM_MARK) - _CHECKSUM_BYTES
    if end < 0 or contents[end:-_CHECKSUM_BYTES] != _CHECKSUM_MARK:
        return contents
    if zlib.crc32(contents[:end]) != int.from_bytes(contents[-_CHECKSUM_BYTES:], "big"):
        raise ValueError("its checksum does not match")
    return contents[:end]


def _decoded(name: str, shape: list[int], kind: str, pieces: list[memoryview]) -> Array | str:
    data = pieces[0] if len(pieces) == 1 else b"".join(pieces)
    if kind == "str":
        return str(data, "utf-32-le").rstrip("\0")
    try:
        dtype = dtypes.named(kind.lower())
    except (KeyError, TypeError):
        raise ValueError(f"{name!r} has the type {kind!r}, which tvmops lacks") from None
    if shape == [0] and len(data):  # how early releases write a scalar
        shape = []
    if len(data) != math.prod(shape) * dtype.itemsize:
        raise ValueError(f"{name!r} has {len(data)} bytes, which is not a {dtype} tensor of shape {tuple(shape)}")
    return np.frombuffer(data, dtypes.to_numpy(dtype)).reshape(shape)


def _fields(message: memoryview | int) -> Iterator[tuple[int, Any]]:
    if isinstance(message, int):
        raise ValueError("it has a number where an entry should be")
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        if key & 7 not in (_NUMBER, _BYTES):
            raise ValueError("it is in neither format")
        number, at = _varint(message, at)
        if key & 7 == _NUMBER:
            yield key >> 3, number
            continue
        if at + number > len(message):
            raise ValueError(f"it is cut short by at least {at + number - len(message)} bytes")
        yield key >> 3, message[at : at + number]
        at += number


def _packed(numbers: memoryview) -> list[int]:
    found, at = [], 0
    while at < len(numbers):
        number, at = _varint(numbers, at)
        found.append(number)
    return found


def _varint(message: memoryview, start: int) -> tuple[int, int]:
    number = 0
    for count, byte in enumerate(message[start : start + 10]):
        number |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return number, start + count + 1
    raise ValueError("it is cut short")
