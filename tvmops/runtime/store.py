"""The cache's files. An entry is a header, a checksum of its key and contents, and the contents."""

from __future__ import annotations

import contextlib
import grp
import hashlib
import os
import pwd
import re
import stat
import tempfile
import time
from pathlib import Path

from .. import _settings
from .._errors import warn

_HEADER = b"tvmops kernel 1\n"
_CHECKSUM_BYTES = 32
_OUR_FILES = re.compile(r"[0-9a-f]{64}\.kernel(\.\w+\.partial)?")
_DEFAULT_MAX_MB = 1024
_ABANDONED_SECONDS = 3600  # no writer is still at work on a partial file this old


def _checksum(key: str, binary: bytes) -> bytes:
    return hashlib.sha256(key.encode() + binary).digest()


def _is_trusted(status: os.stat_result) -> bool:
    """Whether only this user and root can change a file or folder."""
    if status.st_uid not in (os.geteuid(), 0) or status.st_mode & stat.S_IWOTH:
        return False
    if not status.st_mode & stat.S_IWGRP:
        return True
    try:  # many systems give each user a group of their own, and let it write
        group, user = grp.getgrgid(status.st_gid), pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return False
    return group.gr_name == user and set(group.gr_mem) <= {user}


def limit_bytes() -> float:
    return _settings.positive_number("TVMOPS_CACHE_MAX_MB", _DEFAULT_MAX_MB) * 2**20


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._has_warned = False
        self._room = 0.0  # what may be written before the folder is measured again
        self._limit = 0.0

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.kernel"

    def problem(self) -> str:
        """Why the folder is not used, if it is not."""
        with contextlib.suppress(OSError):
            if not _is_trusted(self.folder.stat()):
                return "other users can write to it, and it would hold code that this process runs"
        return ""

    def read(self, key: str) -> bytes | None:
        """The binary, or None unless a whole entry was written for this very key."""
        if self.problem():
            return None
        try:
            with open(os.open(self._path(key), os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                status = os.fstat(file.fileno())
                if not (stat.S_ISREG(status.st_mode) and _is_trusted(status)):
                    return None
                entry = file.read()
                with contextlib.suppress(OSError):
                    os.utime(file.fileno())  # eviction goes by this time
        except OSError:
            return None
        binary = entry[len(_HEADER) + _CHECKSUM_BYTES :]
        return binary if entry == _HEADER + _checksum(key, binary) + binary else None

    def write(self, key: str, binary: bytes) -> None:
        """Readers see the whole entry or none of it. A failure costs only the next process a compile."""
        entry = _HEADER + _checksum(key, binary) + binary
        try:
            if not (problem := self.problem()):
                with contextlib.suppress(FileNotFoundError):  # cleared or removed by another process meanwhile
                    self._write(key, entry)
                    self._evict(len(entry))
        except OSError as error:
            problem = f"it cannot be written ({error.strerror})"
        if problem and not self._has_warned:
            self._has_warned = True
            warn(
                f"tvmops is not using its kernel cache at {self.folder}, because {problem}. Each process will compile "
                "again. Set TVMOPS_CACHE_DIR to a folder that you, and only you, can write to."
            )

    def _write(self, key: str, entry: bytes) -> None:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except FileNotFoundError as error:  # as in /proc, where no folder can be made
            raise OSError(0, error.strerror) from None
        descriptor, partial = tempfile.mkstemp(".partial", f"{key}.kernel.", self.folder)
        try:
            with open(descriptor, "wb") as file:
                file.write(entry)
            os.replace(partial, self._path(key))
        except BaseException:
            _remove(partial)
            raise

    def entries(self) -> list[tuple[str, os.stat_result]]:
        """The files that we wrote, least recently used first."""
        found = []
        with contextlib.suppress(OSError), os.scandir(self.folder) as files:
            for file in files:
                with contextlib.suppress(OSError):
                    if _OUR_FILES.fullmatch(file.name) and file.is_file(follow_symlinks=False):
                        found.append((file.path, file.stat()))
        return sorted(found, key=lambda entry: entry[1].st_mtime_ns)

    def _evict(self, written: int) -> None:
        limit = limit_bytes()
        self._room -= written
        if self._room >= 0 and limit == self._limit:
            return
        entries = self.entries()
        total = sum(status.st_size for _, status in entries)
        target = limit if total <= limit else 0.9 * limit  # some slack, so that not every write has to measure
        for path, status in entries:
            is_partial = path.endswith(".partial")
            if total > target or (is_partial and time.time() - status.st_mtime > _ABANDONED_SECONDS):
                _remove(path)
                total -= status.st_size
        self._room, self._limit = min(limit - total, limit / 16), limit  # other processes write too

    def clear(self) -> None:
        """Remove our files, and no others."""
        for path, _ in self.entries():
            Path(path).unlink(missing_ok=True)


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)
