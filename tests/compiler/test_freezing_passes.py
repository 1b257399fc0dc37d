"""The passes for constants keep the values of random networks, in NumPy and as kernels."""

import numpy as np
import pytest

from tests.compiler.interpreter import arrays_for, interpreted
from tests.compiler.random_networks import LAYERS, Layers, network
from tvmops import prims
from tvmops.compiler.constants import ConstantPool
from tvmops.compiler.passes import FREEZING, simplified
from tvmops.compiler.passes.rewriting import Options
from tvmops.compiler.pipeline import program_of
from tvmops.compiler.targets import current_backend
from tvmops.compiler.weights import Weight
from tvmops.frontend.tensors import arrays
from tvmops.frontend.tensors.spec import spec_of
from tvmops.ir import dtypes
from tvmops.ir.graph import Graph
from tvmops.runtime.cpu import host_cpu
from tvmops.runtime.device import HOST

slow = pytest.mark.slow


def frozen(graph, passes=FREEZING):
    return simplified(graph, Options(True, frozen=True, constants=frozenset(graph.inputs[1:]), cpu=host_cpu()), passes)


def assert_close(results, expected, tolerance):
    for result, wanted in zip(results, expected):
        np.testing.assert_allclose(result, wanted, 0, tolerance * max(np.abs(wanted).max(), 1), equal_nan=False)


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("seeds", [range(2), pytest.param(range(2, 60), marks=slow)], ids=["few", "many"])
def test_the_passes_keep_every_value(layer, seeds):
    for seed in seeds:
        graph = network(seed * len(LAYERS) + LAYERS.index(layer), dtypes.float64, layer)
        values = arrays_for(graph, seed)
        assert_close(interpreted(frozen(graph), values), interpreted(graph, values), 1e-9)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=slow) for seed in range(1, 120))])
def test_frozen_kernels_give_numpys_values_and_keep_the_weights(seed):
    graph = network(seed, dtypes.float32, LAYERS[seed % len(LAYERS)])
    values = arrays_for(graph, seed)
    image, *stored = (arrays.copied_in(each, dtypes.float32)[1] for each in values)
    weights = dict(zip(graph.inputs[1:], map(Weight, stored)))
    results = ConstantPool(current_backend()).freeze(graph, weights).run([image])
    results = [arrays.viewed(spec_of(*node.type, HOST), each) for node, each in zip(graph.outputs, results)]
    wide = network(seed, dtypes.float64, LAYERS[seed % len(LAYERS)])
    assert_close(results, interpreted(wide, [each.astype(np.float64) for each in values]), 2e-4)
    for (node, weight), value in zip(weights.items(), values[1:]):
        np.testing.assert_array_equal(arrays.viewed(spec_of(*node.type, HOST), weight.loaded()), value)


def schedules_for(*names):
    """Of the kernels that depend on the image."""
    layers = Layers(0, dtypes.float32)
    x = layers._convolved(layers._input(2, 16, 12, 12), 32, 1)
    for name in names:
        x = getattr(layers, name)(x)
    result = prims.reduce_sum(layers._convolved(x, 32, 1), [2, 3])
    graph = Graph(tuple(layers.inputs[1:]), (result,))
    program = program_of(frozen(graph), current_backend(), True)
    varying, found = {program.graph.inputs[0]}, []
    for unit in program.units:
        if varying.intersection(unit.lowered.buffers):
            varying.update(unit.lowered.buffers[store.buffer] for store in unit.lowered.kernel.stores)
            found.append(unit.scheduled.schedule.name)
    return found


@pytest.mark.parametrize("layer", ["depthwise", "batch_norm", "pool", "gate", "join", "over_channels"])
def test_only_the_image_is_transposed(layer):
    first, *others = schedules_for(layer)
    assert first == "transpose" and not {"transpose", "padded", "scatter", "matmul"}.intersection(others)


def test_projections_are_one_product():
    assert schedules_for("projections").count("panels") == 3  # with the convolutions around it


def test_rounding_by_a_large_number_is_not_folded_away():
    x, big = prims.placeholder((8,), dtypes.float32), prims.placeholder((8,), dtypes.float32)
    graph = frozen(Graph((x, big), (x + big - big,)))
    assert interpreted(graph, [np.full(8, 2.3, np.float32), np.full(8, 2.0**23, np.float32)])[0].tolist() == [2] * 8
