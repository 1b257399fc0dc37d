"""Kernels that run slice by slice."""

import numpy as np
import pytest
from scipy.special import softmax

from tests.op_table.contractions import conv
from tests.schedules.frozen_graphs import convolving
from tvmops import prims as p
from tvmops.compiler import pipeline
from tvmops.compiler.constants import ConstantPool
from tvmops.compiler.cpu import CpuBackend
from tvmops.ir import dtypes
from tvmops.ir.graph import Graph
from tvmops.library import activation
from tvmops.runtime import storage
from tvmops.runtime.cpu import CpuDevice, host_cpu


class WithoutNests(CpuBackend):
    nests = False  # so that attention is three kernels


BACKEND = WithoutNests(CpuDevice(host_cpu(2)._replace(l2_bytes=64 << 10)))


def planned(function, *shapes):
    """The plan, its inputs in float64, and its results."""
    rng = np.random.default_rng(0)
    arrays = [rng.standard_normal(shape, np.float32) for shape in shapes]
    inputs = tuple(p.placeholder(shape, dtypes.float32) for shape in shapes)
    graph = Graph(inputs, tuple(function(*inputs)))
    plan = pipeline.link(pipeline.program_of(graph, BACKEND, True), BACKEND)
    results = plan.run([storage.borrowed(array.ctypes.data, array) for array in arrays])
    outputs = [storage.as_array(s, t.shape, np.dtype("float32"), t.nbytes) for s, t in zip(results, plan.outputs)]
    return plan, [array.astype(np.float64) for array in arrays], outputs


def weights(q, k):
    return activation.softmax(p.matmul(q, k, transpose_b=True), [q.ndim - 1])


@pytest.mark.parametrize("length", [64, 150])
def test_attention_keeps_one_head_of_scores_per_thread(length):
    shape = (3, 10, length, 16)
    plan, (q, k, v), (got,) = planned(lambda q, k, v: [p.matmul(weights(q, k), v)], shape, shape, shape)
    np.testing.assert_allclose(got, softmax(q @ k.swapaxes(2, 3), -1) @ v, atol=2e-5)
    assert len(plan.steps) == 1
    assert plan.workspace_bytes < 30 * length * length * 4 / 2


def test_what_is_wanted_later_is_kept_whole():
    def function(q, k, v):
        kept = weights(q, k)
        return p.matmul(kept, v), p.reduce_sum(kept, [0])

    plan, (q, k, v), (product, total) = planned(function, *[(20, 64, 16)] * 3)
    expected = softmax(q @ k.swapaxes(1, 2), -1)
    np.testing.assert_allclose(product, expected @ v, atol=2e-5)
    np.testing.assert_allclose(total[0], expected.sum(0), atol=2e-5)
    assert len(plan.steps) == 2


def test_a_kernel_that_reads_other_slices_is_left_out():
    def function(q, k, v):
        return [p.matmul(p.slice_axis(weights(q, k), 0, range(19, -1, -1)), v)]

    plan, (q, k, v), (got,) = planned(function, *[(20, 64, 16)] * 3)
    np.testing.assert_allclose(got, softmax(q @ k.swapaxes(1, 2), -1)[::-1] @ v, atol=2e-5)
    assert len(plan.steps) == 2


@pytest.mark.parametrize("batch, chain", [(1, "channel_stencil+panels"), (8, "panels+channel_stencil+panels")])
def test_a_depthwise_convolution_takes_turns_with_the_pointwise_ones_around_it(batch, chain):
    def block(x, widening, depthwise, narrowing):
        return convolving()(convolving(padding=1, groups=48)(convolving()(x, widening), depthwise), narrowing)

    shapes = (batch, 8, 24, 25), (48, 8, 1, 1), (48, 1, 3, 3), (16, 48, 1, 1)
    x, *weights = arrays = [np.random.default_rng(0).standard_normal(shape, np.float32) for shape in shapes]
    inputs = tuple(p.placeholder(shape, dtypes.float32) for shape in shapes)
    image, *stored = (storage.borrowed(array.ctypes.data, array) for array in arrays)
    frozen = ConstantPool(BACKEND).freeze(
        Graph(inputs, (p.reduce_sum(block(*inputs), [2]),)), dict(zip(inputs[1:], stored))
    )
    (result,), plan = frozen.run([image]), frozen.plan
    wanted = conv(conv(conv(x.astype(np.float64), weights[0]), weights[1], None, 1, "pad", 1, 1, 48), weights[2]).sum(2)
    np.testing.assert_allclose(storage.as_array(result, wanted.shape, x.dtype, wanted.size * 4), wanted, atol=1e-3)
    assert chain in [summary.schedule for summary in plan.kernels.values()]
