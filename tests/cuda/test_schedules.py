"""Pointwise kernels, transposes and reductions on the GPU, against NumPy."""

import itertools

import numpy as np
import pytest

from tests.cuda.graphs import (
    affine,
    download,
    each_setting,
    last_kernel,
    normal,
    program_for,
    run,
    shaped,
    simulator_only,
    softmax,
    transposed,
    upload,
    whole_numbers,
)
from tvmops import prims as p
from tvmops.compiler import pipeline, targets
from tvmops.ir import dtypes
from tvmops.ir.graph import TensorType
from tvmops.runtime.storage import borrowed
from tvmops.schedules.cuda import common

LENGTHS = (1, 31, 33, 1001, 4099, 100003)


def softmax_reference(axes):
    def reference(x):
        total = np.exp(x).sum(axes, keepdims=True)
        return np.exp(x) / total, np.log(total)

    return reference


def reduction(schedule, axes, *shapes):
    return schedule, softmax(axes), softmax_reference(axes), [[shape] for shape in shapes]


# The schedule, a program, its reference and lists of its inputs' shapes.
CASES = {
    "flat": ("pointwise", affine, affine, [[(n,), (n,)] for n in (4099, 31, 33, 1001, 4096, 100003)]),
    "broadcast": ("pointwise", affine, affine, [[(m, n), (n,)] for m, n in [(9, 1056), (9, 1031), (70001, 3)]]),
    "transpose": (
        "transpose",
        transposed,
        lambda x, y: [x.swapaxes(-1, -2) - y],
        [[(2, n, m), (m, n)] for n, m in [(70, 33), (12, 31), (257, 300)]],
    ),
    "short rows": reduction("row", (1,), (67, 33), (70001, 2), (130, 8), (5, 31)),
    "warp rows": reduction("row", (1,), (13, 512), (5, 1001)),
    "block rows": reduction("row", (1,), (3, 4096), (2, 4099)),
    "lines": reduction("row", (0, 2), (17, 13, 36), (3, 5, 33)),
    "full": reduction("full", (1,), (1, 100003), (3, 20000)),
    "short columns": reduction("column", (1,), (2, 31, 33), (1, 5, 1001)),
    "long columns": reduction("column", (0,), (1001, 33), (20011, 3)),
    "fallback": ("fallback", affine, affine, [[(), ()]]),
}


def check(name, shapes, params=None, dtype="float32"):
    schedule, function, reference, _ = CASES[name]
    arrays, tolerance = normal(*shapes, dtype=dtype), {"float16": 2e-2, "float32": 1e-5, "float64": 1e-12}[dtype]
    expected = reference(*(array.astype(np.float64) for array in arrays))
    for got, wanted in zip(run(function, arrays, params, schedule), expected, strict=True):
        np.testing.assert_allclose(got, wanted, tolerance, tolerance / 10, err_msg=f"{shapes} {params}")


@pytest.mark.parametrize("name", CASES)
def test_awkward_shapes(name):
    for shapes in CASES[name][3]:
        check(name, shapes)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_each_value_of_each_parameter(name):
    _, function, _, (shapes, *_) = CASES[name]
    for params in each_setting(function, shaped(*shapes)):
        check(name, shapes, params)


@pytest.mark.parametrize("dtype", ["float16", pytest.param("float64", marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", ["flat", "transpose", "warp rows", "long columns"])
def test_other_float_types(name, dtype):
    check(name, CASES[name][3][0], dtype=dtype)


def test_a_row_too_long_for_registers_is_read_again():
    arrays = normal((2, 20000))
    assert not last_kernel(softmax((1,)), arrays, {"chunks": 1}).launch.variant["resident"]
    check("full", [(2, 20000)], {"chunks": 1})


def test_sums_over_every_set_of_axes():
    (x,) = whole_numbers((5, 33, 4, 31))
    for axes in (axes for count in (1, 2, 3, 4) for axes in itertools.combinations(range(4), count)):
        (got,) = run(lambda x, axes=axes: p.reduce_sum(x, axes), [x])
        np.testing.assert_array_equal(got, x.sum(axes, keepdims=True))


@pytest.mark.parametrize("length", LENGTHS[1:])
def test_extremes_keep_nan_and_infinity(length):
    x = np.full((3, length), -np.inf, np.float32)
    x[1, length // 2], x[2, -1] = np.nan, -5
    np.testing.assert_array_equal(run(lambda x: p.reduce_max(x, (1,)), [x])[0].ravel(), [-np.inf, np.nan, -5])


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64"])
def test_other_types_pass_between_threads(dtype):
    for shape, axis in [((3, 4099), 1), ((301, 5), 0)]:
        (x,) = whole_numbers(shape, dtype=dtype, low=0, high=100)
        got = run(lambda x, axis=axis: (p.reduce_sum(x, (axis,)), p.reduce_min(x, (axis,))), [x])
        np.testing.assert_array_equal(got, [x.sum(axis, dtype, keepdims=True), x.min(axis, keepdims=True)])


def test_long_sums_lose_nothing():
    x = np.full(100003, 0.1, np.float32)
    np.testing.assert_allclose(run(lambda x: p.reduce_sum(x, (0,)), [x])[0], x.sum(dtype=np.float64), 3e-7)


def test_results_replace_values_that_the_whole_row_reads():
    def function(centre, x):
        moved = centre + p.reduce_sum(x - centre, (1,))
        return moved, x * moved - centre

    centre, x = whole_numbers((3, 1), (3, 4099))
    for got, wanted in zip(
        run(function, [centre, x], assign=True), [m := centre + (x - centre).sum(1)[:, None], x * m - centre]
    ):
        np.testing.assert_array_equal(got, wanted)


def test_views_and_gathers():
    x, index = whole_numbers((70, 128), (50,), low=-70, high=70)
    index = index.astype(np.int32)
    for function, wanted in [
        (lambda x, i: p.pad(x, [(1, 2, 0), (4, 4, 0)]), np.pad(x, [(1, 2), (4, 4)])),
        (lambda x, i: p.strided_slice(x, [range(69, -1, -1), range(1, 125)]) + 1, x[::-1, 1:125] + 1),
        (lambda x, i: p.gather(x, [p.reshape(i, (50, 1)), 1], (50, 128)), x[index]),
    ]:
        np.testing.assert_array_equal(run(function, [x, index])[0], wanted)


def test_a_new_shape_needs_no_new_kernel():
    assert len({last_kernel(affine, shaped((n,), (n,))).key for n in (4096, 4099, 100003, 1 << 28)}) == 1
    assert len({last_kernel(softmax((1,)), shaped(shape)).key for shape in [(3, 1024), (70001, 768)]}) == 1


@pytest.mark.parametrize("divisor", [1, 2, 3, 7, 641, 65536, 100003, (1 << 30) + 1, (1 << 31) - 1])
def test_reciprocals_divide_exactly(divisor):
    shift, multiplier = divmod(common.divisors(d=divisor)["d_reciprocal"], 1 << 32)
    top = (1 << 31) - 1
    for number in (0, divisor - 1, divisor, top // divisor * divisor - 1, top // divisor * divisor, top):
        assert ((number * multiplier >> 32) + number) % (1 << 32) >> shift == number // divisor


@pytest.mark.parametrize("name", ["flat", "transpose", "full", "long columns"])
def test_64_bit_indices(name, monkeypatch):
    monkeypatch.setattr(common, "_MAX_32_BIT_INDEX", 0)
    _, function, _, (shapes, *_) = CASES[name]
    assert last_kernel(function, shaped(*shapes)).launch.variant["index_bits"] == 64
    check(name, shapes)


@simulator_only
def test_the_end_of_a_tensor_of_more_than_2_to_the_31_elements():
    """The simulator runs only the last blocks; the rest of the memory is never touched."""
    backend, rows = targets.current_backend(), (1 << 31) // 1001 + 2
    memory, library = backend.device.memory, backend.device.context.driver.library
    program = program_for(lambda x, y: x + y, shaped((rows, 1), (1001,), dtype="int8"))
    x, y = whole_numbers((rows, 1), (1001,), dtype="int8")
    library.cudasim_skip_blocks(program.units[0].scheduled.launch.phases[0].tasks - 9)
    try:
        (result,) = pipeline.link(program, backend).run([upload(x, memory), upload(y, memory)])
    finally:
        library.cudasim_skip_blocks(0)
    last_rows = borrowed(result.address + (rows - 3) * 1001, result)
    np.testing.assert_array_equal(download(last_rows, TensorType((3, 1001), dtypes.int8), memory), x[-3:] + y)
