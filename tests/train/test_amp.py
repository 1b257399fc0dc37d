import numpy as np
import pytest

import tvmops
from tests.train.problems import START, X, Y, data, descent, parts
from tvmops import Tensor, amp, boost, nn, ops, train


class Noting(nn.Cell):
    def __init__(self):
        super().__init__()
        self.dense, self.norm, self.seen = nn.Dense(3, 3), nn.BatchNorm1d(3), []
        for layer in self.dense, self.norm:
            layer.register_forward_hook(lambda cell, inputs, result: self.seen.append(result.dtype))

    def construct(self, x):
        return self.norm(self.dense(x))


@pytest.mark.parametrize(
    ("level", "wanted"),
    [("O0", "float32 float32"), ("O1", "float32 float32"), ("O2", "float16 float32"), ("O3", "float16 float16")],
)
def test_which_layers_compute_in_halves(level, wanted, mode):
    net = Noting()
    exact = X @ net.dense.weight.asnumpy().T + net.dense.bias.asnumpy()
    found = amp.auto_mixed_precision(net, level)(Tensor(X))
    assert [str(each).lower() for each in net.seen] == wanted.split()
    assert found.dtype is net.dense.weight.dtype is tvmops.float32
    assert (error := abs(found.asnumpy() - exact).max()) < 1e-2 and (error > 1e-4) == (level != "O0")


def test_lists_of_ones_own():
    assert nn.Dense in amp.get_white_list() and nn.LayerNorm in amp.get_black_list()
    net = amp.custom_mixed_precision(Noting(), white_list=[nn.BatchNorm1d], dtype=tvmops.bfloat16)
    assert net(Tensor(X)).dtype is tvmops.float32 and net.seen == [tvmops.float32, tvmops.bfloat16]


def test_an_overflow_skips_the_update_within_one_plan(graph_mode, traces, recwarn):
    net, loss, optimizer = parts()
    step = nn.TrainOneStepWithLossScaleCell(
        nn.WithLossCell(net, loss), optimizer, nn.DynamicLossScaleUpdateCell(8, 2, 2)
    )
    good, bad = (Tensor(X), Tensor(Y)), (Tensor(X), Tensor(Y * np.inf))
    found = [[each.item() for each in step(*batch)[1:]] for batch in (good, bad, good, good, good)]
    assert found == [[False, 8], [True, 8], [False, 4], [False, 4], [False, 8]]
    np.testing.assert_allclose(net.weight, descent(4, 16)[0], 1e-5)
    assert len(traces) == 1 and optimizer.global_step.item() == 4 and not recwarn.list


@pytest.mark.parametrize("manager", [None, amp.FixedLossScaleManager(64)])
def test_a_model_in_halves_learns(manager):
    net, loss, optimizer = parts()
    train.Model(net, loss, optimizer, amp_level="O2", loss_scale_manager=manager).train(20, data())
    np.testing.assert_allclose(net.weight, [[1, 2, 3]], 1e-2)


def test_scalers_in_a_step_of_ones_own(mode):
    scaler, fixed = amp.DynamicLossScaler(8, 2, 1), amp.StaticLossScaler(4)

    @tvmops.jit
    def step(x):
        gradient = scaler.unscale(tvmops.grad(lambda x: scaler.scale(ops.log(x)))(x))
        scaler.adjust(amp.all_finite([gradient]))
        return gradient

    found = [(step(Tensor(x)).item(), scaler.scale_value.item()) for x in (2.0, 0.0, 0.0)]
    assert found == [(0.5, 16), (np.inf, 8), (np.inf, 4)]
    assert isinstance(fixed, amp.LossScaler) and fixed.scale((Tensor(2.0),))[0] == 8


def test_managers():
    manager = amp.DynamicLossScaleManager(8, 2, 2)
    scales = [manager.update_loss_scale(overflow) or manager.get_loss_scale() for overflow in (True, False, False)]
    assert scales == [4, 4, 8] and isinstance(manager, amp.LossScaleManager)
    assert isinstance(amp.FixedLossScaleManager().get_update_cell(), nn.FixedLossScaleUpdateCell)


def test_accumulated_gradients_are_those_of_a_larger_batch(graph_mode, traces):
    net, loss, optimizer = parts()
    settings = {"grad_accumulation": {"grad_accumulation_step": 4}}
    train.Model(net, loss, optimizer, boost_level="O1", boost_config_dict=settings).train(2, data())
    np.testing.assert_allclose(net.weight, descent(2, 16)[0], 1e-5)
    assert len(traces) == 1


def test_a_step_that_overflows_is_not_accumulated():
    net, loss, optimizer = parts()
    optimizer.max_accumulation_step = 2
    step = boost.BoostTrainOneStepWithLossScaleCell(nn.WithLossCell(net, loss), optimizer, Tensor(4.0))
    for x, y in (X[:8], Y[:8]), (X[:8], Y[:8] * np.inf):
        step(Tensor(x), Tensor(y))
    np.testing.assert_array_equal(net.weight, START)
    step(Tensor(X[8:]), Tensor(Y[8:]))
    np.testing.assert_allclose(net.weight, descent(1, 16)[0], 1e-5)
