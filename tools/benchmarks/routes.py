"""The TE route's time beside the tuned route's, on the kernel rows."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from .engines import Tvmops, as_arrays
from .measure import disagreement, seconds_per_call
from .suites.kernels import SUITE

_ALTERNATIONS = 3


def measure_both() -> Iterator[dict[str, Any]]:
    """The routes take turns, so that a disturbance meets them alike."""
    engine = Tvmops()
    for case in SUITE.cases:
        inputs, best = case.inputs(), dict.fromkeys(("tuned", "te"), float("inf"))
        for turn, route in enumerate([*best] * _ALTERNATIONS):
            os.environ["TVMOPS_SCHEDULES"] = route
            call = engine.prepare(case.formula, inputs)
            results = as_arrays(call())
            if turn < len(best) and (problem := disagreement(case, inputs, results)):
                raise RuntimeError(f"{case.name} on the {route} route: {problem}")
            best[route] = min(best[route], seconds_per_call(call, SUITE.seconds / _ALTERNATIONS))
        yield {"name": case.name, **best}
