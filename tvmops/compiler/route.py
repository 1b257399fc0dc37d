"""Which way kernels take to a binary: the tuned schedules, or TVM's tensor expressions."""

from __future__ import annotations

import os

from ..runtime import cache

_ROUTES = ("tuned", "te")
_in_use: str | None = None


def current_route() -> str:
    """The route that TVMOPS_SCHEDULES names. If that has changed, what was compiled before is forgotten."""
    global _in_use
    value = os.environ.get("TVMOPS_SCHEDULES", "")
    route = value.strip().lower() or _ROUTES[0]
    if route not in _ROUTES:
        raise ValueError(f"TVMOPS_SCHEDULES is {value!r}. Set it to {' or '.join(_ROUTES)}, or leave it unset.")
    before, _in_use = _in_use, route
    if before not in (None, route):
        cache.forget_plans()
    return route
