"""The edges of NumPy's functions: one case for each kind of fault that fuzzing has found."""

import warnings

import numpy as np
import pytest

import tvmops
from tests.numpy_values import assert_close

pytestmark = pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="older releases differ here")


def arguments():
    return {
        "m": np.arange(9.0).reshape(3, 3),
        "window": np.arange(20.0).reshape(4, 5)[1:, 1:4],
        "f": np.array([1, np.inf, 3]),
        "h": np.array([-np.inf, 6e4, 6e4], "f2"),
        "z": np.array([1 + 2j, 0, -1j], "c8"),
        "i": np.array([67, -128, 127], "i1"),
        "b": np.array([True, False, True]),
        "s": np.array(2.0),
    }


def function_of(text):
    *statements, last = text.split("; ")
    scope = {"np": np, "__name__": __name__}
    exec(f"def f({', '.join(arguments())}):\n    " + "\n    ".join([*statements, f"return {last},"]), scope)
    return scope["f"]


def run(function):
    values = arguments().values()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return *function(*values), *values


RESULTS = """
np.lcm(i, 2), np.copysign(0.1, f), b**2, h**0.5, np.power(h, 0.5), i[:0] ** -1, np.angle(b), np.sinc(z)
np.interp([0, 1, 0.5, 1.5, np.nan], [0, 1, 2], f), np.interp(m, [0, 4, 8], -f * f[1]), np.interp(f, [0, 2, 4], z)
window.ravel()[0] = -1; window[1].ravel()[0] = -2; np.ascontiguousarray(window)[2] = -3; None
np.einsum('ii->i', m)[1:] = -1; np.einsum('ji', m)[0, 1] = -2; m.conj()[2, 0] = -3; np.diff(f, 0)[0] = 7; b.conj()
m.squeeze().shape = 9; s.T.shape = 1; np.broadcast_arrays(f, 1)[0][0] = 5; d = m[None].diagonal(); np.copyto(d, d)
t = m[1, 1]; np.atleast_1d(t)[0] = -1; np.take(m, i[2] * 0, 0, mode='clip')[0] = -1; t.flat[0] = -1; t
np.fill_diagonal(m, f[:2]); i.real = 2.5; f.flat[[0]] = f[:0]; np.copyto(h, b[None]); np.cumsum(b, out=b); None
np.where(b, 100, i), np.select([b, ~b], [z, 0.5], -1), np.clip(i, h[1], 1), np.full(i.shape, 1j, 'f2')
np.array([i, f[2] * b], 'u1'), np.insert(i, 0, 2.5), np.pad(i, 1, constant_values=2.5), np.triu(f), np.pad(s, 1)
np.argmax(s, 0), np.argsort(s, 0), np.cumsum(s, 0), np.take(s, [0], 0), np.argwhere(s), np.isin(s, [2])
np.max(f[:0], initial=1), np.nanmin(f * np.nan, initial=2), np.nanmean(f, where=b), np.nanvar(i, where=b)
np.median(f[:0]), np.nanmedian(m, (0, 1)), np.median(h), np.quantile(i, 0), np.percentile(h, [75]), np.quantile(f, 0.5)
np.nanargmax(np.where(b, np.nan, -f)), np.lexsort([i, b]), np.digitize(f, np.sort(f)), np.bincount(b)
np.gradient(np.tile(f, 2), [0, 1, 3, 4, 6, 9], edge_order=2), np.gradient(f, [0, 1, 2]), np.ediff1d(i, 1, [2])
np.convolve(i, b), np.convolve(f, f), np.linspace(h[1:], 1, 3), np.logspace(z, 1, 2), np.cov(m[:0])
np.full((), f[:1]), np.full(s.shape, [2]), np.einsum('i,i', b, b), np.squeeze(i[0]), np.expand_dims(i[0], ())
np.round(i[0, ...], 1), np.linalg.norm(f[:0], np.inf), np.bool_(np.array_equal(f - f, f - f, True)), np.inner(i, 3)
np.add.at(i, [0, 0], -0.5); np.maximum.at(i, [1], np.int16(200)); np.multiply.at(z, [0, 0], 1j)
np.subtract.at(f, [0, 0, 2], b)
"""
if np.lib.NumpyVersion(np.__version__) < "2.5.0":  # NumPy 2.6 refuses these
    RESULTS += "i.real = 2j; np.where(b, 300, i), np.digitize(f, np.sort(f - f + f))\n"
    RESULTS += "np.maximum.at(i, [1], 200); None\n"
ERRORS = """
np.rot90(m, 1, (0, -2)); np.diag(m[None]); np.vsplit(f, 1); np.fliplr(s); np.append(s, s, 0); np.diag_indices_from(f)
m[0, 0] = [2]; m[0, 0][...] = 1; i.imag = 1; window.shape = -1; np.fill_diagonal(f, 0); np.copyto(i, 0.5)
np.take(f, 0, out=f); np.concatenate([f, f], dtype=int); np.clip(i, 300, None); np.clip(f, 0, 1, out=i)
np.isposinf(z); np.ediff1d(b); np.round(b, -1); np.gradient(b); np.interp(z, f, f); np.bincount(b, z); np.nonzero(s)
np.add.accumulate(s); np.linalg.norm(f, 'fro'); np.tensordot(m, m, (2, 2)); np.vander(m); np.correlate(f, m)
np.compress(m, m); np.apply_along_axis(np.any, 1, m[:0]); np.convolve(f, f[:0]); np.partition(f, 3); np.diff(f, -1)
np.insert(f, 0, 1j); np.histogram(f, [0, 1], weights=b); np.linalg.multi_dot([m, f, m]); np.add.at(f, 0, [1])
np.putmask(i, b, f); np.unravel_index(i * 0, ()); np.copyto(i.imag, 0.5)
"""


@pytest.mark.parametrize("text", RESULTS.strip().splitlines(), ids=lambda text: text[:30])
def test_results(text):
    function = function_of(text)
    for ours, theirs in zip(run(tvmops.jit(function)), run(function), strict=True):
        assert type(ours) is type(theirs)
        if theirs is not None:
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
            assert_close(ours, theirs, 8, scale=1)


@pytest.mark.parametrize("text", ERRORS.strip().replace("\n", "; ").split("; "))
def test_errors(text):
    function = function_of(f"{text}; None")
    kinds = TypeError, ValueError, IndexError, OverflowError, AttributeError
    with pytest.raises(kinds) as theirs:
        run(function)
    with pytest.raises(tuple(kind for kind in kinds if theirs.errisinstance(kind))):
        run(tvmops.jit(function))


def test_an_argument_that_is_not_traced_is_named():
    with pytest.raises(NotImplementedError, match=r"np.interp: jit cannot trace these arguments .*'period'"):
        run(tvmops.jit(function_of("np.interp(f, f, f, period=2)")))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", ["c8", "c16"])
@pytest.mark.parametrize("with_nan", [False, True])
def test_complex_numbers_have_numpys_order(dtype, with_nan):
    def ordered(z):
        extremes = z.max(), z.min(0), z.max((0, 1), keepdims=True), z[:0].max(1), np.nanmax(z[1:]), z.min(initial=-9j)
        positions = z.argmax(1), z.argmin(), z.argsort(kind="stable"), np.argsort(z, None, kind="stable")
        return *extremes, *positions, np.sort(z, 0), np.sort_complex(z.real), np.median(z[1:]), np.unique(z[1:])

    z = (np.random.default_rng(0).integers(-1, 2, (5, 7, 2)) @ [1, 1j]).astype(dtype)
    if with_nan:
        z[0, [1, 3, 4]] = complex(np.nan, 1), complex(-5, np.nan), complex(np.nan, np.nan)
    with np.errstate(invalid="ignore"):
        for ours, theirs in zip(tvmops.jit(ordered)(z), ordered(z), strict=True):
            assert (type(ours), ours.dtype) == (type(theirs), theirs.dtype)
            np.testing.assert_array_equal([ours.real, ours.imag], [theirs.real, theirs.imag])
