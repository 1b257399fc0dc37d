import numpy as np
import pytest
from scipy import stats

import tvmops
from tvmops import Parameter, Tensor
from tvmops.common import initializer as init
from tvmops.common.initializer import initializer

SHAPE, FAN_IN, FAN_OUT = (60, 20, 3, 3), 180, 540
CUT = stats.truncnorm(-2, 2).std()


def uniform(bound):
    return stats.uniform(-bound, 2 * bound)


@pytest.mark.parametrize(
    ("kind", "distribution"),
    [
        ("normal", stats.norm(0, 0.01)),
        (init.Normal(2, 5), stats.norm(5, 2)),
        ("uniform", uniform(0.07)),
        ("TruncatedNormal", stats.norm(0, 0.01)),
        *(
            (init.TruncatedNormal(2, 1, 1 + 2 * low, 1 + 2 * high), stats.truncnorm(low, high, 1, 2))
            for low, high in [(-1, 2), (-0.5, 1), (0.2, 3), (8, 9), (-30.01, -30)]
        ),
        ("xavier_normal", stats.norm(0, np.sqrt(2 / (FAN_IN + FAN_OUT)))),
        (init.XavierUniform(3), uniform(3 * np.sqrt(6 / (FAN_IN + FAN_OUT)))),
        ("HeNormal", stats.norm(0, np.sqrt(2 / FAN_IN))),
        (init.HeNormal(mode="fan_out", nonlinearity="tanh"), stats.norm(0, 5 / 3 / np.sqrt(FAN_OUT))),
        (init.HeUniform(np.sqrt(5)), uniform(1 / np.sqrt(FAN_IN))),
        (init.VarianceScaling(2), stats.truncnorm(-2, 2, 0, np.sqrt(2 / FAN_IN) / CUT)),
        (init.VarianceScaling(1, "fan_out", "uniform"), uniform(np.sqrt(3 / FAN_OUT))),
    ],
)
def test_distributions(kind, distribution):
    tvmops.set_seed(1)
    values = initializer(kind, SHAPE)
    assert (values.shape, values.dtype) == (SHAPE, tvmops.float32)
    assert stats.kstest(values.asnumpy().ravel(), distribution.cdf).pvalue > 1e-3


def test_patterns():
    assert initializer("ones", 2, tvmops.bfloat16).tolist() == [1, 1]
    assert initializer(3, [2], tvmops.int8).tolist() == initializer(init.Constant(3), 2).tolist() == [3, 3]
    assert initializer("identity", (2, 3)).tolist() == [[1, 0, 0], [0, 1, 0]]
    ones = np.argwhere(initializer(init.Dirac(2), (4, 3, 5)).asnumpy())
    assert ones.tolist() == [[0, 0, 2], [1, 1, 2], [2, 0, 2], [3, 1, 2]]
    assert ((initializer(init.Sparse(0.25), (10, 7)).asnumpy() == 0).sum(0) == 3).all()
    rows = initializer(init.Orthogonal(2), (3, 2, 4)).asnumpy().reshape(3, 8)
    np.testing.assert_allclose(rows @ rows.T, 4 * np.eye(3), atol=1e-5)


def test_other_ways_to_fill():
    class Counting(init.Initializer):
        def _initialize(self, arr):
            arr[:] = np.arange(len(arr))

    assert Tensor(shape=(3,), dtype=tvmops.int32, init=Counting()).init_data().tolist() == [0, 1, 2]
    weight = Parameter(initializer("ones", 2, tvmops.float16), "w")
    twin = weight.clone(Counting())
    assert (twin.tolist(), twin.dtype, weight.tolist()) == ([0, 1], tvmops.float16, [1, 1])
    assert initializer(weight, 2) is weight


def test_seed_repeats_a_sequence():
    runs = []
    for seed in (5, 5, 2**40):
        tvmops.set_seed(seed)
        runs.append([initializer("normal", 4).tolist() for _ in range(2)])
    assert runs[0] == runs[1] != runs[2] and runs[0][0] != runs[0][1] and tvmops.get_seed() == 2**40


@pytest.mark.parametrize(
    ("call", "kind", "match"),
    [
        (lambda: initializer("nomal", 2), ValueError, "no initializer is called 'nomal'"),
        (lambda: initializer([1], 2), TypeError, "got list"),
        (lambda: initializer("ones", (2, -1)), ValueError, "the shape is"),
        (lambda: initializer(Tensor([1]), 2), ValueError, r"has shape \(1,\)"),
        (lambda: initializer("he_normal", 2), ValueError, "2 or more axes"),
        (lambda: initializer(init.TruncatedNormal(a=1, b=0), 2), ValueError, "lower one first"),
        (lambda: Tensor([1], init=init.One()), ValueError, "a mix"),
        (lambda: tvmops.set_seed(-1), ValueError, "0 or more"),
        (lambda: tvmops.set_seed(1.5), TypeError, "an int"),
    ],
)
def test_errors(call, kind, match):
    with pytest.raises(kind, match=match):
        call()
