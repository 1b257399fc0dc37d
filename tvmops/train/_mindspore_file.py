"""Reads MindSpore's `.ckpt`: a protocol buffer of three small messages, and perhaps a checksum after it.

    Checkpoint { repeated Value = 1 }
    Value { name = 1, Tensor = 2 }
    Tensor { repeated dims = 1, type = 2, data = 3 }

That is too little to make everyone install `protobuf` for.
"""

from __future__ import annotations

import itertools
import math
import operator
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..frontend.tensors.arrays import Array
from ..ir import dtypes

_CHECKSUM_MARK, _CHECKSUM_BYTES = b"crc_num", 10
_CHUNK_BYTES = 1 << 20
_NUMBER, _BYTES = 0, 2  # the wire types in use


def read(path: Path, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, Array | str]]:
    """One entry at a time. Raises ValueError for anything but a whole checkpoint."""
    with path.open("rb") as file:
        if not (end := _checked_length(file)):
            raise ValueError("it is empty")
        for name, pieces in itertools.groupby(_values(file, end), operator.itemgetter(0)):  # a large tensor has several
            if is_wanted(name):
                yield name, _decoded(name, *_joined(file, [place for _, place in pieces]))


def _checked_length(file: BinaryIO) -> int:
    """That of the message, without a checksum."""
    size = file.seek(0, os.SEEK_END)
    end = file.seek(max(size - len(_CHECKSUM_MARK) - _CHECKSUM_BYTES, 0))
    if not (trailer := file.read()).startswith(_CHECKSUM_MARK):
        return size
    checksum = file.seek(0)
    while file.tell() < end:
        checksum = zlib.crc32(file.read(min(end - file.tell(), _CHUNK_BYTES)), checksum)
    if checksum != int.from_bytes(trailer[-_CHECKSUM_BYTES:], "big"):
        raise ValueError("its checksum does not match")
    return end


def _entered(file: BinaryIO, end: int) -> int:
    """Moves into the field 1 that starts here, and gives its end."""
    at, start = file.tell(), memoryview(file.read(11))
    if start[:1] != bytes([1 << 3 | _BYTES]):
        raise ValueError("an entry is not a named tensor" if at else "it is in neither format")
    length, skipped = _varint(start, 1)
    if (own_end := file.seek(at + skipped) + length) > end:
        raise ValueError(f"it is cut short by at least {own_end - end} bytes")
    return own_end


def _values(file: BinaryIO, end: int) -> Iterator[tuple[str, range]]:
    """Each name, and where its Tensor lies."""
    at = 0
    while file.seek(at) < end:
        at = _entered(file, end)
        name = file.read(_entered(file, at) - file.tell())
        yield str(name, "utf-8"), range(file.tell(), at)


def _joined(file: BinaryIO, places: Sequence[range]) -> tuple[list[int], str, memoryview | bytes]:
    shape, kind, pieces = list[int](), "", []
    for place in places:
        file.seek(place.start)
        if not isinstance(tensor := dict(_fields(memoryview(file.read(len(place))))).get(2), memoryview):
            raise ValueError("an entry is not a named tensor")
        shape = []
        for field, part in _fields(tensor):
            if field == 1:
                shape += [part] if isinstance(part, int) else _packed(part)
            elif isinstance(part, int):
                raise ValueError("a tensor has a number where its type or data should be")
            elif field == 2:
                kind = str(part, "utf-8")
            else:
                pieces.append(part)
    return shape, kind, pieces[0] if len(pieces) == 1 else b"".join(pieces)


def _decoded(name: str, shape: list[int], kind: str, data: memoryview | bytes) -> Array | str:
    if kind == "str":
        return str(data, "utf-32-le").rstrip("\0")
    try:
        dtype = dtypes.named(kind.lower())
    except (KeyError, TypeError):
        raise ValueError(f"{name!r} has the type {kind!r}, which tvmops lacks, and no filter leaves it out") from None
    if shape == [0] and len(data):  # how early releases write a scalar
        shape = []
    if len(data) != math.prod(shape) * dtype.itemsize:
        raise ValueError(f"{name!r} has {len(data)} bytes, which is not a {dtype} tensor of shape {tuple(shape)}")
    return np.frombuffer(data, dtypes.to_numpy(dtype)).reshape(shape)


def _fields(message: memoryview) -> Iterator[tuple[int, Any]]:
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
