"""What `explain` returns."""

from __future__ import annotations

import html
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .._errors import explained
from .._files import replacing
from .._text import counted, in_bytes, printable
from .drawing import drawn
from .kernels import HostStepReport, KernelReport, reports_of
from .programs import Segment

FORMAT_VERSION = 1
SUFFIXES = (".svg", ".html", ".json", ".txt")


class Report:
    """Print it, show it in a notebook, `save` it, or look at its `kernels`, which are in the order they run."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.kernels: list[KernelReport] = []
        self.host_steps: list[HostStepReport] = []
        for segment in segments:
            first = len(self.kernels) + 1
            self.host_steps += (HostStepReport(call, first, segment) for call in segment.program.host_calls)
            self.kernels += reports_of(segment, first)
        self.bytes_moved: int = sum(each.bytes_moved for _, each in self._in_order())
        self._reads, self._unaccounted = len(segments) - 1, segments[-1].unaccounted
        self.unaccounted: str | None = self._unaccounted.reason if self._unaccounted else None

    def to_dict(self) -> dict[str, Any]:
        """All but the code, in JSON's types."""
        kernels, steps = [each.to_dict() for each in self.kernels], [each.to_dict() for each in self.host_steps]
        found = self._unaccounted
        unaccounted = found and {**found._asdict(), "line": {**found.line._asdict(), "text": found.line.text}}
        parts = {"kernels": kernels, "host_steps": steps, "unaccounted": unaccounted}
        return {"version": FORMAT_VERSION, "bytes_moved": self.bytes_moved, **parts}

    def _in_order(self) -> list[tuple[str, KernelReport | HostStepReport]]:
        """All that runs, with its label."""
        entries: list[tuple[int, str, Any]] = [(step.before, "-", step) for step in self.host_steps]
        entries += ((kernel.number, f"{kernel.number}.", kernel) for kernel in self.kernels)
        return [(label, each) for _, label, each in sorted(entries, key=lambda entry: entry[0])]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture (.svg), a page (.html), the data (.json) or the text (.txt)."""
        forms: tuple[Callable[[], str], ...] = self._repr_svg_, self._page, self._json, self.__repr__
        write = dict(zip(SUFFIXES, forms)).get(Path(path).suffix.lower())
        if write is None:
            message = f"cannot tell the format of {os.fspath(path)!r}. End the name with one of {', '.join(SUFFIXES)}."
            raise explained(ValueError(message), "save")
        with replacing(Path(path)) as partial:
            partial.write_text(write() + "\n", "utf-8")

    def _heading(self) -> str:
        reads = f"; Python reads a value {counted(self._reads, 'time')}, and nothing fuses across that"
        steps = f" and {counted(len(self.host_steps), 'host step')}" * bool(self.host_steps)
        parts = counted(len(self.kernels), "kernel") + steps
        return f"{parts}, {in_bytes(self.bytes_moved)} moved" + reads * bool(self._reads)

    def _json(self) -> str:
        return json.dumps(self.to_dict(), indent=1)

    def _page(self) -> str:
        return f'<!DOCTYPE html>\n<meta charset="utf-8">\n<title>{self._heading()}</title>\n{self._repr_html_()}'

    def __repr__(self) -> str:
        steps = (f"{label:>3} {each}" for label, each in self._in_order())
        return "\n".join([self._heading(), *self._about_python(), *steps])

    def _about_python(self) -> list[str]:
        if self._unaccounted is None:
            return []
        line, reason, cure = self._unaccounted
        return [printable(f"Python runs on every call, since it {reason}. {cure}"), printable(f"    at {line}")]

    def _repr_svg_(self) -> str:
        return drawn([each for _, each in self._in_order()], self._heading())

    def _repr_html_(self) -> str:
        parts = [f'<div style="overflow:auto;max-height:80vh">{self._repr_svg_()}</div>']
        parts += (f"<p>{html.escape(line)}</p>" for line in self._about_python())
        for label, each in self._in_order():
            details = "\n".join(html.escape(printable(line)) for line in each._details())
            heading = html.escape(f"{label} {each._heading()}")
            parts.append(f"<details><summary><code>{heading}</code></summary><pre>{details}</pre></details>")
        # The classes keep a notebook from typesetting what lies between two dollar signs.
        return '<div class="tex2jax_ignore mathjax_ignore">' + "\n".join(parts) + "</div>"
