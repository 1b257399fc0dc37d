import itertools
import sys

import numpy as np
import pytest

import tvmops
from tvmops import Tensor, ops
from tvmops.frontend.tracing import trace


def chain(steps):
    def function(x, y):
        for step in range(steps // 4):
            x = ops.maximum(x * 0.5 + y, y) - ops.reduce_max(y) if step % 10 == 0 else ops.maximum(x * 0.5 + y, x) - y
        return x

    return function


def peeling(steps):
    def function(x, y):
        for _ in range(steps // 4):
            x, y = x[1:], y + x[0]
        return y

    return function


def test_rank():
    assert (Tensor(np.ones((1,) * 31 + (2,), np.float32)) + 1).shape == (1,) * 31 + (2,)
    with pytest.raises(ValueError, match="32 axes, and this one has 33"):
        Tensor(1.0).reshape((1,) * 33)


def test_graph_size(monkeypatch):
    monkeypatch.setattr(trace, "MAX_OPS", 100)

    def endless(x):
        for _ in itertools.count():  # which Python has to run
            x = x + 1

    with pytest.raises(ValueError, match=r"may have 100 ops.*as a `for` loop over a range"):
        tvmops.jit(endless)(Tensor(1.0))


def test_allocation_that_cannot_be_met(mode):
    column = Tensor(np.ones((1 << 21, 1), np.float32))
    with pytest.raises(MemoryError, match=r"cannot allocate 16,384.00 GiB"):
        column + column.reshape(1, -1)
    with pytest.raises(MemoryError, match=r"more than 2\*\*56 elements"):
        tvmops.jit(lambda x: x + x.reshape(-1) + x.reshape(-1, 1, 1))(column)


def test_ten_thousand_ops():
    x, y = np.linspace(-1, 1, 50, dtype=np.float32), np.linspace(2, -3, 50, dtype=np.float32)
    expected = x
    for step in range(2500):
        stepped = expected * np.float32(0.5) + y
        expected = np.maximum(stepped, y) - y.max() if step % 10 == 0 else np.maximum(stepped, expected) - y
    np.testing.assert_array_equal(tvmops.jit(chain(10_000))(Tensor(x), Tensor(y)).asnumpy(), expected)


def test_long_chain_of_views():
    x = np.arange(100, dtype=np.float32)
    assert tvmops.jit(peeling(400))(Tensor(x), Tensor(0.0)).item() == x.sum()


@pytest.mark.parametrize("program, steps, growth", [(chain, 200, 11), (peeling, 240, 14)])
def test_compile_work_is_linear_in_the_ops(program, steps, growth):
    def calls_to_plan(steps):
        count = 0

        def counter(frame, event, argument):
            nonlocal count
            count += 1

        x = Tensor(np.ones(640, np.float32))
        sys.setprofile(counter)
        try:
            tvmops.explain(program(steps), x, Tensor(x))
        finally:
            sys.setprofile(None)
        return count

    assert calls_to_plan(10 * steps) < growth * calls_to_plan(steps)


@pytest.mark.parametrize("length, dtype", [(2**31 - 1, tvmops.int32), (2**31 + 1, tvmops.int64)])
def test_positions_and_counts_never_wrap(length, dtype):
    def dtypes_of_results(one):
        x = one.broadcast_to((2, length))
        results = ops.argmin(x, 1), ops.Argmax()(x), ops.topk(x, 1)[1], ops.argsort(x), ops.cummin(x, 1)[1]
        return {each.dtype for each in (*results, ops.count_nonzero(x, 1), ops.bucketize(one, x[0]))}

    assert tvmops.jit(dtypes_of_results)(Tensor(1.0)) == {dtype}


@pytest.mark.slow
def test_more_than_2_to_the_31_elements():
    rows, columns = 65_537, 32_771
    x = Tensor(np.arange(rows).astype(np.int8)[:, None]) + Tensor(np.ones(columns, np.int8))
    assert x.size > 2**31
    np.testing.assert_array_equal(x.asnumpy()[-3:, -1], np.arange(rows - 2, rows + 1).astype(np.int8))
    per_column = int(np.arange(1, rows + 1).astype(np.int8).sum())
    assert int(x.sum()) == per_column * columns
    assert (x.sum(0).asnumpy() == per_column).all()
    assert x.sum(1).asnumpy()[-1] == columns
    assert x.transpose().asnumpy()[-1, -2] == 0
