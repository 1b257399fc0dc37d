"""What a run of the tuner found."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .._text import table
from ..compiler.records import describe


@dataclass(frozen=True)
class TunedKernel:
    """Times are seconds for one launch, or None if the kernel was not timed; `problem` then says why."""

    name: str
    schedule: str
    launches: int  # in one call of the model
    before: float | None = None
    after: float | None = None
    changes: Mapping[str, int] | None = None  # to the schedule's defaults
    trials: int = 0  # those of earlier runs included
    failures: int = 0
    problem: str = ""


@dataclass(frozen=True, repr=False)
class TuningReport:
    """Print it for a before-and-after table."""

    kernels: list[TunedKernel]
    folder: Path
    interrupted: bool

    def __repr__(self) -> str:
        rows = [["kernel", "schedule", "launches", "before", "after", "gain", "trials", "parameters"]]
        for kernel in self.kernels:
            trials = f"{kernel.trials}" + (f" ({kernel.failures} failed)" if kernel.failures else "")
            outcome = kernel.problem or (describe(kernel.changes or {}) if kernel.trials else "no others tried")
            times = _times(kernel.before, kernel.after)
            rows.append([kernel.name, kernel.schedule, str(kernel.launches), *times, trials, outcome])
        before = sum(kernel.launches * (kernel.before or 0) for kernel in self.kernels)
        after = sum(kernel.launches * (kernel.after or 0) for kernel in self.kernels)
        rows.append(["total", "", "", *_times(before, after), "", ""])
        ending = " Interrupted; run again to resume." if self.interrupted else ""
        return "\n".join([table(rows, numeric=range(2, 7)), f"Records are in {self.folder}.{ending}"])


def _times(before: float | None, after: float | None) -> list[str]:
    if not before or not after:
        return ["-"] * 3
    return [f"{before * 1e6:,.1f} us", f"{after * 1e6:,.1f} us", f"{before / after:.2f}x"]
