"""Writes users' files so that a failure loses nothing."""

from __future__ import annotations

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write to. If all goes well it takes the place of `path`, and otherwise it is removed."""
    path = Path(os.path.realpath(path))
    partial = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.partial")
    try:
        yield partial
        with open(partial, "rb") as file:
            os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            partial.chmod(path.stat().st_mode)
        partial.replace(path)
    except FileNotFoundError as error:
        raise FileNotFoundError(error.errno, f"{error.strerror}; make the folder first", str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
