import operator

import numpy as np
import pytest

from tvmops import Tensor
from tvmops.frontend.calls import eager


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("function", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_a_changing_float_is_exact_and_stops_being_traced(function, dtype, monkeypatch):
    x = np.array([0.1, -3, 1e-40, 1e30, -0.0, np.inf], dtype)
    traces, traced = [], eager.traced
    monkeypatch.setattr(eager, "traced", lambda *args: traces.append(1) or traced(*args))
    for step in range(70, 140):
        number = (-1.7) ** (step - 100) * 1e-30 ** (step % 3 - 1)
        with np.errstate(all="ignore"):
            rounded = np.array(number).astype(dtype)
            assert_same_bits(function(Tensor(x), number), function(x, rounded))
            assert_same_bits(function(-number, Tensor(x)), function(-rounded, x))
    assert len(traces) <= 2 * 33


def assert_same_bits(actual, expected):
    assert actual.asnumpy().dtype == expected.dtype and repr(actual.tolist()) == repr(expected.tolist())
