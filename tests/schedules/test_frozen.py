"""Packed products, Winograd's convolution and depthwise convolution with channels last, against NumPy in float64."""

import numpy as np
import pytest

from tests.op_table.contractions import conv
from tests.schedules.frozen_graphs import convolving, frozen_program
from tvmops import prims
from tvmops.compiler.cpu import CpuBackend
from tvmops.compiler.link import link
from tvmops.ir import dtypes
from tvmops.runtime import storage
from tvmops.runtime.cpu import CpuDevice, host_cpu

CPU = host_cpu(2)._replace(l2_bytes=32 << 10)  # so that small weights make several blocks
BACKEND = CpuBackend(CpuDevice(CPU))
# AVX-512's shapes of tiles and panels, which LLVM splits into whatever this processor has.
WIDE = CpuBackend(CpuDevice(CPU._replace(isa=CPU.isa._replace(vector_bytes=64, vector_registers=32))))
TOLERANCES = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-13}
slow = pytest.mark.slow


def guarded(values):
    """Between NaNs, which show in the result if a tap beyond the tensor counts."""
    memory = np.full(values.size + 4096, np.nan, values.dtype)
    memory[2048:-2048] = values.ravel()
    return memory[2048:-2048].reshape(values.shape)


def check(function, reference, shapes, schedule=None, dtype="float32", backend=BACKEND, seed=0, overrides=None):
    random = np.random.default_rng(seed)
    arrays = [guarded(random.standard_normal(shape).astype(dtype)) for shape in shapes]
    program = frozen_program(function, shapes, backend, dtypes.named(dtype))
    chosen = [number for number, unit in enumerate(program.units) if unit.scheduled.schedule.name == schedule]
    assert chosen or not schedule, [unit.scheduled.schedule.name for unit in program.units]
    for number in chosen if overrides else ():
        unit = program.units[number]
        program.units[number] = unit._replace(scheduled=backend.schedule(unit.lowered.kernel, overrides))
    plan = link(program, backend)
    (result,), (kind,) = plan.run([storage.borrowed(array.ctypes.data, array) for array in arrays]), plan.outputs
    expected = reference(*(array.astype(np.float64) for array in arrays))
    result = storage.as_array(result, kind.shape, np.dtype(dtype), kind.nbytes)
    np.testing.assert_allclose(result, expected, rtol=0, atol=TOLERANCES[dtype] * np.abs(expected).max())


def check_convolution(x, w, schedule, stride=1, padding=0, dilation=1, groups=1, **rest):
    def reference(x, w):
        return conv(x, w, None, stride, "pad", padding, dilation, groups)

    check(convolving(stride, padding, dilation, groups), reference, [x, w], schedule, **rest)


@pytest.mark.parametrize("rows, depth, columns", [(1, 64, 100), (7, 33, 24), (50, 700, 133), (301, 16, 7)])
def test_products(rows, depth, columns):
    check(prims.matmul, np.matmul, [(rows, depth), (depth, columns)], "panels")


@pytest.mark.parametrize("rows", [1, pytest.param(2, marks=slow), pytest.param(3, marks=slow)])
@pytest.mark.parametrize("backend", [BACKEND, pytest.param(WIDE, marks=slow)], ids=["host", "wide"])
def test_few_rows_take_several_panels_at_once(rows, backend):
    for columns in 40, 333, 1100:
        check(prims.matmul, np.matmul, [(rows, 64), (64, columns)], "panels", backend=backend)


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_other_dtypes(dtype):
    check(prims.matmul, np.matmul, [(13, 40), (40, 50)], "panels", dtype)


def test_an_epilogue_that_cuts_the_rows_and_the_columns():
    def rotated(x, w, angles):
        return prims.reshape(prims.matmul(x, w), (3, 7, 4, 12)) * angles

    check(rotated, lambda x, w, a: (x @ w).reshape(3, 7, 4, 12) * a, [(21, 16), (16, 48), (7, 1, 12)], "panels")


def test_heads_are_read_where_they_lie():
    def merged(x, w):
        return prims.matmul(prims.reshape(prims.transpose(x, (0, 2, 1, 3)), (2, 9, 24)), w)

    check(merged, lambda x, w: x.swapaxes(1, 2).reshape(2, 9, 24) @ w, [(2, 3, 9, 8), (24, 32)], "panels")


@pytest.mark.parametrize(
    "x, w, schedule, settings",
    [
        ((2, 3, 17, 15), (20, 3, 7, 7), "panels", {"stride": 2, "padding": 3}),
        (
            (1, 24, 9, 10),
            (36, 8, 3, 2),
            "panels",
            {"stride": (2, 1), "padding": (1, 0, 2, 1), "dilation": 2, "groups": 3},
        ),
        ((1, 100, 6, 7), (20, 100, 3, 3), "panels", {"stride": 2, "padding": 1}),
        ((2, 35, 13, 18), (40, 35, 3, 3), "winograd", {"padding": 1}),
        ((1, 64, 14, 14), (96, 32, 3, 3), "winograd", {"groups": 2}),
        ((2, 20, 9, 11), (20, 1, 3, 3), "channel_stencil", {"padding": 1, "groups": 20}),
        ((1, 16, 15, 29), (16, 1, 5, 5), "channel_stencil", {"stride": 2, "padding": 2, "groups": 16}),
        pytest.param((2, 16, 70), (16, 1, 31), "channel_stencil", {"padding": 15, "groups": 16}, marks=slow),
        pytest.param((1, 8, 5, 6, 7), (16, 8, 3, 3, 3), "panels", {"padding": 1}, marks=slow),
    ],
)
@pytest.mark.parametrize("backend", [BACKEND, pytest.param(WIDE, marks=slow)], ids=["native", "wide"])
def test_convolutions(x, w, schedule, settings, backend):
    check_convolution(x, w, schedule, **settings, backend=backend)


@slow
@pytest.mark.parametrize("overrides", [{"tiles": 1}, {"tiles": 3, "threads": 1}, {"tiles": 12}])
def test_winograd_when_tuned(overrides):
    check_convolution((3, 32, 21, 23), (70, 32, 3, 3), "winograd", padding=1, overrides=overrides)


def test_an_infinity_spoils_no_more_than_its_patches():
    program = frozen_program(convolving(padding=1), [(1, 32, 16, 16), (32, 32, 3, 3)], BACKEND)
    x, w = np.ones((1, 32, 16, 16), np.float32), np.ones((32, 32, 3, 3), np.float32)
    x[0, 0, 6, 6] = np.inf
    (result,) = link(program, BACKEND).run([storage.borrowed(each.ctypes.data, each) for each in (x, w)])
    spoiled = ~np.isfinite(storage.as_array(result, x.shape, x.dtype, x.nbytes)[0, 0])
    assert spoiled[5:8, 5:8].all() and spoiled.sum() == spoiled[4:8, 4:8].sum()


@slow
@pytest.mark.parametrize("seed", range(150))
def test_random_convolutions(seed):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    rank, groups = pick(1, 2, 2, 2, 3), pick(1, 1, 2, 3, 8, 19)
    channels, outputs = (1, pick(1, 1, 2)) if groups > 3 else (pick(1, 3, 8, 17, 32, 40), pick(1, 4, 9, 16, 33, 70))
    is_plain = random.random() < 0.4
    sizes, stride, dilation = (
        [usual if is_plain else pick(*others) for _ in range(rank)]
        for usual, others in ((3, (1, 2, 3, 5)), (1, (1, 2, 3)), (1, (1, 1, 2)))
    )
    padding = [pick(0, 1, 1, 2) for _ in range(2 * rank)]
    lengths = [(size - 1) * gap + pick(1, 2, 5, 36 // rank) for size, gap in zip(sizes, dilation)]
    x, w = (pick(1, 2, 3), groups * channels, *lengths), (groups * outputs, channels, *sizes)
    dtype, backend = pick("float32", "float32", "float32", "float16", "float64"), pick(BACKEND, WIDE)
    check_convolution(x, w, None, stride, padding, dilation, groups, dtype=dtype, backend=backend, seed=seed)
