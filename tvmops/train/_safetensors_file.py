"""Our checkpoints: safetensors, with a format version and any strings in its metadata."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from .._files import replacing
from ..frontend.tensors.arrays import Array
from ..ir import dtypes

_VERSION_KEY, _VERSION = "tvmops.format", "1"
_TEXT_PREFIX = "tvmops.text."
_COMPLEX_PREFIX = "tvmops.complex."  # marks a tensor stored with a last axis of 2, since safetensors lacks complex128


def is_one(path: Path) -> bool:
    """It starts with the length of its JSON header, in eight bytes."""
    with path.open("rb") as file:
        return file.read(9)[4:] == b"\0\0\0\0{"


def write(path: Path, entries: Mapping[str, Array | str]) -> None:
    """Replaces the file only once the new one is whole and on the disk."""
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    arrays = {name: entry for name, entry in entries.items() if not isinstance(entry, str)}
    texts = {_TEXT_PREFIX + name: entry for name, entry in entries.items() if isinstance(entry, str)}
    for name in [name for name, array in arrays.items() if array.dtype.kind == "c"]:
        texts[_COMPLEX_PREFIX + name] = ""
        arrays[name] = np.stack([arrays[name].real, arrays[name].imag], -1)
    try:
        with replacing(path) as partial:
            partial.touch()
            usual_mode = partial.stat().st_mode  # the library's own files are private to their owner
            save_file(arrays, partial, {_VERSION_KEY: _VERSION, **texts})
            partial.chmod(usual_mode)
    except (OSError, SafetensorError) as error:
        kind = type(error) if isinstance(error, OSError) else OSError
        reason = getattr(error, "strerror", None) or error
        raise kind(f"{path} was not written ({reason}). Any earlier file of that name is unchanged.") from error


def read(path: Path) -> dict[str, Array | str]:
    """Files that other programs wrote have no version, and are read too."""
    from safetensors import SafetensorError, safe_open

    dtypes.to_numpy(dtypes.bfloat16)  # teaches NumPy that name
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if (version := metadata.get(_VERSION_KEY, _VERSION)) != _VERSION:
                raise ValueError(f"it has format version {version}, and needs a newer tvmops")
            arrays = {name: np.asarray(file.get_tensor(name)) for name in file.offset_keys()}
    except (SafetensorError, TypeError, AttributeError) as error:  # the last two are for dtypes that NumPy lacks
        raise ValueError(str(error)) from error
    arrays.update({name: _from_pairs(name, arrays[name]) for name in arrays if _COMPLEX_PREFIX + name in metadata})
    texts = {key.removeprefix(_TEXT_PREFIX): text for key, text in metadata.items() if key.startswith(_TEXT_PREFIX)}
    return {**arrays, **texts}


def _from_pairs(name: str, pairs: Array) -> Array:
    if pairs.shape[-1:] != (2,) or pairs.dtype not in (np.float32, np.float64):
        raise ValueError(f"{name!r} is marked as complex, but holds {pairs.dtype} of shape {pairs.shape}")
    return pairs.view(np.result_type(pairs.dtype, np.complex64))[..., 0]
