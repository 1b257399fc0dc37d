"""Plots each row that counts its operations against the machine's two limits."""

from __future__ import annotations

from pathlib import Path

from .report import seconds_of, speedup
from .run import Figures


def plot(figures: Figures, path: Path) -> None:
    from matplotlib.figure import Figure

    bandwidth, peak = (figures["machine"][key] / 1e9 for key in ("bandwidth", "flops"))
    rows = [
        (row["flops"] / row["times"]["tvmops"]["bytes"], name, row)
        for suite in figures["suites"].values()
        for name, row in suite["rows"].items()
        if row["flops"] and seconds_of(row, "tvmops")
    ]
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    axes = figure.subplots()
    edges = [
        min(0.08, *(row[0] / 1.5 for row in rows), 1),
        peak / bandwidth,
        max(100, *(row[0] * 2 for row in rows), 1),
    ]
    axes.loglog(edges, [min(peak, edge * bandwidth) for edge in edges], "k", label="memory and FMA limits")
    axes.plot([], [], "o", color="C0", label="tvmops")
    axes.plot([], [], "x", color="C3", label="fastest peer")
    for number, (intensity, name, row) in enumerate(sorted(rows, key=lambda row: row[0]), 1):
        rate = row["flops"] / seconds_of(row, "tvmops") / 1e9
        if ratio := speedup(row):
            axes.plot([intensity] * 2, [rate / ratio, rate], color="0.8", zorder=1)
            axes.plot(intensity, rate / ratio, "x", color="C3")
        axes.plot(intensity, rate, "o", color="C0")
        axes.annotate(str(number), (intensity, rate), (4, 4), textcoords="offset points")
        axes.plot([], [], " ", label=f"{number}. {name}")
    axes.set(xlabel="operations per byte of inputs and results", ylabel="GFLOP/s")
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=90)
