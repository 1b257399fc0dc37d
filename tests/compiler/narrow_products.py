"""Random products and convolutions whose weights are constants, in floats or as a model quantises them."""

from typing import NamedTuple

import numpy as np

from tests.op_table.contractions import conv
from tests.schedules.frozen_graphs import convolving
from tvmops import prims
from tvmops.ir import dtypes
from tvmops.ir.graph import Graph

FORMS = ("floats", "weight codes", "both codes", "integers")


class Case(NamedTuple):
    graph: Graph  # its first input varies
    arrays: list
    expected: np.ndarray  # by NumPy, in float64
    spread: np.ndarray  # for each result, the root of its terms' summed squares


def _operation(random, kind):
    """It on nodes and on arrays, its operands' shapes, and the weights' axis of outputs."""
    rows, columns = (int(random.choice(each)) for each in ([1, 2, 7, 13], [33, 64, 100]))
    depth = int(random.choice([128, 130, 132, 257]))
    if kind == "x @ w":
        return prims.matmul, np.matmul, (2, rows, depth), (depth, columns), 1
    if kind == "x @ w.T":
        return lambda x, w: prims.matmul(x, w, False, True), lambda x, w: x @ w.T, (rows, depth), (columns, depth), 0
    if kind == "w @ x":
        return lambda x, w: prims.matmul(w, x), lambda x, w: w @ x, (depth, rows), (columns, depth), 0
    taps, stride, padding, dilation, groups = map(int, random.integers([1, 1, 0, 1, 1], [4, 3, 2, 3, 3]))
    channels = -(-depth // taps**2 // 2) * 2

    def reference(x, w):
        return conv(x, w, None, stride, "pad", padding, dilation, groups)

    shapes = (2, groups * channels, 5, 6), (groups * columns, channels, taps, taps)
    return convolving(stride, padding, dilation, groups), reference, *shapes, 0


def drawn(seed, kind, form):
    random, inputs, arrays = np.random.default_rng(seed), [], []
    function, reference, x_shape, w_shape, output_axis = _operation(random, kind)
    wide = dtypes.int32 if form == "integers" else dtypes.float32

    def given(array):
        arrays.append(np.asarray(array))
        inputs.append(prims.placeholder(array.shape, dtypes.as_dtype(array.dtype)))
        return inputs[-1]

    def sizes(shape, axis):
        """Far apart, so that a scale which serves the wrong elements shows."""
        along = [extent if place == axis else 1 for place, extent in enumerate(shape)]
        return (10 ** random.uniform(-3, 3, along)).astype(np.float32)

    def floats(shape, axis):
        values = random.uniform(-1, 1, shape).astype(np.float32) * sizes(shape, axis)
        return given(values), values.astype(np.float64)

    def codes(shape, axis):
        dtype, scale = random.choice(["int8", "uint8"]), sizes(shape, axis if random.random() < 0.5 else None)
        values, zero = (random.integers(0, 256, each).astype(dtype) for each in (shape, scale.shape))
        node, values = prims.cast(given(values), wide), values.astype(np.float64)
        if random.random() < 0.7:
            node, values = node - prims.cast(given(zero), wide), values - zero
        return (node * given(scale), values * scale) if wide.is_float else (node, values)

    x, x_values = (floats if form in FORMS[:2] else codes)(x_shape, 1 if kind == "w @ x" else 0)
    w, w_values = (floats if form == "floats" else codes)(w_shape, output_axis)
    graph = Graph(tuple(inputs), (function(x, w),))
    return Case(graph, arrays, reference(x_values, w_values), np.sqrt(reference(x_values**2, w_values**2)))


def assert_within_rounding(result, case, form, precision):
    """The errors of the terms add up as random ones do."""
    rounds = precision != "float32" and form != "integers" and (form == "floats" or precision == "int8")
    share = 0 if form == "integers" else 0.05 if rounds else 1e-4
    assert result.shape == case.expected.shape
    assert (np.abs(result - case.expected) <= share * case.spread).all()
