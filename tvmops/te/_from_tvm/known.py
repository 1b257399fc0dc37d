"""Works out, while tracing, terms that read no tensor: the extents, conditions and tables that shape the graph."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...ir import dtypes
from .terms import Box, Term, fold

Array = np.ndarray[Any, Any]
_MAX_POINTS = 1 << 24
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{"sub": np.subtract, "mul": np.multiply, "rem": np.fmod, "floor_div": np.floor_divide, "floor_mod": np.mod},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "not": np.invert, "pow": np.power},
    **{"shift_left": np.left_shift, "shift_right": np.right_shift, "select": np.where, "cast": np.asarray},
    "div": lambda x, y: (x - np.fmod(x, y)) // y if x.dtype.kind in "iu" else x / y,
}


def known(term: Term, values: Mapping[Term, Array]) -> Array | None:
    """The term for these values of its variables; None if it reads a tensor or NumPy lacks one of its functions."""

    def combine(term: Term, operands: list[Any]) -> Array | None:
        function = _FUNCTIONS.get(term.op) or getattr(np, term.op, None)
        if term.op in ("constant", "variable"):
            result = term.value if term.op == "constant" else values.get(term)
        else:
            result = None if function is None or any(each is None for each in operands) else function(*operands)
        return None if result is None else np.asarray(result).astype(dtypes.to_numpy(term.dtype), copy=False)

    with np.errstate(all="ignore"):
        return None if term.reads_tensors else fold(term, lambda term: term.args, combine, {})


def known_over(term: Term, box: Box) -> Array | None:
    """The term at every point of `box`, with an axis for each variable that it uses."""
    used = {axis: values for axis, values in box.items() if axis in term.variables}
    if term.reads_tensors or math.prod(map(len, used.values())) > _MAX_POINTS:
        return None
    return known(
        term, dict(zip(used, np.ix_(*(np.arange(each.start, each.stop, each.step) for each in used.values()))))
    )
