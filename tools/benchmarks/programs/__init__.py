"""Scientific programs in NumPy, as their authors would write them. `make(scale)` gives each one's arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Program(NamedTuple):
    function: Callable[..., Any]
    make: Callable[..., tuple[Any, ...]]  # from a generator and the sizes, the arguments
    sizes: tuple[int, ...]  # for the benchmark
    small: tuple[int, ...]  # for tests

    def arguments(self, is_small: bool = False) -> tuple[Any, ...]:
        return self.make(np.random.default_rng(0), *(self.small if is_small else self.sizes))


PROGRAMS: dict[str, Program] = {}


def program(make: Callable[..., tuple[Any, ...]], sizes: tuple[int, ...], small: tuple[int, ...]) -> Any:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        PROGRAMS[function.__name__] = Program(function, make, sizes, small)
        return function

    return register


def load() -> dict[str, Program]:
    from . import algebra, discrete, fields, particles  # noqa: F401

    return PROGRAMS
