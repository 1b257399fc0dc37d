"""What `Cell.to_float` and `amp` do to an op."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ... import prims
from ...ir.dtypes import DType
from ...ir.graph import Node, building
from ..tensors import tree

_COSTLY = re.compile(r"conv.*|dense|(batch)?matmul|b?mm|p?relu|ger|outer|(rnn|gru|lstm)(cell)?", re.IGNORECASE)


@dataclass(frozen=True)
class Mixed:
    """Only products, convolutions and rectifiers compute in `dtype`. Their results are cast back."""

    dtype: DType


def in_precision(precision: DType | Mixed, name: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    if isinstance(precision, DType):
        return _in_dtype(precision, function, args, kwargs)
    given = [node.dtype for node in tree.leaves((args, kwargs), Node) if node.dtype.is_float]
    if not (given and _COSTLY.fullmatch(name)):
        return function(*args, **kwargs)
    widest = max(given, key=lambda dtype: dtype.itemsize)
    return tree.mapped(lambda node: prims.cast(node, widest), _in_dtype(precision.dtype, function, args, kwargs))


def _in_dtype(dtype: DType, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Call a library function with its float tensors cast to `dtype`. One that it assigns to keeps its own."""
    given = tree.leaves((args, kwargs), Node)
    casts = {node: prims.cast(node, dtype) for node in given if node.dtype.is_float and node.dtype is not dtype}
    writes = building.origin.writes
    while True:
        nodes = [casts.get(node, node) for node in given]
        cast_args, cast_kwargs = tree.refilled((args, kwargs), Node, nodes)
        result = function(*cast_args, **cast_kwargs)
        targets = {target for target, _ in writes}
        if targets.isdisjoint(casts.values()):
            return result
        casts = {node: cast for node, cast in casts.items() if cast not in targets}
        writes.clear()
