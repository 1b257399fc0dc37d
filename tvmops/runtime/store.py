"""The cache's files. An entry is a header, a checksum of its key and contents, and the contents."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import tempfile
from pathlib import Path

from .._errors import warn

_HEADER = b"tvmops kernel 1\n"
_CHECKSUM_BYTES = 32
_OUR_FILES = re.compile(r"[0-9a-f]{64}\.kernel(\.\w+\.partial)?")


def _checksum(key: str, binary: bytes) -> bytes:
    return hashlib.sha256(key.encode() + binary).digest()


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._has_warned = False

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.kernel"

    def read(self, key: str) -> bytes | None:
        """The binary, or None unless a whole entry was written for this very key."""
        try:
            entry = self._path(key).read_bytes()
        except OSError:
            return None
        binary = entry[len(_HEADER) + _CHECKSUM_BYTES :]
        return binary if entry == _HEADER + _checksum(key, binary) + binary else None

    def write(self, key: str, binary: bytes) -> None:
        """Readers see the whole entry or none of it. A failure costs only the next process a compile."""
        partial = None
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, partial = tempfile.mkstemp(".partial", f"{key}.kernel.", self.folder)
            with open(descriptor, "wb") as file:
                file.write(_HEADER + _checksum(key, binary) + binary)
            os.replace(partial, self._path(key))
        except OSError as error:
            if partial is not None:
                with contextlib.suppress(OSError):
                    os.unlink(partial)
            if not self._has_warned:
                self._has_warned = True
                warn(
                    f"tvmops cannot write to its kernel cache at {self.folder} ({error.strerror}), so each process "
                    "will compile again. Set TVMOPS_CACHE_DIR to a folder that can be written."
                )

    def clear(self) -> None:
        """Remove our files, and no others."""
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            for file in self.folder.iterdir():
                if _OUR_FILES.fullmatch(file.name):
                    file.unlink(missing_ok=True)
