"""Rough costs of operations, in vector instructions, for deciding what to fuse, keep and parallelise."""

from __future__ import annotations

_COSTS = {
    **dict.fromkeys(("axis", "index", "zero", "scalar", "copy", "bitcast", "panel", "winograd"), 0),
    **dict.fromkeys(("div", "sqrt", "checked", "digit"), 6),
    **dict.fromkeys(("exp", "exp2", "exp_nonpositive"), 14),
    **dict.fromkeys(("expm1", "log", "log1p", "tanh", "erf", "sin", "cos", "asin", "acos", "atan"), 24),
    **dict.fromkeys(("log2", "log10"), 28),
    "gcd": 200,
    **dict.fromkeys(("erfc", "tan", "atan2", "pow", "rem", "floor_div", "floor_mod"), 40),
}
EXPENSIVE = 6


def cost_of(op: str) -> int:
    return _COSTS.get(op, 1)
