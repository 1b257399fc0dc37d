"""Runs a generator function of this package in a fresh interpreter, and passes on what it yields."""

from __future__ import annotations

import importlib
import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

_TOOLS = Path(__file__).resolve().parent.parent


def isolated(
    function: Callable[..., Iterator[Any]], *args: Any, env: Mapping[str, str] | None = None, seconds: float = 1e6
) -> Iterator[Any]:
    """Arguments and results travel as JSON. If the process dies, or is killed after `seconds`, the results just end."""
    path = os.pathsep.join(filter(None, [str(_TOOLS), str(_TOOLS.parent), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-m", __name__, function.__module__, function.__name__, json.dumps(args)]
    environment = {**os.environ, "PYTHONPATH": path, **(env or {})}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as child:
        (timer := threading.Timer(seconds, child.kill)).start()
        try:
            yield from (json.loads(line) for line in child.stdout if line.endswith("\n"))
        finally:
            timer.cancel()


def _serve(module: str, function: str, arguments: str) -> None:
    with open(os.dup(1), "w") as results:
        os.dup2(2, 1)  # whatever an engine prints must not be taken for a result
        for result in getattr(importlib.import_module(module), function)(*json.loads(arguments)):
            print(json.dumps(result), file=results, flush=True)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
