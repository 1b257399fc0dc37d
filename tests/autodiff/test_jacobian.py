import numpy as np
import pytest

from tests.autodiff.test_vmap import close, normal
from tests.modes import Wrapped
from tvmops import Parameter, Tensor, grad, jacfwd, jacrev, jvp, ops, vjp

A, X, V = normal(3, 4), normal(4), normal(2, 4)[0]
JACOBIAN = np.cos(A @ X)[:, None] * A


def layer(x, a):
    return ops.sin((a * x).sum(1))


@pytest.mark.parametrize("transform", [jacrev, jacfwd])
def test_jacobians(mode, transform):
    blocks = transform(lambda x, a: (layer(x, a), x.sum()), (0, 1))(Tensor(X), Tensor(A))
    expected = JACOBIAN, np.diag(np.cos(A @ X))[:, :, None] * X, np.ones(4), np.zeros((3, 4))
    for block, wanted in zip((*blocks[0], *blocks[1]), expected, strict=True):
        close(block, wanted)
    jacobian, aux = transform(lambda x: (layer(x, Tensor(A)), x), has_aux=True)(Tensor(X))
    close(jacobian, JACOBIAN), close(aux, X)


def test_a_hessian(mode):
    close(jacfwd(grad(layer))(Tensor(X), Tensor(A)), -A.T * np.sin(A @ X) @ A)


def test_a_result_that_numpy_computed_is_refused():
    with pytest.raises(TypeError, match="jvp: the function got Tensors and returned an ndarray"):
        jvp(np.cumsum, np.ones(2), np.ones(2))


def test_jvp(mode):
    value, derivative = jvp(lambda x: layer(x, Tensor(A)), Tensor(X), Tensor(V))
    close(value, np.sin(A @ X)), close(derivative, JACOBIAN @ V)


def test_vjp_runs_the_function_once_and_remembers_what_it_read(mode):
    a, calls = Parameter(A), []
    value, pull_back = vjp(lambda x: calls.append(0) or layer(x, a), Tensor(X), weights=a)
    a.set_data(0)
    for seed in normal(4, 3):
        (dx,), da = pull_back(Tensor(seed))
        close(dx, seed @ JACOBIAN), close(da, np.outer(seed * np.cos(A @ X), X))
    close(value, np.sin(A @ X))
    assert len(calls) == 1


def test_vjp_within_grad(mode):
    slope = Wrapped(lambda x: vjp(lambda x: x * x * x, x)[1](x)[0])
    close(grad(slope)(Tensor(X)), 9 * X**2)
