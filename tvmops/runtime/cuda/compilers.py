"""Turns CUDA C++ into a cubin, with NVRTC or else with a toolkit's nvcc. Neither needs a card."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from ctypes import byref, c_char_p, c_size_t, c_void_p
from pathlib import Path
from typing import NamedTuple

# IEEE arithmetic as written: no contraction, no flushing of subnormals, exact division and square root.
_OPTIONS = ("--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true", "--std=c++17", "-w")
_MAJOR_VERSIONS = (13, 12)


class Compiled(NamedTuple):
    code: bytes
    log: str


Compiler = Callable[[str, Sequence[str], str], Compiled]  # (source, options, "cubin" or "ptx")


def compile_cuda(
    source: str, sm: int, form: str = "cubin", options: Sequence[str] = (), driver_version: int = 13000
) -> Compiled:
    """The "cubin" or the "ptx" for compute capability `sm`, from a compiler that the driver is new enough for."""
    return find_compiler(driver_version // 1000)(source, [f"-arch=sm_{sm}", *_OPTIONS, *options], form)


@functools.cache
def find_compiler(driver_major: int) -> Compiler:
    for library in _nvrtc_libraries(driver_major):
        return functools.partial(_with_nvrtc, library)
    for folder in (None, *(str(toolkit / "bin") for toolkit in _toolkits())):
        if nvcc := shutil.which("nvcc", path=folder):
            return functools.partial(_with_nvcc, nvcc)
    package = '"tvmops[cuda]"' if driver_major >= _MAJOR_VERSIONS[0] else "nvidia-cuda-nvrtc-cu12"
    raise RuntimeError(
        f"tvmops cannot compile GPU kernels: it found neither nvcc nor an NVRTC for a CUDA {driver_major} driver. "
        f"Run `pip install {package}`, or set CUDA_HOME to a CUDA toolkit."
    )


def _toolkits() -> list[Path]:
    named = (os.environ.get(name) for name in ("CUDA_HOME", "CUDA_PATH"))
    return [Path(folder) for folder in (*named, "/usr/local/cuda") if folder]


def _nvrtc_libraries(driver_major: int) -> Iterator[ctypes.CDLL]:
    """Newest first: pip's, a toolkit's, then one on the loader's path."""
    for major in (major for major in _MAJOR_VERSIONS if major <= driver_major):
        name = f"libnvrtc.so.{major}"
        folders = [Path(entry, "nvidia", package, "lib") for entry in sys.path for package in ("cu13", "cuda_nvrtc")]
        for folder in (*folders, *(toolkit / "lib64" for toolkit in _toolkits()), None):
            with contextlib.suppress(OSError):
                library = ctypes.CDLL(str(folder / name) if folder else name)
                # NVRTC opens this one by its bare name, which works once it is loaded.
                for builtins in folder.glob(f"libnvrtc-builtins.so.{major}.*") if folder else ():
                    ctypes.CDLL(str(builtins))
                yield library


def _failure(compiler: str, log: str) -> RuntimeError:
    return RuntimeError(f"{compiler} could not compile a kernel. If it does not know this card, update it.\n{log}")


def _with_nvrtc(nvrtc: ctypes.CDLL, source: str, options: Sequence[str], form: str) -> Compiled:
    def fetch(what: str) -> bytes:
        size = c_size_t()
        nvrtc[f"nvrtcGet{what}Size"](program, byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        nvrtc[f"nvrtcGet{what}"](program, buffer)
        return buffer.raw

    program = c_void_p()
    if status := nvrtc.nvrtcCreateProgram(byref(program), source.encode(), b"kernel.cu", 0, None, None):
        raise _failure("NVRTC", f"nvrtcCreateProgram returned {status}")
    try:
        listed = (c_char_p * len(options))(*(option.encode() for option in options))
        status = nvrtc.nvrtcCompileProgram(program, len(options), listed)
        log = fetch("ProgramLog").rstrip(b"\0").decode(errors="replace")
        if status:
            raise _failure("NVRTC", log)
        return Compiled(fetch(form.upper()), log)
    finally:
        nvrtc.nvrtcDestroyProgram(byref(program))


def _with_nvcc(nvcc: str, source: str, options: Sequence[str], form: str) -> Compiled:
    with tempfile.TemporaryDirectory(prefix="tvmops-") as folder:
        Path(folder, "kernel.cu").write_text(source)
        command = [nvcc, *options, f"-{form}", "kernel.cu", "-o", "kernel.out"]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if run.returncode:
            raise _failure(nvcc, run.stdout + run.stderr)
        return Compiled(Path(folder, "kernel.out").read_bytes(), run.stdout + run.stderr)
