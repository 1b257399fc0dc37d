"""Graphs with dynamic shapes."""

import pytest
import torch

from tests.torch_backend.checks import compiled
from tvmops.torch_backend import program


@pytest.fixture
def lowerings(monkeypatch):
    made, draft_for = [], program.draft_for
    monkeypatch.setattr(program, "draft_for", lambda *args: made.append(1) or draft_for(*args))
    return made


def test_a_training_step_is_not_lowered_for_each_size(lowerings):
    layer = torch.nn.TransformerEncoderLayer(16, 2, 24, dropout=0, batch_first=True).double()
    ours = compiled(layer, dynamic=True)
    for batch, length in (3, 11), (4, 13), (5, 19), (3, 21), (6, 10):
        x = torch.randn(batch, length, 16, dtype=torch.float64, requires_grad=True)
        outcomes = [
            [y := net(x), *torch.autograd.grad(y.sin().sum(), [x, *layer.parameters()])] for net in (ours, layer)
        ]
        torch.testing.assert_close(*outcomes)
    assert len(lowerings) <= 3  # of the 10 that fixed sizes would take


def test_views_strides_and_numbers(lowerings):
    def function(x, y):
        y += x.shape[0]
        return (x * 2).t()[1:], x[::2], (x + y).softmax(0) / x.numel() ** 0.5, x.shape[1] * 3

    ours = compiled(function, dynamic=True)
    for rows, columns in (5, 7), (6, 9), (11, 4), (8, 13), (9, 6):
        x, y = torch.randn(rows, columns + 3)[:, :columns], torch.randn(columns, rows).t()
        own = y.clone()
        torch.testing.assert_close([*ours(x, own), own], [*function(x, y), y], check_stride=True)
    assert len(lowerings) <= 2
