"""The big ops are found as exporters write them out."""

import numpy as np
import onnx.parser
import pytest

import tvmops
from tests.compiler.tracing import composites_in
from tvmops.compiler import passes
from tvmops.onnx import InferenceSession

HEADER = """<ir_version: 8, opset_import: ["" : 13]>
model (float[2, 4, 8] x) => (float[2, 4, 8] y)
<float one = {1}, float two = {2}, float epsilon = {0.00001}, float[4] mask = {0, 0, -9, 0}, int64[1] last = {2}>
"""
BODIES = {
    "softmax": "m = ReduceMax<axes=[2]>(x) d = Sub(x, m) e = Exp(d) s = ReduceSum(e, last) y = Div(e, s)",
    "mean_variance_norm": """m = ReduceMean<axes=[-1]>(x) d = Sub(x, m) p = Pow(d, two) v = ReduceMean<axes=[-1]>(p)
        e = Add(v, epsilon) s = Sqrt(e) y = Div(d, s)""",
    "rms_norm": """p = Pow(x, two) v = ReduceMean<axes=[-1]>(p) e = Add(v, epsilon) s = Sqrt(e) r = Div(one, s)
        y = Mul(x, r)""",
    "attention": """h = Shape(x) n = Gather(h, last) f = Cast<to=1>(n) c = Sqrt(f) k = Transpose<perm=[0, 2, 1]>(x)
        s = MatMul(x, k) t = Div(s, c) u = Add(t, mask) w = Softmax<axis=-1>(u) y = MatMul(w, x)""",
}


@pytest.mark.parametrize("composite", BODIES)
def test_an_exported_spelling_is_named(composite, monkeypatch):
    found = {}
    monkeypatch.setattr(passes, "after_each", [lambda graph, done: found.update({done[-1]: composites_in(graph)})])
    model = onnx.parser.parse_model(f"{HEADER}{{ {BODIES[composite]} }}")
    tvmops.explain(InferenceSession(model.SerializeToString()), {"x": np.ones((2, 4, 8), np.float32)})
    assert found[passes.recognise_attention] == [composite]
