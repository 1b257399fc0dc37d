"""Big ops reach the passes under their names, and equal groups are lowered once."""

import numpy as np
import pytest

import tvmops
from tests.compiler.tracing import composites_in, graph_of
from tvmops import Tensor, nn, ops
from tvmops.compiler import lower, passes
from tvmops.compiler.passes import PASSES, simplified
from tvmops.compiler.passes.rewriting import Options
from tvmops.compiler.pipeline import program_of, structure_of
from tvmops.compiler.targets import current_backend


def ones(*shape):
    return Tensor(np.ones(shape, np.float32))


ROWS, LINE, IMAGE, VOLUME = ones(4, 4), ones(2, 4, 6), ones(2, 4, 6, 6), ones(2, 4, 4, 4, 4)
VECTOR, LABELS = ones(4), Tensor(np.arange(4, dtype=np.int32))
# By composite: a function or a layer, and its input.
MAKERS = {
    "convolution": {
        "Conv1d": (nn.Conv1d(4, 4, 3), LINE),
        "Conv2d": (nn.Conv2d(4, 4, 3, group=2, has_bias=True), IMAGE),
        "Conv3d": (nn.Conv3d(4, 4, 3), VOLUME),
        "Conv1dTranspose": (nn.Conv1dTranspose(4, 4, 3, 2), LINE),
        "Conv2dTranspose": (nn.Conv2dTranspose(4, 4, 3, 2), IMAGE),
        "Conv3dTranspose": (nn.Conv3dTranspose(4, 4, 3), VOLUME),
        "conv2d": (lambda x: ops.conv2d(x, ones(4, 4, 1, 1)), IMAGE),
        "Conv2D": (lambda x: ops.Conv2D(4, 3)(x, ones(4, 4, 3, 3)), IMAGE),
        "its input's gradient": (tvmops.grad(nn.Conv2d(4, 4, 3, 2)), IMAGE),
    },
    "convolution_weight_gradient": {"conv2d": (tvmops.grad(lambda w: ops.conv2d(IMAGE, w)), ones(4, 4, 3, 3))},
    "max_pool": {
        "MaxPool1d": (nn.MaxPool1d(2, 2), LINE),
        "MaxPool2d": (nn.MaxPool2d(3, 2, "same"), IMAGE),
        "MaxPool3d": (nn.MaxPool3d(2), VOLUME),
        "MaxPool": (ops.MaxPool(2), IMAGE),
        "with indices": (lambda x: ops.max_pool2d(x, 2, return_indices=True), IMAGE),
    },
    "average_pool": {
        "AvgPool1d": (nn.AvgPool1d(2, 2), LINE),
        "AvgPool2d": (nn.AvgPool2d(2, 2), IMAGE),
        "AvgPool3d": (nn.AvgPool3d(2), VOLUME),
        "AvgPool": (ops.AvgPool(2), IMAGE),
    },
    "adaptive_average_pool": {
        "global": (nn.AdaptiveAvgPool2d(1), IMAGE),
        "uneven": (nn.AdaptiveAvgPool1d(4), LINE),
    },
    "adaptive_max_pool": {
        "global": (nn.AdaptiveMaxPool2d(1), IMAGE),
        "with indices": (lambda x: ops.adaptive_max_pool2d(x, 4, True), IMAGE),
    },
    "softmax": {
        "Softmax": (nn.Softmax(), ROWS),
        "Softmax2d": (nn.Softmax2d(), IMAGE),
        "Softmin": (nn.Softmin(), ROWS),
        "in half precision": (lambda x: ops.softmax(x.half()), ROWS),
        "SoftmaxCrossEntropyWithLogits": (lambda x: ops.SoftmaxCrossEntropyWithLogits()(x, ROWS), ones(4, 4)),
        "gumbel_softmax": (ops.gumbel_softmax, ROWS),
        "attention with dropout": (lambda x: DROPPING(x, x, x), ROWS),
    },
    "log_softmax": {
        "LogSoftmax": (nn.LogSoftmax(), ROWS),
        "cross-entropy of probabilities": (lambda x: ops.cross_entropy(x, ROWS), ones(4, 4)),
        "smoothed cross-entropy": (lambda x: ops.cross_entropy(x, LABELS, label_smoothing=0.1), ROWS),
    },
    "mean_variance_norm": {
        "LayerNorm": (nn.LayerNorm((4,)), ROWS),
        "layer_norm": (lambda x: ops.layer_norm(x.half(), 4), ROWS),
        "GroupNorm": (nn.GroupNorm(2, 4), IMAGE),
        "InstanceNorm2d": (nn.InstanceNorm2d(4), IMAGE),
        "BatchNorm2d in training": (nn.BatchNorm2d(4).set_train(), IMAGE),
    },
    "batch_norm": {"BatchNorm1d": (nn.BatchNorm1d(4), ROWS), "BatchNorm2d": (nn.BatchNorm2d(4), IMAGE)},
    "rms_norm": {"rms_norm": (lambda x: ops.rms_norm(x, VECTOR), ROWS)},
    "variance": {"var": (ops.var, ROWS), "np.std": (np.std, np.ones(4))},
    "attention": {
        "MultiheadAttention": (lambda x: ATTENDING(x, x, x, VECTOR > 1), ROWS),
    },
    "concatenate": {
        "cat": (lambda x: ops.cat([x, -x]), ROWS),
        "stack": (lambda x: ops.stack([x, -x], 1), ROWS),
        "np.hstack": (lambda x: np.hstack([x, -x]), np.ones(4)),
    },
}
ATTENDING, DROPPING = nn.MultiheadAttention(4, 2), nn.MultiheadAttention(4, 2, dropout=0.5).set_train()


@pytest.mark.parametrize("composite, name", [(op, name) for op, rows in MAKERS.items() for name in rows])
def test_a_big_op_is_a_composite_until_it_is_expanded(composite, name):
    before_expansion = PASSES[: PASSES.index(passes.expand_composites)]
    assert composite in composites_in(simplified(graph_of(*MAKERS[composite][name]), Options(True), before_expansion))


def training_step(blocks):
    layers = (layer for _ in range(blocks) for layer in (nn.LayerNorm((4,)), nn.Dense(4, 4), nn.ReLU()))
    net = nn.SequentialCell(*layers)
    return nn.TrainOneStepCell(nn.WithLossCell(net, nn.MSELoss()), nn.Adam(net.trainable_params()))


@pytest.mark.parametrize("fuse", [True, False])
def test_equal_groups_are_lowered_once(fuse, monkeypatch):
    lowered, run = [], lower._Lowering.run
    monkeypatch.setattr(lower._Lowering, "run", lambda self, stored: lowered.append(self) or run(self, stored))

    def counts(blocks):
        lowered.clear()
        program = program_of(graph_of(training_step(blocks), ROWS, ones(4, 4)), current_backend(), fuse)
        return len(program.units), len(lowered)

    (kernels, lowerings), (more_kernels, more_lowerings) = counts(4), counts(12)
    assert more_kernels > 2.5 * kernels and more_lowerings <= lowerings + 2


def test_a_kernel_that_is_lowered_once_is_the_one_that_each_group_would_get(monkeypatch):
    graph = graph_of(training_step(3), ROWS, ones(4, 4))
    shared = [unit.lowered.kernel for unit in program_of(graph, current_backend(), True).units]
    structure = lower.Lowerer._structure
    monkeypatch.setattr(lower.Lowerer, "_structure", lambda self, group: (group, structure(self, group)[1]))
    separate = [unit.lowered.kernel for unit in program_of(graph, current_backend(), True).units]
    assert shared == separate and len(set(map(id, shared))) < len(set(map(id, separate)))


def test_graphs_share_a_plan_only_if_they_compute_alike():
    functions = [
        lambda x, y: (x + y) - x,
        lambda x, y: (x + y) - y,
        lambda x, y: x - (x + y),
        lambda x, y: (x + y) * 0.0,
        lambda x, y: (x + y) * -0.0,
        lambda x, y: ops.cat([ops.cat([x, y, y]), x]),
        lambda x, y: ops.cat([ops.cat([x, y]), y, x]),
        lambda x, y: (x + y, x - y),
        lambda x, y: (x + y, x - y)[::-1],
    ]
    first, again = ([structure_of(graph_of(each, ones(2), ones(2)), True) for each in functions] for _ in range(2))
    assert first == again and len(set(first)) == len(functions)
