"""Every function of `tvmops.numpy` against NumPy's."""

import numpy as np
import pytest

import tvmops
import tvmops.numpy as ours
from tvmops import Tensor
from tvmops.frontend.tensors import tree

random = np.random.default_rng(0)
X, Y = random.uniform(0.1, 0.9, (2, 4, 4)).astype("float32")
V, W, CUBE = X[0], Y[0], random.random((2, 2, 2), "float32")
N, M = random.integers(1, 9, (2, 4, 4), "int32")
GAPS = np.where(X > 0.7, np.nan, X)

# The names, their arguments, and perhaps keywords.
CALLS = [
    (
        """abs absolute amax amin arccos arcsin arcsinh arctan arctanh argmax argmin argsort around array asarray
        atleast_1d atleast_2d atleast_3d average cbrt ceil copy corrcoef cos cosh cov cumprod cumsum deg2rad degrees
        diag diagflat diagonal diff ediff1d exp exp2 expm1 fabs fix flip fliplr flipud floor gradient log log10 log1p
        log2 max mean min negative ones_like positive prod ptp rad2deg radians ravel reciprocal rint rot90 sign signbit
        sin sinh size sort sqrt square squeeze std sum tan tanh trace transpose tril tril_indices_from triu
        triu_indices_from trunc var zeros_like histogram_bin_edges isscalar""",
        [X],
    ),
    ("arccosh unwrap", [X * 9 + 1]),
    ("isfinite isinf isnan isneginf isposinf nancumsum nanmax nanmean nanmin nanstd nansum nanvar", [GAPS]),
    ("all any argwhere count_nonzero logical_not", [X > 0.5]),
    ("bitwise_not invert unique", [N]),
    (
        """add append arctan2 array_equal array_equiv copysign divide divmod dot equal float_power floor_divide fmod
        greater greater_equal heaviside hypot inner isclose kron less less_equal logaddexp logaddexp2 matmul maximum
        minimum mod multiply not_equal power remainder subtract tensordot true_divide broadcast_arrays""",
        [X, Y],
    ),
    ("bitwise_and bitwise_or bitwise_xor gcd lcm logical_and logical_or logical_xor isin", [N, M]),
    ("intersect1d setdiff1d ix_", [N[0], M[0]]),
    ("convolve correlate meshgrid outer polyadd polymul polysub polyval", [V, W[:3]]),
    ("histogram polyder polyint vander", [V]),
    ("column_stack concatenate dstack hstack stack vstack", [[X, Y]]),
    ("array_split hsplit repeat roll split tile vsplit full_like", [X, 2]),
    ("dsplit expand_dims rollaxis", [CUBE, 2]),
    ("moveaxis swapaxes", [CUBE, 0, 2]),
    ("amax max mean min sum prod std var cumsum argmax", [X], {"axis": 1}),
    ("broadcast_to", [V, (3, 4)]),
    ("reshape", [X, (2, 8)]),
    ("clip", [X, 0.3, 0.6]),
    ("cross", [X[:3], Y[:, :3]], {"axisa": 0, "axisc": 0}),
    ("digitize", [X, np.sort(V)]),
    ("searchsorted", [np.sort(V), X]),
    ("interp", [X, np.sort(V), W]),
    ("where", [X > 0.5, X, Y]),
    ("select", [[X > 0.5, Y > 0.5], [X, Y]]),
    ("choose", [N % 2, [X, Y]]),
    ("piecewise", [X, [X < 0.5], [lambda x: x * 2, 7]]),
    ("take take_along_axis", [X, N % 4], {"axis": 1}),
    ("bincount", [N[0]]),
    ("histogram2d", [V, W, 2]),
    ("histogramdd", [X[:, :2], 2]),
    ("unravel_index", [N[0], (3, 4)], {"order": "F"}),
    ("ravel_multi_index", [N[:2], (9, 9)]),
    ("pad", [X, (1, 2)]),
    ("pad", [X, (1, 2), "linear_ramp"], {"end_values": (3, 4)}),
    ("pad", [N, (1, 2), "mean"], {"stat_length": (2, 3)}),
    ("apply_along_axis", [lambda line: line[:2] * 2, 0, X]),
    ("apply_over_axes", [lambda x, axis: x.sum(axis), CUBE, (0, 2)]),
    (
        "arange bartlett blackman diag_indices eye hamming hanning identity ones tri tril_indices triu_indices zeros",
        [5],
    ),
    ("linspace logspace geomspace", [1, 3, 5]),
    ("full", [(2, 3), 1.5]),
    ("indices", [(2, 3)]),
]
# Where NumPy 2 has another name, or none.
RENAMED = [
    ("asfarray", [N], N),
    ("in1d", [N, M], np.isin(N, M).ravel()),
    ("multi_dot", [[X, Y, X]], X @ Y @ X),
    ("norm", [X], np.linalg.norm(X)),
    ("sometrue", [X > 0.8, 0], (X > 0.8).any(0)),
    ("trapz", [V], V.sum() - (V[0] + V[-1]) / 2),
]
OTHERS = "array_str empty empty_like mgrid ogrid promote_types rand randint randn result_type"


def compare(name, args, kwargs, wanted):
    given = tree.mapped(lambda x: Tensor(x) if isinstance(x, np.ndarray) else x, args)
    for found, expected in zip(tree.leaves(getattr(ours, name)(*given, **kwargs)), tree.leaves(wanted), strict=True):
        assert np.shape(found) == np.shape(expected), name
        np.testing.assert_allclose(found, expected, 2e-5, 1e-6, err_msg=name)
        assert not isinstance(found, Tensor) or found.itemsize <= 4 or name in ("argmax", "argmin", "argwhere"), name


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0].split()[0])
def test_like_numpy(call):
    names, args, kwargs = (*call, {})[:3]
    for name in names.split():
        compare(name, args, kwargs, getattr(np, name)(*args, **kwargs))


def test_the_rest():
    for name, args, wanted in RENAMED:
        compare(name, args, {}, wanted)
    assert ours.array_str(Tensor(N)) == str(N)
    assert ours.empty((2, 3)).shape == ours.empty_like(Tensor(X[:2, :3])).shape == (2, 3)
    np.testing.assert_allclose(ours.mgrid[0:2, 1:2:3j], np.mgrid[0:2, 1:2:3j])
    assert [each.tolist() for each in ours.ogrid[0:2, 1:3]] == [[[0], [1]], [[1, 2]]]
    assert ours.promote_types("i2", ours.float16) is ours.result_type(Tensor(N), "float16") is tvmops.float16
    tvmops.set_seed(0)
    draws = ours.rand(4000), ours.randn(4000), ours.randint(2, 7, (4000,)).float()
    np.testing.assert_allclose([(x.mean(), x.var()) for x in draws], [(0.5, 1 / 12), (0, 1), (4, 2)], atol=0.1)


def test_operands_by_mindspores_names():
    np.testing.assert_array_equal(ours.split(x=Tensor(X), indices_or_sections=2, axis=1), np.split(X, 2, 1))
    np.testing.assert_array_equal(ours.subtract(x2=Tensor(Y), x1=Tensor(X)), X - Y)


def test_every_function_is_tested():
    tested = {name for names, *_ in [*CALLS, *RENAMED, [OTHERS]] for name in names.split()}
    assert {name for name in ours.__all__ if callable(getattr(ours, name))} - tested == set()


def test_it_works_under_jit_and_grad(mode):
    gradient = tvmops.jit(tvmops.grad(lambda x: ours.sum(ours.sin(ours.concatenate([x, x.T])))))
    np.testing.assert_allclose(gradient(Tensor(X)), 2 * np.cos(X), 1e-6)
