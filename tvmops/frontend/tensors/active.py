"""Which trace each thread is recording."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class _ThisThread(threading.local):
    trace: Any = None  # a `tracing.trace.Trace`, which lies above this room


this_thread = _ThisThread()
sized_traces: set[Any] = set()  # of all threads, those in which some tensor from outside has symbols for its sizes


@contextmanager
def recording(trace: Any) -> Iterator[None]:
    """Make `trace` this thread's. With None, ops run at once even within a traced call."""
    before = this_thread.trace
    try:
        this_thread.trace = trace
        yield
    finally:
        this_thread.trace = before
