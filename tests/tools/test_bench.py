"""The benchmark's checks and reports. No test looks at a measured time."""

import importlib.util
import json
from pathlib import Path

import numpy as np
import pytest

TOOLS = Path(__file__).parents[2] / "tools"
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(TOOLS)
    from benchmarks import command, measure, report, run, suites
    from benchmarks.case import Case, normal

DOUBLE = Case("double", normal((50, 3)), lambda xp, x: x + x)


def figures():
    def row(ours, **peers):
        times = {name: {"seconds": seconds, "bytes": 10**6} for name, seconds in {"tvmops": ours, **peers}.items()}
        return {"flops": 10**6, "memory_bound": True, "times": times}

    rows = {"won": row(1e-4, numpy=2e-3, jax=8e-4), "lost | a": row(2e-4, numpy=1e-4)}
    rows["lost | a"]["times"]["jax"] = {"wrong": "3 elements of result 0 are wrong"}
    suite = {**suites.load()["kernels"]._replace(cases=None)._asdict(), "rows": rows}
    machine = {"processor": "P", "isa": "avx2", "threads": 2, "l3_bytes": 1 << 25, "bandwidth": 2e10, "flops": 1e11}
    machine["reading"] = 1.5e10
    return {
        "version": 2,
        "commands": {"kernels": "bench"},
        "versions": {},
        "machine": machine,
        "suites": {"kernels": suite},
    }


def test_the_suites_have_their_rows_under_distinct_names():
    loaded = suites.load()
    assert len(loaded["kernels"].cases) == 14 and len(loaded["sweep"].cases) >= 60
    assert all(len({case.name for case in suite.cases}) == len(suite.cases) for suite in loaded.values())


@pytest.mark.parametrize("engine", ["tvmops", "numpy"])
def test_a_right_result_is_timed(engine):
    result = measure.measure(DOUBLE, engine, 1e-3)
    assert "seconds" in result and result["bytes"] == 2 * 50 * 3 * 4


@pytest.mark.parametrize(
    "spoil", [lambda y: y * 1.001, lambda y: y.T, lambda y: (y, y), lambda y: np.where(y == y.max(), np.nan, y)]
)
def test_a_wrong_result_is_not(spoil):
    case = DOUBLE._replace(setups={"mine": lambda x: lambda: spoil(x + x)})
    assert measure.measure(case, "mine", 1e-3).keys() == {"wrong"}


def test_the_report_compares_with_the_fastest_right_peer_and_lists_losses():
    text = " ".join(report.markdown(figures()).split())
    assert "| Kernels | 2 of 2 | 2.00x | 2.5x | 0.50x | 1x |" in text
    assert "| won | 100 µs | 2.00 ms | 800 µs | 8.00x | 50% |" in text
    assert "**Kernels:** lost | a (0.50x)." in text.partition("Where tvmops loses")[2].partition("###")[0]
    assert "3 elements of result 0 are wrong" in text


def test_only_the_results_of_the_page_are_rewritten(tmp_path):
    page, original = tmp_path / "page.md", (TOOLS.parent / "docs" / "performance.md").read_text(encoding="utf-8")
    page.write_text(original, encoding="utf-8")
    for _ in range(2):
        report.fill_in(page, figures(), "plot.png")
    before, _, rest = page.read_text(encoding="utf-8").partition(report.headlines(figures(), "plot.png"))
    assert original.startswith(before) and rest.startswith("<!-- end") and original.endswith(rest)


def test_an_update_replaces_one_engines_result_and_keeps_the_others():
    update = {"suites": {"kernels": {"rows": {"won": {"times": {"tvmops": {"error": "no"}}}}}}}
    times = run.merged(figures(), update)["suites"]["kernels"]["rows"]["won"]["times"]
    assert times["tvmops"] == {"error": "no"} and times["jax"]["seconds"] == 8e-4


def test_the_best_of_two_runs_is_kept_for_every_engine_but_a_failure_shows():
    def after(**results):
        update = {"suites": {"kernels": {"rows": {"won": {"times": results}}}}}
        return run.merged(figures(), update, keep_best=True)["suites"]["kernels"]["rows"]["won"]["times"]

    assert [after(jax={"seconds": seconds})["jax"]["seconds"] for seconds in (1e-4, 9e-4)] == [1e-4, 8e-4]
    assert after(tvmops={"error": "no"})["tvmops"] == {"error": "no"}


def test_each_door_is_compared_with_the_peers_and_not_with_the_other_doors():
    seconds = {"tvmops.onnx": 2e-3, "tvmops.torch": 8e-3, "openvino": 4e-3, "torch": 9e-3}
    times = {name: {"seconds": value, "warm_bytes": 5 << 20, "peak_bytes": 7 << 20} for name, value in seconds.items()}
    rows = {"net": {"flops": 0, "memory_bound": False, "times": times}}
    suite = {**suites.load()["networks"]._replace(cases=None)._asdict(), "rows": rows}
    text = " ".join(report.markdown(figures() | {"suites": {"kernels": suite}}).split())
    assert "| Networks, onnx | 1 of 1 | 2.00x |" in text and "**Networks, torch:** net (0.50x)." in text
    assert "| net | 5 (7) | | | 5 (7) |" in text


def test_an_update_records_no_path_and_keeps_the_limits_that_other_rows_were_measured_with(tmp_path, monkeypatch):
    (path := tmp_path / "figures.json").write_text(json.dumps(figures()))
    monkeypatch.setitem(command._PROBES, "scaling", dict)
    assert command.main(["--suite", "scaling", "--update", str(path), "--baseline", str(TOOLS.parent)]) == 0
    updated = json.loads(path.read_text())
    assert updated["commands"] == {
        "kernels": "bench",
        "scaling": "python tools/bench.py --suite scaling --baseline DIR",
    }
    assert updated["machine"] == figures()["machine"]


@pytest.mark.slow
def test_engines_take_turns_on_a_network(monkeypatch, capsys):
    for package in "onnxruntime", "torch", "transformers":
        pytest.importorskip(package)
    if not importlib.util.find_spec("timm"):
        pytest.skip("needs timm")
    monkeypatch.setattr(run, "machine", lambda: figures()["machine"])
    assert command.main(["--rows", "^minilm 1x16", "--engines", "tvmops", "onnxruntime", "--json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)["suites"]["networks"]["rows"].values()
    assert all(report.speedup(row, door=door) for door in suites.load()["networks"].ours)


def test_a_run_in_separate_processes(monkeypatch, capsys):
    monkeypatch.setattr(run, "machine", lambda: figures()["machine"])
    assert command.main(["--rows", "chain 2x3x4x3", "--engines", "tvmops", "numpy", "--json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)["suites"]["kernels"]["rows"].values()
    assert report.speedup(row) and report.speedup(row, "tuned_allocator")


@pytest.mark.parametrize(
    "arguments", [["--rows", "("], ["--rows", "no such"], ["--engines", "x"], ["--load", "absent"]]
)
def test_a_wrong_command_line(arguments):
    with pytest.raises(SystemExit, match="2"):
        command.main(arguments)
