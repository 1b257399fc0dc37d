"""The tuner: it times a model's kernels under other values of their schedules' parameters, and records the best."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .report import TuningReport

__all__ = ["tune"]


def tune(
    net: Callable[..., Any], /, *inputs: Any, budget: float = 60, progress: bool | None = None, **kwargs: Any
) -> TuningReport:
    """Tune the kernels that `net(*inputs, **kwargs)` runs in graph mode, for about `budget` seconds.

    The winners are recorded, and used from now on by every process on this machine. Ctrl-C ends the search and keeps
    what it found; another call resumes it. `progress` is shown on a terminal by default. No Parameter changes.
    """
    from . import tuner

    return tuner.tune(net, inputs, kwargs, budget, progress)
