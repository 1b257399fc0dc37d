"""Settings of all data sets."""

from __future__ import annotations

import random

import numpy as np

from .._exports import export as _export
from .._system import usable_cores
from ..frontend.tracing import seeds
from ..nn._hyperparameters import counts

__all__ = [
    "get_num_parallel_workers",
    "get_prefetch_size",
    "get_seed",
    "set_enable_shared_mem",
    "set_num_parallel_workers",
    "set_prefetch_size",
    "set_seed",
]

_MOST_WORKERS = 8
_settings: dict[str, int] = {}


def set_seed(seed: int) -> None:
    """Make the order of the rows and their random transforms repeat. It also seeds `random` and `np.random`."""
    seeds.check_seed(seed, "dataset.config.set_seed")
    _settings["seed"] = int(seed)
    random.seed(int(seed))
    np.random.seed(seed % 2**32)


def get_seed() -> int | None:
    """The seed given here, or else to `tvmops.set_seed`, or else None."""
    return _settings.get("seed", seeds.get_seed())


def set_num_parallel_workers(num: int) -> None:
    """How many processes decode images, where a pipeline names no number and runs none of your own functions."""
    counts("set_num_parallel_workers", num=num)
    _settings["workers"] = num


def get_num_parallel_workers() -> int:
    """By default half the cores, and at most 8."""
    return _settings.get("workers") or min(max(usable_cores() // 2, 1), _MOST_WORKERS)


def set_prefetch_size(size: int) -> None:
    """How many rows or batches each worker may be ahead."""
    counts("set_prefetch_size", size=size)
    _settings["prefetch"] = size


def get_prefetch_size() -> int:
    return _settings.get("prefetch", 2)


def set_enable_shared_mem(enable: bool) -> None:
    """A hint. Rows always come from the workers through pipes."""


__getattr__ = _export(globals())
