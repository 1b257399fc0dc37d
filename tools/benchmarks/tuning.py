"""What the tuner gains: one process tunes some kernels, and a fresh one times calls with and without the records."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from .case import Case, normal
from .engines import Tvmops
from .measure import seconds_per_call
from .suites.kernels import add_layer_norm, softmax

_BUDGET = 3  # seconds for each
_ALTERNATIONS = 3
_CASES = [
    Case("add, LayerNorm 50000x7", normal((50000, 7), (50000, 7), (7,), (7,)), add_layer_norm),
    Case("sum(1) 30000x33", normal((30000, 33)), lambda xp, x: xp.sum(x, (1,))),
    Case("sum(0) 100000x9", normal((100000, 9)), lambda xp, x: xp.sum(x, (0,))),
    Case("softmax 100000x4", normal((100000, 4)), softmax),
    Case("transpose 9x100000", normal((9, 100000)), lambda xp, x: xp.transpose(x, (1, 0))),
    Case("matmul 1400x3x700", normal((1400, 3), (3, 700)), lambda xp, x, y: xp.matmul(x, y)),
]


def tune() -> Iterator[str]:
    engine = Tvmops()
    for case in _CASES:
        net, tensors = engine.cell(case.formula), map(engine.tvmops.Tensor, case.inputs())
        (kernel,) = engine.tvmops.tune(net, *tensors, budget=_BUDGET, progress=False).kernels
        yield " ".join(f"{name}={value}" for name, value in kernel.changes.items()) or "the defaults"


def measure_again(folder: str) -> Iterator[dict[str, Any]]:
    engine = Tvmops()
    for case in _CASES:
        best = dict.fromkeys(("before", "after"), float("inf"))
        for label, records in [("before", os.devnull), ("after", folder)] * _ALTERNATIONS:
            os.environ["TVMOPS_TUNING_DIR"] = records
            engine.tvmops.runtime.cache.forget_plans()
            best[label] = min(best[label], seconds_per_call(engine.prepare(case.formula, case.inputs()), 0.05))
        yield {"name": case.name, **best}
