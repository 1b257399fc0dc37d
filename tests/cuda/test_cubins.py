"""NVIDIA's own compilers take every schedule, at sizes that a card would see. No card is needed."""

import functools
import re
import shutil
import subprocess
from ctypes import sizeof

import pytest

from tests.cuda.graphs import affine, last_kernel, scatter_rows, shaped, softmax, transposed
from tvmops import prims as p
from tvmops.ir import dtypes
from tvmops.ir.abi import GpuNode
from tvmops.runtime.cuda import compilers, driver
from tvmops.schedules.cuda import SCHEDULES

pytestmark = pytest.mark.compiles


def layer_norm(x, residual, scale, bias):
    x = x + residual
    centred = x - p.reduce_sum(x, (1,)) / x.shape[1]
    return centred / p.sqrt(p.reduce_sum(centred * centred, (1,)) / x.shape[1] + 1e-5) * scale + bias


def many_sums(x):
    return tuple(p.reduce_sum(x * (number + 2), (0,)) for number in range(8))


def scatter_inputs(row, dtype="float32"):
    return [*shaped((30000, *row), dtype=dtype), *shaped((8192,), dtype="int32"), *shaped((8192, *row), dtype=dtype)]


# The schedule, a program and its inputs. The first of each schedule is compiled for both generations of card.
CASES = {
    "pointwise": (affine, shaped((1 << 24,), (1 << 24,))),
    "pointwise with 64-bit indices": (affine, shaped((1 << 16, 1 << 16), (1 << 16,), dtype="bfloat16")),
    "transpose": (transposed, shaped((4096, 4096), (4096, 4096))),
    "row": (softmax((1,)), shaped((4096, 1024))),
    "row of a block": (layer_norm, shaped((4096, 8192), (4096, 8192), (8192,), (8192,), dtype="float16")),
    "row of doubles": (softmax((1,)), shaped((4096, 4099), dtype="float64")),
    "row with many inputs": (lambda *terms: p.reduce_sum(sum(terms[1:], terms[0]), (1,)), shaped(*[(4096, 8192)] * 20)),
    "full": (softmax((0,)), shaped((1 << 24,))),
    "column": (softmax((0,)), shaped((8192, 1024))),
    "column with eight sums": (many_sums, shaped((8192, 1024))),
    "fallback": (lambda x: p.sin(x), shaped(())),
    "contraction": (lambda a, b: p.tanh(p.matmul(a, b)), shaped((4096, 4096), (4096, 4096))),
    "contraction in chunks": (p.matmul, shaped((64, 1 << 20), (1 << 20, 64), dtype="float64")),
    "scatter": (scatter_rows("add"), scatter_inputs((768,))),
    "scatter by atomics": (scatter_rows("maximum"), scatter_inputs((), "int64")),
    "scan": (lambda x: p.scan(x, 0, "add"), shaped((1 << 24,))),
    "sort": (lambda x: p.argsort(x, 1), shaped((64, 50257), dtype="float64")),
}


@functools.cache
def source_of(name):
    scheduled = last_kernel(*CASES[name])
    assert scheduled.schedule.name == name.split()[0]
    return scheduled.backend.source(scheduled)


def test_every_schedule_has_a_case():
    assert {schedule.name for schedule in SCHEDULES} <= CASES.keys()


@pytest.mark.parametrize(("name", "sm"), [(name, sm) for name in CASES for sm in ((90,) if " " in name else (80, 90))])
def test_no_register_is_spilled(name, sm, compile_cuda):
    cubin, log = compile_cuda(source_of(name), sm, options=["--ptxas-options=-v"])
    assert cubin.startswith(b"\x7fELF") and f"'sm_{sm}'" in log
    assert set(re.findall(r"(\d+) bytes spill", log)) == {"0"}
    # Only the math library's sine needs a stack. Anywhere else, it would be an array that fell out of registers.
    assert name == "fallback" or set(re.findall(r"(\d+) bytes stack frame", log)) == {"0"}


@pytest.mark.parametrize("dtype", ["float32", "float16", "float64"])
def test_aligned_pointwise_kernels_move_128_bits_and_contract_nothing(dtype, compile_cuda):
    scheduled = last_kernel(lambda x, y: x * y + x, shaped((100003,), (100003,), dtype=dtype))
    ptx = compile_cuda(scheduled.backend.source(scheduled), 90, "ptx").code.decode()
    wide = r"\.(v4\.[fub]32|v2\.[fub]64)"
    assert re.search(rf"ld\.global\.nc{wide}", ptx) and re.search(rf"st\.global{wide}", ptx)
    # Without its own rounding mode, a product could still be contracted when the PTX is assembled.
    assert set(re.findall(r"\b(?:mul|fma|mad)\S*\.f\d\d", ptx)) == {
        f"mul.rn.f{max(32, 8 * dtypes.named(dtype).itemsize)}"
    }


def test_errors_carry_the_compilers_words(compile_cuda):
    with pytest.raises(RuntimeError, match=r"(?s)could not compile a kernel.*no_such_type"):
        compile_cuda("no_such_type x;", 90)


@pytest.fixture
def without_nvrtc(monkeypatch):
    monkeypatch.setattr(compilers, "_nvrtc_libraries", lambda driver_major: ())
    compilers.find_compiler.cache_clear()
    yield
    compilers.find_compiler.cache_clear()


@pytest.mark.skipif(shutil.which("nvcc") is None, reason="needs nvcc")
def test_a_toolkit_serves_without_nvrtc(without_nvrtc):
    assert compilers.compile_cuda(source_of("pointwise with 64-bit indices"), 80).code.startswith(b"\x7fELF")


@pytest.mark.parametrize(("version", "cure"), [(13000, "nvidia-cuda-nvrtc`"), (12080, "nvidia-cuda-nvrtc-cu12")])
def test_a_missing_compiler(without_nvrtc, monkeypatch, version, cure):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(compilers, "_toolkits", list)
    with pytest.raises(RuntimeError, match=f"neither nvcc nor an NVRTC.*{cure}"):
        compilers.compile_cuda("", 90, driver_version=version)


@pytest.mark.skipif(shutil.which("nvcc") is None, reason="needs a toolkit's cuda.h")
def test_our_declarations_agree_with_nvidias_header(tmp_path):
    constants = {
        "CUDA_ERROR_": (
            *("OUT_OF_MEMORY", "NOT_INITIALIZED", "NO_DEVICE", "INVALID_IMAGE", "NO_BINARY_FOR_GPU", "INVALID_PTX"),
            *("UNSUPPORTED_PTX_VERSION", "INVALID_SOURCE", "NOT_READY", "NOT_SUPPORTED"),
        ),
        "CU_EVENT_": ("DISABLE_TIMING",),
        "CU_DEVICE_ATTRIBUTE_": (
            "L2_CACHE_SIZE",
            "MULTIPROCESSOR_COUNT",
            "COMPUTE_CAPABILITY_MAJOR",
            "COMPUTE_CAPABILITY_MINOR",
        ),
    }
    lines = [
        "#include <cuda.h>",
        "#include <cstddef>",
        f"static_assert(sizeof(CUDA_KERNEL_NODE_PARAMS_v2) == {8 * GpuNode.SIZE});",
        *(
            f"static_assert(offsetof(CUDA_KERNEL_NODE_PARAMS_v2, {field}) == {offset});"
            for field, offset in {
                "gridDimX": 8 * GpuNode.GRID,
                "blockDimX": 8 * GpuNode.GRID + 12,
                "kernelParams": 8 * GpuNode.PARAMETERS,
            }.items()
        ),
        "template <int... sizes> struct Sizes {};",
        "template <class... Parameters> Sizes<sizeof(Parameters)...> sizes_of(CUresult (*)(Parameters...));",
        *(f"static_assert({kind}{name} == {getattr(driver, name)});" for kind in constants for name in constants[kind]),
        *(
            f"Sizes<{', '.join(str(sizeof(kind)) for kind in kinds)}> of_{name} = sizes_of({name});"
            for name, kinds in driver.SIGNATURES.items()
        ),
        # Where the header renames a function, the old name is an older version of it.
        *(f"#ifdef {name}\n#error {name}\n#endif" for name in driver.SIGNATURES if name != "cuEventElapsedTime"),
    ]
    (tmp_path / "check.cpp").write_text("\n".join(lines))
    run = subprocess.run(["nvcc", "-std=c++17", "-c", "check.cpp"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("name", ["row of a block", "column", "contraction", "pointwise with 64-bit indices"])
def test_the_te_route_compiles_too(name, te_route, compile_cuda):
    scheduled = last_kernel(*CASES[name])
    assert scheduled.schedule.name == "te_threads"
    assert compile_cuda(scheduled.backend.source(scheduled), 90).code.startswith(b"\x7fELF")
