import hashlib
import json
import os
import zipfile

import numpy as np
import pytest
from scipy import special

import tvmops
from tests.modes import Wrapped
from tests.op_table import ROWS
from tests.op_table.run import as_cell, drawn, with_arrays
from tests.processes import run
from tvmops import Parameter, Tensor, nn, ops
from tvmops.compiler.passes import simplified
from tvmops.compiler.passes.rewriting import Options
from tvmops.deploy import container, writing
from tvmops.deploy.model import Model
from tvmops.frontend.calls.signature import call_argument
from tvmops.frontend.calls.stand_ins import traced
from tvmops.frontend.tensors import tree
from tvmops.frontend.tracing.trace import Trace

WEIGHT = np.linspace(-1, 1, 24, dtype=np.float32).reshape(6, 4)
TABLE = np.linspace(0, 2, 40, dtype=np.float32).reshape(10, 4)


class Net(nn.Cell):
    """Uses its dynamic sizes in a reshape, a slice, a mean and arithmetic, and counts its calls."""

    def __init__(self):
        super().__init__()
        self.weight, self.table, self.calls = Parameter(WEIGHT), Parameter(TABLE), Parameter(0)

    def construct(self, x):
        batch, length, width = x.shape
        assert width == 6
        self.calls += 1
        hidden = (x.reshape(batch * length, 6, 1) * self.weight).sum(1).reshape(batch, length, -1)
        scores = ops.softmax((hidden + self.table[:length]) / length**0.5)
        return {"mean": scores.mean(1) + Tensor([0.0, 1.0, 2.0, 3.0]), "calls": self.calls}


def expected(x):
    length = x.shape[1]
    return special.softmax((x.astype("f8") @ WEIGHT + TABLE[:length]) / length**0.5, -1).mean(1) + np.arange(4)


def sample(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def dynamic(*shape):
    return Tensor(shape=shape, dtype=tvmops.float32)


def check(model, *shape):
    np.testing.assert_allclose(model(Tensor(sample(*shape)))["mean"].asnumpy(), expected(sample(*shape)), 1e-5)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.tvmops"


def test_fixed_shapes(path, mode):
    net = Net()
    tvmops.export(net, Tensor(sample(2, 5, 6)), file_name=path)
    model = tvmops.load(path)
    check(model, 2, 5, 6)
    assert (int(model(sample(2, 5, 6))["calls"]), int(net.calls)) == (2, 0)
    with pytest.raises(ValueError, match=r"input 0 is a Float32 tensor of shape \(3, 5, 6\). Pass .* \(2, 5, 6\)"):
        model(sample(3, 5, 6))
    with pytest.raises(TypeError, match="input 0 is a Float64"):
        model(sample(2, 5, 6).astype("f8"))


def test_dynamic_axes(path):
    tvmops.export(Net(), dynamic(None, None, 6), file_name=path)
    model = tvmops.load(path)
    for shape in (1, 1, 6), (7, 10, 6), (300, 3, 6):
        check(model, *shape)
    with pytest.raises(ValueError, match="do not broadcast"):
        model(sample(2, 11, 6))


@pytest.mark.compiles
def test_starts_without_source_cache_or_tvm_and_recompiles_elsewhere(path, tmp_path):
    net = Net()
    net.set_inputs(dynamic(None, 5, 6))
    tvmops.export(net, Tensor(sample(2, 5, 6)), file_name=path)
    program = """
        import sys
        if sys.argv[2] == "elsewhere":
            tvmops.runtime.cache.generator_identity = lambda: "a later release"
        x = np.random.default_rng(0).standard_normal((37, 5, 6), np.float32)
        print(float(tvmops.load(sys.argv[1])(x)["mean"].asnumpy()[-1, 0]), "tvm" in sys.modules)
    """
    for place, imports_tvm in ("here", "False"), ("elsewhere", "True"):
        value, imported = run(program, path, place, TVMOPS_CACHE_DIR=tmp_path / place, PATH="").split()
        assert (float(value), imported) == (pytest.approx(expected(sample(37, 5, 6))[-1, 0], 1e-5), imports_tvm)
    assert not (tmp_path / "here").exists()


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
@pytest.mark.parametrize("axes", [[], [0]], ids=["primitives", "ops"])
def test_every_op_comes_back_as_the_same_graph(row, axes):
    args, kwargs = drawn(row, row.samples[0], row.dtypes[0])
    net, args = as_cell(row, row.name, kwargs), with_arrays(Tensor, args)
    arguments = tree.mapped(writing._declared, args)
    try:
        manifest, weights, _ = writing._recorded(
            net, writing.Examples(arguments), writing.OpRecorder if axes else writing.Recorder
        )
    except ValueError as error:
        assert "needs a tensor's value in Python" in str(error)
        return
    model = Model(json.loads(json.dumps({**manifest, **writing._signature(arguments)})), weights, None)
    structures = []
    for function in net, model.construct:
        with traced(Trace(), function, args, {}, call_argument) as (finished, _):
            nodes = simplified(finished.graph, Options(fuse=True)).nodes
            structures.append(sorted(repr((x.prim, x.attrs, x.type)) for x in nodes if x.prim.name != "copy"))
    assert structures[0] == structures[1]


def test_a_branch_that_cannot_be_compiled_is_refused_with_its_line(path):
    with pytest.raises(ValueError, match=r"(?s)depends on the data.*test_export.py:\d+: .*if x.sum\(\) > 0"):
        tvmops.export(lambda x: x if x.sum() > 0 else x[0], Tensor([1.0]), file_name=path)
    assert not path.exists()


def test_python_that_goes_by_a_dynamic_size(path):
    with pytest.raises(ValueError, match=r"axis 0 is declared dynamic.*test_export.py:\d+ went by a size"):
        tvmops.export(lambda x: x + Tensor(np.ones(x.shape[0], np.float32)), dynamic(None), file_name=path)
    tvmops.export(lambda x: x + x if x.shape[0] != 77 else x, dynamic(None), file_name=path)
    assert [tvmops.load(path)(np.ones(count, np.float32)).tolist()[0] for count in (76, 77, 78)] == [2, 1, 2]


def softmax_rows(x):
    e = np.exp(x - x.max(1, keepdims=True))
    e[1:] -= e[:-1] / len(x)
    return (e / e.sum(1)[:, None] + np.arange(x.shape[0])[:, None]).T.reshape(-1)[:40], x.shape[0] * 2


def running_total(x):
    total = x[0] * 0
    for row in range(x.shape[0]):
        total = total * 0.5 + x[row]
    return total


@pytest.mark.parametrize(
    ("net", "reference"),
    [
        (
            tvmops.grad(lambda x: (x[1:] * x[:-1]).sum() + x.mean()),
            lambda x: np.pad(x, [(1, 1), (0, 0)])[2:] + np.pad(x, [(1, 1), (0, 0)])[:-2] + 1 / x.size,
        ),
        (tvmops.vmap(lambda row: row / row.abs().max()), lambda x: x / np.abs(x).max(1, keepdims=True)),
        (softmax_rows, softmax_rows),
        (running_total, running_total),
    ],
    ids=["grad", "vmap", "numpy", "loop"],
)
def test_dynamic_axes_take_transforms_numpy_code_and_loops(path, net, reference):
    tvmops.export(net, dynamic(None, 3), file_name=path)
    model = tvmops.load(path)
    for rows in 1, 2, 3, 13, 14, 211, 5000:
        x = sample(rows, 3)
        for ours, theirs in zip(*(tree.leaves(each) for each in (model(x), reference(x.astype("f8")))), strict=True):
            np.testing.assert_allclose(ours, theirs, 1e-4, 1e-5)


def test_sizes_that_no_stored_graph_serves(path):
    tvmops.export(tvmops.grad(lambda x: (x.reshape(-1, 4).sum(0) ** 2).sum()), dynamic(None), file_name=path)
    model = tvmops.load(path)
    assert model(np.ones(20, np.float32)).tolist() == [10] * 20
    with pytest.raises(ValueError, match=r"no graph for shapes \(21,\)"):
        model(np.ones(21, np.float32))
    with pytest.raises(ValueError, match=r"needs a dynamic axis's size as a plain number(.|\n)*test_export.py:\d+"):
        tvmops.export(tvmops.grad(lambda x: sum(list(x))), dynamic(None), file_name=path)


def test_other_arguments_and_gradients(path):
    net = Wrapped(lambda pair, scale: tvmops.grad(lambda x: (x * x * pair[1]).sum() * scale)(pair[0]))
    pair = Tensor([1.0, 2.0]), Tensor([3.0, 5.0])
    tvmops.export(net, pair, 2, file_name=path)
    assert tvmops.load(path)(pair, 2).tolist() == [12, 40]
    with pytest.raises(ValueError, match=r"input 1 is 3\. Pass 2"):
        tvmops.load(path)(pair, 3)


def test_failed_export_leaves_the_old_file(path, monkeypatch):
    path.write_bytes(b"old")

    def disk_full(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        tvmops.export(ops.neg, Tensor([1.0, 2.0]), file_name=path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


def test_newer_format_is_named(path, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(container, "FORMAT_VERSION", 99)
        container.write(path, {}, {})
    assert zipfile.ZipFile(path).comment.endswith(hashlib.sha256(path.read_bytes()[:-64]).hexdigest().encode())
    with pytest.raises(ValueError, match=r"format 99.*Upgrade"):
        tvmops.load(path)


def test_to_float_holds_with_dynamic_axes(tmp_path):
    net, x = nn.Dense(6, 2).to_float(tvmops.float16), Tensor(sample(3, 6))
    tvmops.export(net, Tensor(shape=[None, 6], dtype=tvmops.float32), file_name=tmp_path / "half")
    result = tvmops.load(tmp_path / "half")(x)
    assert (result.dtype, result.tolist()) == (tvmops.float16, net(x).tolist())


def test_numpy_code(tmp_path):
    def step(u, counts):
        change = np.zeros(u.shape)
        change[1:] = np.diff(u, axis=0)
        u += change
        return {"ratio": counts / 3, "total": u.sum()}

    u, counts = np.arange(12.0).reshape(4, 3), np.arange(3, dtype=np.int32)
    tvmops.export(tvmops.jit(step), u, counts, file_name=tmp_path / "step")
    model = tvmops.load(tmp_path / "step")
    for call in model, tvmops.jit(lambda *args: model(*args)):
        for order in "CF" if call is model else "C":
            ours, theirs = u.copy(order), u.copy()
            result, wanted = call(ours, counts), step(theirs, counts)
            assert repr(result) == repr(wanted) and ours.tolist() == theirs.tolist()
    with pytest.raises(ValueError, match="a file cannot repeat"):
        tvmops.export(lambda u: u + np.random.rand(), u, file_name=tmp_path / "noise")


def test_mindspores_formats_are_refused(tmp_path):
    with pytest.raises(TypeError, match="export: tvmops writes no MINDIR files, only its own format"):
        tvmops.export(nn.ReLU(), Tensor([1.0]), file_name=tmp_path / "a", file_format="MINDIR")
