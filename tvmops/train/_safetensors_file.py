"""Our checkpoints: safetensors, with a format version, any strings and perhaps checksums in its metadata."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np

from .._files import replacing
from ..frontend.tensors.arrays import Array
from ..ir import dtypes

_VERSION_KEY, _VERSION = "tvmops.format", "1"
_TEXT_PREFIX, _CHECKSUM_PREFIX = "tvmops.text.", "tvmops.crc32."
_COMPLEX_PREFIX = "tvmops.complex."  # marks a tensor stored with a last axis of 2, since safetensors lacks complex128
_KNOWN = {"BOOL", "F16", "BF16", "F32", "F64", "C64", *(f"{sign}{bits}" for sign in "IU" for bits in (8, 16, 32, 64))}


def is_one(path: Path) -> bool:
    """It starts with the length of its JSON header, in eight bytes."""
    with path.open("rb") as file:
        return file.read(9)[4:] == b"\0\0\0\0{"


def _checksum(entry: Array | str) -> str:
    return f"{zlib.crc32(entry.encode() if isinstance(entry, str) else entry.reshape(-1).view(np.uint8).data):08x}"


def write(path: Path, entries: Mapping[str, Array | str], has_checksums: bool) -> None:
    """Replaces the file only once the new one is whole and on the disk."""
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    arrays = {name: entry for name, entry in entries.items() if not isinstance(entry, str)}
    texts = {_TEXT_PREFIX + name: entry for name, entry in entries.items() if isinstance(entry, str)}
    texts |= {_CHECKSUM_PREFIX + name: _checksum(entry) for name, entry in entries.items() if has_checksums}
    for name in [name for name, array in arrays.items() if array.dtype == np.complex128]:
        texts[_COMPLEX_PREFIX + name] = ""
        arrays[name] = arrays[name][..., None].view(np.float64)
    try:
        with replacing(path) as partial:
            save_file(arrays, partial, {_VERSION_KEY: _VERSION, **texts})
    except (OSError, SafetensorError) as error:
        kind = type(error) if isinstance(error, OSError) else OSError
        reason = getattr(error, "strerror", None) or error
        raise kind(f"{path} was not written ({reason}). Any earlier file of that name is unchanged.") from error


def read(path: Path, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, Array | str]]:
    """One entry at a time. Files that other programs wrote have no version, and are read too."""
    from safetensors import SafetensorError, safe_open

    def checked(name: str, entry: Array | str) -> tuple[str, Array | str]:
        if (checksum := metadata.get(_CHECKSUM_PREFIX + name)) and checksum != _checksum(entry):
            raise ValueError(f"the checksum of {name!r} does not match")
        return name, _from_pairs(name, np.asarray(entry)) if _COMPLEX_PREFIX + name in metadata else entry

    dtypes.to_numpy(dtypes.bfloat16)  # teaches NumPy that name
    try:
        with safe_open(path, "numpy", backend="pread") as file:  # mapped pages would count as a second copy
            metadata = file.metadata() or {}
            if (version := metadata.get(_VERSION_KEY, _VERSION)) != _VERSION:
                raise ValueError(f"it has format version {version}, and needs a newer tvmops")
            for name in filter(is_wanted, file.offset_keys()):
                if (kind := file.get_slice(name).get_dtype()) not in _KNOWN:
                    raise ValueError(f"{name!r} has the type {kind}, which tvmops lacks, and no filter leaves it out")
                yield checked(name, np.asarray(file.get_tensor(name)))
    except SafetensorError as error:
        raise ValueError(str(error)) from error
    for key, text in metadata.items():
        if key.startswith(_TEXT_PREFIX) and is_wanted(name := key.removeprefix(_TEXT_PREFIX)):
            yield checked(name, text)


def _from_pairs(name: str, pairs: Array) -> Array:
    if pairs.shape[-1:] != (2,) or pairs.dtype not in (np.float32, np.float64):
        raise ValueError(f"{name!r} is marked as complex, but holds {pairs.dtype} of shape {pairs.shape}")
    return pairs.view(np.result_type(pairs.dtype, np.complex64))[..., 0]
