"""What a nested contraction's choices and its loops both go by."""

from __future__ import annotations

from ...ir.kernel import Kernel
from ..nested import mix_of, sweeps_of

CHUNK = 16  # features that lie side by side in a packed operand
TALLEST_TILE = 12


def is_running(kernel: Kernel) -> bool:
    return bool(kernel.body[mix_of(kernel)].attr)


def holds_whole_rows(kernel: Kernel) -> bool:
    """Whether a strip's weights need several sweeps, so that its scores are kept for all keys and not for a block."""
    return bool(kernel.find("reduce")) and not is_running(kernel)


def slot_count(kernel: Kernel) -> int:
    """How many values are held for each weight, at most."""
    return max(len(kernel.find("inner")), *(len(sweep.holds) for sweep in sweeps_of(kernel)))
