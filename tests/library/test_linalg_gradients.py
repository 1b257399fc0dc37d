"""The gradients that the op table leaves out, against finite differences of NumPy's own functions."""

import numpy as np
import pytest
from numpy import linalg
from numpy.testing import assert_allclose

import tvmops

STEP = 1e-5


def drawn(shape, dtype=float, seed=0):
    real, imag = np.random.default_rng(seed).uniform(-0.4, 0.4, (2, *shape))
    return real + 1j * imag if dtype is complex else real


def adjoint(x):
    return x.conj().T


def projector(columns):
    return columns @ adjoint(columns)


def polar_factor(a):
    u, _, vh = linalg.svd(a, False)
    return u @ vh


def rebuilt(factorisation, undo):
    values, vectors = factorisation
    return vectors * values**3 @ undo(vectors)


SQUARE, TALL, WIDE = (3, 3), (5, 3), (3, 5)
CASES = {
    "solve": (SQUARE, lambda a: linalg.solve(a, a.T)),
    "inv": (SQUARE, linalg.inv),
    "det": (SQUARE, linalg.det),
    "slogdet": (SQUARE, lambda a: np.multiply(*linalg.slogdet(a))),
    "cholesky": (SQUARE, linalg.cholesky),
    "qr": (TALL, lambda a: np.vstack(linalg.qr(a))),
    "qr wide": (WIDE, lambda a: np.hstack(linalg.qr(a))),
    "qr r": (TALL, lambda a: linalg.qr(a, "r")),
    "qr null space": (TALL, lambda a: projector(linalg.qr(a, "complete").Q[:, 3:])),
    "svd": (TALL, polar_factor),
    "svd wide": (WIDE, polar_factor),
    "svd leading vector": (TALL, lambda a: projector(linalg.svd(a).U[:, :1])),
    "svd null space": (WIDE, lambda a: projector(adjoint(linalg.svd(a).Vh[3:]))),
    "nuclear norm": (TALL, lambda a: linalg.norm(a, "nuc")),
    "eigh": (SQUARE, lambda a: rebuilt(linalg.eigh(a, "U"), adjoint)),
    "eigvalsh": (SQUARE, linalg.eigvalsh),
    "eig": (SQUARE, lambda a: rebuilt(linalg.eig(a - 5 * a.T * np.tri(3, k=-1)), linalg.inv)),
    "eig vectors": (SQUARE, lambda a: abs(linalg.eig(a).eigenvectors)),
    "lstsq": (TALL, lambda a: np.hstack([np.ravel(x) for x in linalg.lstsq(a[:, :2], a[:, 2], None)])),
    "lstsq wide": (WIDE, lambda a: linalg.lstsq(a[:, 1:], a[:, 0], None)[0]),
    "pinv": (WIDE, linalg.pinv),
    "fft": (TALL, lambda a: np.fft.fft2(a, (4, 4))),
    "rfft": (TALL, lambda a: np.hstack([np.fft.rfft2(a.real, (5, n), norm="ortho") for n in (4, 5)])),
    "irfft": (TALL, lambda a: np.hstack([np.fft.irfft2(a, (5, n), norm="forward") for n in (2, 3, 4, 7)])),
}


def sampled(*in_ci):
    marks = lambda name: [pytest.mark.slow] * (name not in in_ci)  # noqa: E731
    return pytest.mark.parametrize("name", [pytest.param(name, marks=marks(name)) for name in CASES])


def case(name, dtype=float):
    """A real function of a matrix, a point and a direction."""
    shape, function = CASES[name]
    point = drawn(shape, dtype) + np.eye(*shape) * np.arange(2, 2 + shape[1])
    result = np.asarray(function(point))
    weights = drawn(result.shape, complex if result.dtype.kind == "c" else float, seed=1)
    return lambda a: np.sum(function(a) * weights).real ** 2, point, drawn(shape, dtype, seed=2)


def slope(function, point, direction):
    return (function(point + STEP * direction) - function(point - STEP * direction)) / (2 * STEP)


def check_gradient(function, point, direction):
    assert_allclose(
        np.vdot(tvmops.grad(function)(point), direction).real, slope(function, point, direction), 1e-5, 1e-9
    )


@sampled("lstsq", "irfft")
def test_real(name):
    check_gradient(*case(name))


@sampled("fft")
def test_complex(name):
    check_gradient(*case(name, complex))


@sampled("det")
def test_second_order(name):
    function, point, direction = case(name)
    gradient = tvmops.grad(function)
    found = tvmops.grad(lambda a: np.sum(gradient(a) * direction))(point)
    assert_allclose(found, slope(gradient, point, direction), 1e-4, 1e-7)


@sampled("cholesky")
def test_forward_mode(name):
    function, point, direction = case(name)
    assert_allclose(np.vdot(tvmops.jacfwd(function)(point), direction), slope(function, point, direction), 1e-5, 1e-9)


@pytest.mark.parametrize("rank", [0, 1, 2])
def test_the_determinant_of_a_singular_matrix(rank):
    check_gradient(
        lambda a: linalg.det(a),
        np.array([[1.0, 2, 3], [2, 4, 1], [0, 0, 0]]) * (np.arange(3) < rank)[:, None],
        drawn(SQUARE),
    )


@pytest.mark.parametrize("function", [linalg.pinv, pytest.param(polar_factor, marks=pytest.mark.slow)])
def test_equal_singular_values(function):
    weights = drawn(SQUARE, seed=1)
    check_gradient(lambda a: np.sum(function(a) * weights), np.eye(3), drawn(SQUARE))


def test_reflectors_say_that_they_have_no_gradient():
    with pytest.raises(TypeError, match="reflectors have no gradient"):
        tvmops.grad(lambda a: linalg.qr(a, "raw")[1].sum())(np.eye(3))
