"""TVM behaves differently once its CUDA runtime finds a driver. An idle one, which runs nothing, shows that."""

import importlib.util
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.processes import run
from tvmops.runtime.cuda import driver

pytestmark = [pytest.mark.compiles, pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")]

ANSWERS = r"""
#include <stdio.h>
#include <string.h>
static char *unused = (char *)(1L << 40);
int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
int cuDeviceGetCount(int *cards) { *cards = 1; return 0; }
int cuDevicePrimaryCtxRetain(void **context) { *context = unused; return 0; }
int cuModuleGetFunction(void **function) { *function = unused; return 0; }
int cuDeviceGetName(char *name) { strcpy(name, "idle card"); return 0; }
int cuDeviceGetAttribute(int *answer, int question) { *answer = question == 76 ? 0 : 8; return 0; }  /* sm_80 */
int cuDeviceTotalMem_v2(long *size) { *size = 1L << 32; return 0; }
int cuMemAlloc_v2(char **block, long size) { *block = unused; unused += (size | 255) + 1; return 0; }
int cuGetExportTable() { return 801; }  /* NVRTC calls it without asking whether it exists */
int cuModuleLoadData(void **module, char *image) { *module = image; return memcmp(image, "\177ELF", 4) ? 200 : 0; }
int cuLaunchKernel() { puts("launched"); fflush(stdout); return 0; }
"""

PROGRAM = """
import os, sys, threading
sys.modules["torch"] = None  # TVM would spend seconds importing it
import tvm
from tvm import s_tir, te

environment = dict(os.environ)
assert tvm.get_global_func("ffi.Module.create.cuda", allow_missing=True), "TVM's CUDA runtime did not load"
compiled = []
tvm.register_global_func("tvm_callback_cuda_compile", lambda code: compiled.append(code) or b"cubin", override=True)


def build_the_hosts_own(*_):
    x = te.placeholder((8,))
    schedule = s_tir.Schedule(te.create_prim_func([x, te.compute((8,), lambda i: x[i] + 1, "theirs")]))
    schedule.bind(schedule.get_loops("theirs")[0], "threadIdx.x")
    tvm.compile(schedule.mod, {"kind": "cuda", "arch": "sm_80"})


def meanwhile(code, target):
    if "theirs" not in code:
        thread = threading.Thread(target=build_the_hosts_own)
        thread.start()
        thread.join()
    return code


# The host builds before us, on another thread in the middle of our build, and after us.
build_the_hosts_own()
tvmops.set_context(device_target="GPU")
tvm.register_global_func("tvm_callback_cuda_postproc", meanwhile)
Tensor([1.0, 2.0]) - Tensor([3.0, 4.0])
build_the_hosts_own()
assert ["theirs" in code for code in compiled] == [True] * 3
assert dict(os.environ) == environment
"""


def stub_library(path, names, answers="", *options):
    """Each of `names` that `answers` does not define succeeds."""
    source = answers + "".join(f"int {name}() {{ return 0; }}\n" for name in names if f" {name}(" not in answers)
    subprocess.run(["gcc", "-shared", "-fPIC", "-xc", "-", "-o", path, *options], input=source, text=True, check=True)


def test_kernels_compile_and_the_hosts_own_tvm_is_left_alone(tmp_path, compile_cuda):
    runtime = Path(importlib.util.find_spec("tvm").origin).parent / "lib" / "libtvm_runtime_cuda.so"
    wanted = {name.decode() for name in re.findall(rb"(?<=\0)cu(?:da)?[A-Z]\w+(?=\0)", runtime.read_bytes())}
    of_toolkit = {name for name in wanted if name.startswith("cuda")}
    stub_library(tmp_path / driver.LIBRARY, {*driver.SIGNATURES, *wanted} - of_toolkit, ANSWERS)
    toolkit = "libcudart.so.13"
    stub_library(tmp_path / toolkit, of_toolkit, "", f"-Wl,-soname,{toolkit},--default-symver")
    output = run(PROGRAM, LD_LIBRARY_PATH=tmp_path, TVMOPS_CUDASIM=0, TVMOPS_CACHE_DIR=tmp_path / "cache")
    assert output.split() == ["launched"]
