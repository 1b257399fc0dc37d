import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import tvmops
from tvmops.onnx import InferenceSession, SessionOptions, get_available_providers, stages, weights
from tvmops.runtime.device import HOST

from . import models
from .models import assert_as_reference, dense, dense_expected, model, normal, session_of

X = normal(3, 8)


@pytest.fixture
def translations(monkeypatch):
    """Grows each time that a graph is built."""
    seen, build = [], stages.StageBuilder.last_stage
    monkeypatch.setattr(stages.StageBuilder, "last_stage", lambda *args: seen.append(1) or build(*args))
    return seen


def test_the_attribute_is_lazy():
    code = "import sys, tvmops; tvmops.onnx.InferenceSession; print({'onnx', 'tvm'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_path_and_what_the_model_declares(tmp_path):
    proto = dense()
    proto.metadata_props.add(key="classes", value="80")
    (tmp_path / "dense.onnx").write_bytes(proto.SerializeToString())
    session = InferenceSession(tmp_path / "dense.onnx", providers=["CPUExecutionProvider"])
    assert [(x.name, x.type, x.shape) for x in session.get_inputs()] == [("x", "tensor(float)", ["batch", 8])]
    assert [each.name for each in session.get_outputs()] == ["y", "z"]
    assert session.get_modelmeta().custom_metadata_map == {"classes": "80"}
    np.testing.assert_allclose(session.run(None, {"x": X}), dense_expected(X), atol=1e-5)
    np.testing.assert_allclose(session.run(["z", "y", "z"], {"x": X})[::2], [dense_expected(X)[1]] * 2, atol=1e-5)


def test_a_warm_run_builds_nothing_in_any_mode(mode, translations):
    session = session_of(dense())
    first, second = (session.run(None, {"x": x})[0] for x in (X, -X))
    np.testing.assert_allclose([first, second], [dense_expected(X)[0], dense_expected(-X)[0]], atol=1e-5)
    assert len(translations) == 1


def test_a_contiguous_input_is_not_copied():
    x = X.copy()
    x.flags.writeable = False
    assert weights.placed(x, HOST).address == x.ctypes.data


@pytest.mark.parametrize(
    "form", [np.asfortranarray, np.ndarray.tolist, tvmops.Tensor, lambda x: x.astype(">f4"), lambda x: x[:0]]
)
def test_other_forms_of_input(form):
    session = session_of(dense())
    session.run(None, {"x": X})
    expected = dense_expected(np.array(form(X), np.float32))
    np.testing.assert_allclose(session.run(None, {"x": form(X)}), expected, atol=1e-5)


def test_outputs_are_the_callers_own():
    session = session_of(model("g (float[3, 8] x) => (float[3, 8] x, float[3, 8] w) {}", w=X))
    x = X.copy()
    for output in session.run(None, {"x": x}):
        output[:] = 0
    np.testing.assert_array_equal(session.run(None, {"x": x}), [X, X])


def test_shapes_are_computed_at_compile_time_and_constants_once():
    proto = models.encoder()
    session = session_of(proto)
    for shape in (2, 5), (3, 7):
        assert_as_reference(proto, session, **models.tokens(*shape))
    first, second = session._compiled[1].values()
    assert first.question is None and not {"Shape", "Concat", "Mul"} & {x.origin.op for x in first.frozen.graph.nodes}
    assert first.frozen.constants == second.frozen.constants


def test_a_convolutional_network(device):
    session = session_of(models.convolutional())
    assert session.get_providers()[0] == {"CPU": "CPUExecutionProvider", "GPU": "CUDAExecutionProvider"}[device]
    assert_as_reference(models.convolutional(), session, x=normal(2, 3, 12, 12))


def test_an_input_that_decides_a_shape_is_part_of_the_signature(translations):
    session = session_of(model("g (float[3, 8] x, int64[2] sizes) => (float[a, b] y) { y = Reshape(x, sizes) }"))
    for sizes in [(4, 6), (2, 12)] * 2:
        np.testing.assert_array_equal(session.run(None, {"x": X, "sizes": np.array(sizes)})[0], X.reshape(sizes))
    assert len(translations) == 2


def test_a_size_that_depends_on_the_data(device, translations):
    text = """g (float[3, 8] x) => (int64[2, n] places, float[3, 8] y) {
        y = Relu(x)
        places = NonZero(y)
    }"""
    session = session_of(model(text))
    for x in X, X[::-1], -abs(X), X:
        places, y = session.run(None, {"x": x})
        np.testing.assert_array_equal(places, np.nonzero(x > 0))
        np.testing.assert_array_equal(y, np.maximum(x, 0))
    assert len(translations) == 2  # one for each count


def test_a_loop_on_run_time_values():
    session = session_of(models.halving())
    for total, steps in (7, 3), (0.5, 0), (30, 5), (7, 3):
        y, counts = session.run(None, {"x": np.full(4, total / 4, np.float32)})
        assert (y.sum(), counts.tolist()) == (total / 2**steps, list(range(steps)))


def test_an_initializer_that_is_an_input_may_be_fed():
    session = session_of(model("g (float[3, 8] x, float[3, 8] w) => (float[3, 8] y) { y = Add(x, w) }", w=X))
    assert [[x.name for x in each] for each in (session.get_inputs(), session.get_overridable_initializers())] == [
        ["x"],
        ["w"],
    ]
    np.testing.assert_array_equal(session.run(None, {"x": X})[0], 2 * X)
    np.testing.assert_array_equal(session.run(None, {"x": X, "w": -X})[0], 0 * X)


def test_threads_share_a_session():
    session, inputs = session_of(dense()), [normal(2 + at % 3, 8, seed=at) for at in range(48)]
    with ThreadPoolExecutor(6) as pool:
        for x, outputs in zip(inputs, pool.map(lambda x: session.run(None, {"x": x}), inputs)):
            np.testing.assert_allclose(outputs, dense_expected(x), atol=1e-5)


def test_random_ops_draw_anew_and_follow_their_seed():
    text = """g () => (float[4000] a, float[4000] b, float[4000] c) {
        a = RandomNormal<shape = [4000], mean = 3.0, scale = 2.0>()
        b = RandomUniform<shape = [4000], seed = 5.0>()
        c = RandomUniform<shape = [4000], seed = 5.0>()
    }"""
    session = session_of(model(text))
    first, second, other = session.run(None, {}), session.run(None, {}), session_of(model(text)).run(None, {})
    np.testing.assert_allclose([first[0].mean(), first[0].std(), first[1].mean() * 6], [3, 2, 3], atol=0.25)
    np.testing.assert_array_equal(first[1], other[1])
    assert abs(np.corrcoef([*first, *second, other[0]]) - np.eye(7)).max() < 0.1


def test_providers_and_threads():
    options = SessionOptions()
    options.intra_op_num_threads = 1
    with pytest.warns(UserWarning, match="TensorrtExecutionProvider"):
        session = session_of(dense(), sess_options=options, providers=["TensorrtExecutionProvider"])
    assert session.get_providers() == get_available_providers()[-1:] == ["CPUExecutionProvider"]
    assert session._compiled[0].pool.backend.device.machine.threads == 1


@pytest.mark.parametrize(
    ("names", "feed", "error", "message"),
    [
        (None, {"input": X}, ValueError, "no input 'input'. Its inputs are 'x'"),
        (None, {}, ValueError, "lacks 'x'"),
        (None, {"x": X.astype(np.float64)}, TypeError, "'x' takes float32, and got float64"),
        (None, {"x": "text"}, TypeError, "'x' takes float32"),
        (None, {"x": X.T}, ValueError, r"'x' takes shape \['batch', 8\], and got \[8, 3\]"),
        (None, {"x": X[0]}, ValueError, "takes shape"),
        (None, [X], TypeError, "Pass a dict"),
        (["logits"], {"x": X}, ValueError, "no output 'logits'. Its outputs are 'y', 'z'"),
        ("logits", {"x": X}, TypeError, "Pass a list of names"),
    ],
)
def test_a_wrong_call(names, feed, error, message):
    session = session_of(dense())
    session.run(None, {"x": X})
    with pytest.raises(error, match=message):
        session.run(names, feed)


def test_errors_name_the_op_and_the_node():
    session = session_of(models.encoder())
    with pytest.raises(ValueError, match=r"(?s)Add: shapes .* do not broadcast.*node 'masked'"):
        session.run(None, {**models.tokens(2, 5), "mask": normal(2, 4)})
    with pytest.raises(IndexError, match="Gather: index 100 is out of range"):
        session.run(None, {**models.tokens(2, 5), "ids": np.full((2, 5), 100)})


def test_an_op_whose_definition_refuses_its_input():
    if not onnx.defs.has("Pack"):
        pytest.skip("this onnx has no Pack")
    session = session_of(model("g (uint8 x) => (uint8[n] y) { y = Pack<axis = 0, bits = 5>(x) }", opset=29))
    with pytest.raises(ValueError, match=r"Pack: .*axis is out of range"):
        session.run(None, {"x": np.uint8(1)})
