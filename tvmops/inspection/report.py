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
from .kernels import KernelReport, reports_of
from .programs import Segment

FORMAT_VERSION = 1
SUFFIXES = (".svg", ".html", ".json", ".txt")


class Report:
    """Print it, show it in a notebook, `save` it, or look at its `kernels`, which are in the order they run."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.kernels: list[KernelReport] = []
        for segment in segments:
            self.kernels += reports_of(segment, len(self.kernels) + 1)
        self.bytes_moved: int = sum(kernel.bytes_moved for kernel in self.kernels)
        self._reads = len(segments) - 1

    def to_dict(self) -> dict[str, Any]:
        """All but the code, in JSON's types."""
        kernels = [kernel.to_dict() for kernel in self.kernels]
        return {"version": FORMAT_VERSION, "bytes_moved": self.bytes_moved, "kernels": kernels}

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
        return f"{counted(len(self.kernels), 'kernel')}, {in_bytes(self.bytes_moved)} moved" + reads * bool(self._reads)

    def _json(self) -> str:
        return json.dumps(self.to_dict(), indent=1)

    def _page(self) -> str:
        return f'<!DOCTYPE html>\n<meta charset="utf-8">\n<title>{self._heading()}</title>\n{self._repr_html_()}'

    def __repr__(self) -> str:
        return "\n".join([self._heading(), *(f"{kernel.number:>2}. {kernel}" for kernel in self.kernels)])

    def _repr_svg_(self) -> str:
        return drawn(self.kernels, self._heading())

    def _repr_html_(self) -> str:
        parts = [f'<div style="overflow:auto;max-height:80vh">{self._repr_svg_()}</div>']
        for kernel in self.kernels:
            details = "\n".join(html.escape(printable(line)) for line in kernel._details())
            heading = html.escape(f"{kernel.number}. {kernel._heading()}")
            parts.append(f"<details><summary><code>{heading}</code></summary><pre>{details}</pre></details>")
        # The classes keep a notebook from typesetting what lies between two dollar signs.
        return '<div class="tex2jax_ignore mathjax_ignore">' + "\n".join(parts) + "</div>"
