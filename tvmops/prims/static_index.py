"""Recognises integer tensors that only count, so that indexing with them is an index map and needs no check."""

from __future__ import annotations

from collections.abc import Sequence

from ..ir import dtypes
from ..ir.graph import Node
from ..ir.index import ZERO, Index, flatten, unflatten

_MAX_DEPTH = 8
_LIMIT = 1 << 31  # within this, int32 arithmetic has not wrapped


def static_index(node: Node, coordinates: Sequence[Index], depth: int = _MAX_DEPTH) -> Index | None:
    """The element that broadcasting puts at `coordinates`, if it follows from them alone."""
    if not depth or node.dtype not in (dtypes.int64, dtypes.int32):
        return None
    trailing = coordinates[len(coordinates) - node.ndim :]
    at, name = [ZERO if extent == 1 else index for index, extent in zip(trailing, node.shape)], node.prim.name
    if name in ("iota", "constant"):
        return at[node.attrs[0]] if name == "iota" else Index((), node.attrs[0])
    if name == "reshape":
        at = list(unflatten(flatten(at, node.shape), node.inputs[0].shape))
    elif name not in ("broadcast", "alias", "cast", "neg", "add", "sub", "mul", "floor_div", "floor_mod"):
        return None
    operands = [index for operand in node.inputs if (index := static_index(operand, at, depth - 1)) is not None]
    result = _combined(name, *operands) if len(operands) == len(node.inputs) else None
    return result if result is not None and all(-_LIMIT < end < _LIMIT for end in result.bounds) else None


def _combined(name: str, left: Index, right: Index | None = None) -> Index | None:
    if right is None:
        return -left if name == "neg" else left
    if name in ("add", "sub"):
        return left + right if name == "add" else left - right
    if name == "mul" and not left.terms:
        left, right = right, left
    if right.terms:
        return None
    if name == "mul":
        return left * right.offset
    return divmod(left, right.offset)[name == "floor_mod"] if right.offset > 0 else None
