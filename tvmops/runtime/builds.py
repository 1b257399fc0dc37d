"""Compiles several kernels at once. LLVM runs without the GIL, so threads are enough."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from .._system import usable_cores

_MAX_WORKERS = 8  # writing the TIR holds the GIL, which caps the gain
_WORTH_SHOWING = 8


def build_all(keys: Sequence[str], build: Callable[[str], bytes]) -> Iterator[tuple[str, bytes]]:
    """Each key with its binary, with a progress bar on a terminal. The caller holds `toolchain_lock`."""
    importlib.import_module("..codegen", __package__)  # here, since importing TVM needs the lock
    workers = min(len(keys), usable_cores(), _MAX_WORKERS)
    pool = ThreadPoolExecutor(workers, thread_name_prefix="tvmops-compile")
    try:
        binaries = pool.map(build, keys) if workers > 1 else map(build, keys)
        if len(keys) >= _WORTH_SHOWING and sys.stderr is not None and sys.stderr.isatty():
            from tqdm import tqdm

            binaries = iter(tqdm(binaries, "tvmops: compiling", len(keys), leave=False, unit="kernel", delay=0.5))
        yield from zip(keys, binaries)
    finally:
        pool.shutdown(cancel_futures=True)
