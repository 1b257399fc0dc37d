import json
import subprocess
import sys
from pathlib import Path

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
