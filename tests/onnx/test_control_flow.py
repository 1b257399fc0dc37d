"""`If`, `Loop` and `Scan` on values that only a run knows."""

import numpy as np
import onnx.parser
import pytest

import tvmops
from tvmops.onnx import InferenceSession
from tvmops.onnx.stages import StageBuilder

X = np.linspace(-1, 2, 36, dtype=np.float32).reshape(12, 3)


def session_of(text):
    return InferenceSession(
        onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]>' + text).SerializeToString()
    )


HALVING = """
halving (float[12, 3] x, int64 most, bool go) => (float[12, 3] y{signature}) {{
    y{names} = Loop(most, go, x) <body = step (int64 i, bool _go, float[12, 3] v) => (bool more, float[12, 3] w{row}) {{
        one = Constant<value_float = 1.0>()
        half = Constant<value_float = 0.5>()
        peak = ReduceMax<keepdims = 0>(v)
        is_large = Greater(peak, one)
        w = If(is_large) <
            then_branch = large () => (float[12, 3] a) {{ a = Mul(v, half) }},
            else_branch = small () => (float[12, 3] b) {{ b = Sub(v, half) }}
        >
        lowest = Constant<value_float = -3.0>()
        more = Greater(peak, lowest)
    }}>
}}"""


def halved(x, most, go):
    peaks = []
    while go and len(peaks) < most:
        peaks.append(x.max())
        x, go = x * 0.5 if peaks[-1] > 1 else x - 0.5, peaks[-1] > -3
    return x, np.array(peaks, np.float32)


CASES = [(X, 3, True), (X * 1e6, 100_000, True), (X, 5, False), (-X, 0, True)]


def feed(x, most, go):
    return {"x": x, "most": np.array(most), "go": np.array(go)}


def test_one_plan_serves_every_count_and_path(monkeypatch):
    session = session_of(HALVING.format(signature="", names="", row=""))
    for case in CASES:
        np.testing.assert_array_equal(session.run(None, feed(*case))[0], halved(*case)[0])
        monkeypatch.setattr(StageBuilder, "__init__", None)


def test_a_loop_that_ends_early_stacks_what_it_ran():
    session = session_of(HALVING.format(signature=", float[n] peaks", names=", peaks", row=", float peak"))
    for case in CASES:
        for found, expected in zip(session.run(None, feed(*case)), halved(*case), strict=True):
            np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("backwards", [0, 1])
def test_a_long_scan_is_one_loop(backwards):
    session = session_of(f"""
        running (float[3] start, float[3, 12] xs) => (float[3] total, float[3, 12] sums) {{
            total, sums = Scan(start, xs) <
                num_scan_inputs = 1, scan_input_axes = [1], scan_output_axes = [-1],
                scan_input_directions = [{backwards}], scan_output_directions = [{backwards}],
                body = step (float[3] s, float[3] x) => (float[3] t, float[3] row) {{ t = Add(s, x) row = Neg(t) }}
            >
        }}""")
    given, order = {"start": X[0], "xs": X.T}, slice(None, None, -1 if backwards else 1)
    total, sums = session.run(None, given)
    np.testing.assert_allclose(sums, -(X[0] + X[order].cumsum(0))[order].T, 1e-5, 1e-6)
    np.testing.assert_allclose(total, X[0] + X.sum(0), 1e-5)
    assert "within the loop" in repr(tvmops.explain(session, given))
