import numpy as np
import pytest
from scipy import stats

import tvmops
from tests import processes
from tests.modes import Wrapped
from tvmops import Tensor, nn, ops

COUNT = 200_000


@pytest.fixture(autouse=True)
def seed():
    tvmops.set_seed(3)


@pytest.mark.parametrize("dtype", [tvmops.float32, tvmops.float64])
def test_distributions(dtype):
    assert stats.kstest(ops.rand(COUNT, dtype=dtype).asnumpy(), "uniform").pvalue > 1e-3
    assert stats.kstest(ops.randn(COUNT, dtype=dtype).asnumpy(), "norm").pvalue > 1e-3


def test_halves_stay_below_one():
    assert ops.rand(COUNT, dtype=tvmops.float16).asnumpy().max() == 1 - 2**-11


@pytest.mark.parametrize(("low", "high"), [(-3, 4), (0, 7 * 2**40), (-(2**63), 2**63)])
def test_integers_fill_their_range(low, high):
    drawn = ops.randint(low, high, (COUNT,)).asnumpy()
    counts = np.histogram(drawn, 7, (float(low), float(high)))[0]
    assert counts.sum() == COUNT and drawn.max() < high and stats.chisquare(counts).pvalue > 1e-3


def test_neighbours_and_successive_draws_are_independent():
    first, second = (ops.rand(COUNT).asnumpy() for _ in range(2))
    for a, b in [(first, second), *((first[:-lag], first[lag:]) for lag in (1, 2, 256, 65536))]:
        assert stats.chisquare(np.histogram2d(a, b, 32)[0].ravel()).pvalue > 1e-4


def test_compiled_calls_draw_anew_and_obey_the_seed(mode):
    ones = Tensor(np.ones(999, np.float32))
    expected = [(ops.dropout(ops.dropout(ones)) + ops.rand(999)).tolist() for _ in range(3)]
    layers = nn.SequentialCell(nn.Dropout(p=0.5), nn.Dropout(0.5)).set_train()
    net = Wrapped(lambda x: layers(x) + ops.rand(999))
    for _ in range(2):
        tvmops.set_seed(3)
        assert [net(ones).tolist() for _ in range(3)] == expected
    assert expected[0] != expected[1]
    assert Wrapped(layers.set_train(False))(ones).tolist() == ones.tolist()


def test_seeded_primitives_have_sequences_of_their_own(mode):
    first, second = (Wrapped(ops.UniformReal(5)) for _ in range(2))
    drawn = [first((9,)).tolist(), first((9,)).tolist(), second((9,)).tolist()]
    assert drawn[0] == drawn[2] != drawn[1]


def test_the_gradient_uses_the_mask_of_the_forward_pass(mode):
    ones = Tensor(np.ones(99, np.float32))
    step = Wrapped(tvmops.value_and_grad(ops.dropout))
    (first, slope), (second, _) = step(ones), step(ones)
    assert first.tolist() == slope.tolist() != second.tolist()


FORKS = """
import os

dropout = tvmops.jit(nn.Dropout(p=0.5).set_train())

def draws():
    made = ops.rand(4), dropout(ops.ones(64)), nn.Dense(4, 4).weight, ops.rand(4, seed=5)
    return [hash(each.asnumpy().tobytes()) for each in made]

def in_a_child():
    read, write = os.pipe()
    if not os.fork():
        os.write(write, np.array(draws()).tobytes())
        os._exit(0)
    os.close(write)
    return np.frombuffer(os.read(read, 32), np.int64)

for seed in (lambda n: None), np.random.seed, tvmops.set_seed:
    seed(1)
    draws()
    print(*(len(set(each)) for each in zip(in_a_child(), in_a_child(), draws())))
"""


def test_forked_children_draw_their_own_values_unless_there_is_a_seed():
    assert processes.run(FORKS).splitlines() == ["3 3 3 1", "3 3 1 1", "1 1 1 1"]
