"""The Cells that users wrap around their own code, or derive it from."""

import pytest

import tvmops
from tvmops import Parameter, Tensor, nn


def test_an_evaluation_gives_the_loss_the_result_and_the_labels(mode):
    evaluate = nn.WithEvalCell(nn.ReLU(), nn.MSELoss(), add_cast_fp32=True)
    results = evaluate(Tensor([-1, 3], tvmops.float16), Tensor([1, 1], tvmops.float16))
    assert [each.tolist() for each in results] == [2.5, [0, 3], [1, 1]]
    assert {each.dtype for each in results} == {tvmops.float32}


def test_a_users_schedule_gets_steps_from_zero(mode):
    class Rising(nn.LearningRateSchedule):
        def construct(self, global_step):
            return (global_step + 1) * 0.1

    weight = Parameter(Tensor([1.0]), name="weight")
    optimizer = nn.SGD([weight], Rising())
    for _ in range(3):
        optimizer((Tensor([1.0]),))
    assert weight.item() == pytest.approx(1 - 0.1 - 0.2 - 0.3)
