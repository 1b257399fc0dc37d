"""A damaged model is refused with a clear error, or gives a graph that the compiler accepts. No kernel is built."""

import numpy as np
import onnx
import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from tests.onnx import models, standard
from tvmops import prims
from tvmops.compiler.passes.verifier import verify
from tvmops.compiler.pipeline import program_of
from tvmops.compiler.targets import current_backend
from tvmops.frontend.tensors import arrays, tree
from tvmops.ir.dtypes import to_numpy
from tvmops.ir.graph import Graph, Node, ancestors
from tvmops.onnx import InferenceSession
from tvmops.onnx.translation import Translation

ORIGINALS = [models.dense(), models.encoder(), models.convolutional(), models.halving()]
AT_LOAD = ValueError, NotImplementedError
AT_RUN = *AT_LOAD, TypeError, IndexError, OverflowError, MemoryError, ZeroDivisionError
NUMBERS = st.integers(-3, 9) | st.sampled_from([17, 22, 100, -100, 2**62, -(2**63)])


def seeded(examples):
    return settings(
        derandomize=True, deadline=None, database=None, max_examples=examples, suppress_health_check=list(HealthCheck)
    )


class NeedsKernels(Exception):
    pass


class GraphOnly(Translation):
    def _input_for(self, array):
        return prims.placeholder(array.shape, arrays.dtype_of(array))

    def _computed(self, node):
        raise NeedsKernels


def try_out(data, values=None):
    try:
        model = InferenceSession(data)._model
    except AT_LOAD as error:
        assert str(error).startswith("InferenceSession: ")
        return
    translation, feed = GraphOnly(), {}
    for port in model.required_inputs:
        sizes = [2 if size is None else min(size, 64) for size in port.sizes or ()][:4]
        array = (values or {}).get(port.name, np.ones(sizes, port.element.numpy))
        with np.errstate(all="ignore"):
            feed[port.name] = translation.literal(array.astype(to_numpy(port.element.dtype)))
    try:
        outputs = tree.leaves(translation.outputs(model.graph, feed, translation.literal(np.ones(2, "u8"))), Node)
    except NeedsKernels:
        return
    except AT_RUN as error:
        assert "node '" in str(error) or isinstance(error, MemoryError)
        return
    nodes = ancestors(outputs)
    graph = Graph(tuple(node for node in nodes if node.prim is prims.placeholder), tuple(outputs))
    assert all(size >= 0 for node in nodes for size in node.shape)
    verify(graph)
    if max((node.size for node in nodes), default=0) < 1 << 40:
        program_of(graph, current_backend(), fuse=True)


def damage(draw, proto):
    graph, kind = proto.graph, draw(st.integers(0, 8))
    node = draw(st.sampled_from(graph.node))
    names = ["", *(each.name for each in (*graph.input, *graph.initializer)), *(x.output[0] for x in graph.node)]
    if kind == 0:
        node.op_type = draw(st.sampled_from(sorted({each.name for each in onnx.defs.get_all_schemas()})))
    elif kind == 1 and node.input:
        node.input[draw(st.integers(0, len(node.input) - 1))] = draw(st.sampled_from(names))
    elif kind == 2:
        node.input[:] = draw(st.lists(st.sampled_from(names), max_size=5))
    elif kind == 3:
        proto.opset_import[0].version = draw(st.integers(0, 30))
    elif kind == 4 and graph.initializer:
        tensor = draw(st.sampled_from(graph.initializer))
        array = np.array(draw(st.lists(NUMBERS, max_size=4)), draw(st.sampled_from(["i8", "f4"])))
        tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))
    elif kind == 5 and graph.input:
        draw(st.sampled_from(graph.input)).type.tensor_type.elem_type = draw(st.integers(0, 30))
    elif kind > 5 and onnx.defs.has(node.op_type) and (known := onnx.defs.get_schema(node.op_type).attributes):
        name = draw(st.sampled_from(sorted(known)))
        strategies = {"INT": NUMBERS, "INTS": st.lists(NUMBERS, min_size=1, max_size=4), "FLOAT": st.floats(width=32)}
        kept = [each for each in node.attribute if each.name != name]
        del node.attribute[:]
        node.attribute.extend(kept)
        node.attribute.append(onnx.helper.make_attribute(name, draw(strategies.get(known[name].type.name, st.text()))))


def damaged(draw, original):
    proto = onnx.ModelProto.FromString(original.SerializeToString())
    for _ in range(draw(st.integers(1, 3))):
        damage(draw, proto)
    return proto.SerializeToString()


@seeded(100)
@given(
    st.sampled_from(ORIGINALS), st.lists(st.tuples(st.integers(0, 700), st.binary(max_size=2)), min_size=1, max_size=3)
)
def test_damaged_bytes(original, changes):
    data = bytearray(original.SerializeToString())
    for place, new in changes:
        data[place : place + 1] = new
    try_out(bytes(data))


@seeded(100)
@given(st.data())
def test_damaged_graphs(data):
    try_out(damaged(data.draw, data.draw(st.sampled_from(ORIGINALS))))


def try_changed(case, data):
    values = dict(zip((each.name for each in case.model.graph.input), map(standard.as_array, case.data_sets[0][0])))
    for name in data.draw(st.lists(st.sampled_from([*values]), max_size=2)) if values else ():
        shape = data.draw(st.just(values[name].shape) | st.lists(st.integers(0, 4), max_size=4))
        elements = data.draw(st.lists(st.integers(-3, 9), min_size=1, max_size=4))
        values[name] = np.resize(elements, shape).astype(values[name].dtype)
    try_out(damaged(data.draw, case.model) if data.draw(st.booleans()) else case.model.SerializeToString(), values)


@pytest.mark.slow
def test_damaged_node_tests():
    for case in standard.cases():
        if standard.is_plain(case.model) and len(case.model.graph.node) == 1:
            seed(case.name)(seeded(12)(given(st.just(case), st.data())(try_changed)))()
