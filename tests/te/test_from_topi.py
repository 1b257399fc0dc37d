"""Ops of topi, taken in by `te.from_tvm`: their values, their gradients and the kernels that they become."""

import numpy as np
import pytest

import tvmops
from tests.te.topi_cases import CASES
from tvmops import Tensor, te

PRODUCTS = ["dense", "matmul", "batch_matmul", "batch_matmul_shared", "einsum", "conv1d", "conv2d", "conv2d_strided"]
PRODUCTS += ["conv2d_nhwc", "conv2d_grouped", "conv2d_transposed", "conv3d"]
VIEWS = ["max_pool", "avg_pool", "avg_pool_ceil", "global_pool", "group_norm", "lrn", "pad", "dilate", "upsampling"]
VIEWS += ["depth_to_space", "reshape", "strided_slice", "tile", "repeat", "concatenate", "stack", "conv2d_depthwise"]
WITHOUT_GRADIENT = {"argmax", "argmax_of_all", "argmin_last", "any", "all", "one_hot", "split", "fast_softmax"}
SLOW_VALUES = {"batch_matmul_shared", "tensordot", "einsum", "conv1d", "conv2d_pointwise", "conv3d", "instance_norm"}
SLOW_VALUES |= {"softmax_middle", "fast_softmax", "batch_norm", "adaptive_max_pool", "argmax_of_all", "matmul", "lrn"}
QUICK_GRADIENTS = {"dense", "conv2d", "max_pool", "softmax", "softplus", "pad", "nll_loss"}


def slow_unless(quick, names):
    return [pytest.param(name, marks=() if name in quick else pytest.mark.slow) for name in names]


@pytest.mark.parametrize("name", slow_unless(CASES.keys() - SLOW_VALUES, CASES))
def test_values(name):
    case = CASES[name]
    arrays = case.arrays()
    found, expected = te.from_tvm(case.function)(*arrays), case.expected(arrays)
    for tensor, array in zip(found, expected, strict=True) if isinstance(expected, list) else [(found, expected)]:
        assert tensor.shape == array.shape
        np.testing.assert_allclose(tensor.asnumpy(), array, rtol=2e-4, atol=2e-5)


def gradient_of(case, weights):
    """Of the result's weighted sum, for each float input."""
    op, floats = te.from_tvm(case.function), [at for at, x in enumerate(case.arrays()) if x.dtype.kind == "f"]
    gradient = tvmops.grad(lambda *xs: (op(*xs) * weights).sum(), tuple(floats))
    return lambda *xs: dict(zip(floats, gradient(*xs) if len(floats) > 1 else [gradient(*xs)]))


@pytest.mark.parametrize("name", slow_unless(QUICK_GRADIENTS, sorted(CASES.keys() - WITHOUT_GRADIENT)))
def test_gradients_match_finite_differences(name):
    case, rng, step = CASES[name], np.random.default_rng(1), 1e-6
    arrays = case.arrays()
    weights = rng.standard_normal(np.shape(case.expected(arrays))).astype(np.float32)
    for at, gradient in tvmops.jit(gradient_of(case, Tensor(weights)))(*map(Tensor, arrays)).items():
        for direction in rng.standard_normal((3, *arrays[at].shape)):
            ahead, behind = (
                case.expected([*arrays[:at], arrays[at] + sign * step * direction, *arrays[at + 1 :]])
                for sign in (1, -1)
            )
            slope = ((ahead - behind) * weights).sum() / (2 * step)
            assert (gradient.asnumpy() * direction).sum() == pytest.approx(slope, rel=1e-3, abs=1e-3)


def gradient_report(name):
    case = CASES[name]
    arrays = case.arrays()
    weights = Tensor(np.ones(case.expected(arrays).shape, np.float32))
    return tvmops.explain(tvmops.jit(gradient_of(case, weights)), *map(Tensor, arrays))


@pytest.mark.parametrize("name", PRODUCTS)
def test_products_and_their_gradients_run_on_the_matmul_schedule(name):
    case = CASES[name]
    forward = tvmops.explain(te.from_tvm(case.function), *map(Tensor, case.arrays()))
    assert "matmul" in [kernel.schedule for kernel in forward.kernels]
    assert sum(kernel.schedule in ("matmul", "stencil") for kernel in gradient_report(name).kernels) >= 2


@pytest.mark.parametrize("name", PRODUCTS + VIEWS)
def test_affine_reads_need_no_scatter_in_their_gradients(name):
    assert not any("scatter" in kernel.schedule for kernel in gradient_report(name).kernels)


def test_reads_at_computed_positions_do():
    assert any("scatter" in kernel.schedule for kernel in gradient_report("gather").kernels)


def test_a_convolutions_gradient_does_not_store_its_windows():
    image, _ = CASES["conv2d"].arrays()
    windows = 9 * image.nbytes
    assert max(kernel.bytes_written for kernel in gradient_report("conv2d").kernels) < windows


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dense", "conv2d", "max_pool", "softmax", "take", "const_matrix", "argmax"])
def test_values_on_the_gpu(name, gpu):
    test_values(name)
