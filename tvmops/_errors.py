"""Errors that name the op and the user's line."""

from __future__ import annotations

import contextlib
import linecache
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import NamedTuple

import numpy as np

_FOLDERS = (os.path.dirname(file) + os.sep for file in (__file__, np.__file__))
_NOT_THE_USERS = (*_FOLDERS, "<tvmops", contextlib.__file__)  # with our generated code and our context managers
between_user_and_us: list[str] = []  # how the names of further such files start, as a door's framework has them
_EXPLAINED = "_tvmops_explained"


class SourceLine(NamedTuple):
    """A line of the user's program."""

    file: str
    number: int

    @property
    def text(self) -> str:
        return linecache.getline(self.file, self.number).strip()

    def __str__(self) -> str:
        text = self.text
        return f"{self.file}:{self.number}" + (f": {text}" if text else "")


class CallingLine(SourceLine):
    """The line that first made a compiled call. Other lines make it later, so an error looks for its own."""


def is_users(frame: FrameType) -> bool:
    return not frame.f_code.co_filename.startswith(_NOT_THE_USERS)


def user_line() -> SourceLine:
    """The innermost line on the stack that is neither ours nor NumPy's, which calls back into ours."""
    frame: FrameType | None = sys._getframe(1)
    skipped = (*_NOT_THE_USERS, *between_user_and_us) if between_user_and_us else _NOT_THE_USERS
    while frame is not None and frame.f_code.co_filename.startswith(skipped):
        frame = frame.f_back
    return SourceLine("<unknown>", 0) if frame is None else SourceLine(frame.f_code.co_filename, frame.f_lineno)


def explained(error: Exception, op: str, line: SourceLine | None = None) -> Exception:
    """Rewrite `error` in place to start with the op and end with the user's line; the innermost op wins."""
    if not getattr(error, _EXPLAINED, False) and len(error.args) == 1:
        line = user_line() if line is None or isinstance(line, CallingLine) else line
        error.args = (f"{op}: {error.args[0]}\n  at {line}",)
        setattr(error, _EXPLAINED, True)
    return error


@contextmanager
def explaining(op: str) -> Iterator[None]:
    """Explain the errors that bad arguments raise within the block."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise explained(error, op) from None


def warn(message: str, category: type[Warning] = RuntimeWarning, line: SourceLine | None = None) -> None:
    """Warn, attributing the warning to the user's line."""
    import warnings

    line = line or user_line()
    warnings.warn_explicit(message, category, line.file, line.number)
