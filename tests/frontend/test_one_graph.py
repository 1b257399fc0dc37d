"""In PyNative mode a gradient runs as one graph, and nobody should be able to tell."""

import gc
import itertools
import random
import weakref

import numpy as np
import pytest
from numpy.random import uniform

from tvmops import Tensor, grad, nn, ops

CALLS = 6
ONE = np.ones(1, np.float32)


def slopes(function):
    gradient = grad(function)
    return [gradient(Tensor(ONE)).item() for _ in range(CALLS)]


def imports_late(x):
    import random

    return x * random.random()


generator, counter = np.random.default_rng(0), itertools.count()


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * Tensor(np.random.rand(1), x.dtype),
        lambda x: x * uniform(),
        lambda x: x * generator.random(),
        lambda x: x * generator.normal(),
        lambda x: x * random.gauss(0, 1),
        lambda x: x * next(counter),
        lambda x: nn.Dense(1, 1)(x),
        imports_late,
    ],
)
def test_outside_state_is_read_on_every_call(function):
    with pytest.warns(RuntimeWarning, match="its Python runs on every call") as warnings:
        assert len(set(slopes(function))) == CALLS
    assert len(warnings) == 1


def test_side_effects_happen_on_every_call(capsys):
    seen = []
    assert slopes(lambda x: seen.append(0) or x * len(seen)) == list(range(1, CALLS + 1))
    slopes(lambda x: print("here") or x)
    assert capsys.readouterr().out == "here\n" * CALLS


def test_a_global_is_set_again_after_it_was_cleared():
    def marking(x):
        global mark
        mark = True
        return x

    gradient = grad(marking)
    for call in range(CALLS):
        gradient(Tensor(ONE))
        assert globals()["mark"]
        globals()["mark"] = call < 3


def test_dropout_draws_anew_on_every_call():
    gradient = grad(nn.Dropout(p=0.5).set_train())
    assert len({gradient(Tensor(np.ones(64, np.float32))).asnumpy().tobytes() for _ in range(CALLS)}) == CALLS


def test_stored_tensors_have_values():
    class Remembering(nn.Cell):
        def construct(self, x):
            self.kept = x, x * 2, Tensor(x + 1), Tensor([7.0])
            return x * x

    net = Remembering()
    gradient = grad(net)
    for start in map(float, range(CALLS)):
        assert gradient(Tensor([start])).item() == 2 * start
        assert [tensor.item() for tensor in net.kept] == [start, start * 2, start + 1, 7]


def test_arrays_may_be_arguments():
    gradient = grad(lambda x, scale: x * scale)
    assert [gradient(Tensor(ONE), ONE * step).item() for step in range(CALLS)] == list(range(CALLS))


def test_a_pure_function_stops_being_traced_until_its_state_changes(traces):
    class Scaled(nn.Cell):
        scale = 2

        def construct(self, x):
            return ops.select(x > 0, x * np.sqrt(self.scale**2), x)

    gradient = grad(net := Scaled())
    assert [gradient(Tensor(ONE)).item() for _ in range(CALLS)] == [2] * CALLS
    assert len(traces) == 2
    net.scale = 3
    assert [gradient(Tensor(ONE)).item() for _ in range(CALLS)] == [3] * CALLS


def test_an_argument_that_is_stored_again_keeps_its_value():
    last = {}
    gradient, label = grad(lambda x, y: last.update(label=y) or x * y), Tensor([3.0])
    for _ in range(CALLS):
        assert gradient(Tensor(ONE), label).item() == last["label"].item() == 3


def test_arguments_are_not_kept_alive():
    gradient = grad(lambda x: x * x)
    for _ in range(CALLS):
        x = Tensor(ONE)
        reference = weakref.ref(x)
        gradient(x)
        del x
        gc.collect()
        assert reference() is None


def test_changes_to_an_argument_reach_the_caller():
    gradient = grad(lambda x, notes: notes.update(seen=True) or x)
    for _ in range(CALLS):
        gradient(Tensor(ONE), notes := {"seen": False})
        assert notes["seen"]
