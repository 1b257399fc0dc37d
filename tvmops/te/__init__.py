"""Tensor expressions: say what one element of a result is, and get an op that fuses like a built-in one.

An index is an int64 value, and an element is what indexing a tensor with indices gives. Both take Python's operators
and every pointwise function of `tvmops.ops`.
"""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Sequence
from typing import Any

from .._errors import explained
from ..frontend.calls.eager import op
from ..frontend.calls.jit import Jitted
from ..frontend.tensors import tree
from ..frontend.tensors.active import this_thread
from ..frontend.tensors.tensor import Tensor
from ..frontend.tracing.te_body import Body, open_body
from ..library import expression
from ._from_tvm.op import from_tvm

__all__ = ["compute", "from_tvm", "max", "min", "prod", "sum"]

Extents = int | Sequence[int]
_indices = op(expression.indices, "te.compute")
_spread_over = op(expression.spread_over, "te.compute")
_reduced_over = op(expression.reduced_over, "te.reduce")
_open_axes = contextvars.ContextVar("open_axes", default=0)


def _element(extents: Extents, body: Callable[..., Any], inner_axes: int) -> Any:
    if tree.leaves(extents, Tensor):
        message = "an extent is a tensor or an index. Pass a fixed one, and leave terms out with `ops.select`."
        raise explained(TypeError(message), "te")
    trace, outer = this_thread.trace, open_body.get()
    assert trace is not None
    indices, checked = _indices(extents, inner_axes), outer if outer and inner_axes else Body(outer)
    checked.varying.update(map(trace.node_of, indices))
    context = contextvars.copy_context()
    context.run(_open_axes.set, inner_axes + len(indices))
    context.run(open_body.set, checked)
    return context.run(body, *indices)


def compute(shape: Extents, body: Callable[..., Any]) -> Tensor:
    """The tensor of `shape` whose element at `(i, j, ...)` is `body(i, j, ...)`."""
    if this_thread.trace is None:
        return Jitted(lambda: compute(shape, body), "te.compute")()
    return _spread_over(_element(shape, body, 0), shape, 0)


def _reduction(name: str, description: str) -> Callable[[Extents, Callable[..., Any]], Tensor]:
    def reduce(extents: Extents, body: Callable[..., Any]) -> Tensor:
        if this_thread.trace is None:
            return Jitted(lambda: reduce(extents, body), f"te.{name}")()
        inner_axes = _open_axes.get()
        return _reduced_over(_element(extents, body, inner_axes), extents, inner_axes, name)

    reduce.__name__ = reduce.__qualname__ = name
    reduce.__doc__ = f"The {description} of `body(k, ...)` over every index below `extents`."
    return reduce


sum, prod = _reduction("sum", "sum"), _reduction("prod", "product")
max, min = _reduction("max", "largest"), _reduction("min", "smallest")
