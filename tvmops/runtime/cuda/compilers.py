"""Turns CUDA C++ into a cubin or PTX, with NVRTC or else with a toolkit's nvcc. Neither needs a card."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import NamedTuple

# IEEE arithmetic as written: no contraction, no flushing of subnormals, exact division and square root.
_OPTIONS = ("--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true", "--std=c++17", "-w")
_MAJOR_VERSIONS = (13, 12)
_OLDEST_OF_13 = 75  # it has dropped Volta


class Compiled(NamedTuple):
    code: bytes
    log: str


class Compiler(NamedTuple):
    name: str
    version: int  # counted like the driver's: 12080 is 12.8
    known: Sequence[int]  # the compute capabilities
    run: Callable[[str, Sequence[str], str], Compiled]  # (source, options, "cubin" or "ptx")

    def __str__(self) -> str:
        return f"{self.name} {self.version // 1000}.{self.version % 1000 // 10}"


def compile_cuda(
    source: str, sm: int, form: str = "cubin", options: Sequence[str] = (), driver_version: int = 13000
) -> Compiled:
    """The "cubin" or the "ptx" for compute capability `sm`. A card that is newer than the compiler always gets PTX."""
    compiler = find_compiler(sm, driver_version, form == "ptx")
    nearest = max(known for known in compiler.known if known <= sm)
    compiled = compiler.run(source, [f"-arch=sm_{nearest}", *_OPTIONS, *options], form if nearest == sm else "ptx")
    return compiled if compiled.code.startswith(b"\x7fELF") else compiled._replace(code=compiled.code.rstrip(b"\0"))


@functools.cache
def find_compiler(sm: int, driver_version: int, for_ptx: bool = False) -> Compiler:
    """The first that knows the card, or else the first that knows an earlier one.

    A driver takes the cubins of every compiler up to its own major version, and PTX only up to its own minor one.
    """
    usable, rejected = [], []
    for compiler in _installed(major := driver_version // 1000):
        if compiler.version // 1000 > major or min(compiler.known) > sm:
            rejected.append(str(compiler))
        elif sm in compiler.known and not (for_ptx and compiler.version > driver_version):
            return compiler
        else:
            usable.append(compiler)
    if usable:
        return min(usable, key=lambda compiler: compiler.version > driver_version)
    package = "nvidia-cuda-nvrtc" if major >= _MAJOR_VERSIONS[0] and sm >= _OLDEST_OF_13 else "nvidia-cuda-nvrtc-cu12"
    raise RuntimeError(
        f"tvmops cannot compile GPU kernels: it found neither nvcc nor an NVRTC for sm_{sm} and a CUDA {major} driver"
        f"{', only ' * bool(rejected)}{' and '.join(dict.fromkeys(rejected))}. Run `pip install {package}`, or set "
        "CUDA_HOME to such a toolkit."
    )


def _installed(driver_major: int) -> Iterator[Compiler]:
    for library in _nvrtc_libraries(driver_major):
        major, minor, count = c_int(), c_int(), c_int()
        library.nvrtcVersion(byref(major), byref(minor))
        library.nvrtcGetNumSupportedArchs(byref(count))
        library.nvrtcGetSupportedArchs(known := (c_int * count.value)())
        yield Compiler(
            "NVRTC", 1000 * major.value + 10 * minor.value, [*known], functools.partial(_with_nvrtc, library)
        )
    for folder in (None, *(str(toolkit / "bin") for toolkit in _toolkits())):
        if nvcc := shutil.which("nvcc", path=folder):
            said = "".join(
                subprocess.run([nvcc, option], capture_output=True, text=True).stdout
                for option in ("--version", "--list-gpu-code")
            )
            release, cards = re.search(r"release (\d+)\.(\d+)", said), [*map(int, re.findall(r"sm_(\d+)", said))]
            if release and cards:
                version = 1000 * int(release[1]) + 10 * int(release[2])
                yield Compiler("nvcc", version, cards, functools.partial(_with_nvcc, nvcc))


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
    return RuntimeError(f"{compiler} could not compile a kernel.\n{log}")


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
