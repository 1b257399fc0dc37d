"""Checks every GPU schedule against the CPU, and then runs the benchmark for as long as there is time.

It installs nothing, and leaves out the peers that are missing. Each result is printed and written as it comes.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib.util
import json
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import tvmops
from tvmops import Tensor, ops
from tvmops._host import import_quietly
from tvmops.compiler.targets import backend_for

from . import gpu
from .measure import version_of
from .process import isolated

_SHARE_FOR_CHECKS = 0.5  # of the time, at most
_TOLERANCES = {"float32": 2e-4, "float16": 2e-2}
_CALLS = 4  # the last two are CUDA graphs, if the plan has enough kernels


class Check(NamedTuple):
    schedule: str
    function: Callable[..., Any]
    shapes: Sequence[tuple[int, ...]]
    streams: Callable[[], Any] = contextlib.nullcontext
    route: str = ""


def _rows(x: Tensor) -> Tensor:
    return (ops.abs(x[:, 0]) * 9).int() % 7


def _layers(x: Tensor, w: Tensor) -> Tensor:
    return ops.softmax(ops.softmax(x @ w, 0)[_rows(x)] @ w, 1) @ w


def _raw_stream(handle: int) -> Any:
    ffi = import_quietly("tvm_ffi")
    return ffi.use_raw_stream(ffi.device("cuda", 0), handle)


def _torch_stream() -> Any:
    import torch

    return import_quietly("tvm_ffi").use_torch_stream(torch.cuda.stream(torch.cuda.Stream()))


CHECKS = {
    "pointwise": Check("pointwise", lambda x, y: ops.tanh(x) * y + 1, [(100003,), (100003,)]),
    "pointwise, broadcast": Check("pointwise", lambda x, y: ops.exp(x) - y, [(67, 1031), (1031,)]),
    "transpose": Check("transpose", lambda x, y: x.T - y, [(257, 300), (300, 257)]),
    "row, short": Check("row", ops.softmax, [(67, 33)]),
    "row, a warp": Check("row", ops.softmax, [(13, 1001)]),
    "row, a block": Check("row", lambda x: ops.layer_norm(x, 4099), [(300, 4099)]),
    "column, short": Check("column", lambda x: ops.softmax(x, 0), [(31, 1001)]),
    "column, long": Check("column", lambda x: x.mean(0), [(20011, 33)]),
    "full": Check("full", lambda x: ops.logsumexp(x, 0), [(300007,)]),
    "contraction": Check("contraction", lambda a, b: a @ b, [(130, 70), (70, 257)]),
    "contraction, deep": Check("contraction", lambda a, b: a @ b / 64, [(9, 4099), (4099, 33)]),
    "contraction, convolution": Check("contraction", ops.conv2d, [(2, 5, 17, 19), (7, 5, 3, 3)]),
    "scatter": Check("scatter", lambda x: ops.unsorted_segment_sum(x.float(), _rows(x), 7), [(3001, 33)]),
    "scatter, atomic": Check("scatter", lambda x: ops.unsorted_segment_sum(_rows(x), _rows(x), 7), [(3001, 1)]),
    "scan": Check("scan", lambda x: ops.cumsum(x.float(), 1) / 64, [(3, 20011)]),
    "sort": Check("sort", lambda x: ops.sort(x)[0], [(3, 5003)]),
    "fallback": Check("fallback", ops.sin, [()]),
    "te_threads": Check("te_threads", ops.softmax, [(67, 33)], route="te"),
    "graph": Check("contraction", _layers, [(33, 33)] * 2),
    "graph, per-thread stream": Check("contraction", _layers, [(33, 33)] * 2, lambda: _raw_stream(2)),
    "graph, torch's stream": Check("contraction", _layers, [(33, 33)] * 2, _torch_stream),
}


def _problem(check: Check, dtype: str) -> str:
    random, compiled = np.random.default_rng(0), tvmops.jit(check.function)
    os.environ["TVMOPS_SCHEDULES"] = check.route
    for call in range(_CALLS):
        arrays = [np.asarray(random.standard_normal(shape), dtype) for shape in check.shapes]
        tvmops.set_context(device_target="CPU")
        wanted = compiled(*map(Tensor, arrays)).asnumpy().astype(float)
        tvmops.set_context(device_target="GPU")
        with check.streams() if call % 2 else contextlib.nullcontext():
            result = compiled(*map(Tensor, arrays))
        if (
            not (error := (abs(result.asnumpy() - wanted) / (abs(wanted) + abs(wanted).mean())).max())
            <= _TOLERANCES[dtype]
        ):
            return f"call {call + 1} differs from the CPU by {error:.2g}"
    used = {kernel.schedule for kernel in tvmops.explain(compiled, *map(Tensor, arrays)).kernels}
    return "" if check.schedule in used else f"it ran on {', '.join(sorted(used))}"


def problems(names: Sequence[tuple[str, str]]) -> Iterator[str]:
    """It ends after an exception, which may have left the card's context unusable."""
    for name, dtype in names:
        try:
            yield _problem(CHECKS[name], dtype)
        except Exception as error:
            yield f"{type(error).__name__}: {error}"[:2000]
            return


def _has_torch_for_cards() -> bool:
    return importlib.util.find_spec("torch") is not None and importlib.import_module("torch").cuda.is_available()


def _checked(pattern: str, deadline: float, note: Callable[..., None]) -> bool:
    names = [name for name in CHECKS if re.search(pattern, name) and ("torch" not in name or _has_torch_for_cards())]
    left, is_right = [(name, dtype) for dtype in _TOLERANCES for name in names], True

    def settle(problem: str) -> None:
        nonlocal is_right
        (name, dtype), is_right = left.pop(0), is_right and not problem
        note(f"{'FAILED' if problem else 'ok':6} {name}, {dtype} {problem}", check=name, dtype=dtype, problem=problem)

    while left:
        count = len(left)
        if (seconds := deadline - time.monotonic()) > 0:
            for problem in isolated(problems, left, env=gpu.ENVIRONMENT, seconds=seconds):
                settle(problem)
        if len(left) == count:
            settle("the process died" if time.monotonic() < deadline else "there was no time left")
    return is_right


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 1 if tvmops fails a check, or is wrong on a row of the benchmark."""
    parser = argparse.ArgumentParser(prog="tools/check_gpu.py", description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("gpu-check.jsonl"), help="default: gpu-check.jsonl")
    parser.add_argument("--minutes", type=float, default=9, help="the time for all of it (default: 9)")
    parser.add_argument("--checks", metavar="REGEX", default="", help="run only the checks whose names match")
    parser.add_argument("--rows", metavar="REGEX", default="", help="time only the rows whose names match")
    options = parser.parse_args(argv)
    start, end = time.monotonic(), time.monotonic() + 60 * options.minutes
    try:
        backend, names = backend_for("GPU", 0, 0), [case.name for case in gpu.cases(options.rows)]
        re.compile(options.checks)
        output = options.output.open("a", buffering=1, encoding="utf-8")
    except (re.error, RuntimeError, OSError) as error:
        parser.error(str(error))

    def note(text: str, **fields: Any) -> None:
        print(text.rstrip(), flush=True)
        print(json.dumps(fields), file=output)

    with output:
        described = {"card": backend.device.machine.model, "simulated": backend.is_simulated}
        note(f"{described['card']}, sm_{backend.device.machine.sm}", version=gpu.FORMAT_VERSION, **described)
        is_right = _checked(options.checks, start + (end - start) * _SHARE_FOR_CHECKS, note)
        engines = [x for x in gpu.ENGINES_ON_CARD if x == "tvmops" or (version_of(x) and not backend.is_simulated)]
        rows = {name: {engine: {"error": "not reached"} for engine in engines} for name in names}
        for at, engine in enumerate(engines):
            seconds, repeats = (end - time.monotonic()) / (len(engines) - at), 1 if backend.is_simulated else 15
            results = isolated(gpu.measure_all, engine, options.rows, repeats, env=gpu.ENVIRONMENT, seconds=seconds)
            for found, name in zip(results, names):
                rows[name][engine], is_right = found, is_right and (engine != "tvmops" or "error" not in found)
                note(f"{engine}, {name}: {found.get('seconds') or found['error']}", engine=engine, row=name, **found)
    print("", gpu.markdown({**described, "engines": engines, "rows": rows}), sep="\n")
    print("Every check has passed." if is_right else "Some checks have FAILED.")
    return int(not is_right)
