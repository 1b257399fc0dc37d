"""What the op table's everyday samples do not reach: the whole range of each dtype, special values and promotion."""

import itertools

import numpy as np
import pytest
from scipy import special

import tvmops
from tvmops import Parameter, Tensor, nn, ops

every_dtype = pytest.mark.parametrize("dtype", ["float32", "float64"])
NAN, INF = np.nan, np.inf


def floats(*values):
    return Tensor(np.array(values, np.float32))


def whole_range(dtype):
    """Normal floats of every size, those that close in on 1 and 2, and those where exp overflows."""
    info = np.finfo(dtype)
    gaps = 2.0 ** -np.linspace(1, info.nmant, 200)
    everywhere = 2.0 ** np.linspace(info.minexp + 4, info.maxexp - 0.01, 2000)
    overflow = np.log(float(info.max)) + np.linspace(-2, 2, 41)
    sizes = np.concatenate(
        [[0, 1, 2, INF, NAN], everywhere, np.linspace(0.01, 12, 1500), overflow, 1 - gaps, 1 + gaps, 2 + gaps]
    )
    return np.concatenate([sizes, -sizes]).astype(dtype)


def assert_within(ulps, result, expected, absolute_ulps=0):
    actual = result.asnumpy()
    info = np.finfo(actual.dtype)
    slack = absolute_ulps * info.eps + ulps * info.smallest_subnormal
    np.testing.assert_allclose(actual, expected.astype(actual.dtype), ulps * info.eps, slack)


@pytest.fixture(autouse=True)
def quiet_references():
    with np.errstate(all="ignore"):
        yield


@every_dtype
@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("sinh", np.sinh),
        ("cosh", np.cosh),
        ("asinh", np.arcsinh),
        ("acosh", np.arccosh),
        ("atanh", np.arctanh),
        ("erfinv", special.erfinv),
        ("rsqrt", lambda x: 1 / np.sqrt(x)),
        ("logit", lambda x: np.where(abs(x - 0.5) < 0.25, 2 * np.arctanh(2 * x - 1), np.log(x / (1 - x)))),
        ("logsigmoid", special.log_expit),
        ("elu", lambda x: np.where(x > 0, x, np.expm1(x))),
        ("sign", np.sign),
    ],
)
def test_whole_range(name, reference, dtype):
    x = whole_range(dtype)
    assert_within(4, getattr(ops, name)(Tensor(x)), reference(x.astype("float64")))


@every_dtype
def test_gamma_functions_over_the_whole_range(dtype):
    mp = pytest.importorskip("mpmath")
    x = whole_range(dtype)[::7]
    x = x[np.isfinite(x) & ((x > 0) | (x != np.rint(x)))]

    def exact(function, values):
        with mp.workprec(100):
            return np.array([float(mp.re(function(float(value)))) for value in values])

    positive, moderate = x[x > 0], x[(abs(x) < 1000) & (abs(x) > 1e-6)]
    assert_within(5, ops.lgamma(Tensor(positive)), exact(mp.loggamma, positive))
    assert_within(8, ops.lgamma(Tensor(x)), exact(mp.loggamma, x), absolute_ulps=40)
    assert_within(8, ops.digamma(Tensor(x)), exact(mp.digamma, x), absolute_ulps=16)
    assert_within(16, ops.polygamma(1, Tensor(moderate)), exact(lambda value: mp.psi(1, value), moderate))


def test_poles_of_the_gamma_functions():
    x = floats(0, -0.0, -1, -4, INF, -INF, NAN)
    np.testing.assert_array_equal(ops.lgamma(x), [INF] * 6 + [NAN])
    np.testing.assert_array_equal(ops.digamma(x), [-INF, INF, NAN, NAN, INF, NAN, NAN])
    np.testing.assert_array_equal(ops.polygamma(1, x), [INF, INF, INF, INF, 0, NAN, NAN])
    np.testing.assert_array_equal(ops.lgamma(floats(1, 2)), [0, 0])


@every_dtype
@pytest.mark.parametrize(
    ("name", "reference", "ulps"),
    [
        ("hypot", np.hypot, 2),
        ("logaddexp", np.logaddexp, 4),
        ("nextafter", np.nextafter, 0),
        ("heaviside", np.heaviside, 0),
        ("copysign", np.copysign, 0),
        ("fmax", np.fmax, 0),
        ("fmin", np.fmin, 0),
        ("remainder", np.remainder, 0),
        ("xlogy", special.xlogy, 4),
        ("xdivy", lambda x, y: np.where(x == 0, 0, x / y), 0),
    ],
)
def test_pairs_of_special_values(name, reference, ulps, dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_normal, 1, 3, 4, info.max / 2, INF]
    x, y = np.array(list(itertools.product([NAN, *sizes, *(-float(size) for size in sizes)], repeat=2)), dtype).T
    assert_within(ulps, getattr(ops, name)(Tensor(x), Tensor(y)), reference(x, y))


@pytest.mark.parametrize("exponent", [0, 1, 2, 2.0, 3, 4, -1, -2, 0.5, -0.5, 1.5])
def test_power_by_a_number(exponent):
    x = np.array([0, 0.3, 7, -2, 1e30, INF, NAN], np.float32)
    assert_within(2, Tensor(x) ** exponent, x.astype("float64") ** exponent)


@pytest.mark.parametrize(
    ("compute", "expected", "dtype"),
    [
        (lambda: ops.MulNoNan()(floats(NAN, INF, 0), floats(0, 0, INF)), [0, 0, NAN], "float32"),
        (lambda: ops.DivNoNan()(floats(NAN, 5), floats(0, 0)), [0, 0], "float32"),
        (lambda: ops.nan_to_num(floats(NAN, INF, -INF).half()), [0, 65504, -65504], "float16"),
        (lambda: ops.nan_to_num(floats(NAN, INF, -INF), 1, 2, 3), [1, 2, 3], "float32"),
        (
            lambda: ops.ldexp(floats(2.0**-140, 0, 2.0**100), floats(260, 500, -240)),
            [2.0**120, 0, 2.0**-140],
            "float32",
        ),
        (lambda: ops.logit(floats(2.0**-149)).round(), [-103], "float32"),
        (lambda: ops.lerp(floats(1e8), floats(1), 1.0), [1], "float32"),
        (lambda: ops.sinc(floats(0, 3, -1e9)), [1, 0, 0], "float32"),
        (lambda: ops.round(floats(0.5, 1.5, 2.5)), [0, 2, 2], "float32"),
        (lambda: ops.round(floats(2.0**127), 3), [2.0**127], "float32"),
        (lambda: ops.hardswish(floats(-INF, INF)), [0, INF], "float32"),
        (lambda: ops.clamp(floats(NAN, 1, 5), 4, 2), [NAN, 2, 2], "float32"),
        (lambda: ops.clamp(Tensor([1, 5]), 1.5, 3.5), [1.5, 3.5], "float32"),
        (lambda: ops.clip_by_value([floats(1, 5).half()], floats(2), floats(3))[0], [2, 3], "float16"),
        (lambda: ops.masked_fill(floats(1, 2).half(), Tensor([True, False]), -1e9), [-INF, 2], "float16"),
        (lambda: ops.gcd(Tensor([0, -4, 0]), Tensor([0, 0, -6])), [0, 4, 6], "int64"),
        (lambda: ops.lcm(Tensor([0, -4]), Tensor([0, 6])), [0, 12], "int64"),
        (lambda: 2 ** Tensor([3, -1]), [8, 0], "int64"),
        (lambda: Tensor([4]) ** 0.5, [2], "float32"),
        (lambda: 7 // Tensor([2, -2, 0]), [3, -4, 0], "int64"),
        (lambda: -7 % Tensor([2, -2, 0]), [1, -1, 0], "int64"),
        (lambda: 1 << Tensor([3, 64]), [8, 0], "int64"),
    ],
)
def test_corner_cases(compute, expected, dtype):
    np.testing.assert_array_equal(compute().asnumpy(), np.array(expected, dtype), strict=True)


@pytest.mark.parametrize(
    ("function", "at", "slopes"),
    [
        (ops.relu6, [0, 6], [0, 1]),
        (ops.hardswish, [-3, 3], [-0.5, 1.5]),
        (ops.hardsigmoid, [-3, 3], [0, 0]),
        (ops.hardtanh, [-1, 1], [1, 1]),
        (ops.softshrink, [-0.5, 0.5], [0, 0]),
        (ops.elu, [-200, 0, 200], [0, 1, 1]),
        (ops.mish, [-200, 0, 200], [0, 0.6, 1]),
        (ops.softplus, [-200, 0, 200], [0, 0.5, 1]),
        (ops.logsigmoid, [-200, 0, 200], [1, 0.5, 0]),
        (ops.sinh, [0], [1]),
        (ops.asinh, [0, 1e30], [1, 1e-30]),
        (ops.atanh, [0], [1]),
        (ops.sinc, [0, 1e-4], [0, -(np.pi**2) / 3e4]),
        (lambda x: ops.logaddexp(x, 2), [-INF, 2, INF], [0, 0.5, 1]),
        (lambda x: ops.xlogy(0, x), [0, 2], [0, 0]),
        (lambda x: ops.DivNoNan()(3, x), [0, 1], [0, -3]),
        (lambda x: ops.MulNoNan()(3, x), [0], [3]),
    ],
)
def test_gradients_at_corners_and_in_tails(function, at, slopes):
    np.testing.assert_allclose(tvmops.grad(function)(floats(*at)), slopes, rtol=1e-6)


def test_allclose_gives_a_bool():
    assert floats(1, 2).allclose(floats(1, 2.000001)) is True
    assert floats(1, 2).allclose(floats(1, 2.1)) is False


def test_in_place_methods_return_their_tensor_and_keep_its_kind():
    weight = Parameter(floats(1, 2))
    assert weight.mul_(3).add_(floats(1, 1), alpha=2) is weight
    assert weight.tolist() == [5, 8]
    counts = Tensor([1, 2])
    with pytest.raises(TypeError, match="a Float32 result does not fit a Int64 tensor"):
        counts.div_(2)
    assert counts.tolist() == [1, 2]


def test_rrelu_draws_a_slope_for_each_negative_element():
    tvmops.set_seed(1)
    result = nn.RReLU(0.25, 0.5)(Tensor(np.tile(np.float32([-1, 2]), (4000, 1)))).asnumpy()
    np.testing.assert_array_equal(result[:, 1], 2)
    np.testing.assert_allclose(np.quantile(-result[:, 0], [0, 0.5, 1]), [0.25, 0.375, 0.5], atol=0.01)
    with pytest.raises(ValueError, match="`lower` 2 exceeds"):
        ops.rrelu(floats(1), 2, 1)


def test_hard_gumbel_softmax_samples_the_distribution_and_keeps_the_soft_gradient():
    tvmops.set_seed(1)
    logits = Tensor(np.tile(np.log(np.float32([0.1, 0.2, 0.7])), (4000, 1)))
    picks = ops.gumbel_softmax(logits, hard=True).asnumpy()
    np.testing.assert_array_equal(np.sort(picks), np.tile([0, 0, 1], (4000, 1)))
    np.testing.assert_allclose(picks.mean(0), [0.1, 0.2, 0.7], atol=0.03)

    def gradient(hard):
        tvmops.set_seed(1)
        return tvmops.grad(lambda x: ops.gumbel_softmax(x, 2.0, hard) * floats(1, 0, 0))(logits).asnumpy()

    assert (gradient(False)[:, 0] > 0).all()
    np.testing.assert_allclose(gradient(True), gradient(False), rtol=1e-5)


def test_layers_by_name():
    assert type(nn.get_activation("leakyrelu")) is nn.LeakyReLU
    assert nn.get_activation(None) is None
    with pytest.raises(KeyError, match="'swish' is no activation"):
        nn.get_activation("swish")


def test_prelu_has_one_trained_slope_for_each_channel():
    (slopes,) = nn.PReLU(3).trainable_params()
    assert (slopes.name, slopes.dtype, slopes.tolist()) == ("a", tvmops.float32, [0.25] * 3)


@pytest.mark.parametrize(
    ("make", "kind", "match"),
    [
        (lambda: nn.PReLU(2, [1.0]), ValueError, "one slope for each channel"),
        (lambda: nn.PReLU(1, "a"), TypeError, "w='a'"),
        (lambda: nn.LeakyReLU("a"), TypeError, "`alpha` is 'a'"),
        (lambda: nn.Hardtanh(2, 1), ValueError, "`min_val` 2 exceeds"),
    ],
)
def test_bad_layer_settings(make, kind, match):
    with pytest.raises(kind, match=match):
        make()
