import numpy as np

import tvmops
from tvmops import Tensor, nn, ops

X = np.array([0.3, -1.2, 2.0])


def test_linearize(mode):
    value, along = ops.linearize(lambda x, y: ops.sin(x) * y, (Tensor(X), Tensor(X * 2)))
    np.testing.assert_allclose(value, np.sin(X) * 2 * X)
    np.testing.assert_allclose(along((Tensor(X), Tensor(X**2))), np.cos(X) * 2 * X**2 + np.sin(X) * X**2)


def test_higher_derivatives():
    np.testing.assert_allclose(ops.derivative(ops.sin, Tensor(X), 3)[1], -np.cos(X))
    _, series = ops.jet(ops.exp, Tensor(X), Tensor(np.stack([X, X * 2])))
    np.testing.assert_allclose(series, [np.exp(X) * X, np.exp(X) * (X**2 + 2 * X)])


def test_cells_that_give_derivatives(mode):
    x, seed = Tensor(X), Tensor(X * 2)
    np.testing.assert_allclose(nn.Jvp(ops.sin)(x, seed), [np.sin(X), np.cos(X) * 2 * X])
    np.testing.assert_allclose(nn.grad.Vjp(ops.sin)(x, seed)[1][0], np.cos(X) * 2 * X)
    value, (gradient,) = nn.ForwardValueAndGrad(ops.sin, get_all=True)(x)
    np.testing.assert_allclose([value, gradient], [np.sin(X), np.cos(X)])
    layer = nn.Dense(3, 1, has_bias=False, dtype=tvmops.float64)
    nn.ParameterUpdate(layer.weight)(x[None])
    (gradient,) = nn.WithGradCell(layer, nn.MSELoss())(seed[None], Tensor([[0.0]], tvmops.float64))
    np.testing.assert_allclose(gradient[0], 2 * (X @ X * 2) * X * 2)


def test_a_gradient_may_be_changed_or_stopped_on_its_way(mode):
    doubled, tripled = ops.InsertGradientOf(lambda dy: dy * 2), ops.HookBackward(lambda dys: (dys[0] * 3,))

    def function(x):
        with tvmops._no_grad():
            factor = x * x
        return (doubled(x) + tripled(x) * factor).sum()

    np.testing.assert_allclose(tvmops.grad(function)(Tensor(X)), 2 + 3 * X**2)
