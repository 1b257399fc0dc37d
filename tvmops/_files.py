"""Writes users' files so that a failure, or the end of the process, loses nothing."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ._system import flush_to_disk

_PREFIX, _SUFFIX = ".tvmops-", ".partial"
_WORKSHOP = re.compile(rf"{re.escape(_PREFIX)}\w+{re.escape(_SUFFIX)}")


def _lock_of(workshop: Path) -> BinaryIO:
    return open(workshop / "lock", "ab")


@contextlib.contextmanager
def _workshop(parent: Path) -> Iterator[Path]:
    """A hidden folder, since a library may put files of its own beside the new one. Its writer holds a lock."""
    while True:
        folder = Path(tempfile.mkdtemp(_SUFFIX, _PREFIX, parent))
        try:
            lock = _lock_of(folder)
        except FileNotFoundError:  # another process has taken it for abandoned
            continue
        with lock:
            with contextlib.suppress(OSError):  # where there are no locks, nobody gets one to remove it either
                fcntl.flock(lock, fcntl.LOCK_EX)
            if (folder / "lock").exists():
                try:
                    yield folder
                    return
                finally:
                    shutil.rmtree(folder, ignore_errors=True)


def _remove_abandoned(path: Path) -> None:
    """What killed writers have left beside it."""
    of_earlier_release = re.compile(rf"\.{re.escape(path.name[:100])}\.[0-9a-f]{{8}}\.partial")
    with contextlib.suppress(OSError), os.scandir(path.parent) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):
                if of_earlier_release.fullmatch(entry.name):
                    os.unlink(entry)
                elif _WORKSHOP.fullmatch(entry.name) and entry.is_dir(follow_symlinks=False):
                    with _lock_of(Path(entry)) as lock:
                        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        shutil.rmtree(entry)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        flush_to_disk(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write to. If all goes well it takes the place of `path`, and otherwise it is removed."""
    path = Path(os.path.realpath(path))
    _remove_abandoned(path)
    try:
        with _workshop(path.parent) as folder:
            (partial := folder / "new").touch()
            usual_mode = partial.stat().st_mode  # a library may make it private
            yield partial
            _flush(partial)
            partial.chmod(path.stat().st_mode if path.exists() else usual_mode)
            partial.replace(path)
    except FileNotFoundError as error:
        raise FileNotFoundError(error.errno, f"{error.strerror}; make the folder first", str(path)) from None
    with contextlib.suppress(OSError):  # not every file system can
        _flush(path.parent)
