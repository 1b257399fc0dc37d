"""Whole programs as people write them, and what they do besides returning a value."""

import dataclasses
import random
import sys
import types

import numpy as np
import pytest

import tvmops

from .test_numpy_code import INTS, V, X, Y, assert_alike, check

TABLE = np.arange(9.0) ** 2


def nbody(pos, vel, mass, dt=0.01):
    d = pos[np.newaxis] - pos[:, np.newaxis]
    r3 = (d**2).sum(-1) ** 1.5
    r3[r3 > 0] = 1 / r3[r3 > 0]
    vel += dt * np.einsum("ijk,ij,j->ik", d, r3, mass)
    pos += dt * vel


def wave(u, previous):
    for _ in range(3):
        new = np.empty_like(u)
        new[1:-1] = 2 * u[1:-1] - previous[1:-1] + 0.25 * np.diff(u, 2, axis=0)
        new[0] = new[-1] = 0
        previous, u = u, new
    return u


def life(board):
    neighbours = sum(np.roll(board, (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j)
    return ((neighbours == 3) | (board & (neighbours == 2))).astype(np.uint8)


def mandelbrot(c):
    z, steps, inside = np.zeros_like(c), np.zeros(c.shape, int), np.full(c.shape, True)
    for step in range(5):
        z[inside] = z[inside] ** 2 + c[inside]
        inside[np.abs(z) > 2] = False
        steps[inside] = step
    return steps


def kmeans(points, centers):
    labels = np.linalg.norm(points[:, None] - centers, axis=2).argmin(1)
    return np.array([points[labels == k].mean(axis=0) for k in range(len(centers))])


def cross_entropy(logits, labels):
    with np.errstate(over="ignore"):
        p = np.exp(logits - logits.max(1, keepdims=True))
    p /= p.sum(1, keepdims=True)
    return -np.log(p[np.arange(len(p)), labels]).mean(), p - np.eye(9)[labels]


def pendulum(y):
    return np.array([y[1], -np.sin(y[0])])


def runge_kutta(f, y, h):
    path = np.zeros((3, 2))
    for n in range(3):
        k1 = f(y)
        k2 = f(y + h / 2 * k1)
        k3 = f(y + h / 2 * k2)
        path[n] = y = y + h / 6 * (k1 + 2 * k2 + 2 * k3 + f(y + h * k3))
    return path


def equalize(image):
    counts, _ = np.histogram(image, 8, (0, 8))
    return (counts.cumsum() * 255 // image.size).astype(np.uint8)[image]


def module_with(source):
    module = types.ModuleType("users_helpers")
    exec(source, vars(module))
    return module


helpers = module_with(
    "from numpy import *\ndef shifted(v):\n    a = zeros(len(v))\n    a[1:] = r_[v[:-2], 1]\n    return a"
)
raw = module_with(
    "from numpy import ndarray\ndef like(v):\n    assert isinstance(v, ndarray)\n    return ndarray(v.shape)"
)


def uninitialised(v):
    table, row = np.ndarray((2, 9), dtype=v.dtype), raw.like(v)
    row[:] = v
    table[0], table[1] = row, -v
    return table, isinstance(table, np.ndarray), np.ndarray(1, "u1", b"a")


def reshaped_in_place(x, v):
    doubled, flat = x * 2, x[...]
    doubled.shape, flat.shape, v.shape = (3, -1), -1, (3, 3)
    flat[10], v[1] = 7, 0
    with pytest.raises(AttributeError):
        x.T.shape = -1
    return doubled, v


PROGRAMS = {
    "nbody": (nbody, X[:, :3], Y[:, :3], V[:6] ** 2),
    "wave": (wave, X, Y),
    "life": (life, (X > 0).astype(np.uint8)),
    "mandelbrot": (mandelbrot, (X + 1j * Y) / 2),
    "kmeans": (kmeans, X, X[:2].copy()),
    "cross entropy": (cross_entropy, X, INTS[:, 0] % 9),
    "function as argument": (runge_kutta, pendulum, V[:2], np.float64(0.1)),
    "equalize": (equalize, (INTS % 8).astype(np.uint8)),
    "helper module": (lambda v: helpers.shifted(v), V),
    "captured table": (lambda i, v: (TABLE[i], TABLE.dot(v), TABLE[v > 0].sum(), TABLE.max()), INTS, V),
    **({"np.ndarray": (uninitialised, V)} if sys.version_info >= (3, 11) else {}),
    "clipped selection": (lambda x: np.round(np.clip(x[x > 0], 0.5, 1), 1).sum(), X),
    "big-endian": (lambda x: np.add(x, 1, out=x).sum(), X.astype(">f8")),
    "empty": (lambda x: (x[x > 0].sum(), np.cumsum(x, 0), x.T @ x), X[:0]),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs_are_right_and_traced_once(name, traces):
    check(*PROGRAMS[name])
    assert len(traces) == 1


@pytest.mark.skipif(sys.version_info < (3, 11), reason="instructions have no columns")
def test_lists_of_traced_values_and_casts_by_type():
    def f(x, v, reducer):
        assert reducer is np.max and {np.max: 1}[reducer]
        means = np.mean([x, x * 2], axis=0), np.sum([a * a for a in v]), np.sqrt([v[0] ** 2, 1.0])
        casts = np.uint8(abs(x) * 9), np.float32(v[:1]), np.int32(v[0])
        return means, casts, np.linalg.norm((v[0], v[1])), np.hanning(9)[v.argsort()], np.add.reduce(v)

    check(f, X, V, np.max)


def test_assigning_a_shape():
    check(reshaped_in_place, X, V)


@dataclasses.dataclass
class State:
    x: np.ndarray
    history: list


def test_changes_to_containers_reach_the_caller():
    def step(params, layers, state):
        params["w"] = params["w"] * 2
        params.pop("unused", None)
        layers[0], layers[1] = layers[1] + 1, layers[0]
        state.x = state.x - 1
        state.history.append(state.x.sum())

    check(step, {"w": V, "unused": 1, "inner": [V]}, [X, Y], State(V, []))
    inner = [V]
    params = {"w": V, "inner": inner}
    tvmops.jit(step)(params, [X, Y], state=State(V, []))
    assert params["inner"] is inner and inner[0] is V


def test_arrays_that_are_kept_get_their_values():
    log, last = [], None

    class Layer:
        @tvmops.jit
        def forward(self, x):
            nonlocal last
            self.output = last = np.tanh(x)
            log.append((x.sum(), "sum"))
            return types.SimpleNamespace(y=x * 2)

    layer = Layer()
    for x in X, Y:
        result = layer.forward(x)
        assert_alike((layer.output, log[-1], result.y), (np.tanh(x), (x.sum(), "sum"), x * 2))
        assert last is layer.output


def test_a_write_to_a_captured_array_is_made_on_every_call():
    flags = np.zeros(2)

    @tvmops.jit
    def mark(x):
        flags[0] = 1
        return x + 1

    for _ in range(3):
        flags[0] = 0
        mark(V)
        assert flags[0] == 1


GENERATOR = np.random.default_rng(0)


@pytest.mark.parametrize(
    "draw",
    [
        lambda v: v + np.random.randn(9),
        lambda v: v + GENERATOR.normal(size=9),
        lambda v: v + np.random.default_rng().normal(size=9),
        lambda v: v + random.random(),
    ],
)
def test_random_numbers_are_drawn_on_every_call(draw):
    jitted = tvmops.jit(draw)
    with pytest.warns(RuntimeWarning, match="draws random numbers"):
        assert len({jitted(V)[0] for _ in range(3)}) == 3


def test_calls_without_arrays_do_not_share_a_result():
    ramp = tvmops.jit(lambda n: np.arange(n))
    with pytest.warns(RuntimeWarning, match="got no array"):
        ramp(3)[:] = 7
    assert ramp(3).tolist() == [0, 1, 2]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("make", [np.matrix, np.ma.masked_invalid])
def test_subclasses_with_their_own_arithmetic_are_refused(make):
    special = make(X[:, :6])
    for function, argument in (lambda x: x * x, special), (lambda x: x * special, X[:, :6]):
        with pytest.raises(TypeError, match="rules of its own"):
            tvmops.jit(function)(argument)


def test_a_python_number_under_grad_is_pointed_out():
    with pytest.warns(RuntimeWarning, match="has no gradient"):
        tvmops.grad(lambda v: v.sum() * float(v[0]))(V)


def test_gradient_through_a_mask_ignores_what_is_left_out():
    assert_alike(tvmops.grad(lambda v: np.sqrt(v[v > 0]).sum())(V), np.where(V > 0, 0.5 / np.sqrt(abs(V)), 0))
