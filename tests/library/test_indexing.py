"""Square brackets on a Tensor, against NumPy."""

import numpy as np
import pytest

import tvmops
from tests.modes import Wrapped
from tvmops import Tensor
from tvmops.compiler import pipeline
from tvmops.frontend.tensors import tree

X = np.arange(120, dtype=np.float32).reshape(4, 5, 6)
ROWS, COLUMNS = np.array([[3], [-4]]), np.array([0, 4, -2], np.int32)
s = np.s_
KEYS = [
    *(s[1], s[-1, 2, 3], s[()], s[...], s[::-1], s[1:, ::-2, 5:0:-3], s[None, ..., None, 2], s[2:2], s[-9:99, 1]),
    *(s[ROWS], s[:, COLUMNS], s[ROWS, COLUMNS], s[ROWS, ::-1, COLUMNS], s[1, :, COLUMNS], s[:, 1, COLUMNS]),
    *(s[:, COLUMNS, ..., COLUMNS], s[:, COLUMNS, None, COLUMNS], s[np.array(2), 1:], s[[0, 2], (1, 3)], s[[]]),
    *(s[X % 7 < 2], s[X > 999], s[:, X[0] > 9], s[X[:, :, 0] > 50, 1::2], s[[True, False, True, True], :, [1, 2, 3]]),
    *(s[True], s[1, False], s[np.array(True)], s[np.int64(1) :: np.int8(2)], s[range(2)]),
]


def with_tensors(key):
    return tree.mapped(lambda leaf: Tensor(leaf) if isinstance(leaf, np.ndarray) else leaf, key)


def assigned(x, key, value):
    x[key] = value
    return x


@pytest.mark.parametrize("key", KEYS)
def test_reading_and_writing(key, mode):
    got = Wrapped(lambda x: x[with_tensors(key)])(Tensor(X))
    np.testing.assert_array_equal(got.asnumpy(), X[key], strict=True)
    for value in (-1, np.asarray(-X[key])):
        x = Tensor(X)
        Wrapped(lambda x, value: x.__setitem__(with_tensors(key), value))(x, with_tensors(value))
        np.testing.assert_array_equal(x.asnumpy(), assigned(X.copy(), key, value))


def test_values_convert_and_broadcast(mode):
    def fill(x):
        x[0] = [1.9, 2, 3]
        x[1:, 0] = x[0, 1:][None]
        x[x[0, 0] + 1 :, [x[0, 0], 2]] += 7
        x[[1, 1], 2] = (4, 5)
        return x

    got = Wrapped(fill)(Tensor(np.zeros((3, 3), np.int32)))
    np.testing.assert_array_equal(got.asnumpy(), [[1, 2, 3], [2, 0, 5], [3, 7, 7]])


def test_a_write_may_read_what_it_overwrites(mode):
    def shift(x):
        x[1:] = x[:-1]

    x = Tensor(np.arange(1000))
    Wrapped(shift)(x)
    assert x.tolist() == [0, *range(999)]


def test_iteration_and_scalars():
    assert [row.tolist() for row in Tensor([[1, 2], [3, 4]])] == [[1, 2], [3, 4]]
    assert assigned(Tensor(3.0), ..., 4)[None].tolist() == [4]


def test_a_write_out_of_range_changes_nothing(mode):
    x = Tensor(X)
    with pytest.raises(IndexError, match="index 4 is out of range"):
        Wrapped(assigned)(x, Tensor([1, 4]), 0)
    np.testing.assert_array_equal(x.asnumpy(), X)


@pytest.mark.parametrize(
    "key, kind, message",
    [
        (s[4], IndexError, "index 4 is out of range for axis 0"),
        (s[:, [0, -6]], IndexError, "index -6 is out of range"),
        (s[0, 0, 0, 0], IndexError, "too many indices"),
        (s[..., 0, ...], IndexError, "2 ellipses"),
        (s[1.5], IndexError, "1.5 is not an index"),
        (s["a"], IndexError, "is not an index"),
        (s[[0.5]], IndexError, "is not an index"),
        (s[[0, 1], [0, 1, 2]], IndexError, "do not broadcast"),
        (s[[True, False]], IndexError, r"mask of shape \(2,\)"),
        (s[[[0], [0, 1]]], ValueError, "one shape"),
        (s[::0], ValueError, "step is 0"),
        (s[0.5:], TypeError, "not an int"),
    ],
)
def test_bad_keys(key, kind, message):
    with pytest.raises(kind, match=message):
        Tensor(X)[key]
    with pytest.raises(kind, match=message):
        Tensor(X)[key] = 0


def test_a_value_that_does_not_fit():
    with pytest.raises(ValueError, match=r"shape \(4,\) does not broadcast to shape \(5, 6\)"):
        Tensor(X)[0] = tvmops.Tensor([1, 2, 3, 4])


@pytest.mark.parametrize("key", [s[1:, ::-2, 3], s[ROWS, ::-1, [2, 2, 0]], s[X % 7 < 2]])
def test_gradients(key, mode):
    numbers = np.arange(X.size).reshape(X.shape)[key]
    weights = X[::-1].ravel()[: numbers.size].reshape(numbers.shape)
    read = tvmops.grad(lambda x: x[with_tensors(key)] * Tensor(weights))(Tensor(X))
    np.testing.assert_array_equal(read.asnumpy().ravel(), np.bincount(numbers.ravel(), weights.ravel(), X.size))

    write = tvmops.grad(lambda x, value: assigned(x * 1, with_tensors(key), value) * Tensor(X), (0, 1))
    of_x, of_value = write(Tensor(X), Tensor(weights))
    turns = np.arange(numbers.size).reshape(numbers.shape)
    survives = assigned(np.zeros(X.shape), key, turns)[key] == turns
    np.testing.assert_array_equal(of_x.asnumpy(), assigned(X.copy(), key, 0))
    np.testing.assert_array_equal(of_value.asnumpy(), X[key] * survives)


def test_a_loop_over_rows_and_batches_shares_plans(monkeypatch):
    tvmops.set_context(mode=tvmops.PYNATIVE_MODE)
    source, plans, link = np.arange(300).reshape(100, 3), [], pipeline.link
    x, copy = Tensor(source), Tensor(np.zeros_like(source))
    monkeypatch.setattr(pipeline, "link", lambda *args: plans.append(args) or link(*args))
    for row in range(10, 100):
        assert x[row : row + 4].tolist() == source[row : row + 4].tolist()
        copy[row, ::-1] = x[row]
    assert len(plans) < 10
    np.testing.assert_array_equal(copy.asnumpy()[10:], source[10:, ::-1])
    with pytest.raises(IndexError, match="index 100 is out of range"):
        x[100]
