"""The simulator can fail: faults planted in real kernels are caught."""

import re

import numpy as np
import pytest

from tests.cuda.graphs import normal, program_for, run, simulator_only, softmax, transposed, upload
from tvmops import prims as p
from tvmops.compiler import pipeline, targets
from tvmops.compiler.cuda import SimulatedCudaBackend
from tvmops.runtime.cuda import simulator

pytestmark = simulator_only


class Tampered(SimulatedCudaBackend):
    """Replaces the first match of `pattern` in the kernel's own text."""

    def __init__(self, pattern, replacement):
        super().__init__(targets.current_backend().device)
        self.edit = pattern, replacement

    @property
    def identity(self):
        return f"{super().identity} {self.edit}"

    def source(self, scheduled):
        prelude, entry, kernel = super().source(scheduled).partition('extern "C"')
        kernel, count = re.subn(*self.edit, kernel, count=1)
        assert count
        return prelude + entry + kernel


ROWS = softmax((1,)), normal((3, 4096))
TILES = transposed, normal((40, 33), (33, 40))
VECTORS = p.neg, normal((4099,))
END = r"\}\n$"

FAULTS = {
    "a dropped barrier between warps": (ROWS, r"__syncthreads\(\);", "", "shared memory before any thread has written"),
    "a dropped barrier in a tile": (TILES, r"__syncthreads\(\);", "", "races: .* of shared memory"),
    "a dropped barrier before reuse": (
        (p.matmul, normal((16, 40), (40, 16))),
        r"__syncthreads\(\);",
        "",
        "races: .* of shared memory",
    ),
    "a barrier in a branch": (VECTORS, END, "if (threadIdx.x < 64) __syncthreads(); }", "the same barrier"),
    "a mask without the own lane": (ROWS, "4294967295", "65535", "leaves out its own lane"),
    "a mask without the source": (
        ROWS,
        "4294967295",
        "1u << threadIdx.x % 32",
        "shuffles from lane .* takes no part",
    ),
    "a shuffle in a branch": (ROWS, "= __shfl_xor", "= threadIdx.x % 2 ? 0 : __shfl_xor", "never come|no part"),
    "a race between threads": (VECTORS, END, "if (!blockIdx.x) buffer1[4098] += 1; }", "races: .* of parameter 1"),
    "a race between blocks": (VECTORS, END, "if (threadIdx.x == 2) buffer1[4098] = 1; }", "races: .* of parameter 1"),
    "sums in the order of arrival": (
        (lambda x: p.reduce_sum(x, (0,)), normal((999,))),
        r"(?s)\{.*",
        "{ if (!threadIdx.x) buffer1[0] = 0; __syncthreads(); atomicAdd(buffer1, buffer0[threadIdx.x]); }",
        "depends on the order in which threads run",
    ),
    "a read past the end": (
        VECTORS,
        END,
        "buffer1[0] = buffer0[4099]; }",
        "reads out of bounds: 4 bytes at offset 16396",
    ),
    "a write before the start": (VECTORS, END, "buffer1[-1] = 0; }", "writes out of bounds: 4 bytes at offset -4"),
    "an overrun of a tile": (TILES, r"\[1056\]", "[1024]", "indexes an array out of bounds"),
    "a misaligned vector": (VECTORS, r"&\(buffer0\[", "&(buffer0[1 + ", "reads 16 bytes .* misaligned"),
    "a write to an input": (VECTORS, END, "*(float*)buffer0 = 0; }", "parameter 0, which is read-only"),
    "too many threads": (VECTORS, r"__launch_bounds__\(\d+", "__launch_bounds__(64", "too many blocks or threads"),
    "too much shared memory": (TILES, r"\[1056\]", "[13000]", "too much shared memory"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_it_catches(fault):
    (function, arrays), pattern, replacement, complaint = FAULTS[fault]
    with pytest.raises(RuntimeError, match=complaint):
        run(function, arrays, backend=Tampered(pattern, replacement))
    np.testing.assert_array_equal(run(*VECTORS)[0], -VECTORS[1][0])  # and it still works afterwards


def test_it_refuses_memory_of_another_device():
    plan = pipeline.link(program_for(*VECTORS), targets.current_backend())
    elsewhere = targets.backend_for("GPU", 1, 0).device.memory
    with pytest.raises(RuntimeError, match="outside the memory allocated on this device"):
        plan.run([upload(VECTORS[1][0], elsewhere)])


def test_it_says_that_it_needs_a_compiler(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(RuntimeError, match=r"needs g\+\+"):
        simulator.compile_for_host('extern "C" __global__ void kernel(int* x) {}')
