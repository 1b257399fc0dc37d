"""The tuner: it times a model's kernels under other values of their schedules' parameters, and records the best."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..inspection.programs import Net
    from .report import TuningReport

__all__ = ["tune"]


def tune(net: Net, /, *inputs: Any, budget: float = 60, progress: bool | None = None, **kwargs: Any) -> TuningReport:
    """Find faster schedule parameters for the kernels that a call runs in graph mode. No Parameter changes.

    The winners are recorded, and used from now on by every process on this machine. Ctrl-C ends the search and keeps
    what it found; another call resumes it.

    Args:
        net: A Cell, a function or an ONNX session.
        *inputs: Its arguments. A record holds for these sizes only.
        budget: About how many seconds to search.
        progress: Whether to show progress. By default it is shown on a terminal.
        **kwargs: The keyword arguments of `net`. A session takes its inputs in order, by name, or as one feed.

    Returns:
        A report, which prints as a table. Each of its `kernels` has the seconds `before` and `after`, and the `changes`
        that won.

    Example:
        >>> import tvmops
        >>> x = tvmops.ops.ones((64, 256))
        >>> report = tvmops.tune(lambda x: tvmops.ops.softmax(x * 2), x, budget=1, progress=False)
        >>> [kernel.schedule for kernel in report.kernels]
        ['row']
    """
    from . import tuner

    return tuner.tune(net, inputs, kwargs, budget, progress)
