"""Sizes that change: one trace serves them, and Python still gets its own answers."""

import contextlib
import functools
import json
import math
import threading

import numpy as np
import pytest
from scipy import special

import tvmops
from tests.modes import Wrapped
from tests.numpy_values import assert_alike
from tvmops import Tensor, nn, ops
from tvmops.compiler import pipeline, sized_plans

LENGTHS = 20, 21, 22, 33, 27, 40, 32, 25, 38, 24


def sample(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape)


@pytest.fixture
def compiles(monkeypatch):
    """A list that grows by one whenever a graph is compiled for fixed sizes."""
    made, make = [], pipeline.plan_for
    monkeypatch.setattr(sized_plans, "plan_for", lambda *args: made.append(1) or make(*args))
    return made


def check(function, reference=None, sizes=LENGTHS, wrap=Tensor):
    jitted = tvmops.jit(function)
    for size in sizes:
        x = sample(size, 4)
        ours, theirs = jitted(wrap(x.copy())), (reference or function)(x)
        for first, second in zip(*([*each] if type(each) is tuple else [each] for each in (ours, theirs)), strict=True):
            if isinstance(first, Tensor | np.ndarray | np.generic):
                compare = np.testing.assert_allclose if isinstance(first, Tensor) else assert_alike
                compare(np.asarray(first), second, 1e-9, 1e-12)
            else:
                assert repr(first) == repr(second)


class Attention(nn.Cell):
    def __init__(self):
        super().__init__()
        self.table, self.weight = (
            tvmops.Parameter(sample(64, 64), "table"),
            tvmops.Parameter(sample(64, 64) / 8, "weight"),
        )

    def construct(self, x):
        batch, length, width = x.shape
        heads = ((x + self.table[:length]) @ self.weight).reshape(batch, length, 2, -1).swapaxes(1, 2)
        scores = ops.masked_fill(
            heads @ heads.swapaxes(2, 3) / 8, ops.arange(length)[:, None] < ops.arange(length), -1e9
        )
        return (ops.softmax(scores) @ heads).swapaxes(1, 2).reshape(batch, length, width).mean(1)


def attended(x, weight):
    batch, length, width = x.shape
    heads = ((x + sample(64, 64)[:length]) @ weight).reshape(batch, length, 2, -1).swapaxes(1, 2)
    scores = np.where(np.tri(length, dtype=bool), heads @ heads.swapaxes(2, 3) / 8, -1e9)
    return (special.softmax(scores, -1) @ heads).swapaxes(1, 2).reshape(batch, length, width).mean(1)


@pytest.mark.parametrize("prepare", [lambda net: net, tvmops.freeze], ids=["plain", "frozen"])
def test_two_traces_serve_every_length(prepare, graph_mode, device, traces, compiles):
    net = prepare(Attention())
    for length in LENGTHS:
        x = sample(2, length, 64)
        np.testing.assert_allclose(net(Tensor(x)).asnumpy(), attended(x, sample(64, 64) / 8), 1e-9, 1e-12)
    assert (len(traces), compiles) == (2, [])


def test_a_training_step(graph_mode, traces, compiles):
    net = Attention()
    step, weight = nn.TrainOneStepCell(Wrapped(lambda x: net(x).sum()), nn.SGD([net.weight], 0.01)), sample(64, 64) / 8
    for batch, length in zip((2, 3, 2, 4, 3), LENGTHS):
        x, direction = sample(batch, length, 64), sample(64, 64) * 1e-6
        step(Tensor(x))
        slope = (attended(x, weight + direction) - attended(x, weight - direction)).sum() / 2
        before, weight = weight, net.weight.asnumpy().copy()
        assert ((before - weight) * direction).sum() == pytest.approx(0.01 * slope, 1e-4)
    assert (len(traces), compiles) == (2, [])


PROGRAMS = {
    "arithmetic": lambda x: (x / len(x) + math.sqrt(x.shape[0]) * x.size**-0.5, len(x) // 3, len(x) / 7, -len(x)),
    "shapes": lambda x: (x + 1, x.shape, [x.shape[0], {"size": x.size}], isinstance(x.shape[0], int), type(len(x))),
    "slices": lambda x: x[1:] - x[:-1] + x[len(x) // 2] + x[-3:].sum() + x[::2].sum() + x[:100].sum(),
    "reshapes": lambda x: x.reshape(2, -1).T.reshape(len(x), 4) * x.T.ravel().reshape(-1, 4),
    "a loop": lambda x: sum_of_rows(x),
}


def sum_of_rows(x):
    total = x[0] * 0
    for row in range(len(x) - 1, 0, -1):
        total = total / 2 + x[row] * x[row - 1]
    return total


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("wrap", [Tensor, np.asarray])
def test_sizes_as_numbers(name, wrap, traces, compiles):
    check(PROGRAMS[name], wrap=wrap)
    assert (len(traces), compiles) == (2, [])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.zeros(x.shape) + np.arange(len(x))[:, None] + np.eye(len(x)) @ x / np.sqrt(len(x)),
        lambda x: np.where(x > 0, len(x), x) + np.full((len(x), 1), len(x)) + np.clip(x, 0, len(x)),
        lambda x: np.concatenate([x, x[:3]]).std(0, ddof=1) + np.tensordot(x, x, (0, 0)).diagonal(),
        lambda x: np.linalg.solve(x @ x.T + np.identity(len(x)), x) + np.fft.fft(x, axis=1).real,
    ],
)
def test_numpy_functions(function, traces, compiles):
    check(function, wrap=np.asarray)
    assert (len(traces), compiles) == (2, [])


def test_a_branch_gets_a_plan_for_each_side(traces):
    check(lambda x: x + 1 if len(x) > 30 else x * 2 if x.shape[0] != 27 else -x)
    assert len(traces) <= 5


TABLE = {size: size % 5 for size in range(30)}


def swallowing(x):
    try:
        return x * TABLE[len(x)]
    except:  # noqa: E722
        return x - 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * TABLE.get(len(x), 9),
        lambda x: x * (x.shape in {(22, 4), (40, 4)}),
        lambda x: (x * 2, f"{len(x):03d} {x.shape}", json.dumps(x.shape), slice(len(x)), range(len(x))),
        lambda x: x * [1, 2, 3][len(x) % 3] + len([0] * len(x)),
        lambda x: x * functools.cache(lambda size: size % 7)(len(x)),
        lambda x: x * sum(1 for _ in x),
        swallowing,
    ],
)
@pytest.mark.filterwarnings("ignore:.*its Python runs")
def test_python_that_needs_the_value(function):
    check(function)


def test_sizes_of_0_and_1_and_sizes_that_were_equal():
    add = tvmops.jit(lambda x, y: x + y.T)
    for rows, columns in (3, 3), (4, 4), (5, 5), (5, 6), (7, 2), (1, 4), (0, 3), (2, 1), (9, 9):
        for x, y in (sample(rows, columns), sample(columns, rows)), (sample(rows, columns), sample(1, rows)):
            np.testing.assert_array_equal(add(x, y), x + y.T)
    with pytest.raises(ValueError, match=r"\(7, 2\) and \(8, 2\) do not broadcast"):
        add(sample(7, 2), sample(2, 8))


def test_sizes_that_depend_on_each_other(traces, compiles):
    joined = tvmops.jit(lambda past, new, mask: (np.concatenate([past, new]) * mask).reshape(-1, 2).sum(0))
    for past, new in (10, 4), (13, 5), (20, 6), (11, 3), (7, 31), (50, 2):
        arrays = sample(past), sample(new), sample(past + new)
        np.testing.assert_allclose(joined(*arrays), joined.__wrapped__(*arrays))
    assert len(traces) <= 4 and not compiles


def test_a_cache_that_grows(graph_mode, traces):
    class Decoder(nn.Cell):
        def __init__(self):
            super().__init__()
            self.keys, self.seen = ops.zeros((2, 4), tvmops.float64), []

        def construct(self, x):
            self.keys = ops.concat([self.keys, x])
            self.seen.append(self.keys.shape[0])
            return self.keys.mean(0)

    net, rows = Decoder(), sample(60, 4)
    for step in range(60):
        np.testing.assert_allclose(net(Tensor(rows[step : step + 1])).asnumpy(), rows[: step + 1].sum(0) / (step + 3))
    assert repr(net.seen) == repr([*range(3, 63)]) and len(traces) <= 4


def test_an_int_that_is_used_as_a_size(traces):
    head, x = tvmops.jit(lambda x, count: x[:count].sum(0) + ops.ones((count, 4), x.dtype)), sample(60, 4)
    for count in (*range(50), 70, -3 % 7):
        np.testing.assert_allclose(head(Tensor(x), count).asnumpy(), x[:count].sum(0) + np.ones((count, 4)))
    assert len(traces) <= 8


def test_what_cannot_be_taken_back_happens_once(capsys):
    @tvmops.jit
    def noisy(x):
        if len(x) > 30:
            print(len(x))
        return x + 1

    for size in 20, 21, 22, 33, 23, 40:
        noisy(sample(size))
    assert capsys.readouterr().out.split() == ["33", "40"]


def test_errors_and_profiles_have_the_sizes_of_their_call():
    take = tvmops.jit(lambda x, at: x[at] * x)
    for size in 10, 11, 12:
        take(sample(size), np.array(3))
    with pytest.raises(IndexError, match="index 13 is out of range for an axis of size 13"):
        take(sample(13), np.array(13))
    with tvmops.profile() as profile:
        take(sample(14), np.array(3))
    assert [kernel.results for kernel in profile.kernels] == [["Float64[14]"]]


def test_threads_meet_new_sizes_together():
    function, failures = tvmops.jit(lambda x: (x - x.mean()) * len(x)), []

    def work(sizes):
        for x in map(sample, sizes):
            with contextlib.suppress(AssertionError):
                np.testing.assert_allclose(function(x), (x - x.mean()) * len(x), atol=1e-9)
                continue
            failures.append(len(x))

    threads = [threading.Thread(target=work, args=(range(first, 400, 3),)) for first in range(2, 6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not failures


@pytest.mark.parametrize("prepare", [lambda net: net, tvmops.freeze], ids=["plain", "frozen"])
def test_images_of_any_size(prepare, graph_mode, traces):
    torch = pytest.importorskip("torch")
    convolution = nn.Conv2d(3, 8, 3, 2, "pad", 1, weight_init=Tensor(sample(8, 3, 3, 3), tvmops.float32))
    net = prepare(nn.SequentialCell(convolution, nn.ReLU(), nn.MaxPool2d(2, 2), nn.AdaptiveAvgPool2d(1)))
    for shape in (2, 3, 20, 24), (3, 3, 30, 26), (4, 3, 31, 33), (2, 3, 45, 28), (5, 3, 27, 27), (3, 3, 36, 41):
        x = sample(*shape)
        wanted = torch.conv2d(torch.tensor(x), torch.tensor(sample(8, 3, 3, 3)), None, 2, 1).relu()
        wanted = torch.max_pool2d(wanted, 2).mean((2, 3), True)
        np.testing.assert_allclose(net(Tensor(x, tvmops.float32)).asnumpy(), wanted, 1e-4)
    assert len(traces) == 2


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.sum(0),
        lambda x: x.T @ x,
        lambda x: ops.softmax(x @ x.T * 0.1) @ x,
    ],
)
def test_no_bit_depends_on_the_sizes_that_came_first(function):
    shared = tvmops.jit(function)
    for rows in 300, 290, 204, 111, 700, 150, 520:
        x = Tensor(sample(rows, 384), tvmops.float32)
        np.testing.assert_array_equal(shared(x).asnumpy(), tvmops.jit(lambda x: function(x))(x).asnumpy())
