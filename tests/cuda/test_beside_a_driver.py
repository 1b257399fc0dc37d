"""TVM behaves differently once its CUDA runtime finds a driver. An idle one, which runs nothing, shows that."""

import importlib.util
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.processes import run
from tvmops.runtime.cuda import compilers, driver

pytestmark = [pytest.mark.compiles, pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")]

ANSWERS = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static int setting(char *name, int usual) { return getenv(name) ? atoi(getenv(name)) : usual; }
static char *unused = (char *)(1L << 40);
int cuDriverGetVersion(int *version) { *version = setting("DRIVER", 13000); return 0; }
int cuDeviceGetCount(int *cards) { *cards = 1; return 0; }
int cuDevicePrimaryCtxRetain(void **context) { *context = unused; return 0; }
int cuModuleGetFunction(void **function, void *module) { *function = module; return 0; }
int cuEventCreate(void **event) { *event = unused; return 0; }
int cuDeviceGetName(char *name) { strcpy(name, "idle card"); return 0; }
int cuDeviceGetAttribute(int *answer, int question) {
  int sm = setting("SM", 80);
  *answer = question == 75 ? sm / 10 : question == 76 ? sm % 10 : 8;
  return 0;
}
int cuDeviceTotalMem_v2(long *size) { *size = 1L << 32; return 0; }
int cuMemAlloc_v2(char **block, long size) { *block = unused; unused += (size | 255) + 1; return 0; }
int cuGetExportTable() { return 801; }  /* NVRTC calls it without asking whether it exists */
int cuModuleLoadData(void **module, char *image) {
  int is_cubin = !memcmp(image, "\177ELF", 4);
  if (is_cubin ? setting("REFUSES_CUBINS", 0) : !strstr(image, ".entry kernel")) return 200;
  *module = is_cubin ? "cubin" : "ptx";
  return 0;
}
int cuLaunchKernel(char *function) { puts(function); fflush(stdout); return 0; }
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


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    runtime = Path(importlib.util.find_spec("tvm").origin).parent / "lib" / "libtvm_runtime_cuda.so"
    wanted = {name.decode() for name in re.findall(rb"(?<=\0)cu(?:da)?[A-Z]\w+(?=\0)", runtime.read_bytes())}
    of_toolkit = {name for name in wanted if name.startswith("cuda")}
    stub_library(folder / driver.LIBRARY, {*driver.SIGNATURES, *wanted} - of_toolkit, ANSWERS)
    toolkit = "libcudart.so.13"
    stub_library(folder / toolkit, of_toolkit, "", f"-Wl,-soname,{toolkit},--default-symver")
    return folder


@pytest.fixture
def beside(libraries, tmp_path, compile_cuda):
    settings = {"LD_LIBRARY_PATH": libraries, "TVMOPS_CUDASIM": 0, "TVMOPS_CACHE_DIR": tmp_path / "cache"}
    return lambda program, *args, **more: run(program, *args, **settings, **more).splitlines()


def test_kernels_compile_and_the_hosts_own_tvm_is_left_alone(beside):
    assert beside(PROGRAM) == ["cubin"]


# Each argument is a machine: the driver's version, the card, whether it refuses cubins, and the compilers that it has.
MACHINES = """
import os, sys
from tvmops.compiler import cuda, targets
from tvmops.runtime import cache
from tvmops.runtime.cuda import compilers, driver

installed = compilers._installed
for machine in sys.argv[1:]:
    os.environ["DRIVER"], os.environ["SM"], os.environ["REFUSES_CUBINS"], *kept = machine.split(",")
    compilers._installed = lambda major: (each for each in installed(major) if str(each).split(".")[0] in kept)
    for known in targets.backend_for, cuda._backend, driver.installed_driver, compilers.find_compiler, cache._cache_at:
        known.cache_clear()
    cache.forget_plans()
    before = cache.stats.compiled
    try:
        tvmops.set_context(device_target="GPU", runtime_num_threads=tvmops.get_context("runtime_num_threads") + 1)
        ops.softmax(Tensor(np.ones((9, 99), np.float16)))
        compiler = targets.current_backend().identity.split(" ", 3)[3]
        print(compiler.split(".")[0], cache.stats.compiled - before, flush=True)
    except RuntimeError as error:
        print("error", str(error).splitlines()[0], sep="\\n", flush=True)
"""
ALL = "NVRTC 12,NVRTC 13,nvcc 13"


@pytest.fixture
def outcomes(beside):
    """For each machine, what is launched, its compiler, and how many kernels that has compiled."""
    try:
        compilers.find_compiler(70, 12090)
    except RuntimeError as error:
        pytest.skip(str(error))

    def found(*machines):
        lines = beside(MACHINES, *machines)
        return [f"{first} {second}" for first, second in zip(lines[::2], lines[1::2], strict=True)]

    return found


def test_every_card_gets_a_compiler_that_knows_it_and_that_its_driver_takes(outcomes):
    machines = [(version, sm) for version in (12090, 13000) for sm in (70, 75, 80, 86, 89, 90, 100, 120)]
    wanted = [f"cubin NVRTC {12 if version < 13000 or sm < 75 else 13} 1" for version, sm in machines]
    assert outcomes(*(f"{version},{sm},0,{ALL}" for version, sm in machines)) == wanted


def test_other_compilers_and_refusals(outcomes):
    steps = {
        f"13090,90,0,{ALL}": "cubin NVRTC 13 1",
        "13090,90,0": "cubin NVRTC 13 0",  # a warm start needs no compiler
        "13090,90,0,NVRTC 12": "cubin NVRTC 12 1",  # and another compiler has its own entries
        "13090,90,1,NVRTC 13": "ptx NVRTC 13 1",  # the stored cubin is refused, and so is a new one
        f"13090,90,1,{ALL}": "ptx NVRTC 13 0",
        f"14000,150,0,{ALL}": "ptx NVRTC 13 1",  # a card that is newer than the compiler
        "13000,70,0,NVRTC 13": "error .*for sm_70 and a CUDA 13 driver, only NVRTC 13.* nvidia-cuda-nvrtc-cu12`",
        "12040,80,0,nvcc 13": "error .*for sm_80 and a CUDA 12 driver.* nvidia-cuda-nvrtc-cu12`",
        f"11080,80,0,{ALL}": "error .*is for CUDA 11. Update it",
    }
    for found, wanted in zip(outcomes(*steps), steps.values(), strict=True):
        assert re.match(wanted, found)
