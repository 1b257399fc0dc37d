"""`y[0][1] = 9` changes `y`, and a write to a view that the program holds does not."""

import gc
import operator
import sys
import types

import numpy as np
import pytest

import tvmops
from tests.modes import Wrapped
from tvmops import Parameter, Tensor, ops

START = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
THROUGH = [
    "y[0][1] = 9",
    "y[1][2][3] = 9",
    "y.reshape(-1)[2] = 5",
    "y.reshape(2, 3, 4)[0] = 5",
    "y[:][0] = 5",
    "y.T[0] = 1",
    "y[0][1] += 1",
    "y[:, ::-1][0, 1:][..., 0] = [7, 8]",
    "y[0][1:] = y[0][:-1]",
    "y[0][y[0] > 4] = 0",
    "y[1][[2, 0]] = 3",
    "y.swapaxes(0, 1)[2].squeeze()[1] = 4",
    "y[0, 0, 0, ...][...] = 4",
    "y[0][3:] = 4",
    "operator.setitem(y[0], 1, 9)",
]
ELSEWHERE = [
    "row = y[0]; row[1] = 9",
    "row = y[0]; row.__setitem__(1, 9)",
    "row = y[0]; Tensor.__setitem__(row, 1, 9)",
    "row = y[0]; operator.setitem(row, 1, 9)",
    "row = y[0]; row[1] += 1",
    "(row := y[0])[1] = 9",
    "box = types.SimpleNamespace(row=y[0]); box.row[1] = 9",
    "rows = [y[0], y[1]]; rows[0][1] = 9",
    "rows = y.unbind(); rows[0][1] = 9",
    "row = y[0]; (lambda: operator.setitem(row, 1, 9))()",
    "(lambda row: operator.setitem(row, 1, 9))(y[0])",
    "for row in y: row[1] = 9",
    "y.copy()[0] = 9",
    "y.copy()[0][1] = 9",
    "y.astype(y.dtype)[0] = 9",
    "y[[1, 0]][0] = 9",
    "y.view(tvmops.int32)[0] = 9",
]


def function_of(statement):
    names = dict(globals(), operator=operator, types=types)
    exec(f"def function(y):\n    {statement}\n    return y + 0", names)
    return names["function"]


@pytest.fixture(params=["pynative", "graph", "jit"])
def compiled(request):
    """No collector runs, so a reference cycle that held a view would show."""
    tvmops.set_context(mode=tvmops.GRAPH_MODE if request.param == "graph" else tvmops.PYNATIVE_MODE)
    gc.disable()
    yield tvmops.jit if request.param == "jit" else Wrapped
    gc.enable()


@pytest.mark.parametrize("statement", THROUGH)
def test_a_chained_assignment_reaches_the_tensor(statement, compiled):
    function, expected, y = function_of(statement), START.copy(), Tensor(START)
    run, earlier = compiled(function), y.T
    for _ in range(3):
        assert run(y).tolist() == function(expected).tolist() == y.tolist()
    assert earlier.tolist() == START.T.tolist()


@pytest.mark.parametrize("statement", ELSEWHERE)
def test_other_assignments_leave_it_alone(statement, compiled):
    y = Tensor(START)
    assert compiled(function_of(statement))(y).tolist() == y.tolist() == START.tolist()


def test_a_chain_ends_at_the_nearest_tensor_that_is_held(compiled):
    def function(y):
        row = y[0]
        row[1][2] = 9
        return row

    y, expected = Tensor(START), START[0].copy()
    expected[1][2] = 9
    assert compiled(function)(y).tolist() == expected.tolist() and y.tolist() == START.tolist()


def test_chains_that_numpy_has_no_view_for(compiled):
    def function(y, i, scalar):
        y.T.reshape(-1)[1] = -1
        y[i][0] = -2
        ops.Split(2, 2)(y)[1][0, 2] = -3
        scalar.reshape(1)[0] = 5

    y, scalar, expected = Parameter(START), Tensor(0), START.copy()
    compiled(function)(y, Tensor(1), scalar)
    expected[1, 0], expected[0, 2, 2:] = -2, -3
    assert y.tolist() == expected.tolist() and scalar.item() == 5


def test_a_bad_chained_assignment_changes_nothing(compiled):
    y = Tensor(START)
    with pytest.raises(IndexError, match="index 3 is out of range"):
        compiled(function_of("y[0][3] = 1"))(y)
    with pytest.raises(ValueError, match="does not broadcast"):
        compiled(function_of("y[0][1] = [1, 2]"))(y)
    assert y.tolist() == START.tolist()


def test_gradients_vmap_and_export_see_the_write(tmp_path):
    def function(x):
        y = x * 1
        y.reshape(x.shape[0] * x.shape[1], -1)[1] = 3 * x[0, 0]
        return y

    def expected(x):
        return np.concatenate([x[:1, :1], 3 * x[:1, :1], x[:1, 2:]], 1).tolist() + x[1:].tolist()

    slopes = np.ones_like(START)
    slopes[0, :2] = [[4], [0]]
    assert tvmops.grad(function)(Tensor(START)).tolist() == slopes.tolist()
    assert tvmops.vmap(function)(Tensor([START, -START])).tolist() == [expected(START), expected(-START)]
    tvmops.export(function, Tensor(shape=[None, 3, 4], dtype=tvmops.float32), file_name=tmp_path / "model.tvmops")
    longer = np.concatenate([START + 1] * 3)
    assert tvmops.load(tmp_path / "model.tvmops")(Tensor(longer)).tolist() == expected(longer)


def test_a_debugger_changes_nothing():
    def look(frame, *_):
        return look if frame.f_locals is not None else None

    y, before = Tensor(START), sys.gettrace()
    sys.settrace(look)
    try:
        y[0][1] = 9
        row = y[1]
        row[1] = 9
    finally:
        sys.settrace(before)
    assert y[:, 1, 0].tolist() == [9, 16]
