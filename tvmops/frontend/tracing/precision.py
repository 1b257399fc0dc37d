"""What `Cell.to_float` does to an op."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ... import prims
from ...ir.dtypes import DType
from ...ir.graph import Node, building
from ..tensors import tree


def in_precision(dtype: DType, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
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
