"""The big ops are found as people spell them, and naming them changes neither a bit nor a kernel."""

import math
from collections import Counter

import numpy as np
import pytest

from tests.compiler.interpreter import arrays_for, interpreted
from tests.compiler.tracing import composites_in, graph_of
from tvmops import Tensor, ops, prims
from tvmops.autodiff.reverse import cotangents
from tvmops.compiler import passes
from tvmops.compiler.passes import PASSES, simplified
from tvmops.compiler.passes.rewriting import Options
from tvmops.compiler.program import scheduled_program
from tvmops.compiler.targets import current_backend
from tvmops.ir.graph import Graph

RECOGNISING = PASSES[: PASSES.index(passes.expand_composites)]
BLIND = [each for each in PASSES if not each.__name__.startswith("recognise")]
FUSED, EPS = Options(fuse=True), 2.0**-7
TOLERANCES = {"float64": 1e-10, "float32": 1e-5, "float16": 2e-2}


def softmax(x, axis=-1):
    weights = np.exp(x - x.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def mean(x, axis=-1):
    return np.mean(x, axis, keepdims=True)


def centred(x):
    return x - mean(x)


def ops_mean(x):
    return ops.mean(x, -1, True)


def ops_softmax(x):
    weights = ops.exp(x - ops.amax(x, -1, True))
    return weights / weights.sum(-1, keepdims=True)


def in_float32(function):
    return lambda x: function(x.astype("float32")).astype(x.dtype)


def swapped(x):
    return x.swapaxes(-1, -2)


def causal(scores):
    return np.tri(*scores.shape[-2:], dtype=bool)


ROWS, SQUARE = [(2, 3, 6)], [(6, 6)]
HEADS = [(2, 3, 4, 8), (2, 3, 5, 8), (2, 3, 5, 6)]
MASKED = [*HEADS, (2, 1, 4, 5)]
# By the composite that should be found: the function and its arguments' shapes. Names with "ops" are given Tensors.
SPELLINGS = {
    "softmax": {
        "keepdims": (softmax, ROWS),
        "first axis": (lambda x: softmax(x, 0), ROWS),
        "two axes": (lambda x: softmax(x, (0, 2)), ROWS),
        "batch of one": (softmax, [(1, 6)]),
        "new axes": (lambda x: (e := np.exp(x - x.max(1)[:, None])) / e.sum(1)[:, None], SQUARE),
        "columns": (lambda x: (e := np.exp(x - x.max(0))) / e.sum(0), SQUARE),
        "vector": (lambda x: (e := np.exp(x - np.max(x))) / np.sum(e), [(6,)]),
        "unshifted, twice": (lambda x: np.exp(x) / np.exp(x).sum(-1, keepdims=True), ROWS),
        "reciprocal": (lambda x: (e := np.exp(x - x.max(0))) * (1 / e.sum(0)), ROWS),
        "ops": (ops_softmax, ROWS),
        "ops in float32": (in_float32(ops_softmax), ROWS),
        "ops, broadcast": (lambda x: (e := x.exp()) / ops.broadcast_to(e.sum(-1, keepdims=True), e.shape), ROWS),
    },
    "log_softmax": {
        "keepdims": (lambda x: (s := x - x.max(-1, keepdims=True)) - np.log(np.exp(s).sum(-1, keepdims=True)), ROWS),
        "ops": (lambda x: x - ops.log(ops.exp(x).sum(0)), ROWS),
    },
    "mean_variance_norm": {
        "power": (lambda x: centred(x) / np.sqrt(mean(centred(x) ** 2) + EPS), ROWS),
        "np.var": (lambda x: centred(x) / np.sqrt(np.var(x, -1, keepdims=True) + EPS), ROWS),
        "np.var of a computed tensor": (lambda x: centred(y := -x) / np.sqrt(y.var(-1, keepdims=True) + EPS), ROWS),
        "np.std": (lambda x: (x - x.mean(0)) / x.std(0), SQUARE),
        "whole tensor": (lambda x: (x - x.mean()) / (x.var() + EPS) ** 0.5, ROWS),
        "new axes": (lambda x: (x - x.mean(1)[:, None]) / np.sqrt(EPS + x.var(1))[:, None], SQUARE),
        "sums": (lambda x: (d := x - x.sum(0) / 6) * (np.square(d).sum(0) * (1 / 6) + EPS) ** -0.5, SQUARE),
        "moments": (lambda x: centred(x) / np.sqrt(np.maximum(0, mean(x * x) - mean(x) ** 2) + EPS), ROWS),
        "scale and bias": (lambda x, g: centred(x) / np.sqrt(mean(centred(x) ** 2) + EPS) * g + g, [(1, 6), (6,)]),
        "ops": (lambda x: (d := x - ops_mean(x)) * ops.rsqrt(ops_mean(ops.square(d)) + EPS), ROWS),
        "ops.var": (lambda x: (x - ops_mean(x)) / ops.sqrt(ops.var(x, -1, 0, True) + EPS), ROWS),
        "ops, as exported": (
            lambda x: (d := x - ops_mean(x)) / ops.sqrt(ops_mean(ops.pow(d, ops.full((), 2, dtype=x.dtype))) + EPS),
            ROWS,
        ),
    },
    "rms_norm": {
        "product": (lambda x: x / np.sqrt(mean(x * x) + EPS), ROWS),
        "power": (lambda x: x * (mean(x**2) + EPS) ** -0.5, ROWS),
        "vector": (lambda x: x * (1 / np.sqrt(np.sum(x * x) / 6 + EPS)), [(6,)]),
        "ops": (lambda x: x * ops.rsqrt(ops_mean(x.pow(2)) + EPS), ROWS),
        "ops in float32": (in_float32(lambda x: x * ops.rsqrt(ops_mean(x.pow(2)) + EPS)), ROWS),
        "ops, statistics in float32": (
            lambda x: x * ops.rsqrt(ops_mean(x.astype("float32" if x.itemsize < 8 else x.dtype) ** 2) + EPS),
            ROWS,
        ),
    },
    "attention": {
        "divided": (lambda q, k, v: softmax(q @ swapped(k) / math.sqrt(8)) @ v, HEADS),
        "promoted by np.sqrt": (lambda q, k, v: softmax(q @ swapped(k) / np.sqrt(8)) @ v, HEADS),
        "scaled query": (lambda q, k, v: softmax((q * 0.25) @ swapped(k)) @ v, HEADS),
        "self": (lambda x: softmax(0.25 * (x @ x.T)) @ x, SQUARE),
        "added mask": (lambda q, k, v, m: softmax(q @ swapped(k) * 0.25 + m) @ v, MASKED),
        "causal": (lambda q, k, v: softmax(np.where(causal(s := q @ swapped(k) / 4), s, -np.inf)) @ v, HEADS),
        "two masks": (lambda q, k, v, m: softmax(np.where(m > 1, -1e4, m + q @ swapped(k))) @ v, MASKED),
        "zeros for NaN": (
            lambda q, k, v, m: np.where(np.isnan(w := softmax(np.where(m > 0, -np.inf, q @ swapped(k)))), 0, w) @ v,
            MASKED,
        ),
        "batch of one": (lambda q, k, v: softmax(q @ swapped(k) / 4) @ v, [(1, 1, 4, 8), (1, 1, 5, 8), (1, 1, 5, 6)]),
        "one query": (lambda q, k, v: softmax(q @ swapped(k) / 4) @ v, [(3, 1, 8), (3, 5, 8), (3, 5, 6)]),
        "a vector for a query": (lambda q, k, v: softmax(q @ k.T / 4) @ v, [(8,), (5, 8), (5, 6)]),
        "shared keys": (lambda q, k, v: softmax(q @ swapped(k) / 4) @ v, [(2, 3, 4, 8), (2, 1, 5, 8), (2, 1, 5, 6)]),
        "einsum": (
            lambda q, k, v, m: np.einsum("bhls,bhsv->bhlv", softmax(np.einsum("bhle,bhse->bhls", q, k) / 4 + m), v),
            MASKED,
        ),
        "ops": (lambda q, k, v: ops.matmul(ops.softmax(ops.matmul(q, swapped(k)) / 4), v), HEADS),
        "ops.BatchMatMul": (
            lambda q, k, v: ops.BatchMatMul()(ops_softmax(ops.BatchMatMul(transpose_b=True)(q, k) * 0.25), v),
            HEADS,
        ),
        "ops.masked_fill": (lambda q, k, v, m: ops.softmax((q @ swapped(k)).masked_fill(m > 1, -1e4)) @ v, MASKED),
        "ops, softmax in float32": (
            lambda q, k, v, m: ops.softmax(q @ swapped(k) / 4 + m, dtype="float32").astype(v.dtype) @ v,
            MASKED,
        ),
    },
}
# The same, by the composite that must not be found.
NEAR_MISSES = {
    "softmax": {
        "sums that fall along the other axis": (lambda x: (e := np.exp(x)) / e.sum(1), SQUARE),
        "a sum of other weights": (lambda x: np.exp(x) / np.exp(-x).sum(0), SQUARE),
        "a sum with one added": (lambda x: (e := np.exp(x)) / (e.sum(0) + 1), SQUARE),
        "transposed weights": (lambda x: (e := np.exp(x)).T / e.sum(0), SQUARE),
        "a shift in the sum alone": (lambda x: np.exp(x) / np.exp(x - x.max(0)).sum(0), SQUARE),
        "two over the sum": (lambda x: (e := np.exp(x)) * (2 / e.sum(0)), SQUARE),
        "rounded weights": (lambda x: (e := np.exp(x)) / e.astype(np.int32).astype(x.dtype).sum(0), SQUARE),
    },
    "log_softmax": {"a shift in the sum alone": (lambda x: x - np.log(np.exp(x - x.max(0)).sum(0)), SQUARE)},
    "mean_variance_norm": {
        "unbiased": (lambda x: centred(x) / np.sqrt(x.var(-1, ddof=1, keepdims=True) + EPS), SQUARE),
        "ops, unbiased": (lambda x: (x - ops_mean(x)) / ops.sqrt(ops.var(x, -1, 1, True) + EPS), SQUARE),
        "epsilon outside the root": (lambda x: centred(x) / (x.std(-1, keepdims=True) + EPS), SQUARE),
        "two axes": (lambda x: centred(x) / np.sqrt(x.var(0, keepdims=True) + EPS), SQUARE),
        "means that fall along the other axis": (lambda x: (x - x.mean(1)) / x.std(1, keepdims=True), SQUARE),
        "another's variance": (lambda x: centred(x) / np.sqrt((x * x).var(-1, keepdims=True) + EPS), SQUARE),
    },
    "rms_norm": {
        "a sum": (lambda x: x / np.sqrt((x * x).sum(0) + EPS), SQUARE),
        "another count": (lambda x: x / np.sqrt((x * x).sum(0) / 5 + EPS), SQUARE),
        "a fourth power": (lambda x: x / np.sqrt(mean(x**4) + EPS), SQUARE),
        "a product with the root": (lambda x: x * np.sqrt(mean(x * x) + EPS), SQUARE),
        "roots that fall along the other axis": (lambda x: x / np.sqrt((x * x).mean(1) + EPS), SQUARE),
        "a tensor for epsilon": (lambda x, e: x / np.sqrt(mean(x * x) + e * e), [(6, 6), (1,)]),
    },
    "attention": {
        "a softmax over the queries": (lambda x: softmax(x @ x.T, 0) @ x, SQUARE),
        "weights on the right": (lambda x: x @ softmax(x @ x.T), SQUARE),
        "transposed weights": (lambda x: softmax(x @ x.T).T @ x, SQUARE),
        "a scale after the mask": (lambda x: softmax((x @ x.T + x) / 4) @ x, SQUARE),
        "capped scores": (lambda x: softmax(np.tanh(x @ x.T)) @ x, SQUARE),
        "rows regrouped": (lambda x: softmax((x @ x.T).reshape(4, 9)).reshape(6, 6) @ x, SQUARE),
        "ops, transposed weights": (lambda x: ops.MatMul(transpose_a=True)(ops.softmax(x @ x.T), x), SQUARE),
        "ops, transposed values": (lambda x: ops.MatMul(transpose_b=True)(ops.softmax(x @ x.T), x), SQUARE),
    },
}


def cases(table):
    return pytest.mark.parametrize("composite, name", [(op, name) for op, rows in table.items() for name in rows])


def spelled(table, composite, name, dtype):
    function, shapes = table[composite][name]
    arrays = [np.ones(shape, dtype) for shape in shapes]
    return graph_of(function, *(map(Tensor, arrays) if name.startswith("ops") else arrays))


@pytest.mark.parametrize("dtype", TOLERANCES)
@cases(SPELLINGS)
def test_a_spelling_is_named_truthfully_and_keeps_its_bits(composite, name, dtype):
    graph = spelled(SPELLINGS, composite, name, dtype)
    named, arrays = simplified(graph, FUSED, RECOGNISING), arrays_for(graph)
    assert composites_in(named) == [composite]
    expected = interpreted(simplified(graph, FUSED, BLIND), arrays)[0]
    np.testing.assert_array_equal(interpreted(simplified(graph, FUSED), arrays)[0], expected, strict=True)
    tolerance = TOLERANCES["float32" if dtype == "float64" and "in float32" in name else dtype]
    np.testing.assert_allclose(interpreted(named, arrays)[0], expected, tolerance, tolerance)
    # A pass that picks an algorithm goes by the attributes, which must give the types that the spelling has.
    (node,) = (node for node in named.nodes if node.prim.name == composite)
    standard = node.prim(node.inputs, *node.attrs[:-1])
    standard = standard if isinstance(standard, tuple) else [standard]
    assert [each.type for each in standard] == [each.type for each in prims.results(node)]


@cases(NEAR_MISSES)
def test_a_near_miss_is_not_named(composite, name):
    graph = spelled(NEAR_MISSES, composite, name, "float32")
    assert composite not in composites_in(simplified(graph, FUSED, RECOGNISING))


def with_gradients(graph):
    (result,) = graph.outputs
    sources = [x for x in graph.inputs if x.dtype.is_float]
    return Graph(graph.inputs, (result, *cotangents([result], [prims.sin(result)], sources)))


def kernels(graph, fuse, pipeline):
    """Each with its operations. Their order within a kernel may differ."""
    units = scheduled_program(simplified(graph, Options(fuse), pipeline), current_backend(), fuse).units
    found = (unit.lowered.kernel for unit in units)
    return Counter((kernel.loops, *sorted(each.op for each in kernel.body)) for kernel in found)


@pytest.mark.parametrize("fuse", [True, pytest.param(False, marks=pytest.mark.slow)])
@cases(SPELLINGS)
def test_naming_changes_no_kernel_of_a_training_step(composite, name, fuse):
    step = with_gradients(spelled(SPELLINGS, composite, name, "float32"))
    assert composite in composites_in(simplified(step, FUSED, RECOGNISING))
    assert kernels(step, fuse, PASSES) == kernels(step, fuse, BLIND)
