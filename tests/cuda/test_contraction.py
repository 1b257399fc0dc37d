"""The GPU's contraction schedule against NumPy."""

import numpy as np
import pytest

from tests.cuda.graphs import each_setting, last_kernel, run, whole_numbers
from tvmops import prims as p


def check(function, reference, arrays, params=None, schedule="contraction"):
    (got,) = run(function, arrays, params, schedule)
    np.testing.assert_array_equal(got, reference(*arrays), f"{[array.shape for array in arrays]} {params}")


@pytest.mark.parametrize(("transpose_a", "transpose_b"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_every_layout_of_the_operands(transpose_a, transpose_b):
    for m, k, n in [(33, 31, 49), (64, 16, 64), (65, 2, 70)]:
        check(
            lambda a, b: p.matmul(a, b, transpose_a, transpose_b),
            lambda a, b: (a.T if transpose_a else a) @ (b.T if transpose_b else b),
            whole_numbers((k, m) if transpose_a else (m, k), (n, k) if transpose_b else (k, n)),
        )


@pytest.mark.parametrize("params", [{"rows": 8, "columns": 8}, {"rows": 1, "columns": 2, "chunks": 3}])
def test_tiles_and_chunks_with_work_fused_after(params):
    arrays = whole_numbers((131, 50), (50, 140), (140,))
    check(lambda a, b, c: p.maximum(p.matmul(a, b) + c, 0), lambda a, b, c: np.maximum(a @ b + c, 0), arrays, params)


@pytest.mark.slow
def test_each_value_of_each_parameter():
    arrays = whole_numbers((75, 300), (300, 61))
    for params in each_setting(p.matmul, arrays):
        check(p.matmul, np.matmul, arrays, params)


def test_batches_broadcast():
    check(p.matmul, np.matmul, whole_numbers((2, 1, 9, 5), (3, 5, 20)))
    check(p.matmul, np.matmul, whole_numbers((3, 9, 300), (3, 300, 20)))


@pytest.mark.parametrize("dtype", ["float64", "float16", "int8", "int64"])
def test_number_types(dtype):
    check(p.matmul, np.matmul, whole_numbers((49, 35), (35, 41), dtype=dtype))


def test_tiny_products_become_reductions():
    check(p.matmul, np.matmul, whole_numbers((100, 3, 3), (100, 3, 3)), schedule="column")


def test_a_deep_sum_is_added_in_blocks():
    a, b = np.full((8, 8192), 0.1, np.float32), np.ones((8192, 8), np.float32)
    assert last_kernel(p.matmul, [a, b], {"chunks": 1}).launch.variant["blocked"]
    np.testing.assert_allclose(run(p.matmul, [a, b], {"chunks": 1})[0], 8192 * np.float64(a[0, 0]), 1e-5)


def test_the_zeros_that_fill_a_slice_meet_no_infinity():
    a, b = np.ones((9, 17), np.float32), np.ones((17, 9), np.float32)
    a[0, -1] = b[-1, 0] = np.inf
    check(p.matmul, lambda a, b: (a[:, :, None] * b).sum(1), [a, b])


def test_convolution():
    def convolve(x, weight):
        taps = p.reshape(p.windows(x, [p.Window(3), p.Window(3, 2)]), (2, 1, 5, 3, 9, 3, 6))
        return p.reshape(p.contract(taps, p.reshape(weight, (1, 7, 5, 3, 1, 3, 1)), (2, 3, 5)), (2, 7, 9, 6))

    def reference(x, weight):
        taps = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3))[:, :, :, ::2]
        return np.einsum("nchwij,ocij->nohw", taps, weight)

    check(convolve, reference, whole_numbers((2, 5, 11, 13), (7, 5, 3, 3)))
