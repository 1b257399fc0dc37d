"""Runs a kernel's CUDA text on the host, to check it. `driver.cpp` stands in for NVIDIA's driver.

g++ compiles the text with its thread sanitizer's instrumentation, which calls a function before each memory access.
Those functions are ours, in `memory.h`.
"""

from __future__ import annotations

import ctypes
import functools
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from ...._host import toolchain_lock
from ... import cache
from ..driver import Driver

_HERE = Path(__file__).parent
_SIGNATURE = re.compile(r"__global__ void(?: __launch_bounds__\((\d+)[^)]*\))? kernel\(([^)]*)\)")
_KERNEL_OPTIONS = (
    *("-Og", "-ffp-contract=off", "-fno-strict-aliasing", "-fno-exceptions", "-nostdlib", "-s"),
    *("-fsanitize=thread,bounds", "--param=tsan-instrument-func-entry-exit=0"),
)


@functools.cache
def identity() -> str:
    """Changes with the simulator's source."""
    files = sorted(file for file in _HERE.iterdir() if file.is_file())
    return cache.key_of(platform.machine(), platform.libc_ver(), [file.read_bytes() for file in files])


def _shared_library(source: str, *options: str) -> bytes:
    compiler = shutil.which("g++")
    if compiler is None:
        raise RuntimeError("the CUDA simulator needs g++, which is not on PATH. Install it, or unset TVMOPS_CUDASIM.")
    with tempfile.TemporaryDirectory(prefix="tvmops-") as folder:
        library = Path(folder, "library.so")
        command = [compiler, "-std=c++17", "-w", "-pipe", "-shared", "-fPIC", f"-I{_HERE}", "-xc++", "-", *options]
        run = subprocess.run([*command, "-o", str(library)], input=source, capture_output=True, text=True)
        if run.returncode:
            raise RuntimeError(
                f"g++ could not compile for the CUDA simulator, which needs GCC 12 or later.\n{run.stderr}"
            )
        return library.read_bytes()


def compile_for_host(source: str) -> bytes:
    """What the simulator loads in place of a cubin. The source defines `kernel`, on pointers and 64-bit integers."""
    signature = _SIGNATURE.search(source)
    assert signature is not None
    parameters = [parameter.strip() for parameter in signature[2].split(",")]
    kinds = "".join("i" if "*" not in each else "r" if each.startswith("const ") else "w" for each in parameters)
    arguments = ", ".join(f"({each.rpartition(' ')[0]})words[{slot}]" for slot, each in enumerate(parameters))
    entry = f'CUDASIM_ENTRY("{kinds}", {signature[1] or 1024}, kernel({arguments}))'
    return _shared_library(f'#include "language.h"\n#line 1\n{source}\n{entry}\n', *_KERNEL_OPTIONS)


@functools.cache
def simulated_driver() -> Driver:
    def build() -> bytes:
        return _shared_library('#include "driver.cpp"', "-O2", "-U_FORTIFY_SOURCE", "-fcf-protection=none", "-ldl")

    with toolchain_lock:
        binary = cache.current().support(cache.key_of("cuda simulator", identity()), build)
    with tempfile.NamedTemporaryFile(prefix="tvmops-", suffix=".so") as file:
        file.write(binary)
        file.flush()
        # Kernels link to it by name. The prefix keeps its functions from hiding those of a real driver.
        return Driver(ctypes.CDLL(file.name, ctypes.RTLD_GLOBAL), prefix="cudasim_")
