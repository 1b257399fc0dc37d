"""What a suite's module declares."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import platformdirs

Call = Callable[[], Any]
CACHE = platformdirs.user_cache_path("tvmops-bench")
PEERS = ("numpy", "torch", "torch.compile", "jax")


class Case(NamedTuple):
    """One row.

    `formula(xp, *inputs)` is written once against `engines.Vocabulary` and serves every engine and the reference.
    Where that does not fit, `setups[engine](*inputs)` takes NumPy arrays and returns the call to time; it may name an
    engine of its own. The first call's result is checked against `reference(*inputs)`, which gets floats as float64.
    """

    name: str
    inputs: Callable[[], Sequence[np.ndarray]]
    formula: Callable[..., Any] | None = None
    setups: Mapping[str, Callable[..., Call]] = {}
    reference: Callable[..., Any] | None = None
    flops: float = 0  # puts the row on the roofline plot
    memory_bound: bool = False
    tolerance: float = 0  # relative to an element plus the typical element; by default it follows the dtype
    provide: Callable[[], None] = lambda: None  # makes the files that the engines share, if they take turns


class Suite(NamedTuple):
    """One table. The targets are ratios of the fastest peer's time to tvmops's."""

    title: str
    cases: Sequence[Case]
    ours: Sequence[str] = ("tvmops",)  # the ways to run a row on tvmops
    peers: Sequence[str] = PEERS
    mean_target: float = 1
    row_target: float = 1
    tuned_allocator_target: float = 0  # if set, the peers also run with glibc's allocator tuned
    footprint: bool = False  # run each case in a process of its own, for its peak memory and cold first call
    in_turns: bool = False  # load a case on all engines at once, and time them in turns
    only_reads: bool = False  # its bandwidth is a share of the rate of reading, not of copying
    seconds: float = 0.15  # spent timing one case on one engine
    order: int = 50


def is_ours(engine: str) -> bool:
    return engine.partition(".")[0] == "tvmops"


def normal(*shapes: Sequence[int], dtype: Any = np.float32) -> Callable[[], list[np.ndarray]]:
    """Seeded standard normal inputs."""

    def inputs() -> list[np.ndarray]:
        generator = np.random.default_rng(0)
        return [generator.standard_normal(shape, np.float32).astype(dtype, copy=False) for shape in shapes]

    return inputs
