"""The figures as Markdown, for the terminal and for docs/performance.md alike."""

from __future__ import annotations

import re
import statistics
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from .case import is_ours
from .run import Figures

_ON_THE_PAGE = ("networks", "architectures", "training", "kernels")  # the other suites get a line of the summary
_BLOCK = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- end of results -->)", re.DOTALL)


def duration(seconds: float) -> str:
    unit, scale = next((pair for pair in (("s", 1), ("ms", 1e-3)) if seconds >= pair[1]), ("µs", 1e-6))
    value = seconds / scale
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"


def seconds_of(row: Figures, engine: str, kind: str = "times") -> float | None:
    return row.get(kind, {}).get(engine, {}).get("seconds")


def speedup(row: Figures, kind: str = "times", door: str = "tvmops") -> float | None:
    """The fastest peer's time over tvmops's. A peer with a wrong result has no time."""
    ours = seconds_of(row, door)
    peers = [time for engine in row.get(kind, {}) if not is_ours(engine) and (time := seconds_of(row, engine, kind))]
    return min(peers) / ours if ours and peers else None


def failures(figures: Figures) -> Iterator[tuple[str, str, str]]:
    """(engine, row, what went wrong)."""
    for suite in figures["suites"].values():
        for name, row in suite["rows"].items():
            for engine, result in row.get("times", {}).items():
                if "wrong" in result or "error" in result:
                    yield engine, name, result.get("wrong") or result["error"]


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    cells = [[cell.replace("|", "\\|") for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in cells)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _ratio(value: float | None) -> str:
    return f"{value:.2f}x" if value else ""


def _cell(row: Figures, engine: str) -> str:
    result = row.get("times", {}).get(engine, {})
    return duration(result["seconds"]) if "seconds" in result else next(iter(result), "")


def _through(door: str) -> str:
    """Such as ", onnx"."""
    return door.removeprefix("tvmops").replace(".", ", ")


def _mebibytes(count: int) -> str:
    return f"{count / 2**20:,.0f} MiB"


def _suite_table(suite: Figures, bandwidth: float) -> str:
    rows = suite["rows"]
    engines, doors = [*suite["ours"], *suite["peers"]], suite["ours"]

    def share(row: Figures) -> str:
        seconds = row["memory_bound"] and seconds_of(row, "tvmops")
        return f"{row['times']['tvmops']['bytes'] / seconds / bandwidth:.0%}" if seconds else ""

    columns = {
        "Row": list(rows),
        **{engine: [_cell(row, engine) for row in rows.values()] for engine in engines},
        **{f"Speed-up{_through(door)}": [_ratio(speedup(row, door=door)) for row in rows.values()] for door in doors},
        "Tuned allocator": [_ratio(speedup(row, "tuned_allocator")) for row in rows.values()],
        "Bandwidth": list(map(share, rows.values())),
    }
    filled = {title: cells for title, cells in columns.items() if any(cells)}
    return table(list(filled), list(zip(*filled.values())))


def _footprint_table(suite: Figures) -> str:
    lines = []
    for name, row in suite["rows"].items():
        for engine, result in row.get("times", {}).items():
            cold = row.get("cold", {}).get(engine, {}).get("first_call")
            if "seconds" in result:
                first_calls = duration(cold) if cold else "", duration(result["first_call"])
                lines.append([name, engine, *first_calls, _mebibytes(result["peak_bytes"])])
    return table(["Row", "Engine", "Cold first call", "First call", "Peak memory"], lines)


def _memory_table(suite: Figures) -> str:
    """Of the engines that load no torch, whose own size would hide the model's."""
    engines = [engine for engine in (*suite["ours"], *suite["peers"]) if "torch" not in engine]

    def cell(result: Figures) -> str:
        return (
            f"{result['warm_bytes'] / 2**20:,.0f} ({result['peak_bytes'] / 2**20:,.0f})" if "seconds" in result else ""
        )

    times = {name: row.get("times", {}) for name, row in suite["rows"].items()}
    lines = [[name, *(cell(results.get(engine, {})) for engine in engines)] for name, results in times.items()]
    return table(["Peak MiB when warm (while loading)", *engines], lines) if engines else ""


def _summary(figures: Figures) -> Iterator[str]:
    lines, losses = [], []
    for suite in sorted(figures["suites"].values(), key=lambda suite: suite["order"]):
        targets = f"{suite['mean_target']:g}x", f"{suite['row_target']:g}x"
        variants = [("times", door, _through(door), *targets) for door in suite["ours"]]
        tuned = "tuned_allocator", "tvmops", ", peers' allocator tuned", f"{suite['tuned_allocator_target']:g}x", ""
        for kind, door, note, mean_target, row_target in *variants, tuned:
            if ratios := {name: ratio for name, row in suite["rows"].items() if (ratio := speedup(row, kind, door))}:
                title, counted = suite["title"] + note, f"{len(ratios)} of {len(suite['rows'])}"
                mean, lowest = statistics.geometric_mean(ratios.values()), min(ratios.values())
                lines.append([title, counted, _ratio(mean), mean_target, _ratio(lowest), row_target])
                if lost := [
                    f"{name} ({_ratio(ratios[name])})" for name in sorted(ratios, key=ratios.get) if ratios[name] < 1
                ]:
                    losses.append(f"- **{title}:** {'; '.join(lost)}.")
    if lines:
        yield table(["Suite", "Rows compared", "Geometric mean", "Target", "Lowest", "Target"], lines)
        yield from ("### Where tvmops loses", "\n".join(losses) or "On no row of this run.")


def _results(figures: Figures, shown: Container[str]) -> Iterator[str]:
    machine = figures["machine"]
    versions = ", ".join(f"{name} {version}" for name, version in figures["versions"].items())
    yield (
        f"On {machine['processor']} ({machine['isa']}, {machine['threads']} threads, "
        f"{machine['l3_bytes'] >> 20} MiB L3), with {versions}. Measured limits: {machine['bandwidth'] / 1e9:.1f} GB/s "
        f"copying, {machine['reading'] / 1e9:.1f} GB/s reading, {machine['flops'] / 1e9:.0f} float32 GFLOP/s."
    )
    yield from _summary(figures)
    for name, suite in sorted(figures["suites"].items(), key=lambda item: item[1]["order"]):
        if name in shown:
            yield from (
                f"### {suite['title']}",
                f"`{figures['commands'][name]}`",
                _suite_table(suite, machine["reading" if suite.get("only_reads") else "bandwidth"]),
            )
            yield _footprint_table(suite) if suite["footprint"] else _memory_table(suite) if suite["in_turns"] else ""
    if problems := [[name, engine, problem] for engine, name, problem in failures(figures)]:
        yield from ("### Results left out", table(["Row", "Engine", "Reason"], problems))


def _probes(figures: Figures) -> Iterator[str]:
    if compiles := figures.get("compile"):
        rows = [[row["name"], str(row.get("kernels", "")), duration(row["seconds"])] for row in compiles]
        yield from ("### Cold compile", table(["First call, less a warm one", "Kernels", "Time"], rows))
    if scaling := figures.get("scaling"):
        rows = [
            [
                name,
                *(duration(size["seconds"]) for size in pair),
                *(_ratio(pair[1][key] / pair[0][key]) for key in pair[0]),
            ]
            for name, pair in scaling.items()
        ]
        yield from ("### Ten times the work", table(["Work", "Small", "Large", "Time", "Memory"], rows))
    if big := figures.get("big"):
        yield from ("### The first call of 1,000 small blocks", _first_calls(big))
    if tuning := figures.get("tuning"):
        rows = [
            [
                row["name"],
                duration(row["before"]),
                duration(row["after"]),
                _ratio(row["before"] / row["after"]),
                row["winner"],
            ]
            for row in tuning
        ]
        yield from ("### Gains from tuning", table(["Row", "Defaults", "Tuned", "Speed-up", "Winner"], rows))
    if routes := figures.get("routes"):
        ratios = [row["te"] / row["tuned"] for row in routes]
        rows = [[row["name"], duration(row["tuned"]), duration(row["te"]), _ratio(x)] for row, x in zip(routes, ratios)]
        rows.append(["Geometric mean (target: at most 3x)", "", "", _ratio(statistics.geometric_mean(ratios))])
        yield from ("### The TE route", table(["Row", "Tuned route", "TE route", "Time"], rows))


def _first_calls(rows: Sequence[Figures]) -> str:
    def cells(figures: Figures) -> list[str]:
        return [duration(figures["seconds"]), f"{figures['bytes'] / 1e6:.0f} MB"]

    header, lines = ["Block and call", "CPU time", "Peak memory"], [[row["name"], *cells(row)] for row in rows]
    if all(row["baseline"] for row in rows):
        header += "Baseline's time", "Baseline's memory", "Gain in time", "Gain in memory"
        for line, row in zip(lines, rows):
            line += *cells(row["baseline"]), *(_ratio(row["baseline"][key] / row[key]) for key in ("seconds", "bytes"))
    return table(header, lines)


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"


def markdown(figures: Figures) -> str:
    return _joined(*_results(figures, figures["suites"]), *_probes(figures))


def headlines(figures: Figures, plot: str) -> str:
    return _joined(*_results(figures, _ON_THE_PAGE), f"![Each row against the machine's roofline]({plot})")


def fill_in(page: Path, figures: Figures, plot: str) -> None:
    """Replace what lies between the page's two markers."""
    text, found = _BLOCK.subn(lambda _: headlines(figures, plot), page.read_text(encoding="utf-8"))
    if not found:
        raise ValueError(f"{page} lacks the lines '<!-- results -->' and '<!-- end of results -->'.")
    page.write_text(text, encoding="utf-8")
