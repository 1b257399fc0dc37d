import json
import sys

import pytest

import tvmops
from tests import processes
from tvmops.command import doctor, main
from tvmops.compiler import targets

MODEL = """
import numpy as np
from tvmops import nn, ops

print("loading")

class Net(nn.Cell):
    def construct(self, x):
        return ops.softmax(x - x.mean(0))

def wave(a):
    return np.sin(a) * 2

def broken(x):
    return {}["missing"]
"""


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "model.py").write_text(MODEL)
    return tmp_path / "model.py"


@pytest.fixture
def run(capsys):
    """The exit status and the JSON."""
    return lambda *arguments: (main([*map(str, arguments), "--json"]), json.loads(capsys.readouterr().out))


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        *(([name, "--help"], 0) for name in ("doctor", "explain", "tune", "cache")),
        (["--help"], 0),
        ([], 2),
        (["cache", "burn"], 2),
        (["explain", "a.py:b", "--save", "c.png"], 2),
    ],
)
def test_usage(arguments, status, capsys):
    with pytest.raises(SystemExit) as exit:
        main(arguments)
    assert exit.value.code == status and "usage: tvmops" in "".join(capsys.readouterr())


def test_python_dash_m():
    program = "import runpy; runpy.run_module('tvmops', run_name='__main__')"
    assert processes.run(program, "--version") == f"tvmops {tvmops.__version__}"


def test_explain(model, run, tmp_path, capsys):
    status, report = run("explain", f"{model}:Net", "--input", "8x16", "--save", tmp_path / "net.svg")
    assert status == 0 and [kernel["ops"] for kernel in report["kernels"]] == [["mean", "Sub"], ["softmax"]]
    assert "softmax" in (tmp_path / "net.svg").read_text()
    assert main(["explain", f"{model}:Net", "--input", "8x16", "--no-fusion", "--kernel", "2", "--show", "tir"]) == 0
    printed = capsys.readouterr().out
    assert "graph kernel is off" in printed and printed.count("prim_func") == 1


def test_numpy_code(model, run, tmp_path, monkeypatch):
    arguments = f"{model}:wave", "--numpy", "--input", "100:float64"
    assert run("explain", *arguments)[1]["kernels"][0]["ops"][0] == "np.sin"
    monkeypatch.setenv("TVMOPS_TUNING_DIR", str(tmp_path / "records"))
    status, report = run("tune", *arguments, "--budget", "0.01")
    assert status == 0 and report["kernels"][0]["before"] > 0
    assert run("explain", *arguments)[1]["kernels"][0]["record"].startswith(str(tmp_path / "records"))


@pytest.mark.parametrize(
    ("name", "options", "status", "message"),
    [("Absent", [], 2, "defines no Cell"), ("Net", ["--kernel", 9], 2, "no kernel 9"), ("broken", [], 1, "KeyError")],
)
def test_explain_fails(model, run, name, options, status, message):
    found, printed = run("explain", f"{model}:{name}", "--input", "8x16", *options)
    assert found == status and message in printed["error"]


def test_cache(run, tmp_path, monkeypatch):
    monkeypatch.setenv("TVMOPS_CACHE_DIR", str(tmp_path))
    (tmp_path / f"{'a' * 64}.kernel").write_bytes(b"12345")
    (tmp_path / "notes.txt").touch()
    status, info = run("cache", "info")
    assert (status, info["entries"], info["bytes"], info["problem"]) == (0, 1, 5, "")
    assert run("cache", "clear") == (0, {"folder": str(tmp_path), "entries": 1, "bytes": 5})
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
    monkeypatch.setenv("TVMOPS_CACHE_MAX_MB", "lots")
    assert run("cache", "info")[0] == 1


@pytest.mark.compiles
@pytest.mark.filterwarnings("ignore:tvmops is not using its kernel cache")
def test_doctor(run, tmp_path, monkeypatch):
    def no_gpu(*arguments):
        raise RuntimeError("There is no card. Buy one.")

    def failures(*options):
        status, report = run("doctor", *options)
        found = {check["name"]: check["cure"] for check in report["checks"] if check["status"] == "failed"}
        assert status == bool(found) != report["ok"] and "cpu kernel" in {check["name"] for check in report["checks"]}
        return found

    monkeypatch.setitem(targets.TARGETS, "GPU", no_gpu)
    assert failures() == {}
    assert failures("--require-gpu") == {"gpu": "Buy one."}
    monkeypatch.setenv("TVMOPS_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(doctor, "_pins", lambda: {"apache-tvm": "0.1"})
    tmp_path.chmod(0o777)
    found = failures()
    assert found.keys() == {"cache", "apache-tvm"} and "pip install apache-tvm==0.1" in found["apache-tvm"]


def test_the_model_may_follow_its_inputs_and_sees_no_arguments_of_ours(model, run):
    model.write_text(f"import argparse\nargparse.ArgumentParser().parse_args()\n{MODEL}")
    before, arguments = run("explain", f"{model}:Net", "--input", "4x8"), sys.argv
    assert before[0] == 0 and run("explain", "--input", "4x8", f"{model}:Net") == before and sys.argv is arguments
    assert run("explain", "--input", "4x8") == (2, {"error": "got 0 models. Name one, as FILE.py:NAME or FILE.onnx."})
