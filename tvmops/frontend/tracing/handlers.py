"""Tells whether the user's code stands ready to catch an error."""

from __future__ import annotations

import dis
import functools
import itertools
import sys
from types import CodeType, FrameType

_EXCEPT_CLAUSES = {"CHECK_EXC_MATCH", "SETUP_FINALLY"}  # Python 3.10 has the latter, and no table of blocks
_OLD_BLOCKS = {"SETUP_FINALLY", "SETUP_WITH"}


def stack() -> list[FrameType]:
    """The caller's frame, and those around it."""
    frames = [sys._getframe(1)]
    while outer := frames[-1].f_back:
        frames.append(outer)
    return frames


def may_catch(frame: FrameType) -> bool:
    """It errs towards yes: any `try` or `with` block counts, in a function that has an `except` or a `suppress`."""
    return any(frame.f_lasti in block for block in _guarded_blocks(frame.f_code))


@functools.lru_cache(maxsize=4096)
def _guarded_blocks(code: CodeType) -> list[range]:
    bytecode = dis.Bytecode(code)
    steps = list(bytecode)
    names = [step.opname for step in steps]
    has_bare_except = ("PUSH_EXC_INFO", "POP_TOP") in itertools.pairwise(names)
    used = *code.co_names, *(getattr(each, "name", None) for each in code.co_consts)  # the latter if it is instrumented
    if not (has_bare_except or _EXCEPT_CLAUSES.intersection(names) or "suppress" in used):
        return []
    blocks = [range(entry.start, entry.end) for entry in getattr(bytecode, "exception_entries", ())]
    return blocks + [range(step.offset, step.argval) for step in steps if step.opname in _OLD_BLOCKS]
