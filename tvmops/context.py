"""Global settings: the mode, the device and whether to fuse. They may change between any two calls."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import _settings
from ._errors import explained, warn
from ._parallel import ParallelMode, get_auto_parallel_context, reset_auto_parallel_context, set_auto_parallel_context
from ._settings import GRAPH_MODE, PYNATIVE_MODE
from .compiler.route import current_route
from .compiler.targets import TARGETS, backend_for

__all__ = [
    "GRAPH_MODE",
    "PYNATIVE_MODE",
    "ParallelMode",
    "get_auto_parallel_context",
    "get_context",
    "reset_auto_parallel_context",
    "set_auto_parallel_context",
    "set_context",
    "set_device",
]

_values: dict[str, Any] = {
    "mode": PYNATIVE_MODE,
    "device_target": "CPU",
    "device_id": 0,
    "enable_graph_kernel": True,
    "runtime_num_threads": 0,
    "graph_kernel_flags": "",
    "save_graphs": False,
    "save_graphs_path": ".",
    # Accepted for MindSpore's programs. They change nothing: results are always repeatable, for one.
    "deterministic": "OFF",
    "jit_config": {},
    "jit_level": "O0",
    "jit_syntax_level": 2,
    "max_call_depth": 1000,
    "max_device_memory": "1024GB",
    "pynative_synchronize": False,
    "ascend_config": {},
    "gpu_config": {},
    **dict.fromkeys(("variable_memory_max_size", "mempool_block_size", "memory_optimize_level", "memory_offload"), ""),
    **dict.fromkeys(("compile_cache_path", "env_config_path", "print_file_path", "save_dump_path"), ""),
    **dict.fromkeys(("check_bprop", "enable_compile_cache", "enable_dump", "enable_sparse"), False),
    **dict.fromkeys(("enable_auto_mixed_precision", "enable_reduce_precision", "reserve_class_name_in_scope"), False),
    **dict.fromkeys(("enable_loop_sink", "enable_mem_reuse", "enable_task_sink", "disable_format_transform"), False),
    "enable_ge": False,
    "inter_op_parallel_num": 0,
    "op_timeout": 900,
}
_CHOICES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "mode": (lambda value: value in (GRAPH_MODE, PYNATIVE_MODE), "GRAPH_MODE or PYNATIVE_MODE"),
    "device_target": (lambda value: value in TARGETS, " or ".join(map(repr, TARGETS))),
    "device_id": (lambda value: value >= 0, "a number from 0"),
    "runtime_num_threads": (lambda value: value >= 0, "a number of threads, or 0 for the default"),
}
_fallbacks_announced: set[str] = set()


def set_context(**settings: Any) -> None:
    """Change settings: all of those given, or none if one is refused."""
    try:
        for key, value in settings.items():
            _check(key, value)
        current_route()
        new = {**_values, **settings}
        device, device_id = _usable_device(new["device_target"], new["device_id"], new["runtime_num_threads"])
    except (TypeError, ValueError, RuntimeError) as error:
        raise explained(error, "set_context") from None
    if (roots := _dump_roots(new)) != _dump_roots(_values):
        from .inspection.dumps import dump_into

        dump_into([root.absolute() for root in roots])
    _values.update(settings)
    fuse, threads = new["enable_graph_kernel"], new["runtime_num_threads"]
    _settings.switch(_settings.Settings(new["mode"], fuse, device, device_id, threads))


def set_device(device_target: str, device_id: int | None = None) -> None:
    """Choose the device, as `set_context` does."""
    set_context(device_target=device_target, device_id=device_id or 0)


def get_context(attr_key: str) -> Any:
    """The value of one setting."""
    if attr_key not in _values:
        raise explained(_unknown(attr_key), "get_context")
    return _values[attr_key]


def _dump_roots(values: dict[str, Any]) -> list[Path]:
    """The folders for the phases of each compilation. Other graph kernel flags steer MindSpore's own passes."""
    roots = [Path(values["save_graphs_path"])] if values["save_graphs"] else []
    if {"--dump_as_text", "--dump_as_text=true", "--dump_as_text=1"} & {*values["graph_kernel_flags"].lower().split()}:
        roots.append(Path("graph_kernel_dump"))
    return roots


def _unknown(key: str) -> ValueError:
    return ValueError(f"there is no setting {key!r}. Use one of {', '.join(_values)}.")


def _check(key: str, value: object) -> None:
    if key not in _values:
        raise _unknown(key)
    kinds: tuple[type, ...] = {"save_graphs": (bool, int), "save_graphs_path": (str, os.PathLike)}.get(key, ())
    kinds = kinds or (type(_values[key]),)
    if not isinstance(value, kinds):
        raise TypeError(f"{key} is {value!r}. Pass a value of type {kinds[0].__name__}.")
    if key in _CHOICES and not _CHOICES[key][0](value):
        raise ValueError(f"{key} is {value!r}. Pass {_CHOICES[key][1]}.")


def _usable_device(target: str, device_id: int, threads: int) -> tuple[str, int]:
    if target == "CPU":
        return target, 0
    try:
        backend_for(target, device_id, threads)
    except RuntimeError as error:
        fallback = os.environ.get("TVMOPS_DEVICE_FALLBACK", "").strip()
        if not fallback:
            cure = 'Use device_target="CPU", or set TVMOPS_DEVICE_FALLBACK=cpu to run this program there unchanged.'
            raise RuntimeError(f"device_target {target!r} is not available: {error} {cure}") from None
        if fallback.lower() != "cpu":
            raise ValueError(f"TVMOPS_DEVICE_FALLBACK is {fallback!r}. Set it to cpu, or leave it unset.") from None
        if target not in _fallbacks_announced:
            _fallbacks_announced.add(target)
            warn(f"Running on the CPU, as TVMOPS_DEVICE_FALLBACK allows, because {target!r} is not available: {error}")
        return "CPU", 0
    return target, device_id
