import json

import numpy as np
import pytest

import tvmops
from tvmops import Parameter, Tensor, nn, ops
from tvmops.compiler import records
from tvmops.compiler.cuda import CudaBackend, SimulatedCudaBackend
from tvmops.compiler.targets import current_backend
from tvmops.inspection.programs import programs_of
from tvmops.ir.graph import TensorType
from tvmops.tuning import command, search, trials, tuner
from tvmops.tuning.worker import Worker

X = np.random.default_rng(0).standard_normal((40, 200)).astype(np.float32)


class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.calls = Parameter(Tensor(np.zeros(3, np.float32)), name="calls")

    def construct(self, x):
        ops.AssignAdd()(self.calls, 1)
        return ops.Softmax()(x)


def stop_after(monkeypatch, count):
    """Ctrl-C arrives before trial `count` + 1."""
    attempt, left = search.Search.attempt, [count]

    def counted(self, changes):
        if not left[0]:
            monkeypatch.setattr(search.Search, "attempt", attempt)
            raise KeyboardInterrupt
        left[0] -= 1
        attempt(self, changes)

    monkeypatch.setattr(search.Search, "attempt", counted)


@pytest.fixture
def pretend(monkeypatch):
    """No worker and no clock: an unroll of 2 is twice as fast, and a kernel's time follows its size."""
    clock = [0.0]

    def race(job, entrants, rounds, afresh):
        clock[0] += 0.1
        return [[job.points * (0.5 if changes.get("unroll") == 2 else 1)] * rounds for changes in entrants]

    monkeypatch.setattr(tuner._Job, "_race", race)
    monkeypatch.setattr(tuner.time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(Worker, "start", lambda self: None)


@pytest.mark.compiles
def test_real_trials_are_recorded_and_an_interrupted_run_resumes(monkeypatch, tuning_folder):
    net, tried = Net(), []
    for _ in range(2):
        stop_after(monkeypatch, 2)
        report = tvmops.tune(net, Tensor(X), budget=1e4)
        assert report.interrupted and "Interrupted" in str(report)
        assert not any(kernel.failures or kernel.problem for kernel in report.kernels)
        tried.append(sum(kernel.trials for kernel in report.kernels))
    assert tried == [2, 4] and len(list(tuning_folder.iterdir())) == len(report.kernels) == 2
    assert not net.calls.asnumpy().any()
    assert all(kernel.tuned for kernel in tvmops.explain(net, Tensor(X)).kernels)


def test_a_cell_that_has_already_run_takes_up_the_winner(pretend, monkeypatch):
    net, used = Net(), []
    before = net(Tensor(X)).asnumpy()
    report = tvmops.tune(net, Tensor(X), budget=5)
    assert "2.00x" in str(report) and "unroll=2" in str(report)
    backend = type(current_backend())
    schedule = backend.schedule
    monkeypatch.setattr(backend, "schedule", lambda *args: used.append(schedule(*args)) or used[-1])
    np.testing.assert_allclose(net(Tensor(X)).asnumpy(), before, 1e-5)
    assert [each.params["unroll"] for each in used if each.schedule.name == "row"] == [2]


def test_the_budget_goes_where_the_time_is(pretend):
    small, large = sorted(tvmops.tune(Net(), Tensor(X), budget=2).kernels, key=lambda kernel: kernel.before)
    assert small.trials == 0 and 10 < large.trials < 20
    assert small.changes == {} and records.current().folder.exists() and len(records.current().keys) == 2


@pytest.mark.compiles
@pytest.mark.parametrize("fault", ["other words", "fewer tasks"])
def test_a_wrong_candidate_is_refused_before_it_is_timed(monkeypatch, fault):
    monkeypatch.setenv("TVMOPS_CACHE_ONLY", "0")
    ((unit,),) = (program.units for program in programs_of(lambda x: ops.Softmax()(x * 2), [Tensor(X)], {}))
    buffers = [TensorType(node.shape, node.dtype) for node in unit.lowered.buffers]
    bench = trials.Bench(trials.Subject(("CPU", 0, 0), unit.lowered.kernel, buffers, ()))
    assert len(bench.race([{}, {"unroll": 2}], 1)) == 2
    steps = type(unit.scheduled).steps

    def spoiled(*args):
        (step,) = steps(*args)
        if fault == "fewer tasks":
            return [step._replace(tasks=step.tasks - 1)]
        two = int(np.float32(2).view(np.int32))
        return [step._replace(words=[word + (1 << 20) * (word == two) for word in step.words])]

    monkeypatch.setattr(type(unit.scheduled), "steps", spoiled)
    with pytest.raises(trials.WrongResult):
        bench.race([{"unroll": 2}], 1)


@pytest.mark.parametrize("budget", [0, -1, float("nan"), float("inf"), "1", True])
def test_a_bad_budget(budget):
    with pytest.raises(ValueError, match="positive number of seconds"):
        tvmops.tune(Net(), Tensor(X), budget=budget)


def test_a_folder_that_cannot_be_written(tuning_folder):
    tuning_folder.write_text("a file")
    with pytest.raises(OSError, match="TVMOPS_TUNING_DIR"):
        tvmops.tune(Net(), Tensor(X))


def test_the_simulator_is_not_timed(monkeypatch):
    assert SimulatedCudaBackend.is_simulated and not CudaBackend.is_simulated
    monkeypatch.setattr(type(current_backend()), "is_simulated", True)
    with pytest.raises(RuntimeError, match="simulator"):
        tvmops.tune(Net(), Tensor(X))


MODEL = """
from tvmops import nn, ops
print("loading")
class Net(nn.Cell):
    def construct(self, x, y):
        return ops.Softmax()(x + y)
class Sized(Net):
    def __init__(self, size):
        super().__init__()
def make():
    return Sized(3)
net = make()
"""


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)  # so that the path is restored
    (tmp_path / "my model.py").write_text(MODEL)
    return str(tmp_path / "my model.py")


@pytest.mark.parametrize("name", ["Net", "net", "make()"])
def test_the_command(pretend, model, name, capsys):
    assert (
        command.main([f"{model}:{name}", "--input", "8x200:float32", "--input", "200", "--budget", "3", "--json"]) == 0
    )
    (kernel,) = json.loads(capsys.readouterr().out)["kernels"]
    assert kernel["name"] == "Add+Softmax [8x200]" and kernel["changes"] == {"unroll": 2}


@pytest.mark.parametrize(
    ("name", "arguments", "status", "message"),
    [
        ("", [], 2, "FILE.py:NAME"),
        (".old:Net", [], 2, "no file"),
        (":Missing", [], 2, "no Cell or function called Missing"),
        (":Sized", [], 2, "net = Sized(...)"),
        (":Net", ["--input", "8x"], 2, "32x128:float32"),
        (":Net", ["--input", "8:float"], 2, "float32"),
        (":Net", ["--budget", "0"], 2, "positive"),
        (":Net", ["--input", "8"], 1, "'y'"),
        (":Net", ["--input", "8", "9"], 1, "broadcast"),
    ],
)
def test_a_wrong_command_line(model, name, arguments, status, message, capsys):
    try:
        assert command.main([model + name, *arguments]) == status
    except SystemExit as exit:
        assert exit.code == status
    assert message in capsys.readouterr().err
