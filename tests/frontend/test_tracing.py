import array
import collections
import contextvars
import copy
import dataclasses
import functools
import gc
import types
import weakref

import numpy as np
import pytest

import tvmops
from tests.modes import Wrapped
from tvmops import Parameter, Tensor, nn, ops
from tvmops.frontend.tracing import trace

FACTOR = 2
Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass
class Record:
    value: object
    label: str


def vector(*values):
    return Tensor(np.array(values, np.float32))


class Scale(nn.Cell):
    bias = 0

    def __init__(self):
        super().__init__()
        self.k, self.log = 2, []

    @property
    def factor(self):
        return self.k + self.training

    def construct(self, x):
        return x * self.factor + self.bias


class Counter(nn.Cell):
    def __init__(self):
        super().__init__()
        self.total = Parameter(vector(0, 10))

    def construct(self, x):
        before = self.total * 1
        self.total += x
        self.total = self.total * 2
        return before, self.total


def test_keywords_and_nested_results(mode):
    def function(x, *, pair, record):
        return {"sum": [x + pair.first, None], "pair": Pair(x, 3), "record": Record(record.value * x, record.label)}

    net = Wrapped(function)
    for number in (1, 2):
        result = net(vector(number, 0), pair=Pair(vector(5, 5), "a"), record=Record(vector(7, 7), "b"))
        assert (result["sum"][0].tolist(), result["sum"][1]) == ([5 + number, 5], None)
        assert (result["pair"].first.tolist(), result["pair"].second) == ([number, 0], 3)
        assert (result["record"].value.tolist(), result["record"].label) == ([7 * number, 0], "b")


def test_warm_calls_do_not_trace(graph_mode, traces):
    net = Scale()
    for number in range(6):
        net.set_train(number % 2 == 1).log.append(number)
        assert net(vector(1, number)).tolist()[0] == 2 + number % 2
    assert len(traces) == 2


def test_changed_attributes_take_effect(mode, monkeypatch):
    net, x = Wrapped(Scale()), vector(1, 2)
    assert net(x).tolist() == [2, 4]
    net.function.k = 3
    assert net(x).tolist() == [3, 6]
    monkeypatch.setattr(Scale, "bias", 1)
    assert net(x).tolist() == [4, 7]
    net.function.bias = 2
    assert net(x).tolist() == [5, 8]
    net.set_train()
    assert net(x).tolist() == [6, 10]


def scaled_by_global(x):
    return x * FACTOR


def test_changed_globals_and_closures_take_effect(mode, monkeypatch):
    offset, array, settings, tensor = 0, np.zeros(2, np.float32), {"inner": [types.SimpleNamespace(k=0)]}, vector(0, 0)
    helpers = [functools.partial(scaled_by_global)]
    net, x = Wrapped(lambda x: helpers[0](x) + offset + array + settings["inner"][0].k + tensor), vector(1, 2)
    assert net(x).tolist() == [2, 4]
    monkeypatch.setitem(globals(), "FACTOR", 3)
    assert net(x).tolist() == [3, 6]
    offset = 1
    assert net(x).tolist() == [4, 7]
    array[0] = 10
    assert net(x).tolist() == [14, 7]
    settings["inner"][0].k = 100
    assert net(x).tolist() == [114, 107]
    tensor.asnumpy()[1] = 1000
    assert net(x).tolist() == [114, 1107]
    helpers[0] = ops.neg
    assert net(x).tolist() == [110, 1099]


def test_changed_defaults_and_hidden_builtins_take_effect(mode, monkeypatch):
    def function(x, k=1):
        return x * k * abs(-2)

    net = Wrapped(function)
    assert net(vector(1, 2)).tolist() == [2, 4]
    function.__defaults__ = (3,)
    assert net(vector(1, 2)).tolist() == [6, 12]
    monkeypatch.setitem(globals(), "abs", lambda value: value)
    assert net(vector(1, 2)).tolist() == [-6, -12]


def test_loop_on_a_counter_is_unrolled_with_a_few_kernels(graph_mode, traces):
    def function(x):
        count = Tensor(0)
        while count < 40:
            count, x = count + 1, x + 1
        return x

    net, before = Wrapped(function), sum(tvmops.cache.stats())
    assert [net(vector(0, 1)).tolist() for _ in range(2)] == [[40, 41]] * 2
    assert len(traces) == 1 and sum(tvmops.cache.stats()) - before <= 4


def test_cell_that_changes_itself_stays_right_and_warns_once(graph_mode):
    class Stepper(nn.Cell):
        step = 0

        def construct(self, x):
            self.step += 1
            return x * ops.ones(self.step).sum()

    net = Stepper()
    with pytest.warns(RuntimeWarning, match="Stepper.step keeps changing") as warnings:
        assert [net(vector(1, 1)).tolist()[0] for _ in range(20)] == list(range(1, 21))
    assert len(warnings) == 1


def test_branches_and_loops_on_values(mode):
    calls, steps = [], Parameter(0.0)

    def halve(x):
        calls.append(1)
        while x.sum() > 1:
            x = x / 2
            ops.assign_add(steps, 1)
        return x if steps > 3 else -x

    net = Wrapped(halve)
    assert [net(vector(3, 1)).tolist() for _ in range(2)] == [[-0.75, -0.25], [0.75, 0.25]]
    assert (len(calls), float(steps)) == (2, 4)


def test_assignments_follow_program_order(mode):
    net = Counter()
    results = [net(vector(1, 1)) for _ in range(3)]
    assert [before.tolist() for before, _ in results] == [[0, 10], [2, 22], [6, 46]]
    assert net.total.tolist() == results[-1][1].tolist() == [14, 94]


def test_swapping_two_parameters(mode):
    first, second = Parameter(vector(1, 2)), Parameter(vector(3, 4))

    def swap():
        kept = first * 1
        ops.assign(first, second)
        ops.assign(second, kept)

    Wrapped(swap)()
    assert (first.tolist(), second.tolist()) == ([3, 4], [1, 2])


def test_aliased_arguments(mode):
    def function(target, other):
        ops.assign_add(target, 1)
        return other + captured

    net = Wrapped(function)
    for _ in range(2):
        captured = x = vector(0, 0)
        y = vector(10, 10)
        calls = [(y, vector(5, 5)), (y, y), (x, y), (x, x), (y, vector(5, 5))]
        assert [net(*arguments).tolist()[0] for arguments in calls] == [5, 12, 13, 4, 7]


def test_argument_that_was_a_captured_tensor_when_traced(graph_mode):
    captured = vector(1, 1)
    net = Wrapped(lambda x: x - captured)
    assert (net(captured).tolist(), net(vector(5, 6)).tolist()) == ([0, 0], [4, 5])


def test_results_own_their_memory(graph_mode):
    x = vector(1, 2)
    net = Wrapped(lambda x: (x, x, Tensor([5.0, 6.0])))
    for _ in range(2):
        results = net(x)
        assert [result.tolist() for result in results] == [[1, 2], [1, 2], [5, 6]]
        for result in results:
            result.asnumpy()[:] = 0


def test_tensor_made_in_construct_starts_afresh(mode):
    def function(x):
        total = Tensor([1.0, 1.0])
        ops.assign_add(total, x)
        return total

    net = Wrapped(function)
    assert [net(vector(1, 2)).tolist() for _ in range(3)] == [[2, 3]] * 3


def test_stored_tensors_have_values(graph_mode, traces):
    kept = []
    net = Wrapped(lambda x: kept.extend([x + 1, Tensor([7.0])]))
    net(vector(1, 2)), net(vector(3, 4))
    assert [tensor.tolist() for tensor in kept] == [[2, 3], [7], [4, 5], [7]]
    assert len(traces) == 1 and kept[1] is not kept[3]


def test_a_tensor_for_one_example_has_no_value_outside_vmap(graph_mode):
    kept = []
    with pytest.warns(RuntimeWarning, match="keeps or returns a new Tensor"):
        Wrapped(tvmops.vmap(lambda x: kept.append(x + 1) or x))(vector(1, 2))
    for use in (lambda t: t + 1, Tensor.asnumpy, Wrapped(lambda t: t), lambda t: Wrapped(lambda: t * 2)()):
        with pytest.raises(RuntimeError, match=r"traced, at .*test_tracing.py.*Return it from the call"):
            use(kept[0])
    assert "<traced>" in repr(kept[0])


def test_failed_call_leaves_a_usable_cell(mode):
    net = Wrapped(ops.add)
    with pytest.raises(ValueError, match="do not broadcast"):
        net(vector(1, 2), vector(1, 2, 3))
    assert net(vector(1, 2), vector(1, 2)).tolist() == [2, 4]


def test_jit_on_functions_and_methods(traces):
    class Net(Scale):
        @tvmops.ms_function
        def construct(self, x):
            return double(x) * self.k

    double = tvmops.jit(jit_level="O1")(lambda x: x + x)
    first = Net()
    assert [first(vector(1, 2)).tolist() for _ in range(3)] == [[4, 8]] * 3
    assert len(traces) == 1
    for second in copy.copy(first), copy.deepcopy(first):
        second.k = 3
        assert (second(vector(1, 2)).tolist(), first(vector(1, 2)).tolist()) == ([6, 12], [4, 8])


def test_plans_keep_no_argument_or_cell_alive(graph_mode):
    net, x = Counter(), vector(1, 2)
    net(x)
    argument, cell = weakref.ref(x), weakref.ref(net)
    del x
    assert argument() is None
    del net
    gc.collect()
    assert cell() is None


def test_parameters_are_named_by_path():
    net = Wrapped(Wrapped(Counter()))
    assert [parameter.name for parameter in net.trainable_params()] == ["function.function.total"]
    assert [name for name, _ in net.cells_and_names()] == ["", "function", "function.function"]


def test_state_that_only_special_methods_read_takes_effect(mode):
    class Gain:
        def __mul__(self, x):
            return x * self.left

        def __float__(self):
            return float(self.right)

    gain = Gain()
    gain.left = gain.right = 1
    net, x = Wrapped(lambda x: gain * x * float(gain)), vector(1, 2)
    assert net(x).tolist() == [1, 2]
    gain.left = 2
    assert net(x).tolist() == [2, 4]
    gain.right = 3
    assert net(x).tolist() == [6, 12]


def test_state_that_only_our_code_asks_for_takes_effect(mode):
    class Reversal(nn.Cell):
        strength = 1

        def construct(self, x):
            return x

        def bprop(self, x, out, dout):
            return (-self.strength * dout,)

    class Fixed(nn.SGD):
        def get_lr(self):
            return Tensor(rates[0])

    net, weight, rates = Reversal(), Parameter(vector(0)), [1.0]
    gradient, step = tvmops.grad(net), Fixed([weight])
    for value in (1.0, 1.0, 1.0, 1.0, 2.0):
        net.strength = rates[0] = value
        assert gradient(vector(0)).item() == -value
        step((vector(1),))
    assert weight.item() == -6


def test_an_attribute_that_a_class_gains_takes_effect(mode):
    class Child(Scale):
        pass

    net = Child()
    assert net(vector(1)).item() == 2
    Child.bias = 5
    assert net(vector(1)).item() == 7


class Box:
    def __init__(self):
        self.k = 2

    def times(self, factor):
        return self.k * factor

    once = functools.partialmethod(times, 1)


@pytest.mark.parametrize(
    "wrap, read",
    [
        (lambda box: collections.ChainMap(vars(box)), lambda held: sum(held.values())),
        (lambda box: types.MappingProxyType(vars(box)), lambda held: held["k"]),
        (lambda box: vars(box).values(), sum),
        (weakref.ref, lambda held: held().k),
        (lambda box: np.array([box]), lambda held: held[0].k),
        (lambda box: box, lambda held: held.once()),
    ],
)
@pytest.mark.filterwarnings("ignore:.*uses dict_values")
def test_changes_behind_a_wrapper_take_effect(graph_mode, wrap, read):
    box = Box()
    held = wrap(box)
    net = Wrapped(lambda x: x * read(held))
    assert net(vector(1)).item() == 2
    box.k = 3
    assert net(vector(1)).item() == 3


def test_changes_in_other_holders_of_state_take_effect(graph_mode):
    class Slotted:
        __slots__ = ("k",)

    box, slotted, numbers, variable = Box(), Slotted(), array.array("f", [1]), contextvars.ContextVar("k", default=1)
    net = Wrapped(lambda x: x * box.k * getattr(slotted, "k", 1) * numbers[0] * variable.get())
    assert net(vector(1)).item() == 2
    box.__dict__ = {"k": 1}
    assert net(vector(1)).item() == 1
    slotted.k = 3
    assert net(vector(1)).item() == 3
    numbers[0] = 5
    assert net(vector(1)).item() == 15
    variable.set(7)
    assert net(vector(1)).item() == 105


@pytest.mark.parametrize("size", [1, 3])
def test_a_bad_index_spoils_no_assigned_tensor(mode, size):
    total, table = Parameter(vector(1, 2)), Tensor(np.full(size, 10, np.float32))
    net = Wrapped(lambda indices: ops.assign_add(total, ops.gather(table, indices, 0)).sum())
    with pytest.raises(IndexError):
        net(Tensor([0, 7]))
    assert total.tolist() == [1, 2]
    assert net(Tensor([0, 0])).item() == 23


@pytest.mark.parametrize("make", [lambda: Parameter([1.0]), lambda: copy.deepcopy(Tensor([1.0]))])
def test_parameters_and_copies_made_in_construct_start_afresh(mode, make):
    net = Wrapped(lambda x: ops.assign_add(make(), x))
    assert [net(vector(2)).item() for _ in range(3)] == [3, 3, 3]


def test_each_caller_gets_its_own_array(mode):
    net = Wrapped(lambda x: (x, np.zeros(1)))
    for _ in range(3):
        _, array = net(vector(1))
        assert array == 0
        array += 1


def test_a_value_read_visits_only_the_tensors_that_changed(graph_mode, monkeypatch):
    def function(x):
        history = [x]
        while history[-1] < 100:
            history.append(history[-1] + 1)
        return history

    visits, unmarked = [], trace.Trace._unmarked
    monkeypatch.setattr(trace.Trace, "_unmarked", lambda *args: visits.append(0) or unmarked(*args))
    assert [each.item() for each in Wrapped(function)(vector(0))] == list(range(101))
    assert len(visits) < 500
