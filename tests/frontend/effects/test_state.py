"""Ordinary ways to depend on Python's state and to change it. Each must do what the uncompiled function does."""

import builtins
import collections
import contextlib
import copy
import dataclasses
import enum
import functools
import heapq
import io
import itertools
import logging
import math
import operator
import os
import queue
import random
import sys
import threading
import time
import types
import typing
from unittest import mock

import numpy as np
import numpy.random as npr
import pytest
import scipy.sparse
from sklearn.linear_model import LinearRegression

import tvmops
from tests.frontend.effects.comparing import assert_same_history
from tvmops import Parameter, Tensor, nn, ops

DOORS = ("jit", "cell", "numpy")
WARM, SLOW = {}, {}
calls = 0


def warm(most_traces, doors=DOORS):
    """A scenario that a plan can repeat, with how often its Python may run."""

    def add(scenario):
        WARM[scenario.__name__] = scenario, most_traces, doors

    return add


def slow(reason, doors=DOORS):
    def add(scenario):
        SLOW[scenario.__name__] = scenario, reason, doors

    return add


class Box:
    def __init__(self, **attributes):
        vars(self).update(attributes)


def twice_each(case, function, *changes):
    """Call it twice, then twice after each change."""
    compiled = case.compile(function)
    for change in (lambda: None, *changes):
        change()
        yield compiled(case.x(1)), compiled(case.x(2))


# Reads


@warm(3)
def properties_and_descriptors(case):
    class Doubled:
        def __get__(self, instance, owner):
            return 2 * instance.base

    class Settings:
        base, doubled = 1, Doubled()

        @property
        def total(self):
            return self.doubled + super().__hash__() * 0 + self.extra

        def __getattr__(self, name):
            return extras[name]

    settings, extras = Settings(), {"extra": 0}
    changes = lambda: setattr(Settings, "base", 3), lambda: extras.update(extra=5)
    yield from twice_each(case, lambda x: x * settings.total, *changes)


@warm(2)
def a_cached_settings_object(case):
    get = functools.cache(lambda name: Box(rate=2))
    yield from twice_each(case, lambda x: x * get("a").rate, lambda: setattr(get("a"), "rate", 3))


@warm(3)
def a_cached_property(case):
    class Lazy:
        base = 2

        @functools.cached_property
        def value(self):
            return self.base * 2

    lazy = Lazy()
    yield from twice_each(case, lambda x: x * lazy.value, lambda: setattr(lazy, "value", 7))


@warm(3)
def the_environment(case):
    os.environ.pop("EFFECTS_TEST", None)
    changes = lambda: os.environ.update(EFFECTS_TEST="4"), lambda: os.environ.update(EFFECTS_TEST="5")
    yield from twice_each(case, lambda x: x * int(os.environ.get("EFFECTS_TEST", 2)), *changes)
    del os.environ["EFFECTS_TEST"]


@warm(4)
def keys_that_come_and_go(case):
    options, flags = {}, set()

    def function(x):
        with contextlib.suppress(KeyError):
            x = x * options["k"]
        return x * (2 if "on" in flags else 3) * options.get("j", 1)

    yield from twice_each(case, function, lambda: options.update(k=5), lambda: flags.add("on"), options.clear)


@warm(4)
def nested_containers_through_builtins(case):
    table, rows = {"a": [1, 2], "b": [3]}, [[1, 2], [0, 5]]

    def function(x):
        total = sum(itertools.chain.from_iterable(table.values())) + sum(map(sum, (row for row in rows)))
        return x * (total + max(rows, key=lambda row: row)[1] + functools.reduce(operator.mul, rows[0]))

    changes = lambda: table["b"].append(4), lambda: rows[1].__setitem__(0, 9), rows.reverse
    yield from twice_each(case, function, *changes)


@warm(3)
def enums_dataclasses_and_named_tuples(case):
    Mode, Size = enum.Enum("Mode", "A B"), typing.NamedTuple("Size", [("rows", int)])

    @dataclasses.dataclass
    class Config:
        mode: Mode
        size: Size

        def __post_init__(self):
            self.area = self.size.rows**2

    config = Config(Mode.A, Size(2))

    def function(x):
        other = dataclasses.replace(config, size=Size(config.size.rows + 1))
        match config:
            case Config(mode=Mode.A):
                return x * other.area * math.floor(np.sqrt(np.arange(5).sum() + Mode.B.value))
        return x * len(f"{config}") * dataclasses.asdict(config)["size"].rows

    yield from twice_each(
        case, function, lambda: setattr(config, "size", Size(3)), lambda: setattr(config, "mode", Mode.B)
    )


@warm(3)
def attribute_getters_formats_and_copies(case):
    box = Box(inner=Box(k=2), j=1)

    def function(x):
        return x * (operator.attrgetter("inner.k")(box) + int("{0.j}".format(box)) + copy.deepcopy(box).j)  # noqa: UP030, UP032

    yield from twice_each(case, function, lambda: setattr(box.inner, "k", 3), lambda: setattr(box, "j", 4))


@warm(3)
def replaced_methods(case):
    class Gain:
        def __call__(self, x):
            return x * self.factor()

        def factor(self):
            return 2

    gain = Gain()
    changes = lambda: setattr(gain, "factor", lambda: 3), lambda: setattr(Gain, "__call__", lambda self, x: x * 9)
    yield from twice_each(case, lambda x: gain(x), *changes)


@warm(2)
def a_context_manager_and_a_generator(case):
    state = Box(scale=1, inside=2)

    @contextlib.contextmanager
    def scaled():
        before, state.scale = state.scale, state.inside
        yield
        state.scale = before

    def function(x):
        with scaled():
            return x * state.scale

    yield from twice_each(case, function, lambda: setattr(state, "inside", 3))
    yield state


@warm(2)
def thread_local_state(case):
    local = threading.local()
    local.k = 2
    yield from twice_each(case, lambda x: x * local.k, lambda: setattr(local, "k", 3))


@warm(2)
def part_of_a_large_array(case):
    table = np.ones((2000, 2), np.float32)
    changes = lambda: table.__setitem__(7, 5), lambda: table.__setitem__(3, 2)
    yield from twice_each(case, lambda x: x * table[3], *changes)


@warm(2)
def a_new_object_as_argument(case):
    function = case.compile(lambda x, box: x * box.k + box.offset)
    for number in range(4):
        yield function(case.x(1), Box(k=2, offset=case.x(number)))


@warm(2)
def a_large_dict_as_argument(case):
    settings, function = dict.fromkeys(range(30_000), 1), case.compile(lambda x, settings: x * settings[5])
    for number in range(5):
        settings[6] = number
        yield function(case.x(1), settings)


# Writes


@warm(1)
def counters(case):
    global calls
    calls, count, stats = 0, 0, collections.Counter()
    box, tally, cell = Box(n=0, time=0.0), {}, nn.Identity()
    tally["n"], stats["n"], cell.steps, slots = 0, 0, 0, [0, 0]

    def function(x):
        global calls
        nonlocal count
        calls += 1
        count = count + 2
        for _ in range(2):
            box.n += x.shape[0]
        box.time += 0.1
        tally["n"] = (tally.get("n", 0) + 1) % 3
        stats["n"] += 1
        cell.steps += 1
        slots[-1] -= 1
        return x * 2

    compiled = case.compile(function)
    for number in range(6):
        yield compiled(case.x(1)), calls, count, box, tally, stats, cell.steps, slots
        box.n = 0 if number == 3 else box.n


@warm(3)
def a_counter_that_is_also_read(case):
    box = Box(n=0, copy=0)

    def function(x):
        box.copy = box.n + 1
        box.n = (box.n + 1) % 3
        return x * box.copy

    compiled = case.compile(function)
    yield from ((compiled(case.x(1)), box) for _ in range(9))


@warm(6)
def a_decoder_that_is_reset(case):
    state = Box(kv=[case.x(0)] * 3, at=0)

    def function(v):
        state.kv[state.at] = v
        state.at += 1
        return sum(state.kv[: state.at])

    compiled = case.compile(function)
    for _ in range(4):
        state.at = 0
        yield [compiled(case.x(number)) for number in (1, 2, 4)], state.at


@warm(2)
def a_running_total_in_an_argument(case):
    def function(x, state):
        state["total"] = state["total"] + x

    compiled, state = case.compile(function), {"total": case.x(0)}
    yield from ((compiled(case.x(number), state), state) for number in range(5))


@warm(2)
def appends_to_captured_and_passed_lists(case):
    captured, recent, seen = [], collections.deque(maxlen=2), set()

    def function(x, log):
        y = x * 2
        captured.append({"y": y, "shape": tuple(x.shape), "pair": (y, [1])})
        log += [y]
        recent.append(y)
        seen.add("called")
        return y

    compiled, log = case.compile(function), []
    for number in range(12):
        y = compiled(case.x(number), log)
        yield y, captured, log, recent, seen, y is log[-1] is captured[-1]["y"]
        seen.clear()


@warm(4)
def a_dict_merged_in_place(case):
    table, news = {}, {"a": 1}
    yield from twice_each(case, lambda x: x + merged(table, news)["a"], lambda: news.update(a=news["a"] + 1))


def merged(table, news):
    table |= news
    return table


@warm(8)
def a_dict_whose_items_are_attributes(case):
    class Settings(dict):
        __getattr__, __setattr__ = dict.__getitem__, dict.__setitem__

    settings = Settings(scale=1, last=None)

    def function(x):
        settings.last = x * settings.scale

    for _ in twice_each(case, function, lambda: settings.update(scale=3)):
        yield dict(settings)


@warm(3)
def patched_builtins_and_modules(case):
    def function(x):
        import patched

        return x * patched.scale + offset  # noqa: F821

    def module(scale):
        made = types.ModuleType("patched")
        made.scale = scale
        return {"patched": made}

    with mock.patch.dict(sys.modules, module(1)), mock.patch.dict(vars(builtins), offset=1):
        changes = lambda: sys.modules.update(module(2)), lambda: vars(builtins).update(offset=5)
        yield from twice_each(case, function, *changes)


@warm(4)
def recurrent_state(case):
    class Recurrent:
        state = None

        def __call__(self, x):
            h, c = self.state or (x * 0, x * 0)
            self.state = h + x, c + h
            return self.state[1]

    net = Recurrent()
    compiled = case.compile(net)
    for number in range(10):
        yield compiled(case.x(number)), net.state
        net.state = None if number == 6 else net.state


@warm(2, ("jit", "cell"))
def a_table_made_on_first_use(case):
    class Rotary(nn.Cell):
        table = None

        def construct(self, x):
            if self.table is None:
                self.table = ops.cos(ops.arange(2).float() * 0)
            return x * self.table

    net = Rotary()
    yield from twice_each(case, net, lambda: setattr(net, "table", None))
    yield net.table


@warm(2, ("jit", "cell"))
def a_layer_made_on_first_use(case):
    class Lazy(nn.Cell):
        def construct(self, x):
            if not hasattr(self, "dense"):
                self.dense = nn.Dense(2, 2, weight_init="ones", bias_init="zeros")
            return self.dense(x)

    yield from twice_each(case, Lazy(), lambda: None)


@warm(1)
def objects_that_the_call_makes(case):
    class Slotted:
        __slots__ = ("value",)

    box = Box()

    def function(x):
        node, slotted = Box(value=x + 1, children=[]), Slotted()
        node.children.append(node)
        slotted.value, box.last, box.input = node, node, x
        box.scaled = lambda k: node.value * k
        return types.SimpleNamespace(node=node, slotted=slotted, order=collections.OrderedDict(a=x * 2))

    compiled = case.compile(function)
    for number in range(3):
        x = case.x(number)
        result = compiled(x)
        yield result, box, box.input is x, box.scaled(3)
        result.node.children.clear()


@warm(2)
def deletions_and_defaults(case):
    groups, cache, box = collections.defaultdict(list), {"old": 1}, Box(flag=1)

    def function(x):
        groups["a"].append(1)
        cache.setdefault("new", 2)
        cache.pop("old", None)
        box.flag = 2
        del box.flag
        return x * 2

    compiled = case.compile(function)
    yield from ((compiled(case.x(1)), groups, cache, box) for _ in range(4))


@warm(2)
def two_names_that_become_one_object(case):
    pair = Box(first=Box(k=1), second=Box(k=1))

    def function(x):
        pair.first.k = 5
        return x * pair.second.k

    def join():
        pair.first = pair.second = Box(k=1)

    yield from twice_each(case, function, join)


@warm(4)
def a_sliding_window(case):
    window = [case.x(0), case.x(0)]

    def function(x):
        window.append(x * 2)
        return window.pop(0) + x

    compiled = case.compile(function)
    yield from ((compiled(case.x(number)), window) for number in range(8))


@warm(2, ("numpy",))
def writes_to_a_captured_array(case):
    field, counts = np.zeros((2, 2), np.float32), np.zeros(2, int)

    def function(x):
        field[0] += x
        counts[1] += 1
        return field.sum()

    compiled = case.compile(function)
    yield from ((compiled(case.x(number)), field, counts) for number in range(6))


@warm(4, ("numpy",))
def a_changing_array_that_python_reads(case):
    switch = np.zeros(1)
    changes = lambda: switch.fill(1), lambda: switch.fill(0), lambda: switch.fill(1)
    yield from twice_each(case, lambda x: x * 2 if switch[0] else x * 3, *changes)


@warm(math.inf)
def an_error_that_the_function_handles(case):
    convert = Tensor if isinstance(case.x(0), Tensor) else np.array

    def function(x, index):
        try:
            return x[index]
        except IndexError:
            return x * 0

    compiled = case.compile(function)
    yield from (compiled(case.x(3), convert(index)) for index in ([0, 1], [0, 5], [1, 1]))


@warm(math.inf)
def errors_that_escape(case):
    convert, log = Tensor if isinstance(case.x(0), Tensor) else np.array, []

    def function(x, index, fails):
        log.append(x + 1)
        picked = x[index]
        log.append(picked)
        if fails:
            raise KeyError

    compiled = case.compile(function)
    for index, fails in ([0, 5], False), ([0, 1], False), ([0, 5], False), ([0, 1], True):
        with contextlib.suppress(IndexError, KeyError):
            compiled(case.x(3), convert(index), fails)
        yield log


# What no plan can repeat


@slow("draws random numbers")
def numpys_global_generator(case):
    np.random.seed(0)
    yield from twice_each(case, lambda x: x + npr.normal(size=2).astype(np.float32), lambda: None)


@slow("draws random numbers")
def pythons_generator(case):
    generator = random.Random(0)
    yield from twice_each(case, lambda x: x * generator.randint(1, 99), lambda: None)


@slow("reads a clock")
def a_clock(case):
    times = []
    yield from twice_each(case, lambda x: times.append(time.perf_counter()) or x * 2)
    yield len(set(times))


@slow("advances an iterator")
def an_iterator(case):
    numbers, kept = (number for number in range(9)), []
    yield from twice_each(case, lambda x: kept.append(x * next(numbers)), lambda: None)
    yield kept


@slow("uses a file")
def a_file(case):
    file = io.StringIO()
    yield from twice_each(case, lambda x: print("line", file=file) or x * 2)
    yield file.getvalue()


@slow("scipy.sparse")
def a_sparse_matrix(case):
    matrix = scipy.sparse.csr_matrix(np.eye(2, dtype=np.float32))
    yield from twice_each(case, lambda x: x * matrix.diagonal(), lambda: matrix.setdiag(3))


@slow("LinearRegression")
def a_fitted_model(case):
    model = LinearRegression().fit([[0], [1]], [0, 1])
    yield from twice_each(case, lambda x: x * round(model.coef_[0]), lambda: model.fit([[0], [1]], [0, 3]))


@slow("setitem")
def a_counter_that_unseen_code_resets(case):
    counts = [0]

    def function(x):
        counts[0] += 1
        operator.setitem(counts, slice(None), [5, 6])
        counts[0] += 1
        return x * counts[-1]

    yield from twice_each(case, function)
    yield counts


@slow("draws random numbers", ("numpy",))
def unseen_code_that_shuffles_and_keeps(case):
    generator, kept = np.random.default_rng(0), queue.SimpleQueue()

    def function(x):
        order, parts = x + np.arange(2), [x + 1, x + 2, x + 3]
        generator.shuffle(order), generator.shuffle(parts), kept.put((1, order * 2))
        return order, parts

    for result in twice_each(case, function, lambda: None):
        yield result, kept.get(), kept.get()


@slow("eval")
def evaluated_text(case):
    yield from twice_each(case, lambda x: eval("x * 2"), lambda: None)


@slow("nest too deeply")
def a_long_chain_of_new_objects(case):
    def function(x):
        link = [x + 1]
        for _ in range(3000):
            link = [link]
        return link

    for link, _ in twice_each(case, function, lambda: None):
        while isinstance(link, list):
            (link,) = link
        yield link


@slow("heappush")
def a_compiled_function_that_changes_a_list(case):
    heap = []
    yield from twice_each(case, lambda x: heapq.heappush(heap, 1) or x * len(heap), lambda: None)


@slow("writes to the array", ("jit", "cell"))
def an_array_that_a_function_of_tensors_writes(case):
    counts = np.zeros(2, np.float32)

    def function(x):
        np.add(counts, 1, out=counts)
        return x * counts

    yield from twice_each(case, function, lambda: counts.fill(0))


def cases(table):
    return [
        pytest.param(each, value, door, id=f"{name}-{door}")
        for name, (each, value, doors) in table.items()
        for door in doors
    ]


@pytest.mark.parametrize(("scenario", "most_traces", "door"), cases(WARM))
def test_what_is_accounted_for(scenario, most_traces, door, traces):
    assert_same_history(scenario, door)
    assert len(traces) <= most_traces


@pytest.mark.parametrize(("scenario", "reason", "door"), cases(SLOW))
def test_what_is_not_runs_python_and_warns_once(scenario, reason, door):
    with pytest.warns(RuntimeWarning, match=rf"(?s){reason}.*Python runs on every call.*test_state.py") as warnings:
        assert_same_history(scenario, door)
    assert len(warnings) == 1


def test_a_write_through_an_argument_shows_in_the_array_that_it_views():
    def scenario(case):
        field = np.zeros(4)

        def function(part):
            part += 1
            return field.sum()

        compiled = case.compile(function)
        yield from ((compiled(part), field) for part in (np.zeros(2), field[:2], field[1:3], np.zeros(2)))

    with pytest.warns(RuntimeWarning, match="overlaps another"):
        assert_same_history(scenario, "numpy")


def test_explain_lists_the_reason_and_changes_nothing():
    log = []
    report = tvmops.explain(lambda x: x * random.random(), Tensor([1.0]))
    assert report.unaccounted == report.to_dict()["unaccounted"]["reason"] == "draws random numbers"
    assert "Python runs on every call" in repr(report) and "x * random.random()" in repr(report)
    assert tvmops.explain(lambda x: log.append(x + 1), Tensor([1.0])).unaccounted is None
    assert log == []


def test_constant_prints_and_logs_happen_while_tracing(capsys, caplog):
    function = tvmops.jit(lambda x: print("traced", x.shape) or logging.getLogger("a").warning("%s", 1) or x + 1)
    for _ in range(3):
        function(Tensor([1.0]))
    assert capsys.readouterr().out == "traced (1,)\n"
    assert [record.filename for record in caplog.records] == ["test_state.py"]


def test_the_slow_path_is_left_when_the_state_no_longer_leads_there(traces):
    box = Box(is_noisy=True)
    function = tvmops.jit(lambda x: x * random.random() if box.is_noisy else x * 2)
    with pytest.warns(RuntimeWarning, match="random"):
        function(Tensor([1.0]))
    box.is_noisy = False
    assert [function(Tensor([1.0])).item() for _ in range(3)] == [2] * 3
    assert len(traces) == 2


def test_guards_cost_what_was_read():
    settings, weight = {str(number): [number] for number in range(30_000)}, Parameter([1.0])
    function = tvmops.jit(lambda x: x * settings["5"][0] * weight)
    function(Tensor([1.0]))
    ((variant,),) = function._compiled._variants.values()
    assert len(variant.guards.lines()) < 20


def test_functions_keep_their_code_and_other_threads_are_not_watched():
    seen, started, finished = [], threading.Event(), threading.Event()

    def helper(x):
        seen.append(threading.current_thread().name if x is None else "traced")
        return x

    code = helper.__code__
    other = threading.Thread(target=lambda: (started.wait(), helper(None), finished.set()), name="other")
    other.start()
    with pytest.warns(RuntimeWarning, match="threading"):
        tvmops.jit(lambda x: (helper(x), started.set(), finished.wait())[0] + 1)(Tensor([1.0]))
    other.join()
    assert seen == ["traced", "other"] and helper.__code__ is code
