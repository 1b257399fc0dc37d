"""Each distribution against SciPy's, under a fixed seed."""

import numpy as np
import pytest
from scipy import stats

import tvmops
from tvmops import Tensor, ops

COUNT = 4000
SHAPE = (COUNT,)
WEIGHTS = np.float32([1, 0, 3, 4])
SHARES = stats.rv_discrete(values=(range(4), WEIGHTS / 8))


def blank():
    return ops.zeros(SHAPE)


CONTINUOUS = {
    "laplace": (lambda: ops.laplace(SHAPE, Tensor(1.0), Tensor(2.0)), stats.laplace(1, 2)),
    "standard_laplace": (lambda: ops.standard_laplace(SHAPE), stats.laplace()),
    "StandardLaplace": (lambda: ops.StandardLaplace(3)(SHAPE), stats.laplace()),
    "gamma": (lambda: ops.gamma(SHAPE, Tensor(3.0), Tensor(2.0)), stats.gamma(3, scale=0.5)),
    "Gamma": (lambda: ops.Gamma()(SHAPE, Tensor(0.3), Tensor(1.0)), stats.gamma(0.3)),
    "random_gamma": (lambda: ops.random_gamma(Tensor(SHAPE), Tensor([70.0])), stats.gamma(70)),
    "RandomGamma": (lambda: ops.RandomGamma()(SHAPE, Tensor([1.0])), stats.expon()),
    "Cauchy": (lambda: ops.Cauchy([COUNT], 1.0, 2.0)(), stats.cauchy(1, 2)),
    "cauchy": (lambda: blank().cauchy(), stats.cauchy()),
    "log_normal": (lambda: blank().log_normal(0.0, 0.5), stats.lognorm(0.5)),
    "LogNormalReverse": (lambda: ops.LogNormalReverse(0.0, 0.5)(blank()), stats.lognorm(0.5)),
    "TruncatedNormal": (lambda: ops.TruncatedNormal()(SHAPE), stats.truncnorm(-2, 2)),
    "uniform": (lambda: blank().uniform(2.0, 5.0, tvmops.Generator().manual_seed(1)), stats.uniform(2, 3)),
    "uniform_": (lambda: blank().uniform_(2.0, 5.0), stats.uniform(2, 3)),
    "normal_": (lambda: blank().normal_(1.0, 2.0), stats.norm(1, 2)),
    "exponential_": (lambda: blank().exponential_(4.0), stats.expon(scale=0.25)),
}
DISCRETE = {
    "poisson": (lambda: ops.poisson(SHAPE, Tensor(2.5)), stats.poisson(2.5)),
    "Poisson": (lambda: ops.Poisson()(SHAPE, Tensor(300.0)), stats.poisson(300)),
    "random_poisson": (lambda: ops.random_poisson(SHAPE, Tensor([12.0])), stats.poisson(12)),
    "RandomPoisson": (lambda: ops.RandomPoisson()(SHAPE, Tensor([0.2])), stats.poisson(0.2)),
    "Bernoulli": (lambda: ops.Bernoulli()(blank(), 0.3), stats.bernoulli(0.3)),
    "bernoulli_": (lambda: blank().bernoulli_(0.3), stats.bernoulli(0.3)),
    "multinomial": (lambda: Tensor(WEIGHTS, tvmops.int64).multinomial(COUNT), SHARES),
    "Multinomial": (lambda: ops.Multinomial()(Tensor(WEIGHTS), COUNT), SHARES),
    "multinomial_with_replacement": (
        lambda: ops.multinomial_with_replacement(Tensor(WEIGHTS), 2, 5, COUNT, True),
        SHARES,
    ),
    "MultinomialWithReplacement": (lambda: ops.MultinomialWithReplacement(COUNT, True)(Tensor(WEIGHTS), 2, 5), SHARES),
    "random_categorical": (lambda: Tensor(WEIGHTS[None]).log().random_categorical(COUNT), SHARES),
    "RandomCategorical": (lambda: ops.RandomCategorical()(Tensor(WEIGHTS[None]).log(), COUNT, 4), SHARES),
    "the first of draws without replacement": (
        lambda: ops.multinomial(Tensor(np.tile(WEIGHTS, (COUNT, 1))), 3, False)[:, 0],
        SHARES,
    ),
}


@pytest.fixture(autouse=True)
def seeded():
    tvmops.set_seed(1)


@pytest.mark.parametrize("name", CONTINUOUS)
def test_continuous(name):
    draw, distribution = CONTINUOUS[name]
    assert stats.kstest(draw().asnumpy().reshape(COUNT), distribution.cdf).pvalue > 1e-3


@pytest.mark.parametrize("name", DISCRETE)
def test_discrete(name):
    draw, distribution = DISCRETE[name]
    values, counts = np.unique(draw().asnumpy().reshape(COUNT), return_counts=True)
    assert distribution.pmf(values).all()
    assert abs(counts.cumsum() / COUNT - distribution.cdf(values)).max() < 2 / COUNT**0.5


@pytest.mark.parametrize(
    "draw",
    [
        lambda: ops.randperm(50),
        lambda: ops.RandpermV2()(50),
        lambda: ops.Randperm(53)(50)[:50],
        lambda: ops.shuffle(ops.arange(50)),
        lambda: ops.RandomShuffle()(ops.arange(50)),
    ],
)
def test_a_compiled_permutation_differs_in_each_call(draw):
    compiled = tvmops.jit(draw)
    first, second = compiled().tolist(), compiled().tolist()
    assert sorted(first) == sorted(second) == list(range(50)) and first != second


def test_a_choice_takes_different_true_elements():
    mask = Tensor(np.eye(3, dtype=bool))
    for places, is_filled in ops.choice_with_mask(mask, 5), ops.RandomChoiceWithMask(5)(mask):
        assert is_filled.tolist() == [True] * 3 + [False] * 2
        assert sorted(places[:3].tolist()) == [[0, 0], [1, 1], [2, 2]]


@pytest.mark.parametrize("weights", [[1, -1], [0, 0], [1, np.nan]])
def test_weights_must_be_probabilities(weights, mode):
    with pytest.raises(ValueError, match="Pass probabilities"):
        tvmops.jit(lambda x: ops.multinomial(x, 1))(Tensor(weights, tvmops.float32))
