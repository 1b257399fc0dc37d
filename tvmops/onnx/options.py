"""ONNX Runtime's ways to choose a device and a number of threads."""

from __future__ import annotations

import enum
from collections.abc import Mapping, Sequence
from typing import Any

from .. import _settings
from .._errors import warn
from ..compiler.backend import Backend
from ..compiler.targets import backend_for

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_TARGETS = {CUDA: "GPU", CPU: "CPU"}
Provider = str | tuple[str, Mapping[str, Any]]

GraphOptimizationLevel = enum.Enum(
    "GraphOptimizationLevel", "ORT_DISABLE_ALL ORT_ENABLE_BASIC ORT_ENABLE_EXTENDED ORT_ENABLE_LAYOUT ORT_ENABLE_ALL"
)
ExecutionMode = enum.Enum("ExecutionMode", "ORT_SEQUENTIAL ORT_PARALLEL")


class SessionOptions:
    """`intra_op_num_threads` is the number of threads, or 0 for the context's. Other settings have no effect."""

    intra_op_num_threads = 0

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Has no effect: the entries steer ONNX Runtime's own machinery."""


def get_available_providers() -> list[str]:
    """The providers that this machine can run, best first."""
    try:
        backend_for("GPU", 0, 0)
    except RuntimeError:
        return [CPU]
    return [CUDA, CPU]


def chosen_provider(
    providers: Sequence[Provider] | None, provider_options: Sequence[Mapping[str, Any]] | None, threads: int
) -> tuple[str, Backend]:
    """The first that works, and else the CPU. With no providers it is the context's device."""
    settings = _settings.current
    if type(threads) is not int or threads < 0:
        raise ValueError(f"`intra_op_num_threads` is {threads!r}. Set it to a number of threads, or 0 for the default.")
    threads = threads or settings.threads
    if not providers:
        return CUDA if settings.device == "GPU" else CPU, backend_for(settings.device, settings.device_id, threads)
    if isinstance(providers, str):
        raise TypeError(f"`providers` is a str. Pass a list, such as [{providers!r}].")
    for provider, options in zip(providers, [*(provider_options or ()), *[{}] * len(providers)]):
        name, options = (provider, options) if isinstance(provider, str) else provider
        try:
            if name not in _TARGETS:
                raise RuntimeError(f"tvmops has only {CUDA} and {CPU}.")
            return name, backend_for(_TARGETS[name], int(options.get("device_id", 0)) * (name == CUDA), threads)
        except RuntimeError as error:
            warn(f"tvmops passes over the provider {name!r}, which is not available: {error}", UserWarning)
    return CPU, backend_for("CPU", 0, threads)
