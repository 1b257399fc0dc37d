"""A number in Python's state that changes from call to call is an input of the plan."""

import math
import types

import numpy as np
import pytest

import tvmops
from tests.frontend.control.checks import assert_same, check
from tvmops import Tensor, nn, ops
from tvmops.numpy_code.by_value import IS_NUMPY_1

X = np.linspace(0.1, 1.2, 12)
TIME = 0.0


def in_an_attribute():
    state = types.SimpleNamespace(position=0, cache=np.zeros((40, 12)))

    def step(x):
        state.cache[state.position] = x * state.position
        state.position += 1
        return state.cache[: state.position].sum(0) / state.position

    return step, lambda: state.position


def in_a_dict():
    state = {"rate": 1.0, "calls": 3}

    def step(x):
        state["rate"] = state["rate"] * 0.9 + math.hypot(state["calls"], 1e-200) / 100
        state["calls"] += 2
        return x * state["rate"] if state["calls"] % 3 else x[state["calls"] % 12] - x

    return step, lambda: state


def in_a_list():
    state = [5]

    def step(x):
        state[0] = state[0] + len(x)
        return x + state[0], state[0]

    return step, lambda: state


def in_a_closure():
    count = 0

    def step(x):
        nonlocal count
        count += 1
        for _ in range(count):
            x = x * 0.5 + 1
        return x

    return step, lambda: count


def in_a_global():
    global TIME
    TIME = 0.0

    def step(x):
        global TIME
        TIME += 0.25
        return np.sin(x + TIME)

    return step, lambda: TIME


def with_a_test_before_a_write():
    state = types.SimpleNamespace(count=0, rounds=0)

    def step(x):
        state.count += 1
        if state.count % 4 == 0:
            state.rounds += 1
            return x[:3] * state.count
        return x + state.count

    return step, lambda: vars(state)


def run(make, compiled, calls=30):
    step, state = make()
    step = compiled(step)
    return [step(X) for _ in range(calls)], state()


@pytest.mark.parametrize(
    "make", [in_an_attribute, in_a_dict, in_a_list, in_a_closure, in_a_global, with_a_test_before_a_write]
)
def test_it_costs_no_trace(make, traces):
    assert_same(run(make, tvmops.jit), run(make, lambda step: step))
    assert len(traces) <= 4


def test_a_cell_counts_its_position(graph_mode, traces):
    class Decoder(nn.Cell):
        def __init__(self):
            super().__init__()
            self.position, self.cache = 0, tvmops.Parameter(ops.zeros((20, 3)))

        def construct(self, x):
            self.cache[self.position] = x
            self.position += 1
            return self.cache.sum(0) / self.position

    net, rows = Decoder(), np.random.default_rng(0).random((20, 3), np.float32)
    for count, row in enumerate(rows, 1):
        np.testing.assert_allclose(net(Tensor(row)).asnumpy(), rows[:count].mean(0), 1e-5)
    assert len(traces) == 2
    with pytest.raises(IndexError, match="20"):
        net(Tensor(rows[0]))
    assert type(net.position) is int and net.position == 20


@pytest.mark.parametrize("use", [np.ones, lambda count: len(str(count)), lambda count: [1, 2, 3, 4][:count][-1]])
def test_it_is_a_constant_again_where_its_value_is_needed(use):
    def make():
        state = types.SimpleNamespace(count=8)

        def step(x):
            state.count += 1
            return x * np.sum(use(state.count))

        return step, lambda: state.count

    assert_same(run(make, tvmops.jit, 5), run(make, lambda step: step, 5))


def test_it_may_change_its_sign_size_and_type():
    state = types.SimpleNamespace()

    def function(x):
        return x * state.number, state.number // 2

    jitted = tvmops.jit(function)
    for state.number in (1, 2, -3, 2.5, 1 << 40, 7, True, 0, 4):
        assert_same(jitted(X), function(X))


def with_a_numpy_scalar():
    state = types.SimpleNamespace(time=np.float64(0))

    def step(x):
        state.time += 0.1 / x.max()
        return x * np.cos(state.time)

    return step, lambda: state.time


def test_a_numpy_scalar_in_the_state_costs_no_trace(traces):
    assert_same(run(with_a_numpy_scalar, tvmops.jit), run(with_a_numpy_scalar, lambda step: step))
    assert len(traces) == 2


@pytest.mark.parametrize("kind", [np.float64, np.float32, np.int64])
def test_a_numpy_scalar_argument_costs_no_trace(kind, traces):
    def function(x, t):
        return (x * t if t > 5 else x - t), t

    check(function, *[(X.astype(np.float16), kind(t)) for t in range(12)])
    assert len(traces) == 2 or (IS_NUMPY_1 and kind is np.int64)  # whose value decides the dtype


@pytest.mark.parametrize("use", [math.sin, lambda t: np.linspace(0, t, 12), lambda t: np.ones(int(t)).sum(), np.i0])
def test_a_numpy_scalar_whose_value_is_needed_keeps_its_plans(use, traces):
    def function(x, t):
        return x * use(t)

    check(function, *(calls := [(X, np.float64(t)) for t in (1, 2, 3)]), jitted=(jitted := tvmops.jit(function)))
    traces.clear()
    check(function, *calls, jitted=jitted)
    assert not traces


def test_a_branch_that_python_takes_on_an_argument_is_guarded(traces):
    def function(x, step, scale):
        return x[:2] * step if step % 3 == 1 and step * scale > 2 else x + step

    check(function, *[(X, step, 0.1 + step % 2) for step in range(30)])
    assert len(traces) <= 4


def test_a_value_that_follows_from_varying_numbers_alone_keeps_its_plans(traces):
    def function(x, count):
        total = 0
        for number in range(count):
            total += number % 2
        return x[: len(str(total))]

    check(function, *(calls := [(X, count) for count in (300, 10, 12)]), jitted=(jitted := tvmops.jit(function)))
    traces.clear()
    check(function, *calls, jitted=jitted)
    assert not traces
