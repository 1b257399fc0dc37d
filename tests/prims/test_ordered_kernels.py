"""Scatter, scan and sort kernels against NumPy."""

import numpy as np
import pytest

from tvmops import prims as p
from tvmops.compiler import pipeline, targets
from tvmops.ir import dtypes
from tvmops.ir.graph import Graph
from tvmops.runtime import storage

UFUNCS = {"add": np.add, "mul": np.multiply, "maximum": np.maximum, "minimum": np.minimum}


def graph_of(function, arrays, assign):
    inputs = tuple(p.placeholder(x.shape, dtypes.as_dtype(x.dtype)) for x in arrays)
    result = function(*inputs)
    return Graph(inputs, (), ((inputs[0], result),)) if assign else Graph(inputs, (result,))


def run(function, *arrays, assign=False):
    graph = graph_of(function, arrays, assign)
    plan = pipeline.plan_for(graph, targets.current_backend(), True)
    results = plan.run([storage.borrowed(x.ctypes.data, x) for x in arrays])
    for stored, node in zip(results, graph.outputs):
        return storage.as_array(stored, node.shape, dtypes.to_numpy(node.dtype), node.nbytes)
    return None


def kernel_count(function, *arrays, assign=False):
    graph = graph_of(function, arrays, assign)
    return len(pipeline.program_of(graph, targets.current_backend(), True).units)


def draw(shape, dtype="float32", low=-50, high=50):
    return np.asarray(np.random.default_rng(len(shape)).uniform(low, high, shape)).astype(dtype)


@pytest.mark.parametrize("combiner", ["update", *UFUNCS])
@pytest.mark.parametrize("count, row", [(1, ()), (1000, ()), (50, (3,)), (3000, (77,)), (9, (4100,))])
def test_scatter_applies_duplicates_in_order(combiner, count, row):
    x, updates, index = draw((40, *row)), draw((count, *row), low=0.5, high=1.5), draw((count,), "int32", -40, 40)
    expected = x.copy()
    for at, update in zip(index, updates):
        expected[at] = update if combiner == "update" else UFUNCS[combiner](expected[at], update)

    def scatter(x, index, updates):
        return p.scatter(x, [p.reshape(index, (count, *(1 for _ in row))), *range(1, x.ndim)], updates, combiner)

    np.testing.assert_array_equal(run(scatter, x, index, updates), expected)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("dtype", ["float16", "int64", "bool"])
def test_scatter_along_an_axis_leaves_out_unwanted_updates(axis, dtype):
    x, updates, index = draw((200, 150), dtype), draw((200, 150), dtype, 0, 3), draw((200, 150), "int64", -99, 150)
    expected, place = x.copy(), list(np.nonzero(index >= 0))
    place[axis] = index[index >= 0]
    np.add.at(expected, tuple(place), updates[index >= 0])
    got = run(lambda x, i, u: p.scatter(x, p.along_axis(i, axis), u, "add", where=i >= 0), x, index, updates)
    np.testing.assert_array_equal(got, expected)


def test_a_chain_of_scatters_assigns_in_place():
    def twice(x, index, updates):
        return p.scatter(p.scatter(x, [index + 1], updates * 2, "add"), [index], updates)

    arrays = np.zeros(4, "f"), np.array([0, 2]), np.array([1, 3], "f")
    assert kernel_count(twice, *arrays, assign=True) == 2
    np.testing.assert_array_equal(run(twice, *arrays), [1, 2, 3, 6])
    assert not arrays[0].any()
    run(twice, *arrays, assign=True)
    np.testing.assert_array_equal(arrays[0], [1, 2, 3, 6])


def test_a_scatter_does_not_overwrite_what_is_still_read():
    def shifted(x):
        return p.scatter(x, [0], p.slice_axis(x, 0, range(99)), window=[range(1, 100)])

    def difference(x):
        doubled = x * 2
        return shifted(doubled) - p.scatter(doubled, [0], p.constant(0, x.dtype, (1,))) + doubled

    x = np.arange(100.0)
    np.testing.assert_array_equal(run(difference, x), [0, *(2 * x[:-1])])
    run(shifted, x, assign=True)
    np.testing.assert_array_equal(x, [0, *range(99)])


def test_a_failed_scatter_leaves_its_target_alone():
    x = np.zeros(4, "f")
    with pytest.raises(IndexError, match="index 4 is out of range"):
        run(lambda x, i, u: p.scatter(x, [i], u), x, np.array([1, 4]), np.ones(2, "f"), assign=True)
    assert not x.any()


@pytest.mark.parametrize("shape, axis", [((200003,), 0), ((301, 37), 1), ((500, 3), 1), ((3, 40, 1100), 1)])
@pytest.mark.parametrize(
    "combiner, dtype, reverse",
    [("add", "float32", False), ("add", "int8", True), ("mul", "float64", True), ("maximum", "float16", False)]
    + [("minimum", "bool", False)],
)
def test_scan(shape, axis, combiner, dtype, reverse):
    x = draw(shape, dtype, *((0.99, 1.01) if combiner == "mul" else (0, 50)))
    flip = (lambda array: np.flip(array, axis)) if reverse else np.asarray
    expected = flip(UFUNCS[combiner].accumulate(flip(x), axis, "float64" if dtype == "float32" else dtype))
    np.testing.assert_allclose(run(lambda x: p.scan(x, axis, combiner, reverse), x), expected, rtol=1e-7)


def test_scan_and_sort_read_through_views_that_cut_their_axis():
    x = draw((6, 35))
    for function, reference in ((lambda y: p.scan(y, 0, "add"), np.cumsum), (lambda y: p.argsort(y, 0), np.argsort)):
        got = run(lambda x, function=function: function(p.reshape(p.transpose(x, (1, 0)), (210,))), x)
        np.testing.assert_allclose(got, reference(x.T.ravel().astype("d")), rtol=1e-6)


@pytest.mark.parametrize(
    "dtype, descending",
    [("float32", False), ("float32", True), ("float64", True), ("int64", False), ("int8", True), ("bool", False)],
)
@pytest.mark.parametrize(
    "shape, axis, count",
    [((5000,), 0, 5000), ((70, 33), 1, 33), ((90, 7), 0, 90), ((9, 3001), 1, 4), ((9000,), 0, 200)],
)
def test_argsort_is_stable(shape, axis, count, dtype, descending):
    x = np.round(draw(shape), 1).astype(dtype)
    if x.dtype.kind == "f":
        x.flat[3:23:3] = np.nan, -0.0, np.inf, 0.0, -np.nan, -np.inf, -0.0
    rank = np.unique(x, return_inverse=True)[1].reshape(shape)
    expected = np.argsort(-rank if descending else rank, axis, kind="stable").take(range(count), axis)
    np.testing.assert_array_equal(run(lambda x: p.argsort(x, axis, descending, count), x), expected)
