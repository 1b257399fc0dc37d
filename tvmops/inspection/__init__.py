"""Shows what the compiler did and what it cost. The work is in modules that are imported on first use."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .profiler import Profile
    from .report import Report

__all__ = ["explain", "profile"]


def explain(net: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Report:
    """What was fused and why not, for a Cell or function as graph mode would run it. No Parameter changes."""
    from .programs import segments_of
    from .report import Report

    return Report(segments_of(net, args, kwargs))


def profile() -> Profile:
    """Time every kernel that runs within `with tvmops.profile() as p:`. Then print `p`, or call `p.save(path)`."""
    from .profiler import Profile

    return Profile()
