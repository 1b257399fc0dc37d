"""What the operating system says about this process's resources."""

from __future__ import annotations

import math
import os
import re
from pathlib import Path


def read(path: Path | str) -> str:
    """A system file's text, or nothing where there is no such file."""
    try:
        return Path(path).read_text().strip()
    except OSError:
        return ""


def _field(text: str, name: str) -> int | None:
    found = re.search(rf"^{name}:?\s+(\d+)", text, re.MULTILINE)
    return int(found[1]) if found else None


def available_bytes() -> float:
    """The memory that could still be used, within the container's limit."""
    info = read("/proc/meminfo")
    free, swap = _field(info, "MemAvailable"), _field(info, "SwapFree") or 0
    available = math.inf if free is None else (free + swap) * 1024
    limit, used = read("/sys/fs/cgroup/memory.max"), _field(read("/sys/fs/cgroup/memory.stat"), "anon")
    return min(available, int(limit) - used + swap * 1024) if limit.isdecimal() and used is not None else available


def usable_cores() -> int:
    """The cores that this process may run on, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota, _, period = read("/sys/fs/cgroup/cpu.max").partition(" ")
    return min(cores, math.ceil(int(quota) / int(period))) if quota.isdecimal() and period.isdecimal() else cores
