"""Scatters, scans and sorts on the GPU, against NumPy."""

import numpy as np
import pytest

from tests.cuda.graphs import download, each_setting, normal, program_for, run, scatter_rows, upload, whole_numbers
from tvmops import prims as p
from tvmops.compiler import pipeline, targets
from tvmops.schedules.cuda import common

UFUNCS = {"add": np.add, "mul": np.multiply, "maximum": np.maximum, "minimum": np.minimum}


def check_scatter(combiner, count, row, dtype="float32", params=None):
    x, updates = (9 * array for array in normal((40, *row), (count, *row)))
    x, updates, (index,) = (
        x.astype(dtype),
        updates.astype(dtype),
        whole_numbers((count,), dtype="int32", low=-40, high=40),
    )
    expected = x.copy()
    for at, update in zip(index, updates):
        expected[at] = update if combiner == "update" else UFUNCS[combiner](expected[at], update)
    np.testing.assert_array_equal(run(scatter_rows(combiner), [x, index, updates], params, "scatter")[0], expected)


@pytest.mark.parametrize("combiner", ["update", "add"])
@pytest.mark.parametrize(("count", "row"), [(1, ()), (9, (301,)), (33, (5,)), (4099, ())])
def test_scatter_applies_duplicates_in_order(combiner, count, row):
    check_scatter(combiner, count, row)


@pytest.mark.parametrize(("combiner", "dtype"), [("add", "int64"), ("maximum", "int32"), ("add", "float16")])
def test_scatter_of_other_types(combiner, dtype):
    check_scatter(combiner, 1001, (3,), dtype)


@pytest.mark.parametrize("axis", [0, 1])
def test_every_method_leaves_out_unwanted_updates(axis):
    def function(x, index, updates):
        return p.scatter(x, p.along_axis(index, axis), updates, "add", where=index >= 0)

    arrays = x, index, updates = whole_numbers(*[(50, 37)] * 3, dtype="int32", low=-99, high=37)
    expected, place = x.copy(), list(np.nonzero(index >= 0))
    place[axis] = index[index >= 0]
    np.add.at(expected, tuple(place), updates[index >= 0])
    for params in [{}, *each_setting(function, arrays)]:
        np.testing.assert_array_equal(run(function, arrays, params)[0], expected)


@pytest.mark.parametrize("count", [2, 100])
def test_a_failed_scatter_leaves_its_target_alone(count):
    backend, arrays = targets.current_backend(), [np.zeros(4, "f"), np.arange(count) % 4, np.ones(count, "f")]
    arrays[1][-1] = 4
    plan = pipeline.link(program_for(scatter_rows("update"), arrays, assign=True), backend)
    inputs = [upload(array, backend.device.memory) for array in arrays]
    with pytest.raises(IndexError, match="index 4 is out of range"):
        plan.run(inputs)
    assert not download(inputs[0], plan.inputs[0], backend.device.memory).any()


def check_scan(shape, axis, combiner, dtype, reverse, params=None):
    (x,) = whole_numbers(shape, dtype=dtype, low=0, high=50)
    x = 1 + (x - 25) / 4096 if combiner == "mul" else x
    flip = (lambda array: np.flip(array, axis)) if reverse else np.asarray
    expected = flip(UFUNCS[combiner].accumulate(flip(x), axis, dtype))
    np.testing.assert_array_equal(run(lambda x: p.scan(x, axis, combiner, reverse), [x], params, "scan")[0], expected)


@pytest.mark.parametrize(("shape", "axis"), [((100003,), 0), ((301, 33), 1), ((500, 3), 1), ((2, 301, 33), 1)])
def test_running_sums(shape, axis):
    check_scan(shape, axis, "add", "float32", reverse=False)


@pytest.mark.parametrize(
    ("combiner", "dtype"), [("add", "int8"), ("mul", "float64"), ("maximum", "float16"), ("minimum", "bool")]
)
def test_other_scans_in_reverse(combiner, dtype):
    check_scan((3, 4099), 1, combiner, dtype, reverse=True)


@pytest.mark.slow
def test_each_value_of_each_scan_parameter():
    for params in each_setting(lambda x: p.scan(x, 1, "add"), normal((5, 1001))):
        check_scan((5, 1001), 1, "add", "float32", False, params)


def check_sort(shape, axis, dtype="float32", descending=False, count=None):
    (x,) = whole_numbers(shape, dtype=dtype, low=-99, high=99)
    keys = x.astype(np.float64)
    if x.dtype.kind == "f":
        x.flat[::7], keys.flat[::7] = np.nan, np.inf
    expected = np.argsort(-keys if descending else keys, axis, kind="stable").take(range(count or shape[axis]), axis)
    np.testing.assert_array_equal(run(lambda x: p.argsort(x, axis, descending, count), [x], None, "sort")[0], expected)


@pytest.mark.parametrize("length", [2, 31, 33, 1001, 1024, 1025, 4099])
def test_sorts_are_stable_and_put_nan_last(length):
    check_sort((3, length), 1)


@pytest.mark.parametrize("count", [1, 5, 1500])
def test_the_first_few_of_a_long_line(count):
    check_sort((7001,), 0, descending=True, count=count)


def test_sorting_64_bit_keys_along_an_outer_axis():
    check_sort((2, 1100, 3), 1, "int64")


def test_64_bit_indices(monkeypatch):
    monkeypatch.setattr(common, "_MAX_32_BIT_INDEX", 0)
    check_scatter("add", 1100, (3,))
    check_sort((2, 1100), 1)
    check_scan((2, 4099), 1, "add", "float32", reverse=False)
