import shutil

import numpy as np
import pytest

import tvmops
from tvmops import Tensor, ops
from tvmops.compiler.passes import PASSES

X = Tensor(np.ones((4, 8), np.float32))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    tvmops.set_context(save_graphs=False, save_graphs_path=".", graph_kernel_flags="")


def twice(x):
    return ops.exp(x) + ops.exp(x)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_each_phase_is_written_once_even_after_a_first_run(tmp_path):
    function = tvmops.jit(twice)
    function(X)
    tvmops.set_context(save_graphs=True, save_graphs_path=tmp_path / "a" / "b")
    function(X), function(X), X + X
    assert names_in(tmp_path / "a" / "b") == ["0000_twice"]
    files = {path.name: path.read_text() for path in (tmp_path / "a" / "b" / "0000_twice").iterdir()}
    assert [files[name].count("= exp(") for name in sorted(files)[:4]] == [2, 1, 1, 1]
    assert "return ops.exp(x) + ops.exp(x)" in files["0_traced.ir"] and "kernel 1:" in files["2_fused.ir"]
    assert sorted(files)[4:8] == ["4_scheduled.txt", "graph.svg", "kernel_1.s", "kernel_1.tir"]
    assert sorted(files)[8:] == [f"pass_{number:02}_{each.__name__}.ir" for number, each in enumerate(PASSES, 1)]
    assert [files[name].count("= exp(") for name in sorted(files)[8:11]] == [2, 2, 1]


def test_a_folder_is_written_again_when_its_graph_is_compiled_again(tmp_path):
    tvmops.set_context(save_graphs=True, save_graphs_path="graphs")
    listing = tmp_path / "graphs" / "0000_twice" / "0_traced.ir"
    tvmops.jit(twice)(X)
    text = listing.read_text()
    for spoil in (lambda: listing.write_text("edited"), lambda: shutil.rmtree(tmp_path / "graphs")):
        spoil()
        tvmops.jit(twice)(X)
        assert names_in(tmp_path / "graphs") == ["0000_twice"] and listing.read_text() == text


def test_the_flag_and_a_name_that_is_a_path(tmp_path):
    function = lambda x: x + 1  # noqa: E731
    function.__name__ = "../../up\n" + "x" * 300
    for _ in range(2):
        tvmops.set_context(graph_kernel_flags="--opt_level=2 --dump_as_text")
        tvmops.jit(function)(X)
        tvmops.set_context(graph_kernel_flags="--dump_as_text=false")
        tvmops.jit(twice)(X)
    assert names_in(tmp_path) == ["graph_kernel_dump"]
    assert names_in(tmp_path / "graph_kernel_dump") == [f"000{number}_up_{'x' * 57}" for number in range(2)]


def test_a_folder_that_cannot_be_made_costs_only_a_warning(tmp_path):
    (tmp_path / "file").touch()
    tvmops.set_context(save_graphs=2, save_graphs_path="file/graphs")
    with pytest.warns(RuntimeWarning, match="cannot save graphs"):
        np.testing.assert_allclose(tvmops.jit(twice)(X).asnumpy(), 2 * np.e, rtol=1e-6)
