import json
import subprocess
import sys
from pathlib import Path

import pytest

from tools.benchmarks import card
from tvmops.schedules.cuda import SCHEDULES, TeThreads

TOOL = Path(__file__).parents[2] / "tools" / "bench_gpu.py"


def bench(*options):
    return subprocess.run([sys.executable, TOOL, "--engines", "tvmops", *options], capture_output=True, text=True)


def test_it_checks_and_times_a_row(tmp_path):
    run = bench("--rows", "^softmax 4x32x48", "--repeats", "1", "--json", tmp_path / "figures.json")
    assert run.returncode == 0, run.stdout + run.stderr
    figures = json.loads((tmp_path / "figures.json").read_text())
    assert figures["rows"]["softmax 4x32x48"]["tvmops"]["seconds"] > 0
    assert ("say nothing about a card" in run.stdout) == figures["simulated"]


def test_it_refuses_a_pattern_that_matches_nothing():
    run = bench("--rows", "no such row")
    assert run.returncode == 2 and "no row matches" in run.stderr


def test_the_check_names_every_schedule():
    assert {check.schedule for check in card.CHECKS.values()} == {each.name for each in (*SCHEDULES, TeThreads())}


@pytest.mark.parametrize("checks", ["row, short", pytest.param("", marks=pytest.mark.slow)])
def test_the_check_writes_each_result(tmp_path, checks):
    options = "--checks", checks, "--rows", "^softmax 4x32x48", "--output", str(output := tmp_path / "results")
    assert card.main(options) == 0
    _, *checked, timed = map(json.loads, output.read_text().splitlines())
    assert checked and not any(each.get("problem") for each in checked) and "row" in timed


def test_a_check_that_runs_out_of_time_fails(tmp_path, capsys):
    assert card.main(["--minutes", "0.001", "--rows", "^softmax 4x32x48", "--output", str(tmp_path / "results")]) == 1
    assert "FAILED sort, float32 there was no time left" in capsys.readouterr().out
