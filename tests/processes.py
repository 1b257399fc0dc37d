"""Runs test programs in processes of their own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

PRELUDE = """
import numpy as np, tvmops
from tvmops import Tensor, nn, ops

def check(size=100):
    a = np.arange(size, dtype=np.float32)
    np.testing.assert_array_equal((Tensor(a) - Tensor(a[::-1])).asnumpy(), a - a[::-1])
"""


def start(program, *args, prelude=PRELUDE, **environment):
    """Given its own TVMOPS_CACHE_DIR, the program may compile whatever the suite's settings."""
    env = {**os.environ, **{name: str(value) for name, value in environment.items()}}
    env["PYTHONPATH"] = os.pathsep.join(
        [str(Path(__file__).parent.parent), *env.get("PYTHONPATH", "").split(os.pathsep)]
    )
    if "TVMOPS_CACHE_DIR" in environment and "TVMOPS_CACHE_ONLY" not in environment:
        env.pop("TVMOPS_CACHE_ONLY", None)
    command = [sys.executable, "-c", prelude + textwrap.dedent(program), *map(str, args)]
    return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    """The output and the error output of a process that must succeed."""
    try:
        output, errors = process.communicate(timeout=600)
    finally:
        process.kill()
    assert process.returncode == 0, errors
    return output.strip(), errors


def run(program, *args, **environment):
    return finish(start(program, *args, **environment))[0]
