"""All that is particular to an operating system. The parts for macOS follow Apple's documentation, and have not run."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import math
import mmap
import os
import platform
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

if sys.platform not in ("linux", "darwin"):
    raise ImportError(
        f"tvmops runs on Linux and macOS, and this system is {sys.platform}. Its kernels need POSIX threads. "
        "On Windows, install it within WSL 2."
    )


class System(NamedTuple):
    llvm_triple: str  # after the architecture
    link_options: tuple[str, ...]  # of a C compiler, for a shared library that calls into this process
    coarse_clock: int  # for `clock_gettime`; it is read in a few nanoseconds
    forks_safely: bool  # whether a child that does not `exec` may use the system's libraries


SYSTEMS = {
    "linux": System("unknown-linux-gnu", ("-shared", "-Wl,-Bsymbolic", "-lm", "-pthread"), 6, forks_safely=True),
    "darwin": System("apple-macosx11.0.0", ("-dynamiclib", "-undefined", "dynamic_lookup"), 5, forks_safely=False),
}
this = SYSTEMS[sys.platform]
ROOT = Path("/")  # of /proc and /sys
_libc = ctypes.CDLL(None)


def _read(path: Path | str) -> str:
    """A system file's text, or nothing where there is no such file."""
    try:
        return (ROOT / path).read_text().strip()
    except (OSError, ValueError):
        return ""


def _sysctl(name: str) -> bytes:
    """What macOS says, or nothing."""
    value, size = ctypes.create_string_buffer(256), ctypes.c_size_t(256)
    is_known = this is SYSTEMS["darwin"] and not _libc.sysctlbyname(name.encode(), value, ctypes.byref(size), None, 0)
    return value.raw[: size.value] if is_known else b""


def _field(text: str, name: str) -> int | None:
    found = re.search(rf"^{name}:?\s+(\d+)", text, re.MULTILINE)
    return int(found[1]) if found else None


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of its parents, in both versions of Linux's cgroups.

    joblib, Dask and psutil read at most one group's limits, which is why none of them is used.
    """
    lines = (line.split(":", 2) for line in _read("proc/self/cgroup").splitlines())
    groups = {
        "cgroup" if names else "cgroup2": path
        for _, names, path in lines
        if not names or controller in names.split(",")
    }
    for mount in _read("proc/self/mountinfo").splitlines():
        (_, _, _, top, folder, *_), (kind, *_, options) = (part.split() for part in mount.split(" - ", 1))
        if kind in groups and (kind == "cgroup2" or controller in options.split(",")):
            # In a container the mount may start further down, or the path may lead out of it.
            own = PurePosixPath(groups[kind])
            within = own.relative_to(top) if own.is_relative_to(top) and ".." not in own.parts else PurePosixPath()
            yield from (Path(folder.lstrip("/"), each) for each in (within, *within.parents))


def physical_bytes() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def available_bytes() -> float:
    """The memory that could still be used, within the limits of the container. macOS has swap for any amount."""
    info = _read("proc/meminfo")
    free, swap = _field(info, "MemAvailable"), (_field(info, "SwapFree") or 0) * 1024
    rooms = [math.inf if free is None else free * 1024]
    for group in _control_groups("memory"):
        limit, use = _read(group / "memory.max") or _read(group / "memory.limit_in_bytes"), _read(group / "memory.stat")
        if limit.isdecimal():
            rooms.append(int(limit) - (_field(use, "anon") or _field(use, "total_rss") or 0))
    return min(rooms) + swap


def allowed_cores() -> set[int]:
    """Those that this process may be scheduled on."""
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


@functools.cache
def _quota() -> float:
    """In cores."""
    quotas = [math.inf]
    for group in _control_groups("cpu"):
        old = (_read(group / f"cpu.cfs_{name}_us") for name in ("quota", "period"))
        quota, _, period = (_read(group / "cpu.max") or " ".join(old)).partition(" ")
        if quota.isdecimal() and period.isdecimal():
            quotas.append(math.ceil(int(quota) / int(period)))
    return min(quotas)


def usable_cores() -> int:
    """The cores that this process may run on, within the quota of its container and of every group around that."""
    return int(min(len(allowed_cores()), _quota()))


class Processor(NamedTuple):
    architecture: str  # as LLVM names it
    model: str
    features: frozenset[str]  # as Linux names them
    cache_bytes: dict[int, int]  # of one core's data, for those levels that are known


@functools.cache
def processor() -> Processor:
    """The first one."""
    info = {}
    with contextlib.suppress(OSError), open(ROOT / "proc/cpuinfo") as lines:  # all of it is slow with many cores
        for line in iter(lambda: lines.readline().strip(), ""):
            name, _, value = line.partition(":")
            info[name.strip()] = value.strip()
    model = " ".join(info.get(name, "") for name in ("model name", "cpu family", "model", "CPU part")).strip()
    caches = {}
    for folder in (ROOT / "sys/devices/system/cpu/cpu0/cache").glob("index*"):
        level, size = _read(folder / "level"), _read(folder / "size").removesuffix("K")
        if level.isdecimal() and size.isdecimal() and _read(folder / "type") != "Instruction":
            caches[int(level)] = int(size) << 10
    first, second, sharing = (
        int.from_bytes(_sysctl(f"hw.perflevel0.{name}"), "little")
        for name in ("l1dcachesize", "l2cachesize", "cpusperl2")
    )
    if first and second and sharing:  # a cluster of cores shares its last level
        caches = {1: first, 2: second // sharing, 3: second}
    return Processor(
        {"arm64": "aarch64"}.get(platform.machine(), platform.machine()),
        model or _sysctl("machdep.cpu.brand_string").rstrip(b"\0").decode() or platform.machine(),
        frozenset(info.get("flags", info.get("Features", "")).split()),
        caches,
    )


def advise_huge_pages(address: int, nbytes: int) -> None:
    if hasattr(mmap, "MADV_HUGEPAGE"):
        _libc.madvise(ctypes.c_void_p(address), ctypes.c_size_t(nbytes), mmap.MADV_HUGEPAGE)  # a refusal is harmless


def flush_to_disk(descriptor: int) -> None:
    import fcntl

    os.fsync(descriptor)
    if hasattr(fcntl, "F_FULLFSYNC"):  # on macOS, `fsync` leaves the data in the drive's own cache
        with contextlib.suppress(OSError):  # not every file system can
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


@contextlib.contextmanager
def scratch_file() -> Iterator[Path]:
    """For a library that writes only to files. On Linux it needs no room on any disk."""
    if hasattr(os, "memfd_create") and os.path.isdir("/proc/self/fd"):
        with open(os.memfd_create("tvmops"), "rb") as file:
            yield Path(f"/proc/self/fd/{file.fileno()}")
    else:
        with tempfile.NamedTemporaryFile(prefix="tvmops-") as named:
            yield Path(named.name)
