"""The machine, with the limits that the profiler shows, measured for longer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any


def machine_limits() -> Iterator[dict[str, Any]]:
    from tvmops.inspection.limits import limits_of, reading_rate
    from tvmops.runtime.cpu import host_cpu

    cpu = host_cpu()
    described = {"processor": cpu.model, "isa": cpu.isa.name, "threads": cpu.threads, "l3_bytes": cpu.l3_bytes}
    yield {**described, **limits_of(cpu, seconds=0.5)._asdict(), "reading": reading_rate(cpu, 0.5)}
