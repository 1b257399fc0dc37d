import cloudpickle
import numpy as np
import pytest

import tvmops
from tests.modes import Wrapped
from tvmops import Tensor, ops, te

A, B = (np.random.default_rng(rows).standard_normal((rows, 37), np.float32) for rows in (5, 20))


@tvmops.custom_op
def distances(a, b):
    def element(i, j):
        return ops.sqrt(te.sum(a.shape[1], lambda k: ops.square(a[i, k] - b[j, k])))

    return te.compute((a.shape[0], b.shape[0]), element)


@tvmops.custom_op
def smoothed(x, width=3):
    shape = x.shape[0], x.shape[1] - width + 1
    return te.compute(shape, lambda i, j: te.max(width, lambda k: x[i, j + k]) - x[i % 2, 36 - j] + j)


def test_values(mode):
    np.testing.assert_allclose(
        Wrapped(distances)(Tensor(A), Tensor(B)).asnumpy(), np.linalg.norm(A[:, None] - B, axis=2), 1e-6
    )
    windows = np.lib.stride_tricks.sliding_window_view(A, 4, 1).max(-1)
    expected = windows - A[np.arange(5) % 2, :2:-1] + np.arange(34)
    np.testing.assert_allclose(Wrapped(smoothed)(Tensor(A), width=4).asnumpy(), expected, 1e-6, 1e-6)


def test_fuses_with_neighbours_and_is_one_kernel_unfused():
    def net(a, b):
        return ops.relu(distances(a * 2, b) - 9)

    assert [kernel.ops for kernel in tvmops.explain(net, Tensor(A), Tensor(B)).kernels] == [
        ["Mul", "distances", "Sub", "relu"]
    ]
    tvmops.set_context(enable_graph_kernel=False)
    assert len(tvmops.explain(net, Tensor(A), Tensor(B)).kernels) == 4


def test_counting_indices_need_no_range_check_but_others_get_one():
    assert "faults[" not in tvmops.explain(smoothed, Tensor(A)).kernels[0].source
    with pytest.raises(IndexError, match="index 37 is out of range"):
        tvmops.custom_op(lambda x: te.compute(37, lambda i: x[0, i + 1]))(Tensor(A))


def test_derived_and_own_gradients(mode):
    difference = A[:, None].astype("f8") - B
    expected = (difference / np.linalg.norm(difference, axis=2, keepdims=True)).sum(1)
    np.testing.assert_allclose(tvmops.grad(distances)(Tensor(A), Tensor(B)).asnumpy(), expected, 1e-5, 1e-5)
    straight_through = tvmops.custom_op(lambda x: (x > 0).astype(x.dtype), gradient=lambda x, out, dout: dout * 3)
    assert tvmops.grad(lambda x: straight_through(x) * 2)(Tensor([1.0, -1.0])).tolist() == [6, 6]


def test_edited_body_takes_effect(mode):
    def body(x):
        return te.compute(x.shape, lambda i: x[i] + x[i])

    net = Wrapped(tvmops.custom_op(body))
    assert net(Tensor([3.0, 4.0])).tolist() == [6, 8]
    body.__code__ = (lambda x: te.compute(x.shape, lambda i: x[i] * x[i])).__code__
    assert (
        net(Tensor([3.0, 4.0])).tolist()
        == cloudpickle.loads(cloudpickle.dumps(net))(Tensor([3.0, 4.0])).tolist()
        == [9, 16]
    )


def test_body_that_gives_no_element():
    with pytest.raises(ValueError, match="not one element"):
        te.compute(5, lambda i: Tensor(A)[i])


@pytest.mark.parametrize(
    "body, message",
    [
        (lambda x, i: x[i].sum(), "not one element"),
        (lambda x, i: x[i][0], "not one element"),
        (lambda x, i: x[i, 0].max(), "not pointwise"),
        (lambda x, i: ops.softmax(x[i, 0]), "not pointwise"),
        (lambda x, i: x[i, 0] + x[0], "Index that too"),
        (lambda x, i: te.compute(5, lambda j: x[i, j])[0], "outer `te.compute`"),
        (lambda x, i: te.sum(i, lambda k: x[i, k]), "an extent is a tensor"),
    ],
)
def test_bodies_that_would_mix_elements_are_refused(body, message):
    square = Tensor(A[:, :5])
    with pytest.raises((TypeError, ValueError), match=f"(?s){message}.*test_custom_ops.py"):
        te.compute(5, lambda i: body(square, i))


def test_whole_tensors_within_a_body():
    x, order = Tensor(A), Tensor([4, 0, 2])

    def element(i):
        doubled = te.compute(5, lambda j: te.sum(37, lambda k: x[j, k]) * 2)
        return ops.select(i > 0, doubled[order[i]], x.max()) + te.sum(2, lambda k: x[0, k]) + x[1][i]

    expected = np.where([0, 1, 1], 2 * A.sum(1)[[4, 0, 2]], A.max()) + A[0, :2].sum() + A[1, :3]
    np.testing.assert_allclose(te.compute(3, element).asnumpy(), expected, 1e-5)


def test_own_gradient_gets_keywords_in_order_and_defaults():
    def product(a, b, scale=2):
        return a * b * scale

    class Product(tvmops.nn.Cell):
        def construct(self, a, b):
            return product(a, b)

        def bprop(self, a, b, out, dout):
            return dout * b * 2, dout * 0

    custom = tvmops.custom_op(product, gradient=lambda a, b, scale, out, dout: (dout * b * scale, dout * 0))
    for function in custom, Product():
        assert tvmops.grad(lambda x, f=function: f(b=Tensor([5.0]), a=x))(Tensor([1.0])).tolist() == [10]


def test_as_a_method():
    class Scaler:
        factor = 3

        @tvmops.custom_op
        def scaled(self, x):
            return x * self.factor

    assert Scaler().scaled(Tensor([2.0])).tolist() == [6]
