"""The command line of tools/bench.py."""

from __future__ import annotations

import argparse
import json
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import report, roofline, run, suites
from .case import Suite, is_ours

_ROOT = Path(__file__).resolve().parents[2]
_PAGE = _ROOT / "docs" / "performance.md"
_PROBES = {
    "compile": run.compile_times,
    "scaling": run.scaling,
    "big": run.first_calls,
    "tuning": run.tuning_gains,
    "routes": run.both_routes,
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tools/bench.py",
        description="Check each result against one in float64, then time tvmops beside its peers.",
    )
    add = parser.add_argument
    add("--suite", nargs="+", choices=[*suites.load(), *_PROBES], help="run only these (default: all)")
    add("--rows", metavar="REGEX", default="", help="run only the rows whose names match")
    add("--engines", nargs="*", metavar="NAME", help="run only these, such as tvmops torch.compile")
    add("--cold", action="store_true", help="also time the models' first calls with empty caches")
    add("--check", action="store_true", help="only check the results, which also fills the caches")
    add("--baseline", type=Path, metavar="DIR", help="for the suite `big`, also measure the checkout in DIR")
    add("--list", action="store_true", help="name the rows and stop")
    add("--json", nargs="?", const="-", metavar="FILE", help="write the figures to FILE, or print them")
    add("--update", type=Path, metavar="FILE", help="lay this run over the figures in FILE, and write them back")
    add("--best", action="store_true", help="with --update, let every engine keep its lower time on each row")
    add("--load", type=Path, metavar="FILE", help="report the figures in FILE, and run nothing")
    add("--plot", type=Path, metavar="FILE", help="draw the roofline")
    add("--docs", action="store_true", help="rewrite the results and the plot in docs/performance.md")
    return parser


def _read(path: Path) -> run.Figures:
    figures = json.loads(path.read_text())
    if not isinstance(figures, dict) or figures.get("version") != run.FORMAT_VERSION:
        raise ValueError(f"{path} does not hold figures of format {run.FORMAT_VERSION}")
    return figures


def _recorded(options: argparse.Namespace) -> str:
    """The command that measures the same again. It leaves out the files, whose paths mean nothing elsewhere."""
    words = ["python", "tools/bench.py"]
    for name in "suite", "engines":
        words += [f"--{name}", *getattr(options, name)] if getattr(options, name) else []
    words += ["--rows", options.rows] * bool(options.rows) + ["--cold"] * options.cold
    return shlex.join(words + ["--baseline", "DIR"] * bool(options.baseline))


def _measured(options: argparse.Namespace, chosen: Mapping[str, Suite], probes: Sequence[str]) -> run.Figures:
    probe = {**_PROBES, "big": lambda: run.first_calls(options.baseline and str(options.baseline.resolve()))}
    return {
        "commands": dict.fromkeys([*chosen, *probes], _recorded(options)),
        **run.run_suites(chosen, options.engines, options.cold),
        **{name: probe[name]() for name in probes},
    }


def _status(figures: run.Figures) -> int:
    return int(any(is_ours(engine) for engine, _, _ in report.failures(figures)))


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 1 if tvmops fails or is wrong on any row."""
    parser = _parser()
    options = parser.parse_args(argv)
    try:
        pattern, source = re.compile(options.rows, re.IGNORECASE), options.load or options.update
        figures = _read(source) if source and (options.load or source.exists()) else {}
    except (re.error, OSError, ValueError) as error:
        parser.error(str(error))
    chosen = {
        name: suite._replace(cases=cases)
        for name, suite in suites.load().items()
        if name in (options.suite or [name]) and (cases := [case for case in suite.cases if pattern.search(case.name)])
    }
    probes = [name for name in _PROBES if name in (options.suite or ([] if options.rows else _PROBES))]
    if not chosen and not probes:
        parser.error(f"no row matches {options.rows!r}; --list names them")
    known = {engine for suite in suites.load().values() for engine in (*suite.ours, *suite.peers)}
    if unknown := set(options.engines or ()) - known:
        parser.error(f"no suite has an engine named {min(unknown)!r}")
    if options.baseline and not (options.baseline / "tvmops" / "__init__.py").is_file():
        parser.error(f"{options.baseline} is no checkout of tvmops")
    if options.list:
        print("\n".join(f"{name}: {case.name}" for name, suite in chosen.items() for case in suite.cases))
        return 0
    if options.check:
        figures = run.run_suites(chosen, options.engines, cold=False, is_timed=False)
        print("\n".join(map(": ".join, report.failures(figures))) or "Every result is right.")
        return _status(figures)
    if not options.load:
        # Rows are compared with the limits of their own minute, so only those rows bring new ones.
        if not figures or any(case.memory_bound for suite in chosen.values() for case in suite.cases):
            figures["machine"] = run.machine()
        figures = run.merged(figures, _measured(options, chosen, probes), options.best)
    text = json.dumps(figures, indent=1) + "\n"
    print(text if options.json == "-" else report.markdown(figures), end="")
    for path in (options.update, options.json):
        if path not in (None, "-"):
            Path(path).write_text(text)
    if options.plot:
        roofline.plot(figures, options.plot)
    if options.docs:
        report.fill_in(_PAGE, figures, "roofline.png")
        roofline.plot(figures, _PAGE.with_name("roofline.png"))
    return _status(figures)
