"""`x[mask]`, put off. Its size depends on the data, but what is done with it seldom needs that size.

Ufuncs run on all elements, and a write through the same mask, or a sum, then picks from them. So the call keeps one
graph. Anything else gathers the elements after all.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..ir.graph import Kind, Node
from ..ir.sizes import mapped, term_of
from . import dispatch

_DEPTH_COMPARED = 8
_MASKED_REDUCTIONS = {np.sum, np.prod, np.mean, np.var, np.std, np.any, np.all}


class Picked(NamedTuple):
    """Stands for `source[mask]`. Both are traced arrays that nothing else writes."""

    source: Any
    mask: Any

    @property
    def ndim(self) -> int:
        return self.source.ndim - self.mask.ndim + 1

    @property
    def spread_mask(self) -> Any:
        return self.mask[(..., *[None] * (self.ndim - 1))]

    def has_mask(self, mask: Any) -> bool:
        node_of = dispatch.trace().node_of
        return _are_alike(node_of(self.mask.tensor), node_of(mask.tensor), _DEPTH_COMPARED)


def _are_alike(left: Node, right: Node, depth: int) -> bool:
    """Whether both are computed in one way, as the two masks of `x[x > 0] = x[x > 0] * 2` are."""
    if left is right:
        return True
    if not depth or left.prim.kind is Kind.INPUT or left.prim is not right.prim:
        return False
    ours, theirs = (
        (node.shape, node.dtype, len(node.inputs), repr(mapped(term_of, node.attrs))) for node in (left, right)
    )
    return ours == theirs and all(_are_alike(*pair, depth - 1) for pair in zip(left.inputs, right.inputs))


def picked_by(value: Any) -> Picked | None:
    """None under `grad`, where a NaN among the elements left out would spoil the gradient."""
    picked = getattr(value, "_picked", None)
    return picked if type(picked) is Picked and not dispatch.trace().open_transforms else None


def shared_by(ufunc: np.ufunc, operands: Sequence[Any]) -> Picked | None:
    """The selection among `operands`, if `ufunc` can as well run before it is made."""
    first = next(filter(None, map(picked_by, operands)), None)
    if first is None or ufunc.signature:
        return None
    for value in operands:
        other = picked_by(value)
        if not (np.ndim(value) < first.ndim if other is None else other.ndim == first.ndim):
            return None
        if other is not None and not other.has_mask(first.mask):
            return None
    return first


def source_of(value: Any) -> Any:
    picked = picked_by(value)
    return value if picked is None else picked.source


def reduced(function: Any, array: Any = None, axis: Any = None, *others: Any, **options: Any) -> Any:
    """`function` over the selected elements, or None if they have to be gathered for it."""
    picked = picked_by(array) if function in _MASKED_REDUCTIONS else None
    if picked is None or others or options or axis not in (None, 0) or picked.source.dtype == np.float16:
        return None
    axes = None if axis is None else tuple(range(picked.mask.ndim))
    return function(picked.source, axes, where=picked.spread_mask)
