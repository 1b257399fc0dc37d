"""Atomic instructions on a word of host memory, for the launchers."""

from __future__ import annotations

from .llvm import LlvmBuilder
from .values import Int, Val


def atomic(b: LlvmBuilder, text: str, address: Val, value: Int = 0) -> Val:
    """`text` finds the word at `%at` and the value in `%1`, and sets `%out`."""
    operands = [address, b.spread(value, 1, "int64")]
    return b.inline("atomic", f"%at = inttoptr i64 %0 to ptr\n{text}", operands, "int64", effect=True)


def atomic_update(b: LlvmBuilder, op: str, address: Val, value: Int) -> Val:
    """Returns the old value."""
    return atomic(b, f"%out = atomicrmw {op} ptr %at, i64 %1 seq_cst", address, value)
