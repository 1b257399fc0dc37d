"""What `make test-aarch64` runs. Under emulation, compiling is slow, so each schedule gets a few kernels."""

import numpy as np
import pytest

import tvmops
from tests.op_table import ROWS
from tests.op_table.run import check
from tvmops import Tensor, nn
from tvmops.compiler import targets

random = np.random.default_rng(0)
X, IMAGE = (random.standard_normal(shape, "float32") for shape in [(600, 600), (1, 64, 16, 16)])
used = set()


def softmax(x, axis):
    return (powers := np.exp(x - x.max(axis, keepdims=True))) / powers.sum(axis, keepdims=True)


def forward_substitution(x):
    y = np.zeros(len(x), x.dtype)
    for i in range(len(x)):
        y[i] = 1 + x[i, :i] @ y[:i] / 600
    return y


def scattered(x):
    np.add.at(sums := np.zeros_like(x[:2]), np.arange(9) % 2, x[:9])
    return sums


# NumPy code is its own reference.
PROGRAMS = [
    *(
        lambda x, part=part, axis=axis: softmax(x[part], axis)
        for part in (..., np.s_[:, :20], np.s_[:20])
        for axis in (0, 1)
    ),
    lambda x: np.tanh(x.T),
    lambda x: np.abs(x).sum(),
    lambda x: np.sin(x[0, 0]),
    lambda x: np.pad(x[:, :20], 1),
    lambda x: x @ x[:, :70],
    lambda x: x[:3] @ x.T,
    lambda x: np.tile(x, (20, 1)).sum(1),
    lambda x: x.reshape(-1, 3) * x[0, :3],
    lambda x: np.cumsum(x[:9, :40], 1),
    lambda x: np.sort(x[:9, :40]),
    lambda x: softmax(x[:, :32] @ x[:32] / 9, 1) @ x[:, :32],
    forward_substitution,
    scattered,
]


def agree(function, argument, wanted):
    np.testing.assert_allclose(np.asarray(function(argument)), wanted, 1e-4, 1e-4)
    used.update(kernel.schedule for kernel in tvmops.explain(function, argument).kernels)


@pytest.mark.parametrize("program", PROGRAMS)
def test_numpy_code(program):
    agree(tvmops.jit(program), X, program(X.astype(float)))


@pytest.mark.parametrize(("size", "groups"), [(3, 1), (3, 64), (1, 1)])
def test_convolutions(graph_mode, size, groups):
    layer = nn.Conv2d(64, 64, size, group=groups)
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(IMAGE[0], [(0, 0), *[(size // 2,) * 2] * 2]), (size, size), (1, 2)
    )
    weight = layer.weight.asnumpy().astype(float).reshape(groups, -1, 64 // groups, size, size)
    wanted = np.einsum("gchwij,gocij->gohw", windows.reshape(groups, -1, *windows.shape[1:]), weight).reshape(
        IMAGE.shape
    )
    for net in layer, tvmops.freeze(layer):
        agree(net, Tensor(IMAGE), wanted)


def test_those_have_run_every_schedule():
    assert {schedule.name for schedule in targets.current_backend().schedules} - used == set()


@pytest.mark.parametrize(
    "row", [row for row in ROWS if "in_torch" not in repr(row.reference)][::12], ids=lambda row: row.name
)
def test_op_table(row):
    for dtype in {row.dtypes[0], *({"float16"} & set(row.dtypes))}:
        check(row, row.name, row.samples[0], dtype)
