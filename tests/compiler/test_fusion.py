import functools

import numpy as np
import pytest

import tvmops
from tests.modes import MODES, Wrapped
from tvmops import Tensor, ops
from tvmops.ops.operations import _grad_ops


def chain(x, y):
    positive = ops.relu((x - y) * x)
    total = positive + ops.square(positive)
    total = total + total
    return total + total


def doubled_forty_times(y):
    return functools.reduce(lambda y, _: y + y, range(40), y)  # a `for` would stay a loop


# Each is (function, shapes, the schedules of its kernels).
CASES = {
    "chain": (chain, [(2, 3, 4, 3)] * 2, ["pointwise"]),
    "diamond": (lambda x: (lambda e: ops.tanh(e) * ops.sqrt(e))(ops.exp(x)), [(9, 40)], ["pointwise"]),
    "broadcast": (lambda x, y, z: (x + y) * z, [(9, 1), (40,), (9, 40)], ["pointwise"]),
    "siblings": (lambda x: (x + 1, x * x), [(9, 40)], ["pointwise"]),
    "several outputs": (lambda x: (lambda e: (e, e + 1, e.sum(1)))(x * x), [(9, 40)], ["row"]),
    "softmax": (lambda x, y: ops.softmax(x * 0.5 + y), [(9, 400)] * 2, ["row"]),
    "softmax of columns": (lambda x: ops.softmax(x * 0.5, 0), [(90, 400)], ["column"]),
    "layer norm": (lambda x, y, g, b: ops.LayerNorm()(x + y, g, b)[0], [(9, 400), (9, 400), (400,), (400,)], ["row"]),
    "maximum grad": (_grad_ops.MaximumGrad(), [(90, 400), (400,), (90, 400)], ["column"]),
    "full": (lambda x: ops.sqrt((x * x).sum()), [(9, 4000)], ["full"]),
    "transpose": (lambda x, y: x.transpose() + y, [(90, 40), (40, 90)], ["transpose"]),
    "dead and common": (lambda x: (x.sum(0), ops.exp(x) + ops.exp(x))[1], [(9, 40)], ["pointwise"]),
    "shared many times": (doubled_forty_times, [(40,)], ["pointwise"]),
}


def tensors(shapes):
    random = np.random.default_rng(0)
    return [Tensor(random.standard_normal(shape, np.float32)) for shape in shapes]


@pytest.mark.parametrize("function, shapes, schedules", CASES.values(), ids=CASES)
def test_one_kernel_with_the_unfused_result(function, shapes, schedules):
    inputs = tensors(shapes)
    assert [kernel.schedule.removeprefix("short_") for kernel in tvmops.explain(function, *inputs).kernels] == schedules
    results = []
    for settings in MODES.values():
        tvmops.set_context(**settings)
        result = Wrapped(function)(*inputs)
        results.append(
            np.concatenate([part.asnumpy().ravel() for part in (result if type(result) is tuple else [result])])
        )
    tolerance = 0 if schedules[0] in ("pointwise", "transpose") else 1e-6
    for result in results[1:]:
        np.testing.assert_allclose(result, results[0], tolerance, tolerance)


def test_without_graph_kernel_each_op_is_a_kernel():
    tvmops.set_context(enable_graph_kernel=False)
    report = tvmops.explain(chain, *tensors([(2, 3, 4, 3)] * 2))
    assert [kernel.ops for kernel in report.kernels] == [
        [op] for op in ["Sub", "Mul", "relu", "square", "Add", "Add", "Add"]
    ]
    assert "graph kernel is off" in str(report)
    assert len(tvmops.explain(ops.softmax, *tensors([(9, 40)])).kernels) == 1


def test_explain_gives_reasons_and_source_and_changes_nothing():
    weight = tvmops.Parameter(np.ones(40, np.float32))
    report = tvmops.explain(lambda x: ops.assign(weight, ops.softmax(x).sum(0)), *tensors([(9, 40)]))
    assert len(report.kernels) == 2
    assert "they reduce along different axes" in str(report)
    assert "def kernel(" in report.kernels[0].source
    assert weight.tolist() == [1] * 40
