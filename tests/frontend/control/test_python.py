"""Python's own loops and branches under `jit`, against the same functions in NumPy."""

import math
import signal
import sys
import warnings

import numpy as np
import pytest

import tvmops
from tests.frontend.control.checks import assert_same, check, is_compiled_whole
from tools.benchmarks.programs import load
from tvmops.frontend.calls import compiled

X = np.linspace(-1, 2, 12)


def with_exits(x, limit):
    total = 0.0
    for i in range(len(x)):
        if x[i] < 0:
            continue
        if total > limit[0]:
            break
        total += x[i]
    else:
        total = -total
    return total, i


def first_above(x, limit):
    for i, value in enumerate(x):
        for k in range(10):
            if value * k > limit[0]:
                return i * 100 + k
    return -1


def short_circuits(x, limit):
    i = 0
    while i < len(x) and not x[i] > limit[0]:
        i += 1
    return i, (x[i] if 0 <= i < len(x) else x[0])


def swaps_its_arguments(x, limit):
    old, new = x, np.zeros_like(x)
    while old.sum() < 40 * limit[0]:
        new[:] = old + 1
        old, new = new, old
    old[0] = -5
    return old, new


def drops_its_argument(x, limit):
    for _ in range(10):
        x += limit[0]
        x = x * 0.5
    return x


def may_keep_its_argument(x, limit):
    y = x
    while y[-1] > limit[0]:
        y = y - 1
    y[0] = 7
    return y


def picks_an_array(x, limit):
    other = x * 2
    chosen = x if limit[0] > 1 else other
    for i in range(len(x)):
        chosen[i] = i
    return other


class Particle:
    def __init__(self, position):
        self.position, self.time = position, 0.0

    def step(self):
        self.position = self.position * 0.9 + math.sin(self.time)
        self.time += 0.25


def steps_an_object(x, limit):
    particle, state = Particle(x), {"sum": 0, "pair": (1, x[0])}

    def advance():
        nonlocal count
        count += 2

    count = 0
    for _ in range(20):
        particle.step(), advance()
        state["sum"] = state["sum"] + particle.position[0] * limit[0]
        state["pair"] = state["pair"][0] * 3 % 7, state["pair"][1] + 1
    return particle.position, particle.time, state, count


def slices_by_the_counter(x, limit):
    y = x.copy()
    for i in range(-3, 15):
        y[i:] += x[:i].sum() * limit[0]
        y[i::-2] *= 0.5
        y[0] += len(x[2:i:3]) + np.sum(x[i : i + 4] ** 2) + (1.5, 2.5, 4.0)[i % 3]
    return y


def solves_in_each_step(x, limit):
    matrix = np.eye(12) * 3 + np.outer(x, x) * 0.1
    while np.abs(x).max() > 1e-3 * limit[0]:
        x = np.linalg.solve(matrix, x)
    return x


COMPILED = [with_exits, first_above, short_circuits, swaps_its_arguments, drops_its_argument, may_keep_its_argument]
COMPILED += [picks_an_array, steps_an_object, slices_by_the_counter, solves_in_each_step]


@pytest.mark.parametrize("function", COMPILED, ids=lambda function: function.__name__)
def test_it_is_compiled_and_right_on_every_path(function):
    check(function, *[(X, np.array([limit])) for limit in (0.4, 1.3, 1.6, 30.0)])
    assert is_compiled_whole(function, X, np.ones(1))


def grows_a_list(x):
    seen = [x[0]]
    for i in range(12):
        seen.append(seen[-1] + x[i])
    return seen


def shrinks(x):
    while len(x) > 1 and x[0] < 1:
        x = x[1:]
    return x


def changes_type(x):
    found = None
    for value in x:
        if value > 0.5 and found is None:
            found = value
    return found


def writes_through_two_names(x):
    y = x
    for _ in range(10):
        y += 1
        x[0] = y[1]
        y = y * 1
    return y


def reads_an_iterator(x):
    numbers = iter([1.0, 2.0] * 10)
    for _ in range(10):
        x = x * next(numbers)
    return x


def catches(x):
    total = 0.0
    for i in range(20):
        try:
            total += x[i]
        except IndexError:
            total -= 1
    return total


def outgrows_64_bits(x):
    seed = 1
    for i in range(12):
        seed = seed * 6364136223846793005 % 2**61
        x[i] = seed % 10
    return seed


@pytest.mark.parametrize(
    "function",
    [grows_a_list, shrinks, changes_type, writes_through_two_names, reads_an_iterator, catches, outgrows_64_bits],
    ids=lambda function: function.__name__,
)
def test_what_no_node_can_say_is_still_right(function):
    check(function, (X,), (X[::-1].copy(),))


def test_what_outlives_the_call_is_written_in_each_step():
    log = []

    def logged(x):
        for i in range(10):
            log.append(i)
            x = x + 1
        return x

    jitted = tvmops.jit(logged)
    assert jitted(X)[0] == jitted(X)[0] == 9 and log == [*range(10)] * 2


def fails(x, how):
    for i in range(12):
        x[i] = 100
        if i == 5 and how[0] == 1:
            raise KeyError(f"at step {i}")
        assert how[0] != 2 or i < 3, "too far"
        x[i] = x[i + how[1]] + 1 / (i - int(how[2]))


@pytest.mark.parametrize(
    ("how", "error"),
    [([1, 0, -1], KeyError), ([2, 0, -1], AssertionError), ([0, 4, -1], IndexError), ([0, 0, 7], ZeroDivisionError)],
)
def test_an_error_is_pythons_own_and_leaves_what_was_written_before(how, error):
    jitted = tvmops.jit(fails)
    for _ in range(2):  # first while it is traced, and then from a warm entry
        ours, plain = np.repeat(X, 2)[::2], X.copy()
        for function, x in ((jitted, ours), (fails, plain)):
            with pytest.raises(error):
                function(x, np.array(how))
        np.testing.assert_allclose(ours, plain)
        check(fails, (X, np.array([0, 0, -1])), jitted=jitted)


def decays(x, steps, rate):
    for _ in range(steps):
        x = x * rate + 1
    return x


def test_a_new_count_or_number_costs_no_trace(monkeypatch):
    jitted = tvmops.jit(decays)
    check(decays, (X, 10, 0.5), (X, 11, 0.25), jitted=jitted)
    monkeypatch.setattr(tvmops.frontend.tracing.trace.Trace, "__init__", None)
    check(decays, (X, 100_000, 0.75), (X, 1, 0.3), (X, 0, 2.0), jitted=jitted)


def attends(cache, query, position):
    cache[position] = query
    scores = cache[: position + 1] @ query
    weights = np.exp(scores - scores.max())
    return weights @ cache[: position + 1] / weights.sum()


def test_a_decoding_position_costs_no_trace(monkeypatch):
    jitted, cache = tvmops.jit(attends), np.random.default_rng(0).random((20, 12))
    check(attends, (cache, X, 0), (cache, X, 1), jitted=jitted)
    monkeypatch.setattr(tvmops.frontend.tracing.trace.Trace, "__init__", None)
    check(attends, *[(cache, X, position) for position in (2, 9, 19)], jitted=jitted)


def test_a_number_that_is_needed_as_a_size_is_fixed():
    def sized(x, count):
        result = np.zeros(count)
        for i in range(count):
            result[i] = x[i % 12]
        return result, type(count), f"{count:03}"

    check(sized, (X, 20), (X, 30), (X, 2))


@pytest.mark.parametrize("size", [3, 20_000])
def test_a_signal_stops_an_endless_loop(size):
    def endless(x):
        while x[0] > 0:
            x = x * 1.0
        return x

    def interrupt(*_):
        raise KeyboardInterrupt

    jitted, ones = tvmops.jit(endless), np.ones(size)
    assert jitted(-ones)[0] == -1
    before = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            jitted(ones)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert jitted(-ones)[0] == -1


def test_a_long_loop_that_cannot_be_compiled_is_left_to_numpy():
    calls = []

    def collects(x):
        calls.append(len(calls))
        sums = []
        for i in range(30_000):
            sums.append(x[i % 12] + i)
        return sums[-1]

    jitted = tvmops.jit(collects)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert jitted(X) == jitted(X) == X[29_999 % 12] + 29_999
    assert calls == [0, 1]
    (warning,) = caught
    assert "runs in NumPy" in str(warning.message) and "adds to or takes from a list" in str(warning.message)
    assert warning.lineno == collects.__code__.co_firstlineno + 3


def test_without_its_source_a_function_is_unrolled():
    scope = {}
    exec("def f(x):\n    for _ in range(10):\n        x = x + 1\n    return x", scope)
    check(scope["f"], (X,))
    assert not is_compiled_whole(scope["f"], X)


def test_a_file_that_has_changed_since_its_import_is_not_used(tmp_path, monkeypatch):
    source = "def f(x):\n    for _ in range(10):\n        x = x + {}\n    return x\n"
    (tmp_path / "edited.py").write_text(source.format(1))
    monkeypatch.syspath_prepend(tmp_path)
    function = __import__("edited").f
    del sys.modules["edited"]
    (tmp_path / "edited.py").write_text(source.format(2))
    assert tvmops.jit(function)(X)[0] == 9


def test_a_call_that_cannot_be_made_again_goes_on_in_numpy():
    def noisy(x, generator):
        kept, inner = {"x": x}, x[1:-1]
        x += generator.random()
        for _ in range(2500):
            inner *= 0.5
            kept["x"][2] += generator.random()
        return kept, inner.sum()

    with pytest.warns(RuntimeWarning, match="runs in NumPy.*draws random numbers"):
        jitted, ours, plain = tvmops.jit(noisy), np.random.default_rng(1), np.random.default_rng(1)
        for _ in range(2):
            x, y = X.copy(), X.copy()
            assert_same((jitted(x, ours), x), (noisy(y, plain), y))
    assert ours.random() == plain.random()


def test_a_function_of_numbers_makes_and_writes_its_own_arrays(traces):
    def diffused(size, steps):
        u = np.sin(np.linspace(0, 3, size))
        for _ in range(steps):
            u[1:-1] += 0.1 * (u[2:] - 2 * u[1:-1] + u[:-2])
        return u

    jitted = tvmops.jit(diffused)
    check(diffused, (20, 30), jitted=jitted)
    traces.clear()
    check(diffused, (20, 50_000), jitted=jitted)
    assert not traces


def test_large_arrays_change_places_without_a_copy():
    function, start = load()["heat_1d"].function, np.random.default_rng(0).random(6000)
    check(function, *[(start, steps) for steps in (9, 10, 11, 0)], jitted=(jitted := tvmops.jit(function)))
    with tvmops.profile() as profile:
        jitted(start, 50)
    assert max(kernel.calls for kernel in profile.kernels if kernel.ops == ["exchange of buffers"]) >= 50


def test_a_stream_of_one_shape_too_many_is_mostly_warm(monkeypatch, traces):
    monkeypatch.setattr(compiled, "_SIGNATURES_KEPT", 16)
    doubled = tvmops.jit(lambda x: x * 2)
    for size in [*range(20, 37)] * 10:
        doubled(np.ones(size))
    assert len(traces) < 17 + 40
