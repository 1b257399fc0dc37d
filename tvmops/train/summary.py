"""Writes values for TensorBoard."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from .._errors import explained, explaining
from ..library.checks import require_choice

__all__ = ["SummaryRecord"]


class SummaryRecord:
    """`add_value` notes values, and `record` writes them under a step's number. Use it in a `with`, or `close` it."""

    def __init__(
        self, log_dir: str | os.PathLike[str], file_prefix: str = "events", file_suffix: str = "_MS", **unused: Any
    ) -> None:
        from tensorboardX import SummaryWriter

        self.log_dir = os.path.abspath(log_dir)
        # Its name has the second in which it was made, which ranks share.
        self._writer = SummaryWriter(self.log_dir, filename_suffix=f".{os.urandom(4).hex()}{file_suffix}")
        self._noted: list[tuple[str, str, Any]] | None = []

    def __enter__(self) -> SummaryRecord:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _pending(self) -> list[tuple[str, str, Any]]:
        if self._noted is None:
            raise explained(ValueError("it is closed. Make another."), "SummaryRecord")
        return self._noted

    def add_value(self, plugin: str, name: str, value: Any) -> None:
        """`plugin` is "scalar", "image" for NCHW, or "histogram" or "tensor" for the distribution of the elements."""
        with explaining("SummaryRecord.add_value"):
            require_choice("plugin", plugin, ("scalar", "image", "histogram", "tensor"))
            values = np.array(value, np.float64)
            if (plugin == "scalar" and values.size != 1) or (plugin == "image" and values.ndim != 4):
                raise ValueError(f"{name!r} has shape {values.shape}. Pass one number for a scalar, or NCHW images.")
        self._pending().append((plugin, name, values))

    def record(self, step: int, train_network: object = None, plugin_filter: Any = None) -> bool:
        for plugin, name, values in self._pending():
            if plugin_filter is not None and not plugin_filter(plugin):
                continue
            if plugin == "scalar":
                self._writer.add_scalar(name, values.item(), step)
            elif plugin == "image":
                low, high = min(values.min(), 0), max(values.max(), 1)
                self._writer.add_images(name, (values - low) / (high - low), step)
            else:
                self._writer.add_histogram(name, values, step)
        self._pending().clear()
        return True

    def flush(self) -> None:
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()
        self._noted = None
