"""Spellings and corners of the shape, creation and product ops that the op table cannot express."""

import numpy as np
import pytest

import tvmops
from tvmops import Tensor, ops

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def test_flatten_in_column_order():
    np.testing.assert_array_equal(Tensor(X).flatten("F").asnumpy(), X.flatten("F"))
    np.testing.assert_array_equal(ops.flatten(Tensor(X), "F").asnumpy(), X.T.reshape(4, 6))


def test_a_transpose_is_contiguous():
    transposed = Tensor(X).T
    assert transposed.is_contiguous() and transposed.asnumpy().flags.c_contiguous


def test_squeeze_keeps_a_named_axis_that_is_not_of_size_one():
    assert ops.squeeze(ops.ones((2, 1)), 0).shape == (2, 1)


def test_view_as_another_dtype_keeps_the_bits():
    np.testing.assert_array_equal(Tensor(X).view(tvmops.int32).asnumpy(), X.view(np.int32))
    with pytest.raises(TypeError, match="cannot view Float32 as Int64"):
        Tensor(X).view(tvmops.int64)


def test_roll_takes_both_spellings_of_its_attributes():
    for roll in (ops.Roll(1, 2), ops.Roll(shifts=1, dims=2), ops.Roll(shift=1, axis=2)):
        np.testing.assert_array_equal(roll(Tensor(X)).asnumpy(), np.roll(X, 1, 2))


@pytest.mark.parametrize(
    ("call", "wanted"),
    [
        (lambda x: x.reshape(shape=(6, 4)), X.reshape(6, 4)),
        (lambda x: x.permute(dims=(2, 0, 1)), X.transpose(2, 0, 1)),
        (lambda x: x.transpose(dim0=0, dim1=2), X.swapaxes(0, 2)),
        (lambda x: ops.transpose(input_x=x, input_perm=(2, 0, 1)), X.transpose(2, 0, 1)),
        (lambda x: x.tile(reps=(2,)), np.tile(X, 2)),
        (lambda x: x.diagonal(axis1=1, axis2=2), X.diagonal(0, 1, 2)),
        (lambda x: x.split(split_size=3, dim=2)[1], X[..., 3:]),
        (lambda x: ops.pad(x, ((1, 0), (0, 0), (0, 2))), np.pad(X, ((1, 0), (0, 0), (0, 2)))),
        (lambda x: ops.meshgrid((x[0, 0], x[0, 1]))[1], np.meshgrid(X[0, 0], X[0, 1])[1]),
    ],
)
def test_other_spellings(call, wanted):
    np.testing.assert_array_equal(call(Tensor(X)).asnumpy(), wanted)


def test_a_shape_passed_as_a_tensor_is_read_on_each_call(graph_mode):
    tile = tvmops.jit(ops.tile)
    assert [tile(Tensor(X), Tensor([count])).shape for count in (2, 3)] == [(2, 3, 8), (2, 3, 12)]


def test_full_takes_the_dtype_of_its_value():
    assert [ops.full((1,), value).dtype for value in (1, 1.5, True)] == [tvmops.int64, tvmops.float32, tvmops.bool_]


def test_linspace_has_exact_ends_even_when_its_span_overflows():
    ends = Tensor(np.float64(-1.7e308)), Tensor(np.float64(1.7e308))
    assert ops.linspace(*ends, 3).tolist() == [-1.7e308, 0, 1.7e308]
    assert ops.linspace(0.1, 0.7, 7, dtype=tvmops.float64).tolist()[::6] == [0.1, 0.7]


def test_triangles_and_diagonals_drop_nan_rather_than_multiply_it():
    x = ops.full((2, 2), np.nan)
    np.testing.assert_array_equal(ops.tril(x).asnumpy(), [[np.nan, 0], [np.nan, np.nan]])
    np.testing.assert_array_equal(ops.diag(x[0]).asnumpy(), [[np.nan, 0], [0, np.nan]])


def test_beta_zero_ignores_the_input():
    ones = ops.ones((2, 2))
    assert ops.addmm(ops.full((2, 2), np.nan), ones, ones, beta=0).tolist() == [[2, 2], [2, 2]]


def test_einsum_orders_its_products_to_keep_them_small():
    tall, wide = ops.ones((200_000, 2)), ops.ones((2, 200_000))  # from the left, the first product takes 160 GB
    result = ops.einsum("ij,jk,kl->il", tall, wide, tall)
    assert result.shape == (200_000, 2) and np.all(result.asnumpy() == 400_000)
