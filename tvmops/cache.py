"""The kernel cache. `TVMOPS_CACHE_DIR` says where it is, and `TVMOPS_CACHE_ONLY=1` makes a miss an error."""

from __future__ import annotations

from .runtime import cache as _cache

__all__ = ["clear", "stats"]


def stats() -> _cache.CacheStats:
    """How many kernels this process has `.compiled`, and how many it has loaded from disk (`.disk_hits`)."""
    return _cache.stats


def clear() -> None:
    """Delete the cached kernels. What runs next is compiled again."""
    _cache.clear()
