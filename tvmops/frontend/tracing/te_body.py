"""Checks that the body of a tensor expression treats elements as elements.

An index is a whole tensor that counts along an axis. An op that is not pointwise would see all of it, and so mix the
values for different indices.
"""

from __future__ import annotations

import contextvars
from typing import Any

import numpy as np

from ..._errors import explained
from ...ir.graph import Kind, Node, ancestors
from ..tensors import tree
from ..tensors.tensor import Tensor
from .trace import Trace

_ACROSS_ELEMENTS = (Kind.REDUCE, Kind.CONTRACT, Kind.SCATTER, Kind.SCAN, Kind.SORT, Kind.COMPOSITE, Kind.HOST)


class Body:
    """That of one `te.compute`, with the reductions within it."""

    def __init__(self, outer: Body | None) -> None:
        self.varying: set[Node] = set()  # the indices, and all that follows from them
        self._outer: set[Node] = outer.varying | outer._outer if outer else set()

    def check(self, trace: Trace, name: str, operands: Any, results: Any) -> None:
        given, made = ([trace.node_of(x) for x in tree.leaves(part, Tensor)] for part in (operands, results))
        if not self._outer.isdisjoint(given):
            message = "this uses an index of an outer `te.compute`. Give one `te.compute` all of the axes."
            raise explained(ValueError(message), name)
        varying = [node for node in given if node in self.varying]
        if not varying:
            return
        self.varying.update(made)
        if name.startswith("te."):
            return
        shape = np.broadcast_shapes(*(node.shape for node in varying))
        is_lookup = name == "Tensor.__getitem__"
        whole = [node for node in given if node not in self.varying and max(node.shape, default=1) > 1]
        if is_lookup and (given[0] in self.varying or any(node.shape != shape for node in made)):
            message = "this is not one element. Index every axis at once, as in `x[i, k]`, within `te.sum` for a row."
        elif any(node.shape != shape for node in made) or _mixes(made, given):
            message = "this op is not pointwise, and its operand is one element. Reduce with `te.sum` or `te.max`."
        elif len(whole) > is_lookup:
            message = f"this combines one element with a tensor of shape {whole[-1].shape}. Index that too."
        else:
            return
        raise explained(ValueError(message), name)


def _mixes(made: list[Node], given: list[Node]) -> bool:
    return any(node.prim.kind in _ACROSS_ELEMENTS and node not in given for node in ancestors(made, set(given)))


open_body: contextvars.ContextVar[Body | None] = contextvars.ContextVar("open_body", default=None)
