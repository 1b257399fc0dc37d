"""Loads object code into this process."""

from __future__ import annotations

import functools
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from .. import _system
from .._host import import_quietly


@functools.cache
def _jit_session() -> Any:
    try:
        orcjit = import_quietly("tvm_ffi_orcjit")
    except (ImportError, OSError):
        return None
    return orcjit.ExecutionSession(orc_rt=None)  # kernels have no constructors, so they need no ORC runtime


def load_object(code: bytes) -> Any:
    """A tvm_ffi module; its code is unloaded when it is dropped."""
    session = _jit_session()
    if session is None:
        return _link_with_system_compiler(code)
    # orcjit runs the C++ compiler named here to find its runtime. Kernels use none, so name one that is not there.
    return session.load_module(code, cxx=os.devnull)


def _link_with_system_compiler(code: bytes) -> Any:
    command = shlex.split(os.environ.get("CC", "")) or [shutil.which("cc") or shutil.which("gcc") or "clang"]
    if shutil.which(command[0]) is None:
        raise RuntimeError(
            "tvmops cannot load kernels: it found neither the package apache-tvm-ffi-orcjit nor a C compiler. "
            "Install either one, or name a compiler in the environment variable CC."
        )
    with tempfile.TemporaryDirectory(prefix="tvmops-") as folder:
        source, library = Path(folder, "kernel.o"), Path(folder, "kernel.so")
        source.write_bytes(code)
        run = subprocess.run(
            [*command, source, *_system.this.link_options, "-o", library],
            capture_output=True,
            text=True,
        )
        if run.returncode:
            raise RuntimeError(f"{command[0]} could not link a kernel. Name another compiler in CC.\n{run.stderr}")
        return import_quietly("tvm_ffi").load_module(str(library), keep_module_alive=False)
