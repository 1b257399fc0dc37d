"""Runs a scenario compiled and uncompiled, and compares all that can be seen."""

import collections
import types

import numpy as np

import tvmops
from tests.modes import Wrapped
from tvmops import Tensor


def snapshot(value, seen=None):
    """A value as plain data, with a number for each mutable object so that sharing shows."""
    seen = {} if seen is None else seen
    if isinstance(value, Tensor):
        return "Tensor", value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        return type(value).__name__, value.dtype.name, value.tolist()
    if isinstance(value, tuple):
        return type(value).__name__, *(snapshot(item, seen) for item in value)
    if callable(value) and not isinstance(value, tvmops.nn.Cell):
        return "callable"
    if not isinstance(value, list | dict | set | collections.deque) and not hasattr(value, "__dict__"):
        slots = getattr(type(value), "__slots__", None)
        return repr(value) if slots is None else [snapshot(getattr(value, name, None), seen) for name in slots]
    if id(value) in seen:
        return "again", seen[id(value)]
    seen[id(value)] = len(seen)
    if isinstance(value, set):
        return sorted(map(repr, value))
    items = value.items() if isinstance(value, dict) else value if isinstance(value, list | collections.deque) else ()
    parts = [*items, *getattr(value, "__dict__", {}).items()]
    return type(value).__name__, *(snapshot(item, seen) for item in parts)


def compiled_by(door):
    """How a function is compiled, and how a number becomes its argument."""
    as_tensor = lambda number: Tensor(np.full(2, number, np.float32))  # noqa: E731
    return {
        "jit": (tvmops.jit, as_tensor),
        "cell": (Wrapped, as_tensor),
        "numpy": (tvmops.jit, lambda number: np.full(2, number, np.float32)),
    }[door]


def history(scenario, compile, vector):
    """A scenario is a generator. It yields results and state, as it calls what it has compiled."""
    return [snapshot(each) for each in scenario(types.SimpleNamespace(compile=compile, x=vector))]


def assert_same_history(scenario, door):
    compile, vector = compiled_by(door)
    expected = history(scenario, lambda function: function, vector)
    tvmops.set_context(mode=tvmops.GRAPH_MODE)
    assert history(scenario, compile, vector) == expected
    assert expected
