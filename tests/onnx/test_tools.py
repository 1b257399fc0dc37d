"""explain, the profiler, tune, export and the command take a session."""

import json
import subprocess
import sys

import numpy as np
import pytest

import tvmops
from tvmops import Tensor
from tvmops.command import main

from . import models
from .models import dense, dense_expected, model, normal, session_of

X = normal(3, 8)


def test_explain_shows_the_kernels_that_run():
    session, feed = session_of(models.encoder()), models.tokens(2, 5)
    reports = tvmops.explain(session, feed), tvmops.explain(session, **feed), tvmops.explain(session, *feed.values())
    assert len({str(report) for report in reports}) == 1
    assert "node 'weights'" in str(reports[0])
    session.run(None, feed)
    with tvmops.profile() as profile:
        session.run(None, feed)
    explained = {op for kernel in reports[0].kernels for op in kernel.ops}
    assert {op for kernel in profile.kernels for op in kernel.ops} == explained
    assert "weights" in {kernel.layer for kernel in profile.kernels} and "weights" in str(profile)
    assert "Softmax" in explained and "Mul" not in explained


def test_explain_shows_a_loop_once():
    report = tvmops.explain(session_of(models.halving()), np.ones(4, np.float32))
    assert sum("ReduceSum" in kernel.ops for kernel in report.kernels) == 2  # before the loop, and in it


@pytest.mark.slow
@pytest.mark.compiles
def test_tune(tmp_path, monkeypatch):
    monkeypatch.setenv("TVMOPS_TUNING_DIR", str(tmp_path))
    session = session_of(dense())
    session.run(None, {"x": X})
    assert "MatMul" in str(tvmops.tune(session, {"x": X}, budget=2)) and any(tmp_path.iterdir())
    np.testing.assert_allclose(session.run(None, {"x": X}), dense_expected(X), atol=1e-5)


def test_a_loaded_export_needs_no_onnx(tmp_path):
    tvmops.export(session_of(dense()), x=X, file_name=tmp_path / "dense.tvmops")
    code = f"""
import sys, numpy as np, tvmops
sys.modules["onnx"] = None
print(tvmops.load({str(tmp_path / "dense.tvmops")!r})(np.ones((3, 8), np.float32))[1][0].tolist())"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    np.testing.assert_allclose(json.loads(printed), dense_expected(np.ones(8))[1], atol=1e-5)
    loaded = tvmops.load(tmp_path / "dense.tvmops")
    for outputs in loaded(X), loaded(x=X), loaded({"x": X}):
        np.testing.assert_allclose(outputs, dense_expected(X), atol=1e-5)
    with pytest.raises(TypeError, match="Pass 'x'"):
        loaded(input=X)


def test_an_export_keeps_the_dynamic_axes(tmp_path):
    text = """g (float[n, 8] x) => (float[m] y) <int64[1] eight = {8}> {
        rows = Shape<end = 1>(x)
        size = Mul(rows, eight)
        shifted = Add(x, w)
        y = Reshape(shifted, size)
    }"""
    session = session_of(model(text, w=X[0]))
    for inputs in (), (Tensor(shape=[None, 8], dtype=tvmops.float32),):
        tvmops.export(session, *inputs, file_name=tmp_path / "flat.tvmops")
        for x in X, normal(21, 8):
            np.testing.assert_array_equal(tvmops.load(tmp_path / "flat.tvmops")(x)[0], (x + X[0]).ravel())


@pytest.mark.parametrize("inputs", [(), (np.ones(4, np.float32),)])
def test_a_graph_that_depends_on_the_data_is_not_exported(tmp_path, inputs):
    with pytest.raises(ValueError, match="depends on the data"):
        tvmops.export(session_of(models.halving()), *inputs, file_name=tmp_path / "loop.tvmops")


def test_the_command(tmp_path, capsys):
    path = tmp_path / "encoder.onnx"
    path.write_bytes(models.encoder().SerializeToString())
    assert main(["explain", str(path), "--input", "2x5", "2x5"]) == 0
    assert "Softmax" in capsys.readouterr().out
    assert main(["explain", str(path)]) == 2
    assert "'ids' ['batch', 'length']" in capsys.readouterr().err
    path.write_bytes(path.read_bytes()[:99])
    assert main(["explain", str(path)]) == 1
    assert "not a valid ONNX model" in capsys.readouterr().err
