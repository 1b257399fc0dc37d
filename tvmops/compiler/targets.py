"""Finds the back end for a device target."""

from __future__ import annotations

import functools
from collections.abc import Callable

from .. import _settings
from ..runtime.cpu import CpuDevice, host_cpu
from .backend import Backend
from .cpu import CpuBackend
from .route import current_route


def _cpu(device_id: int, threads: int) -> Backend:
    return CpuBackend(CpuDevice(host_cpu(threads)))


def _gpu(device_id: int, threads: int) -> Backend:
    from .cuda import cuda_backend

    return cuda_backend(device_id)


def _ascend(device_id: int, threads: int) -> Backend:
    raise RuntimeError("tvmops has no Ascend back end, because TVM has no code generator for it.")


# Each raises a RuntimeError that says what is missing.
TARGETS: dict[str, Callable[[int, int], Backend]] = {"CPU": _cpu, "GPU": _gpu, "Ascend": _ascend}


@functools.cache
def backend_for(target: str, device_id: int, threads: int) -> Backend:
    return TARGETS[target](device_id, threads)


def current_backend() -> Backend:
    current_route()  # every trace starts here, and must not find plans of the other route
    settings = _settings.current
    return backend_for(settings.device, settings.device_id, settings.threads)
