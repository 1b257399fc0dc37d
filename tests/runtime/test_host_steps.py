"""Plans in which NumPy runs between kernels."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.linalg import LinAlgError, inv, solve
from numpy.testing import assert_allclose, assert_array_equal

import tvmops
from tests.modes import Wrapped
from tvmops import Parameter, Tensor, ops

RANDOM = np.random.default_rng(0)
A, B = RANDOM.uniform(-0.4, 0.4, (2, 4, 4)) + np.diag([1.0, 2, 3, 4])
SINGULAR = np.zeros((4, 4))


def chain(a, b):
    x = ops.matrix_solve(a * 2, b)
    return ops.fft(ops.inverse(x + b))


def check_chain(function, a=A, b=B):
    assert_allclose(function(Tensor(a), Tensor(b)).asnumpy(), np.fft.fft(inv(solve(a * 2, b) + b)), 1e-10)


def test_a_chain(mode):
    cell = Wrapped(chain)
    check_chain(cell)
    check_chain(cell, B, A)


def test_a_chain_on_the_gpu(gpu, graph_mode):
    check_chain(Wrapped(chain))
    report = tvmops.explain(chain, Tensor(A), Tensor(B))
    assert [step.crosses for step in report.host_steps] == [True] * 3 and "data crosses" in repr(report)
    with tvmops.profile() as profile:
        check_chain(Wrapped(chain))
    assert sum("data crosses" in kernel.schedule for kernel in profile.kernels) == 3


def test_nothing_is_copied_on_the_way_in_or_out(monkeypatch, mode):
    seen = []

    def watched(a):
        seen.append((a, result := inv(a)))
        return result

    monkeypatch.setattr(np.linalg, "inv", watched)
    x, cell = Tensor(A), Wrapped(lambda a: ops.inverse(ops.inverse(a)))
    for _ in range(2):
        y = cell(x)
        (given, between), (again, last) = seen[-2:]
        assert not given.flags.writeable
        addresses = [each.ctypes.data for each in (given, again, last, x.asnumpy(), between, y.asnumpy())]
        assert addresses[:3] == addresses[3:]


def test_every_result_has_memory_of_its_own(device, graph_mode):
    weight = Parameter(Tensor(SINGULAR), name="weight")

    def function(a):
        w, x, y, z = (ops.inverse(a) for _ in range(4))  # which become one step
        ops.assign(weight, w)
        return x.reshape(16), y, z, ops.qr(a)[1], ops.inverse(a[:0, :0]), ops.det(a[:0, :0]), ops.fft(a[:0])

    cell = Wrapped(function)
    earlier = cell(Tensor(B))
    flat, first, second, r, empty, one, no_signals = cell(Tensor(A))
    for number, tensor in enumerate((flat, first, second), 1):
        ops.assign_add(tensor, ops.ones_like(tensor) * number)
    for number, tensor in enumerate((weight, flat, first, second)):
        assert_allclose(tensor.asnumpy().reshape(4, 4), inv(A) + number)
    assert_allclose(earlier[1].asnumpy(), inv(B))
    assert_allclose(r.asnumpy(), np.linalg.qr(A).R)
    assert (empty.shape, one.item(), no_signals.shape) == ((0, 0), 1, (0, 4))


def test_a_failure_changes_no_tensor(device, graph_mode):
    counter, table = (Parameter(Tensor(A), name=name) for name in ("counter", "table"))

    def function(a):
        ops.assign_add(counter, a + 1)
        table[1] = a[0]
        x = ops.inverse(ops.inverse(counter) @ a)
        ops.assign(counter, x)

    cell = Wrapped(function)
    for _ in range(2):
        before = counter.asnumpy().copy(), table.asnumpy().copy()
        with pytest.raises(LinAlgError, match=r"(?s)^inverse: Singular matrix.*x = ops.inverse"):
            cell(Tensor(SINGULAR))
        assert_array_equal((counter.asnumpy(), table.asnumpy()), before)
        cell(Tensor(B))
        assert_allclose(counter.asnumpy(), inv(inv(before[0] + B + 1) @ B))
        assert_array_equal(table.asnumpy()[1], B[0])


def test_equal_graphs_name_their_own_lines(mode):
    first = Wrapped(lambda a: ops.inverse(a))
    second = Wrapped(lambda a: ops.inverse(a))
    for name, cell in ("first", first), ("second", second):
        with pytest.raises(LinAlgError, match=f": {name} = Wrapped"):
            cell(Tensor(SINGULAR))


def test_a_warm_op_names_the_line_that_called_it():
    ops.inverse(Tensor(A))
    with pytest.raises(LinAlgError, match=r"ops.inverse\(Tensor\(SINGULAR\)\)$"):
        ops.inverse(Tensor(SINGULAR))


def test_a_bad_index_between_host_steps(device, graph_mode):
    cell = Wrapped(lambda a, rows: ops.det(ops.gather(ops.inverse(a * 2), rows, 0)))
    assert_allclose(cell(Tensor(A), Tensor([1, 0, 2, 3])).item(), -1 / np.linalg.det(A * 2))
    with pytest.raises(IndexError, match="gather: index 7 is out of range"):
        cell(Tensor(A), Tensor([1, 0, 7, 3]))
    with tvmops.profile(), pytest.raises(IndexError, match="gather: index 9 is out of range"):
        cell(Tensor(A), Tensor([1, 0, 9, 3]))


def test_threads_share_a_plan():
    function = tvmops.jit(chain)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda scale: check_chain(function, A * scale), range(1, 200)))


def test_explain_lists_host_steps_in_their_places(tmp_path):
    report = tvmops.explain(chain, Tensor(A), Tensor(B))
    steps = [(step.op, step.before, step.results, step.crosses) for step in report.host_steps]
    real, spectrum = ["Float64[4, 4]"], ["Complex128[4, 4]"]
    assert steps == [("matrix_solve", 2, real, False), ("inverse", 3, real, False), ("fft", 3, spectrum, False)]
    assert report.host_steps[0].line.text == "x = ops.matrix_solve(a * 2, b)"
    headings = [line.split()[0] for line in repr(report).splitlines() if not line.startswith("    ")]
    assert headings == ["2", "1.", "-", "2.", "-", "-"] and "2 kernels and 3 host steps" in repr(report)
    for suffix in "json", "svg", "html":
        report.save(tmp_path / f"report.{suffix}")
    assert [step["bytes_moved"] for step in json.loads((tmp_path / "report.json").read_text())["host_steps"]] == [
        384,
        256,
        384,
    ]
    assert [group.get("class") for group in ElementTree.parse(tmp_path / "report.svg").iter()].count("host-step") == 3
    assert (tmp_path / "report.html").read_text().count("<summary><code>- host step") == 3


def test_the_profiler_times_host_steps():
    function = tvmops.jit(chain)
    with tvmops.profile() as profile:
        for _ in range(2):
            check_chain(function)
    steps = {kernel.ops[0]: kernel.calls for kernel in profile.kernels if kernel.schedule == "host step"}
    assert steps == {"matrix_solve": 2, "inverse": 2, "fft": 2}


@pytest.mark.compiles
def test_dumps_show_host_steps(tmp_path):
    tvmops.set_context(save_graphs=True, save_graphs_path=str(tmp_path))
    try:
        check_chain(tvmops.jit(chain))
    finally:
        tvmops.set_context(save_graphs=False)
    (listing,) = tmp_path.glob("*/2_fused.ir")
    headings = [line for line in listing.read_text().splitlines() if line.endswith(":")]
    assert headings == ["kernel 1:", "host step:", "kernel 2:", "host step:", "host step:"]


def test_export_with_a_dynamic_axis(tmp_path):
    function = lambda a: (ops.rfft(ops.inverse(a)), ops.slogdet(a)[1])  # noqa: E731
    tvmops.export(function, Tensor(shape=[None, 4, 4], dtype=tvmops.float64), file_name=tmp_path / "f.tvmops")
    model, stack = tvmops.load(tmp_path / "f.tvmops"), np.stack([A, B, A + B])
    for found, expected in zip(model(Tensor(stack)), (np.fft.rfft(inv(stack)), np.linalg.slogdet(stack)[1])):
        assert_allclose(found.asnumpy(), expected)
    with pytest.raises(LinAlgError, match=r"(?s)Singular matrix.*stack \* 0"):
        model(Tensor(stack * 0))


def test_a_loaded_model_names_the_line_that_called_it(tmp_path, mode):
    tvmops.export(ops.inverse, Tensor(A), file_name=tmp_path / "f.tvmops")
    model = tvmops.load(tmp_path / "f.tvmops")
    assert_allclose(model(Tensor(A)).asnumpy(), inv(A))
    with pytest.raises(LinAlgError, match=r"model\(Tensor\(SINGULAR\)\)$"):
        model(Tensor(SINGULAR))


def test_mapped_right_hand_sides_share_one_factorisation(monkeypatch):
    shapes, stack = [], np.stack([A, B, A + B])
    monkeypatch.setattr(np.linalg, "solve", lambda a, b: shapes.append(a.shape) or solve(a, b))
    assert_allclose(tvmops.vmap(ops.matrix_solve, (None, 0))(Tensor(A), Tensor(stack)).asnumpy(), solve(A, stack))
    assert shapes == [(4, 4)]


def test_vjp_and_jvp(mode):
    value, pull_back = tvmops.vjp(ops.inverse, Tensor(A))
    assert_allclose(value.asnumpy(), inv(A))
    assert_allclose(pull_back(Tensor(B))[0].asnumpy(), -inv(A).T @ B @ inv(A).T)
    assert_allclose(tvmops.jvp(ops.inverse, Tensor(A), Tensor(B))[1].asnumpy(), -inv(A) @ B @ inv(A))


@pytest.mark.parametrize(
    "function",
    [solve, lambda a, v: np.linalg.lstsq(a, v)[0], lambda a, v: np.fft.fft(a), lambda a, v: np.linalg.eig(a)],
)
def test_a_lone_call_needs_no_kernel(function):
    report = tvmops.explain(function, A, B[0])
    assert (len(report.host_steps), len(report.kernels)) == (1, 0)


STATEMENTS = [
    "{0} = np.linalg.inv({1} @ {1}.T + np.eye(4))",
    "{0} = np.linalg.qr({1})[1] ** 2",
    "{0}, {1} = np.linalg.qr({2} + 9 * np.eye(4))",
    "{0} = np.fft.irfft(np.fft.rfft({1}), 4)",
    "{0} = np.fft.irfft({1}, 4, norm='ortho')",
    "{0} = np.fft.irfft({1}.ravel(), 16).reshape(4, 4)",
    "{0}[...] = np.fft.irfft({1}, 4, 0)",
    "{0}[1] = np.linalg.svd({1}, compute_uv=False)",
    "{0}[[0, 2]] = {1}[:2] + 1",
    "{0} += np.sin({1})",
    "{0} = np.tanh({1} - {2})",
]


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed > 0)) for seed in range(60)])
def test_random_programs(seed, device):
    """Host steps among writes in place, where a buffer that is reused too early would show."""
    chance, scope = random.Random(seed), {"np": np}
    lines = [chance.choice(STATEMENTS).format(*chance.sample("abc", 3)) for _ in range(10)]
    exec("def function(a, b, c):\n" + "".join(f"    {line}\n" for line in lines) + "    return a, b, c", scope)
    jitted, ours, theirs = tvmops.jit(scope["function"]), [A + 0, B + 0, A - B], [A + 0, B + 0, A - B]
    for _ in range(2):
        assert_allclose([*jitted(*ours), *ours], [*scope["function"](*theirs), *theirs], 1e-7, 1e-7, err_msg=str(lines))
