"""The random numbers of transforms. Each row has a seed, so they are the same in whichever process it is loaded."""

from __future__ import annotations

import contextlib
import random
import threading
from collections.abc import Iterator

import numpy as np


class _Current(threading.local):
    seed: int | None = None
    source: random.Random | None = None  # made on first use, since most rows need none


_current = _Current()


def chance() -> random.Random:
    """That of the row at hand. Outside a pipeline it follows `np.random`."""
    if _current.seed is None:
        return random.Random(np.random.bytes(16))
    _current.source = _current.source or random.Random(_current.seed)
    return _current.source


def start_row(seed: int | None) -> None:
    _current.seed, _current.source = seed, None


@contextlib.contextmanager
def global_sources_seeded(seed: int) -> Iterator[None]:
    """For users' functions, which would otherwise draw the same numbers in every worker and every epoch."""
    before = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(divmod(seed % 2**64, 2**32))
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])
