import itertools

import numpy as np
import pytest

import tvmops
from tests.modes import MODES, Wrapped
from tvmops import Parameter, Tensor, ops

RANDOM = np.random.default_rng(0)
Z, W = (RANDOM.standard_normal((2, 6, 37, 2), np.float32)).view(np.complex64)[..., 0]


def assert_close(actual, expected, ulps=8):
    """Relative to each number's magnitude."""
    actual, info = actual.asnumpy(), np.finfo(actual.asnumpy().dtype)
    np.testing.assert_allclose(actual, expected, ulps * info.eps, 2 * info.smallest_subnormal)


def test_tensors():
    assert repr(Tensor([1 + 2j, 3])) == "Tensor(shape=[2], dtype=Complex128, value= [1.+2.j, 3.+0.j])"
    assert Tensor(Z)[0, 0].item() == complex(Tensor(Z[0, 0])) == Z[0, 0]
    assert Tensor(1j, tvmops.complex64).nbytes == 8 and Tensor(1j)
    with pytest.raises(TypeError):
        float(Tensor(1j))


@pytest.mark.parametrize(
    ("left", "right", "result"),
    [
        ("complex64", "float64", "complex128"),
        ("complex64", "int64", "complex64"),
        ("float16", "complex64", "complex64"),
        ("float32", "complex128", "complex128"),
        ("complex64", 2.5, "complex64"),
        ("float32", 2j, "complex64"),
        ("int32", 2j, "complex64"),
        ("float64", 0.1j, "complex128"),
    ],
)
def test_promotion(left, right, result):
    value = 2 if isinstance(right, str) else right
    product = Tensor([3], left) * (Tensor([2], right) if isinstance(right, str) else right)
    assert (product.dtype.name, product.item()) == (result, 3 * value)


def test_only_an_explicit_cast_drops_the_imaginary_part():
    z = Tensor([2.5 + 1j, 1j, 0])
    with pytest.warns(RuntimeWarning, match="drops the imaginary part"):
        assert z.astype(tvmops.int32).tolist() == [2, 0, 0]
    assert z.bool().tolist() == [True, True, False]
    real = Tensor([1.0, 2.0, 3.0])
    for attempt in (lambda: ops.assign(real, z), lambda: real.add_(1j), lambda: real.__setitem__(0, 1j)):
        with pytest.raises(TypeError, match=r"(?i)complex"):
            attempt()
    with pytest.raises(TypeError, match="cannot view"):
        Tensor(Z).view(tvmops.float64)
    assert real.tolist() == [1, 2, 3]


def extremes():
    sizes = [0, 1e-44, 1e-30, 1e-3, 0.6, 0.8, 1, 7, 1e20, 3e38]
    parts = [*sizes, *(-float(size) for size in sizes)]
    return np.array([complex(*pair) for pair in itertools.product(parts, parts)], np.complex64)


@pytest.mark.parametrize("name", ["sqrt", "log", "abs", "angle", "reciprocal", "exp", "tanh", "sin", "cos"])
def test_extreme_magnitudes_and_both_sides_of_the_cut(name):
    z = extremes()
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(z.astype(np.complex128))
        fits = abs(expected) < 3e38
    assert_close(getattr(ops, name)(Tensor(z[fits])), expected[fits])


def test_division_overflows_only_with_its_result():
    z, w = (each.ravel() for each in np.meshgrid(extremes()[::3], extremes()[::7]))
    with np.errstate(all="ignore"):
        expected = z.astype(np.complex128) / w
        fits = (abs(expected) < 3e38) & (abs(w) > 1e-37) & (abs(z) > 1e-37)
    assert_close(Tensor(z[fits]) / Tensor(w[fits]), expected[fits])


def test_special_values():
    inf, nan = np.inf, np.nan
    z = np.array([0, complex(inf, 0), complex(-inf, 1), complex(1, inf), complex(nan, 1)], np.complex64)
    with np.errstate(all="ignore"):
        for name in "sqrt", "log", "exp", "abs", "isfinite", "isinf", "isnan":
            np.testing.assert_array_equal(abs(getattr(ops, name)(Tensor(z)).asnumpy()), abs(getattr(np, name)(z)), name)
    assert (Tensor([0j, 0j, 2j]) ** Tensor([0j, 2 + 1j, 0j])).tolist() == [1, 0, 1]
    assert (Tensor([1 + 1j]) / 0).item() == complex(inf, inf)
    assert (Tensor([1 + 2j]) ** 3).item() == -11 - 2j


def test_every_mode_gives_the_same_bits_and_fusion_one_kernel():
    net, results = Wrapped(lambda z, w: (z * w + 1j).conj() * z.real() - w), []
    for settings in MODES.values():
        tvmops.set_context(**settings)
        results.append(net(Tensor(Z), Tensor(W)).asnumpy().tobytes())
    assert len(set(results)) == 1 and len(tvmops.explain(net, Tensor(Z), Tensor(W)).kernels) == 1


def test_products_along_several_axes_and_from_the_end(device):
    z = Z[:5, :11].astype(np.complex128)
    assert_close(Tensor(z).prod(), z.prod(), 50)
    assert_close(ops.CumProd(reverse=True)(Tensor(z), 1), z[:, ::-1].cumprod(1)[:, ::-1], 20)


def test_writes_and_joins(mode):
    weight, expected = Parameter(Tensor(Z)), Z.copy()

    def step(w):
        weight[1::2] = w[:3] * 1j
        ops.assign(weight, weight.conj() * w)
        return ops.cat([weight[:, at : at + 1] for at in range(10)], 1)

    expected[1::2] = W[:3] * 1j
    expected = expected.conj() * W
    assert_close(Wrapped(step)(Tensor(W)), expected[:, :10])
    assert_close(weight, expected)


def test_gradients_follow_mindspore():
    """The values are MindSpore's."""
    z, w = Tensor([1 + 2j, 3 - 1j]), Tensor([0.5 - 1j, 2 + 1j])
    assert_close(tvmops.grad(lambda a: a / w)(z), [0.4 - 0.8j, 0.4 + 0.2j])
    assert_close(tvmops.grad(ops.imag)(z), [1j, 1j])
    assert_close(tvmops.grad(ops.exp)(z), np.exp(z.asnumpy()).conj())


def test_gradients_of_real_arguments_at_zero_and_forwards():
    x = np.array([0.5, -2.0])
    assert_close(tvmops.grad(lambda x: ops.polar(x * x, x).imag())(Tensor(x)), 2 * x * np.sin(x) + x * x * np.cos(x))
    assert_close(tvmops.grad(lambda x: ops.Complex()(x, 3 * x).abs())(Tensor(x)), np.sign(x) * 10**0.5)
    assert tvmops.grad(lambda z: z.abs() + z.angle())(Tensor([0j])).item() == 0
    assert_close(tvmops.jvp(lambda z: z * z, Tensor(Z), Tensor(W))[1], 2 * Z * W)


def test_vmap_of_a_gradient():
    slopes = tvmops.vmap(tvmops.grad(lambda z, w: ((z * w).abs() ** 2).sum()), (1, None))(Tensor(Z), Tensor(W[:, 0]))
    assert_close(slopes, 2 * Z.T * abs(W[:, 0]) ** 2)


@pytest.mark.compiles
def test_export(tmp_path):
    w = Tensor(W[0])
    tvmops.export(
        lambda z: z * w + 2j, Tensor(shape=[None, 37], dtype=tvmops.complex64), file_name=tmp_path / "m.tvmops"
    )
    assert_close(tvmops.load(tmp_path / "m.tvmops")(Tensor(Z)), Z * W[0] + 2j, 50)


def test_checkpoints(tmp_path):
    values = {"narrow": Z, "wide": W.astype(np.complex128), "scalar": np.array(1j), "empty": Z[:0]}
    tvmops.save_checkpoint([{"name": name, "data": Tensor(z)} for name, z in values.items()], str(tmp_path / "z.ckpt"))
    for name, loaded in tvmops.load_checkpoint(str(tmp_path / "z.ckpt")).items():
        np.testing.assert_array_equal(loaded.asnumpy(), values.pop(name), strict=True)
    assert not values


def test_a_mandelbrot_loop_in_numpy():
    def escape_times(x, y):
        c = x + y[:, None] * 1j
        z, times = np.zeros_like(c), np.zeros(c.shape, np.int32)
        for _ in range(12):
            inside = np.abs(z) <= 2
            z = np.where(inside, z**2 + c, z)
            times += inside
        return times

    x, y = np.linspace(-2.01, 0.7, 41), np.linspace(-1.2, 1.1, 30)
    np.testing.assert_array_equal(tvmops.jit(escape_times)(x, y), escape_times(x, y))
