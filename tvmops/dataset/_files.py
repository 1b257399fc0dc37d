"""Data sets of images in files."""

from __future__ import annotations

import gzip
import math
import os
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from .._errors import explaining
from ..library.checks import require_choice
from ._dataset import workers_of
from ._sources import Indexed, Sampled, slices_of
from ._stages import Row
from .vision import Decode

Array = np.ndarray[Any, Any]
_NOT_PICTURES = {
    ".pdf",
    ".ps",
    ".eps",
    ".h5",
    ".hdf",
    ".mpg",
    ".mpeg",
    ".bufr",
    ".grib",
    ".ico",
}  # Pillow knows these too


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__", "@eaDir")


def _files_in(folder: Path) -> Iterator[Path]:
    """At any depth, in the order of their names."""
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if not _is_hidden(name))
        yield from (Path(parent, name) for name in sorted(files) if not _is_hidden(name))


def _folder(dataset_dir: str | os.PathLike[str]) -> Path:
    if not (folder := Path(dataset_dir).expanduser().absolute()).is_dir():
        raise ValueError(f"{folder} is not a folder. Pass the one that the data was unpacked to.")
    return folder


class ImageFolderDataset(Sampled):
    """The columns "image" and "label", from a folder for each class. Those are numbered in the order of their names.

    An image is its file's bytes, or with `decode` RGB pixels. Hidden files are left out, and so are those whose suffix,
    in either case, is not among `extensions` or by default not an image's.
    """

    def __init__(
        self,
        dataset_dir: str | os.PathLike[str],
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        sampler: Any = None,
        extensions: Sequence[str] | None = None,
        class_indexing: Mapping[str, int] | None = None,
        decode: bool = False,
        num_shards: int | None = None,
        shard_id: int | None = None,
    ) -> None:
        given = extensions or Image.registered_extensions().keys() - _NOT_PICTURES
        suffixes, decoded = {f".{each.lower().lstrip('.')}" for each in given}, Decode() if decode else np.asarray
        with explaining("ImageFolderDataset"):
            root = _folder(dataset_dir)
            names = sorted(each.name for each in root.iterdir() if each.is_dir() and not _is_hidden(each.name))
            classes = dict(class_indexing or zip(names, range(len(names))))
            if strays := classes.keys() - names:
                raise ValueError(
                    f"{root} has no folder {min(strays)!r}. Use names from {names[:8]} in `class_indexing`."
                )
            paths = ((path, label) for name, label in sorted(classes.items()) for path in _files_in(root / name))
            if not (files := [(str(path), label) for path, label in paths if path.suffix.lower() in suffixes]):
                raise ValueError(f"{root} has no images in folders. Put those of each class into a folder of its name.")

        def row_at(at: int) -> Row:
            return decoded(np.fromfile(files[at][0], np.uint8)), np.array(files[at][1], np.int32)

        stage = Indexed(("image", "label"), files.__len__, row_at)
        vars(stage).update(classes=classes, decodes=decode, name_at=lambda at: files[at][0])
        super().__init__(stage, num_samples, workers_of(num_parallel_workers), shuffle, sampler, num_shards, shard_id)


def _contents(root: Path, pattern: str, wanted: str) -> list[tuple[Path, bytes]]:
    """Of each file whose name matches. One that is there both packed and unpacked counts once."""
    found: dict[str, Path] = {}
    for path in _files_in(root):
        if re.fullmatch(f"{pattern}(\\.gz)?", path.name, re.IGNORECASE):
            found.setdefault(re.sub(r"\.gz$|[.-]", "", path.name.lower()), path)
    if not found:
        raise ValueError(f"{root} lacks {wanted}. Unpack the binary version of the data set there.")
    return [(path, _unpacked(path)) for _, path in sorted(found.items())]


def _unpacked(path: Path) -> bytes:
    try:
        return gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"{path} cannot be read ({error}). Fetch it again.") from None


class _InMemory(Sampled):
    _columns: Sequence[str] = "image", "label"

    def _read(self, root: Path, usage: str) -> Sequence[Array]:
        raise NotImplementedError

    def __init__(
        self,
        dataset_dir: str | os.PathLike[str],
        usage: str | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
    ) -> None:
        with explaining(type(self).__name__):
            require_choice("usage", usage, (None, "train", "test", "all"))
            images, *labels = self._read(_folder(dataset_dir), usage or "all")
        stage = slices_of(self._columns, [images, *(each.astype(np.uint32) for each in labels)])
        super().__init__(stage, num_samples, workers_of(num_parallel_workers), shuffle, sampler, num_shards, shard_id)


def _idx_array(path: Path, data: bytes, rank: int) -> Array:
    start = 4 + 4 * rank
    shape = [int.from_bytes(data[at : at + 4], "big") for at in range(4, start, 4)]
    if data[:4] != bytes([0, 0, 8, rank]) or len(data) != start + math.prod(shape):
        raise ValueError(f"{path} is not a whole IDX file. Fetch it again, and name it .gz if it is packed.")
    return np.frombuffer(data, np.uint8, offset=start).reshape(shape)


class MnistDataset(_InMemory):
    """The columns "image" (28, 28, 1) and "label" from IDX files, packed or not. `usage` is "train" or "test"."""

    def _read(self, root: Path, usage: str) -> Sequence[Array]:
        prefix, found = {"train": "train", "test": "t10k", "all": "(train|t10k)"}[usage], []
        for kind, rank in ("images", 3), ("labels", 1):
            files = _contents(root, f"{prefix}-{kind}[.-]idx{rank}-ubyte", f"{prefix}-{kind}-idx{rank}-ubyte")
            found.append(np.concatenate([_idx_array(*file, rank) for file in files]))
        if len(found[0]) != len(found[1]):
            raise ValueError(f"{root} has {len(found[0])} images and {len(found[1])} labels. Fetch the files again.")
        return found[0][..., None], found[1]


class FashionMnistDataset(MnistDataset):
    """Its files are like MNIST's."""


class Cifar10Dataset(_InMemory):
    """The columns "image" (32, 32, 3) and "label", from the binary version. `usage` is "train" or "test"."""

    _names = r"data_batch_\d", "test_batch"

    def _read(self, root: Path, usage: str) -> Sequence[Array]:
        name = {"train": self._names[0], "test": self._names[1], "all": f"({'|'.join(self._names)})"}[usage]
        labels, records = len(self._columns) - 1, []
        for path, data in _contents(root, rf"{name}\.bin", f"{name}.bin".replace("\\d", "N")):
            if not data or len(data) % (labels + 3 * 32 * 32):
                raise ValueError(f"{path} has {len(data)} bytes, which is no whole number of images. Fetch it again.")
            records.append(np.frombuffer(data, np.uint8).reshape(-1, labels + 3 * 32 * 32))
        table = np.concatenate(records)
        images = table[:, labels:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        return np.ascontiguousarray(images), *table[:, :labels].T


class Cifar100Dataset(Cifar10Dataset):
    """As Cifar10Dataset, with the columns "coarse_label" and "fine_label"."""

    _columns, _names = ("image", "coarse_label", "fine_label"), ("train", "test")
