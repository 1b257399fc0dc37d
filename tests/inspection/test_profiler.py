import json
import threading
from unittest import mock

import numpy as np
import pytest

import tvmops
from tests.modes import Wrapped
from tvmops import Parameter, Tensor, nn, ops
from tvmops.inspection import profiler
from tvmops.runtime import plan as plans
from tvmops.runtime.cpu import host_cpu

A = np.random.default_rng(0).standard_normal((64, 32), np.float32)
X = Tensor(A)


def test_every_mode_is_covered_whether_warm_or_not(mode):
    warm, cold = (Wrapped(lambda x: ops.exp(x).sum(0)) for _ in range(2))
    expected = warm(X).asnumpy()
    with tvmops.profile() as p:
        results = [warm(X), warm(X), cold(X[:8])]
    warm(X)
    np.testing.assert_array_equal(results[0].asnumpy(), expected)
    assert sum(kernel.calls for kernel in p.kernels if "exp" in kernel.ops) == 3
    assert {kernel.line.file for kernel in p.kernels} == {__file__}
    assert [kernel.seconds for kernel in p.kernels] == sorted((kernel.seconds for kernel in p.kernels), reverse=True)


def test_nothing_is_traced_again_and_nothing_is_left_behind(traces):
    function = tvmops.jit(lambda x: x + 1)
    function(X)
    with pytest.raises(KeyError), tvmops.profile() as p:
        function(X)
        raise KeyError
    assert len(traces) == 1 and len(p.kernels) == 1
    assert not plans.on_new and all(plan.launch is plan.executable.launch for plan in plans.living)


def test_bandwidth_table_and_trace(tmp_path, monkeypatch):
    monkeypatch.setattr(profiler, "_MAX_EVENTS", 4)
    function = tvmops.jit(lambda x: ops.softmax(x - x.mean(0)))
    with tvmops.profile() as p:
        for _ in range(3):
            function(X)
    for kernel in p.kernels:
        assert kernel.bytes_moved == 2 * A.nbytes and kernel.bandwidth == 6 * A.nbytes / kernel.seconds
    assert "GB/s" in str(p) and "6 kernel runs" in str(p) and "softmax" in p._repr_html_()
    p.save(tmp_path / "trace.json")
    trace = json.loads((tmp_path / "trace.json").read_text())
    call, first, second = trace["traceEvents"][:3]
    assert [first["name"], second["name"]] == ["mean, Sub", "softmax"]
    assert call["ts"] <= first["ts"] < second["ts"] < second["ts"] + second["dur"] <= call["ts"] + call["dur"]
    assert len(trace["traceEvents"]) == 6 and trace["otherData"] == {"launches_left_out": 2}


class Block(nn.Cell):
    def __init__(self):
        super().__init__()
        self.dense = nn.Dense(32, 32, has_bias=False)

    def construct(self, x):
        return self.dense(x)


class Stack(nn.Cell):
    def __init__(self, name="blocks"):
        super().__init__()
        self.name = name
        setattr(self, name, nn.SequentialCell(Block(), Block()))

    def construct(self, x):
        return getattr(self, self.name)(x)


def profiled(function, *args):
    with tvmops.profile() as p:
        function(*args)
    return p


def test_a_kernel_has_its_layer_its_own_line_and_the_users_shapes(mode):
    for name in "blocks", "others":  # equal graphs, which must not get each other's labels
        p = profiled(Stack(name), X.reshape(4, 16, 32))
        assert sorted(kernel.layer for kernel in p.kernels) == [f"{name}.0.dense", f"{name}.1.dense"]
        for kernel in p.kernels:
            assert kernel.own_line.text == "return self.dense(x)" and f":{kernel.own_line.number}" in str(p)
            assert kernel.operands == ((4, 16, 32), (32, 32)) and kernel.results == ["Float32[4, 16, 32]"]
            assert kernel.flops == 2 * 64 * 32 * 32 and kernel.flop_rate == kernel.flops / kernel.seconds


def test_a_gradient_has_the_layer_of_its_op():
    net = Stack()
    p = profiled(tvmops.jit(tvmops.grad(lambda x: net(x).sum())), X)
    assert {kernel.layer for kernel in p.kernels if "denseGrad" in kernel.ops} == {"blocks.0.dense", "blocks.1.dense"}


def test_a_lone_op_has_the_line_of_each_call():
    with tvmops.profile() as p:
        first = ops.exp(X)
        ops.exp(first)
    assert sorted(kernel.own_line.text for kernel in p.kernels) == ["first = ops.exp(X)", "ops.exp(first)"]


def test_a_kernel_that_only_pads_says_so():
    p = profiled(nn.Conv2d(16, 16, 3), Tensor(np.ones((2, 16, 32, 32), np.float32)))
    (product,) = (kernel for kernel in p.kernels if kernel.flops)
    assert product.ops[-1] == "Conv2d" and product.results == ["Float32[2, 16, 32, 32]"]
    assert [kernel.ops for kernel in p.kernels if kernel is not product] == [["padding for Conv2d"]]


def test_rates_stand_beside_the_machines_limits_if_those_can_be_measured(monkeypatch):
    p = profiled(ops.exp, X)
    assert p.limits.flops > 0 and f"{p.limits.bandwidth / 1e9:,.1f} GB/s" in str(p)
    (kernel,) = p.kernels
    assert f"{kernel.bandwidth / p.limits.bandwidth:.0%}" in str(p)
    monkeypatch.setattr(profiler, "limits_of", mock.Mock(side_effect=RuntimeError("not in the cache")))
    assert p.limits is None and "GFLOP/s" in str(p) and "limits" not in str(p)


def test_nesting_threads_and_assignments():
    counter = Parameter(np.zeros(3, np.float32))
    with tvmops.profile() as outer:
        ops.assign_add(counter, 1)
        with tvmops.profile() as inner:
            thread = threading.Thread(target=lambda: X + X)
            thread.start()
            thread.join()
        ops.exp(X)
        with pytest.raises(RuntimeError, match="recording already"):
            outer.__enter__()
    assert [kernel.ops for kernel in inner.kernels] == [["Add"]] and len(outer.kernels) == 3
    assert counter.tolist() == [1, 1, 1]
    assert str(tvmops.profile()) == "No kernel ran."


def test_a_bad_index_in_a_later_kernel_is_reported_as_usual():
    function = tvmops.jit(lambda x, i: ops.gather(ops.softmax(x), i, 0))
    with tvmops.profile(), pytest.raises(IndexError, match="index 70 is out of range for an axis of size 64"):
        function(X, Tensor([1, 70]))


def test_a_chain_is_one_entry():
    tvmops.set_context(runtime_num_threads=2)
    heads = host_cpu().l2_bytes // 128**2  # their scores are four times that cache
    q = Tensor(np.random.default_rng(0).standard_normal((max(heads, 32), 128, 64), np.float32))
    attention = tvmops.jit(lambda q: ((weights := ops.softmax(q @ q.swapaxes(1, 2))) @ q, weights))
    assert tvmops.explain(attention, q).kernels[0].chain == [1, 2, 3]
    with tvmops.profile() as p:
        result, _ = attention(q)
    (kernel,) = p.kernels
    assert kernel.schedule.count("+") == 2 and "softmax" in kernel.ops
    np.testing.assert_array_equal(result.asnumpy(), attention(q)[0].asnumpy())
