"""`freeze`: what the copy computes, what it keeps, and what it is no longer reached by."""

import copy
import gc
import pickle
import threading

import numpy as np
import pytest

import tvmops
from tests.op_table.contractions import conv
from tvmops import Parameter, Tensor, nn, ops
from tvmops.runtime.storage import host_pool

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def assert_close(result, expected):
    np.testing.assert_allclose(result.asnumpy(), expected, atol=1e-5 * np.abs(expected).max(), rtol=0)


class Block(nn.Cell):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(16, 16, 3, pad_mode="pad", padding=1, has_bias=True)
        self.norm, self.drop, self.head = nn.BatchNorm2d(16), nn.Dropout(p=0.5), nn.Dense(16, 10)
        for parameter in self.get_parameters():
            values = normal(*parameter.shape)
            parameter.set_data(Tensor(np.abs(values) + 0.5 if "variance" in parameter.name else values))

    def construct(self, x):
        return self.head(self.drop(ops.relu(self.norm(self.conv(x)) + x).mean((2, 3))))

    def expected(self, x):
        w = {name: each.asnumpy().astype(np.float64) for name, each in self.parameters_and_names()}
        y = conv(x.astype(np.float64), w["conv.weight"], w["conv.bias"], pad_mode="pad", padding=1).transpose(
            0, 2, 3, 1
        )
        y = (y - w["norm.moving_mean"]) / np.sqrt(w["norm.moving_variance"] + 1e-5) * w["norm.gamma"] + w["norm.beta"]
        return np.maximum(y + x.transpose(0, 2, 3, 1), 0).mean((1, 2)) @ w["head.weight"].T + w["head.bias"]


X = normal(2, 16, 12, 12)


def test_the_copy_infers_in_every_mode_and_leaves_the_original_training(mode):
    net = Block().set_train()
    frozen = tvmops.freeze(net)
    assert_close(frozen.set_train()(Tensor(X)), net.expected(X))
    assert net.training and net.norm.training and not frozen.trainable_params()


def test_later_changes_do_not_reach_the_copy():
    net = Block()
    frozen, expected = tvmops.freeze(net), net.expected(X)
    net.conv.weight.set_data(0.0)
    net.head = nn.Dense(16, 3)
    assert_close(frozen(Tensor(X)), expected)


def test_the_norm_and_the_activation_join_the_convolution():
    kernels = tvmops.explain(tvmops.freeze(Block()), Tensor(X)).kernels
    (convolution,) = (kernel for kernel in kernels if kernel.schedule == "winograd")
    assert "relu" in [op.lower() for op in convolution.ops] and kernels[-1].schedule == "panels"


def test_a_size_that_wants_another_algorithm_gets_the_weights_back():
    net = Block()
    frozen = tvmops.freeze(net)
    for x in (X[:, :, :2, :3], X, X[:, :, :2, :3]):
        assert_close(frozen(Tensor(x)), net.expected(x))


def test_the_unpacked_weights_are_dropped_and_sizes_share_the_packed_ones():
    net, nbytes = nn.Dense(512, 512), 512 * 512 * 4
    gc.collect()
    before, frozen = host_pool.live_bytes, tvmops.freeze(net)
    for rows in (6, 12):
        x = normal(rows, 512)
        assert_close(frozen(Tensor(x)), x @ net.weight.asnumpy().T + net.bias.asnumpy())
    gc.collect()
    assert host_pool.live_bytes - before == nbytes


@pytest.mark.parametrize("clone", [lambda net: pickle.loads(pickle.dumps(net)), copy.deepcopy, tvmops.freeze])
def test_a_copy_that_has_run_can_be_copied(clone):
    net = Block()
    frozen = tvmops.freeze(net)
    frozen(Tensor(X))
    for each in (clone(frozen), frozen):
        assert_close(each(Tensor(X)), net.expected(X))


def test_it_exports_with_its_packed_weights(tmp_path):
    net = Block()
    tvmops.export(tvmops.freeze(net), Tensor(X), file_name=tmp_path / "block")
    model = tvmops.load(tmp_path / "block")
    assert_close(model(Tensor(X)), net.expected(X))
    assert "winograd" in [kernel.schedule for kernel in tvmops.explain(model, Tensor(X)).kernels]


@pytest.mark.slow
def test_it_exports_with_a_dynamic_axis(tmp_path):
    net = Block()
    tvmops.export(tvmops.freeze(net), Tensor(shape=[None, 16, 12, 12], dtype=tvmops.float32), file_name=tmp_path / "b")
    assert_close(tvmops.load(tmp_path / "b")(Tensor(X)), net.expected(X))


def test_it_is_a_part_of_other_calls_and_has_a_gradient(graph_mode):
    net, x = nn.Dense(8, 8), normal(6, 8)
    frozen, weight = tvmops.freeze(net), net.weight.asnumpy()
    assert_close(tvmops.jit(lambda x: frozen(x * 2) + 1)(Tensor(x)), 2 * x @ weight.T + net.bias.asnumpy() + 1)
    assert_close(tvmops.grad(frozen)(Tensor(x)), np.ones((6, 8)) @ weight)


def test_a_loaded_export_has_a_gradient(tmp_path):
    net, x = nn.Dense(8, 40), Tensor(normal(6, 8))
    tvmops.export(tvmops.freeze(net), x, file_name=tmp_path / "dense")
    assert_close(tvmops.grad(tvmops.load(tmp_path / "dense"))(x), np.ones((6, 40)) @ net.weight.asnumpy())


class Tally(nn.Cell):
    def __init__(self):
        super().__init__()
        self.total, self.last = Parameter(Tensor([0.0, 0.0])), Tensor([1.0, 1.0])

    def construct(self, x, action):
        if action == "add":
            self.total += x
        if action == "keep":
            self.last = x * 1
        return x + ops.exp(self.total * 0) * self.total + self.last * self.last


def test_what_it_assigns_to_or_replaces_is_state_even_after_a_call_that_only_read_it():
    net = Tally()
    frozen, x = tvmops.freeze(net), Tensor([2.0, 2.0])
    actions = "read", "read", "add", "read", "add", "read", "keep", "read"
    assert [frozen(x, action).tolist()[0] for action in actions] == [3, 3, 5, 5, 7, 7, 10, 10]
    assert net.total.tolist() == [0, 0]


def test_a_warm_call_is_not_traced_again(traces):
    frozen, x = tvmops.freeze(Tally()), Tensor([2.0, 2.0])
    assert [frozen(x, "add").tolist()[0] for _ in range(3)] == [5, 7, 9]
    assert len(traces) == 1


def test_python_may_read_values_within_it():
    class Gate(nn.Dense):
        def construct(self, x):
            y = super().construct(x)
            return super().construct(y) if y.sum() > 0 else y

    net = Gate(8, 8, weight_init="ones", bias_init="zeros")
    frozen = tvmops.freeze(net)
    assert [frozen(ops.full((6, 8), each)).asnumpy()[0, 0] for each in (1.0, -1.0, 1.0)] == [64, -8, 64]


def test_what_cannot_be_frozen_is_named():
    with pytest.raises(TypeError, match=r"freeze.*got a function. Pass a Cell"):
        tvmops.freeze(lambda x: x)
    net = nn.ReLU()
    net.lock = threading.Lock()
    with pytest.raises(TypeError, match=r"freeze.*ReLU cannot be copied.*lock"):
        tvmops.freeze(net)


def test_what_one_call_changes_in_the_copys_python_reaches_calls_of_other_shapes():
    class Remembering(nn.Cell):
        scale = 1.0

        def construct(self, x):
            if x.shape == (3,):
                self.scale = 5.0
            return x * self.scale

    frozen, pair = tvmops.freeze(Remembering()), Tensor([1.0, 2.0])
    assert frozen(pair).tolist() == frozen(pair).tolist() == [1, 2]
    frozen(Tensor([0.0, 0.0, 0.0]))
    assert frozen(pair).tolist() == [5, 10]
