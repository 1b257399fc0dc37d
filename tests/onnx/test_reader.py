import numpy as np
import onnx
import pytest

import tvmops
from tvmops.onnx import InferenceSession

from .models import assert_as_reference, dense, dense_expected, model, normal, session_of

X = normal(3, 8)


def test_every_unsupported_op_is_named_at_load():
    text = """g (float[3] x, bool c) => (float[3] y) {
        a = acme.Frobnicate(x)
        b = TfIdfVectorizer<max_gram_length = 1, min_gram_length = 1, max_skip_count = 0, mode = "TF",
            ngram_counts = [0], ngram_indexes = [0], pool_int64s = [1]>(a)
        y = If(c) <then_branch = t () => (float[3] r) { r = acme.Twiddle(b) }, else_branch = e () => (float[3] s) {
            s = com.microsoft.Gelu<flavour = 1>(b)
        }>
    }"""
    listed = "TfIdfVectorizer, acme.Frobnicate, acme.Twiddle, com.microsoft.Gelu with flavour"
    with pytest.raises(NotImplementedError, match=listed):
        session_of(model(text, domains=', "acme": 1, "com.microsoft": 1'))


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_a_truncated_file(tmp_path, share):
    whole = dense().SerializeToString()
    (tmp_path / "cut.onnx").write_bytes(whole[: int(len(whole) * share)])
    with pytest.raises(ValueError, match=r"cut\.onnx is not a valid ONNX model"):
        InferenceSession(tmp_path / "cut.onnx")


def test_what_is_no_model(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        InferenceSession(tmp_path / "absent.onnx")
    with pytest.raises(TypeError, match="Pass a path, or bytes"):
        InferenceSession(dense())


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = Add(x, ghost)", "nothing computes 'ghost'"),
        ("y = Add(x, a) a = Relu(y)", "cycle"),
        ("y = Relu(x) y = Neg(x)", "one name"),
        ("y = Relu(x, x)", "input size 2"),
        ("y = Relu<slope = 1>(x)", "slope"),
    ],
)
def test_a_malformed_graph(body, message):
    with pytest.raises(ValueError, match=message):
        session_of(model(f"g (float[3] x) => (float[3] y) {{ {body} }}"))


def test_unsorted_nodes_and_an_output_without_a_type():
    proto = model("g (float[3, 8] x) => (float[3, 8] y) { y = Neg(a) a = Relu(x) }")
    proto.graph.output[0].type.tensor_type.ClearField("shape")
    np.testing.assert_array_equal(session_of(proto).run(None, {"x": X})[0], -np.maximum(X, 0))


def test_functions_are_inlined():
    text = """g (float[3, 8] x) => (float[3, 8] y) { a = mine.Scale<by = 3.0>(x) y = mine.Scale(a) }
    <domain: "mine", opset_import: ["": 18]>
    Scale <by: float = 0.5> (v) => (w) { factor = Constant<value_float: float = @by>() w = Mul(v, factor) }"""
    np.testing.assert_array_equal(session_of(model(text, domains=', "mine": 1')).run(None, {"x": X})[0], X * 1.5)


@pytest.mark.parametrize("opset", [7, 9, 12, 13])
def test_each_opset_has_its_own_meaning(opset):
    x = normal(2, 3, 4)
    (y,) = session_of(model("g (float[2, 3, 4] x) => (float[2, 3, 4] y) { y = Softmax(x) }", opset)).run(None, {"x": x})
    np.testing.assert_allclose(y, np.exp(x) / np.exp(x).sum((1, 2) if opset < 13 else 2, keepdims=True), rtol=1e-5)


def test_attributes_that_later_became_inputs():
    text = """g (float[3, 8] x) => (float[a, b, c] y) {
        a = Slice<starts = [1], ends = [7], axes = [1]>(x)
        b = Pad<pads = [1, 0, 0, 2], value = 0.25>(a)
        c = Clip<min = -0.5, max = 0.5>(b)
        d, e = Split<axis = 1, split = [5, 3]>(c)
        f, i = TopK<k = 2>(d)
        y = Unsqueeze<axes = [0]>(f)
    }"""
    assert_as_reference(model(text, opset=9), x=X)


def test_an_opset_from_the_future():
    with pytest.raises(NotImplementedError, match="opset 999"):
        session_of(model("g (float[3] x) => (float[3] y) { y = Relu(x) }", 999))


@pytest.fixture
def external(tmp_path):
    (tmp_path / "model").mkdir()
    path = tmp_path / "model" / "dense.onnx"
    onnx.save(dense(), path, save_as_external_data=True, location="weights.bin", size_threshold=0)
    return path


def test_external_data(external):
    np.testing.assert_allclose(InferenceSession(external).run(None, {"x": X}), dense_expected(X), atol=1e-5)
    with pytest.raises(NotImplementedError, match="Pass the model's path"):
        InferenceSession(external.read_bytes())
    data = external.with_name("weights.bin")
    data.write_bytes(data.read_bytes()[:100])
    with pytest.raises(ValueError, match=r"dense\.onnx is not a valid"):
        InferenceSession(external)


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_external_data_outside_the_folder_is_refused(external, way):
    outside = external.with_name("weights.bin").rename(external.parent.parent / "outside.bin")
    external.with_name("link.bin").symlink_to(outside)
    proto = onnx.load(external, load_external_data=False)
    for entry in (entry for tensor in proto.graph.initializer for entry in tensor.external_data):
        if entry.key == "location":
            entry.value = {"relative": "../outside.bin", "absolute": str(outside), "link": "link.bin"}[way]
    external.write_bytes(proto.SerializeToString())
    with pytest.raises(ValueError, match=r"outside\.bin|link\.bin"):
        InferenceSession(external)


def test_names_stay_text(tmp_path):
    name, proto = '"); <script>{0}\x1b[2J/*\n', dense()
    proto.graph.input[0].name = proto.graph.node[0].input[0] = proto.graph.node[0].name = name
    session = session_of(proto)
    np.testing.assert_allclose(session.run(None, {name: X}), dense_expected(X), atol=1e-5)
    report = tvmops.explain(session, {name: X})
    report.save(tmp_path / "report.html")
    assert "\x1b" not in str(report) and "<script>{0}" not in (tmp_path / "report.html").read_text()
    with pytest.raises(ValueError, match="lacks") as caught:
        session.run(None, {})
    assert "\x1b" not in str(caught.value)
