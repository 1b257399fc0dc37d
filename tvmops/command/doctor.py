"""`tvmops doctor`. Each check does the real thing, and goes on whatever the others found."""

from __future__ import annotations

import argparse
import json
import platform
import re
import tempfile
from collections.abc import Callable, Iterator
from importlib import metadata
from typing import NamedTuple

import numpy as np

from .. import __version__, _settings
from .._host import toolchain_lock
from .._text import counted, in_bytes, table
from ..compiler import records
from ..compiler.lower import copy_kernel
from ..compiler.targets import backend_for
from ..ir import dtypes
from ..ir.graph import TensorType
from ..prims import placeholder
from ..runtime import cache, cpu, store
from ..runtime.plan import FIRST_BUFFER, WORKSPACE, Plan
from ..runtime.storage import borrowed

OK, ABSENT, FAILED = "ok", "absent", "failed"
_PACKAGES = ("apache-tvm", "apache-tvm-ffi", "numpy", "ml_dtypes", "cloudpickle", "platformdirs", "safetensors", "tqdm")
_FEATURES = re.compile(r"avx.*|sse4.*|fma|f16c|amx.*|asimd.*|sve2?|bf16")
_REINSTALL = "Run `pip install --force-reinstall tvmops`."


class Finding(NamedTuple):
    name: str
    status: str  # what is ABSENT is optional
    detail: str
    cure: str = ""


def _pins() -> dict[str, str]:
    try:
        requirements = metadata.requires("tvmops") or []
    except metadata.PackageNotFoundError:  # a checkout that is not installed
        return {}
    return {found[1]: found[2] for text in requirements if (found := re.fullmatch(r"([\w-]+)==([\w.]+)", text))}


def _versions() -> Iterator[Finding]:
    yield Finding("tvmops", OK, __version__)
    yield Finding("python", OK, f"{platform.python_version()} on {platform.platform()}")
    pins = _pins()
    for package in _PACKAGES:
        pin = pins.get(package)
        cure = f"Run `pip install {package}{f'=={pin}' if pin else ''}`."
        try:
            version = metadata.version(package)
        except metadata.PackageNotFoundError:
            yield Finding(package, FAILED, "not installed", cure)
        else:
            is_right = pin in (None, version)
            yield Finding(package, OK, version) if is_right else Finding(package, FAILED, f"{version}, not {pin}", cure)


def _processor() -> Iterator[Finding]:
    machine = cpu.host_cpu()
    caches = ", ".join(f"{size >> 10} KiB" for size in (machine.l1_bytes, machine.l2_bytes, machine.l3_bytes))
    yield Finding("cpu", OK, f"{machine.model}; caches of {caches}")
    features = " ".join(sorted(filter(_FEATURES.fullmatch, cpu.features())))
    yield Finding("cpu features", OK, f"kernels use {machine.isa.name}; it has {features or 'no vector extensions'}")
    yield Finding("threads", OK, f"{machine.threads} on {counted(cpu.usable_cores(), 'usable core')}")


def _cache() -> Iterator[Finding]:
    ours, limit = cache.current().store, store.limit_bytes()
    try:
        ours.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=ours.folder).close()
        problem = ours.problem()
    except OSError as error:
        is_shipped = _settings.flag("TVMOPS_CACHE_ONLY") and ours.entries()
        problem = ours.problem() if is_shipped else f"it cannot be written ({error.strerror})"
    if problem:
        cure = "Set TVMOPS_CACHE_DIR to a folder that you, and only you, can write to."
        yield Finding("cache", FAILED, f"{ours.folder} is not used, because {problem}", cure)
    else:
        used = in_bytes(sum(status.st_size for _, status in ours.entries()))
        yield Finding("cache", OK, f"{used} of {in_bytes(limit)} in {ours.folder}")
    yield Finding("tuning", OK, f"{counted(len(records.current().keys), 'record')} in {records.current().folder}")


def _trial(target: str) -> Finding:
    """Compile a kernel, past the cache, and run it."""
    backend, values = backend_for(target, 0, 0), np.arange(1000, dtype=np.float32)
    memory, kind = backend.device.memory, TensorType(values.shape, dtypes.float32)
    scheduled = backend.schedule(copy_kernel(placeholder(*kind), placeholder(*kind)).kernel)
    pointers = [(FIRST_BUFFER, 0), (FIRST_BUFFER + 1, 0), (WORKSPACE, 0)]
    with toolchain_lock:
        steps = scheduled.steps(backend.device.load(backend.build(scheduled)), pointers, [kind.nbytes] * 2, (), 0)
        plan = Plan(backend.device, [kind], [kind], (), scheduled.launch.scratch_bytes, steps)
    source, result = memory.allocator(kind.nbytes)(), np.zeros_like(values)
    memory.upload(borrowed(values.ctypes.data, values), source, kind.nbytes)
    memory.download(plan.run([source])[0], borrowed(result.ctypes.data, result), kind.nbytes)
    name = f"{target.lower()} kernel"
    if not np.array_equal(result, values):
        return Finding(name, FAILED, "a test kernel gave a wrong result", _REINSTALL)
    return Finding(name, OK, "a test kernel compiled, loaded and ran")


def _gpu() -> Iterator[Finding]:
    try:
        backend = backend_for("GPU", 0, 0)
    except RuntimeError as error:
        yield _failure("gpu", error)._replace(status=ABSENT)
        return
    machine = backend.device.machine
    yield Finding("gpu", OK, f"{machine.model}, sm_{machine.sm}, {counted(machine.multiprocessors, 'multiprocessor')}")
    yield _trial("GPU")


def _failure(name: str, error: Exception) -> Finding:
    """Our errors end with their cure."""
    if isinstance(error, ImportError):
        return Finding(name, FAILED, str(error), _REINSTALL)
    detail, _, cure = str(error).partition(". ")
    return Finding(name, FAILED, detail or type(error).__name__, cure)


_CHECKS: dict[str, Callable[[], Iterator[Finding]]] = {
    "versions": _versions,
    "cpu": _processor,
    "cache": _cache,
    "cpu kernel": lambda: map(_trial, ["CPU"]),
    "gpu kernel": _gpu,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--require-gpu", action="store_true", help="fail if there is no usable GPU")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")


def run(options: argparse.Namespace) -> int:
    findings: list[Finding] = []
    for name, check in _CHECKS.items():
        try:
            findings.extend(check())
        except Exception as error:
            findings.append(_failure(name, error))
    if options.require_gpu:
        findings = [each._replace(status=FAILED) if each.status == ABSENT else each for each in findings]
    failures = sum(finding.status == FAILED for finding in findings)
    if options.json:
        print(json.dumps({"ok": not failures, "checks": [finding._asdict() for finding in findings]}, indent=1))
    else:
        rows = []
        for name, status, detail, cure in findings:
            rows += [[status, name, detail], *[["", "", cure]] * bool(cure)]
        print(table(rows), f"{counted(failures, 'check')} failed." if failures else "tvmops works here.", sep="\n")
    return int(bool(failures))
