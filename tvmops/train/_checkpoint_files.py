"""Which files a checkpoint's name stands for, and their entries."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from .._errors import warn
from ..frontend.tensors.arrays import Array
from . import _mindspore_file, _safetensors_file

FileName = str | os.PathLike[str]
Entries = Iterator[tuple[str, Array | str]]
FORMATS = ("ckpt", "safetensors")
_INDEX_SUFFIX = ".index.json"
# What other files that are taken for a checkpoint start with.
_MISTAKES = {
    b"PK\3\4": "it is a zip archive, such as torch saves, and opening that would run its code",
    b"version https://git-lfs": "it is only Git LFS's pointer to the file, which `git lfs pull` fetches",
}


class CheckpointError(ValueError, RuntimeError):
    """A checkpoint is damaged, or does not fit the network. MindSpore raises one or the other of its bases."""

    __module__ = "tvmops.train.serialization"


def path_to_save(name: FileName, format: str) -> Path:
    if format not in FORMATS:
        raise ValueError(f"`format` is {format!r}. Pass 'ckpt' or 'safetensors'.")
    path = Path(name)
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Pass the name of a file.")
    return path if path.suffix[1:] in FORMATS else path.with_name(f"{path.name}.{format}")


def mark_as_newer(path: Path, name: FileName) -> None:
    """Than a file that has the very `name`, whatever the clock said when that was written."""
    if path != Path(name) and os.path.isfile(name) and (other := os.stat(name).st_mtime) >= path.stat().st_mtime:
        os.utime(path, (other + 2, other + 2))  # FAT counts in two seconds


def path_to_load(name: FileName, format: str) -> Path:
    if (given := Path(name)).is_dir():
        return _in_folder(given)
    suffixed = path_to_save(name, format)
    found = [path for path in dict.fromkeys([suffixed, given]) if os.path.isfile(path)]
    if len(found) < 2:
        index = Path(f"{given}{_INDEX_SUFFIX}")
        return found[0] if found else index if os.path.isfile(index) else suffixed
    newer = max(found, key=lambda path: path.stat().st_mtime_ns)
    warn(
        f"load_checkpoint: there are {given} and {suffixed}, which is where a save under that name goes. It reads the "
        f"newer, {newer.name}. Remove or rename the other."
    )
    return newer


def _in_folder(folder: Path) -> Path:
    """The one model in a folder, as a hub serves it."""
    visible = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    indexes = [path for path in visible if path.name.lower().endswith(f".safetensors{_INDEX_SUFFIX}")]
    if len(found := indexes or [path for path in visible if path.suffix.lower() == ".safetensors"]) != 1:
        raise ValueError(f"{folder} is a folder with {len(found)} safetensors models. Pass the name of a file.")
    return found[0]


def entries_of(path: Path, is_wanted: Callable[[str], bool]) -> Entries:
    return (_of_shards if path.name.lower().endswith(_INDEX_SUFFIX) else _of_file)(path, is_wanted)


def _require_file(path: Path) -> None:
    if not os.path.isfile(path):
        raise CheckpointError(f"there is no file {path}. Check the name.")


def _of_file(path: Path, is_wanted: Callable[[str], bool]) -> Entries:
    _require_file(path)
    try:
        with path.open("rb") as file:
            start = file.read(max(map(len, _MISTAKES)))
        is_safetensors = _safetensors_file.is_one(path)
        for mark, reason in _MISTAKES.items():
            if start.startswith(mark) and not is_safetensors:
                raise ValueError(reason)
        yield from (_safetensors_file if is_safetensors else _mindspore_file).read(path, is_wanted)
    except ValueError as error:
        message = f"{path} cannot be read: {error}. Pass a whole safetensors file or MindSpore checkpoint."
        raise CheckpointError(message) from None


def _of_shards(index: Path, is_wanted: Callable[[str], bool]) -> Entries:
    _require_file(index)
    shards: dict[Path, set[str]] = {}
    try:
        for name, file in json.loads(index.read_bytes())["weight_map"].items():
            if Path(file).is_absolute() or ".." in Path(file).parts:
                raise ValueError(f"it names {file!r}, which is not within its folder")
            if is_wanted(name):
                shards.setdefault(index.parent / file, set()).add(name)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        reason = error if isinstance(error, ValueError) else "it has no `weight_map` from names to files"
        raise CheckpointError(f"{index} cannot be read: {reason}. Fetch it again.") from None
    if absent := [shard.name for shard in sorted(shards) if not os.path.isfile(shard)]:
        raise CheckpointError(f"{index} needs {', '.join(absent)} beside it. Fetch all of its shards.")
    for shard, names in sorted(shards.items()):
        for entry in _of_file(shard, names.__contains__):
            names.discard(entry[0])
            yield entry
            del entry  # before the next is read
        if names:
            raise CheckpointError(f"{shard} lacks {min(names)!r}, which {index.name} puts there. Fetch both again.")
