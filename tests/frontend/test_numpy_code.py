"""NumPy itself is the reference: each function runs with and without `jit`."""

import copy
import math
import warnings
from pathlib import Path

import numpy as np
import pytest
from scipy import special

import tvmops
from tvmops import Tensor, nn, ops
from tvmops.frontend.tensors import tree
from tvmops.numpy_code import dispatch

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.standard_normal((2, 6, 9))
V, INTS = RANDOM.standard_normal(9), RANDOM.integers(-4, 5, (6, 9)).astype(np.int32)
GAPS = np.where(X > 1, np.nan, X)
np_version = np.lib.NumpyVersion(np.__version__)


def assert_alike(actual, expected):
    actual, expected = tree.leaves(actual), tree.leaves(expected)
    for ours, theirs in zip(actual, expected, strict=True):
        if isinstance(theirs, np.ndarray | np.generic):
            assert (type(ours), ours.dtype, ours.shape) == (type(theirs), theirs.dtype, theirs.shape)
            tolerance = 30 * np.finfo(theirs.dtype).eps if theirs.dtype.kind in "fc" else 0
            np.testing.assert_allclose(ours * 1, theirs * 1, tolerance, tolerance)
        else:
            assert ours == theirs


def check(function, *args):
    """Twice, since the second call takes another path; the arguments must end up alike too."""
    jitted, ours, theirs = tvmops.jit(function), copy.deepcopy(args), copy.deepcopy(args)
    for _ in range(2):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.filterwarnings("ignore", "Setting the shape", DeprecationWarning)  # NumPy's own
            result = jitted(*ours)
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            assert_alike((result, ours), (function(*theirs), theirs))


def program(text):
    """A function of x, y, v, i and g from an expression, or from statements that end with one."""
    *statements, last = text.split("; ")
    scope = {"np": np, "special": special, "math": math, "__name__": __name__}
    exec("def f(x, y, v, i, g):\n" + "".join(f"    {line}\n" for line in [*statements, f"return {last}"]), scope)
    return scope["f"]


PROGRAMS = Path(__file__).with_name("numpy_programs.txt").read_text().splitlines()
if np_version >= "2.1.0":
    PROGRAMS += ["np.trapezoid(x, v), np.unstack(x), np.matrix_transpose(x), np.astype(x, 'f4'), np.clip(x, max=0)"]


@pytest.mark.parametrize("text", PROGRAMS, ids=lambda text: text[:40])
def test_programs(text):
    check(program(text), X, Y, V, INTS, GAPS)


def test_every_function_is_among_the_programs():
    names = {function.__name__ for function in dispatch.FUNCTIONS} - {"trapz"}
    names -= {*np.linalg.__all__, *np.fft.__all__, "polyfit", "roots"}  # test_numpy_host_steps.py has those
    assert np_version < "2.1.0" or [name for name in names if f".{name}" not in " ".join(PROGRAMS)] == []


def jacobi(u):
    new = u.copy()
    new[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return new


def test_everyday_code_is_one_kernel():
    for function in (
        jacobi,
        lambda x: np.exp(x - x.max(1, keepdims=True)).sum(1),
        lambda x: np.asarray(x)[1:] * 2 + np.ones(9),
    ):
        assert len(tvmops.explain(function, X).kernels) == 1


def test_arguments_are_not_copied(monkeypatch):
    from tvmops.frontend.tensors import arrays

    frozen = X.copy()
    frozen.flags.writeable = False
    monkeypatch.setattr(arrays, "copied_in", None)
    for array in X, np.asfortranarray(X), frozen:
        np.testing.assert_array_equal(tvmops.jit(lambda x: x * 2)(array), X * 2)
    with pytest.raises(ValueError, match="read-only"):
        tvmops.jit(lambda x: x.fill(0))(frozen)


def test_writes_reach_any_kind_of_array():
    double = tvmops.jit(lambda x: np.multiply(x, 2, out=x))
    for pick in lambda a: a[::2, 1:], lambda a: a.T, lambda a: a[0, 0, ...], lambda a: a[:0]:
        ours, theirs = X.copy(), X.copy()
        view = pick(ours)
        assert double(view) is view
        pick(theirs)[...] *= 2
        np.testing.assert_array_equal(ours, theirs)


def test_aliased_and_overlapping_arguments():
    def bump(a, b):
        a += 1
        return b * 1

    v = np.zeros(4)
    assert tvmops.jit(bump)(v, v).tolist() == [1] * 4
    with pytest.warns(RuntimeWarning, match="overlaps another"):
        assert tvmops.jit(bump)(v[1:], v[:-1]).tolist() == [1, 2, 2]
    assert v.tolist() == [1, 2, 2, 2]


def test_untraceable_code_is_right_and_names_its_line():
    class Model:
        def fill(self, x):
            out = np.arange(2.0)
            out[0] = x[0] * 2
            return out + np.asarray_chkfinite(x)[:2]

    model = Model()
    jitted = tvmops.jit(lambda x: model.fill(x))
    for v in V, -V:
        with pytest.warns(RuntimeWarning, match="not compiled") as caught:
            np.testing.assert_allclose(jitted(v), model.fill(v))
        assert [warning.lineno - Model.fill.__code__.co_firstlineno for warning in caught] == [2, 3]


@pytest.mark.parametrize(
    "text, kind, message",
    [
        ("np.polydiv(v, v)", NotImplementedError, "np.polydiv: jit cannot trace this"),
        ("special.j0(x)", NotImplementedError, "j0: jit cannot"),
        ("x.byteswap()", NotImplementedError, "ndarray.byteswap: jit cannot"),
        ("x + x.T", ValueError, "np.add: shapes .* do not broadcast"),
        ("x.sum(2)", np.exceptions.AxisError, "axis 2"),
        ("i += x; i", TypeError, "Cannot cast"),
        *[("i.astype('u1') + 300", OverflowError, "300")] * (np_version >= "2.0.0"),
        ("(x.T * 2).ravel('K')", NotImplementedError, "np.ravel: jit cannot"),
        ("v[i * 9]", IndexError, "out of range"),
    ],
)
def test_errors(text, kind, message):
    with pytest.raises(kind, match=message):
        tvmops.jit(program(text))(X, Y, V, INTS.copy(), GAPS)


def test_captured_array_that_changes():
    weights = np.ones(9)
    jitted = tvmops.jit(lambda v: v * (weights + 1))
    jitted(V)
    weights[0] = 5
    np.testing.assert_array_equal(jitted(V), V * (weights + 1))


def test_grad_and_vmap_compose():
    def loss(v, x):
        padded = np.zeros(10)
        padded[1:] = v
        return np.sum(np.sin(x @ padded[1:]) ** 2)

    expected = np.sin(2 * X @ V) @ X
    for gradient in tvmops.grad(loss), tvmops.grad(tvmops.jit(loss)), tvmops.jit(tvmops.grad(loss)):
        assert_alike(gradient(V, X), expected)
    step = tvmops.jit(lambda v, x: v - 0.1 * np.asarray(tvmops.grad(loss)(v, x)))
    assert_alike(step(V, X), V - 0.1 * expected)
    assert_alike(tvmops.grad(tvmops.grad(lambda s: np.sin(s)))(np.array(0.5)), -np.sin(0.5))
    assert_alike(tvmops.vmap(lambda row: np.linalg.norm(row))(X), np.linalg.norm(X, axis=1))


def test_ops_and_cells_within_numpy_code():
    layer, x = nn.Dense(9, 2), X.astype(np.float32)
    result = tvmops.jit(lambda x: np.exp(ops.relu(layer(x))))(x)
    assert_alike(result, np.exp(np.maximum(layer(Tensor(x)).asnumpy(), 0)))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["int8", "uint8", "float16", "float32"])
def test_numbers_promote_as_the_installed_numpy_has_it(dtype):
    def outcome(function, *args):
        try:
            return [(each.dtype, str(each.tolist())) for each in function(*args)]
        except OverflowError:
            return "overflow"

    def counted(x, count):
        for i in range(count - 9, count):
            x = x * 0 + i
        return [x]

    x = np.arange(3, dtype=dtype)
    for function in (
        lambda x, n: [x + n, np.where(x > 1, x, n), x[0] + n, x + np.int64(n), x * x.sum(dtype=int)],
        counted,
    ):
        compiled = tvmops.jit(function)
        for number in 20, 100, 200, -3, 1000, 70000, 30:
            with np.errstate(all="ignore"):
                assert outcome(compiled, x, number) == outcome(function, x, number), number
