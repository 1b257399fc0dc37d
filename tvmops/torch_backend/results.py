"""What a call allocates, and how it makes its results of that. A view stays a view, so aliases are torch's."""

from __future__ import annotations

import collections
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import fx

from ..ir.graph import Node, as_origin
from ..ir.sizes import sizes_in
from .layouts import Layout
from .lowering import Lowering
from .nodes import ASSIGN, TORCH_DTYPES, base_of, origin_of, tensors_of


class Allocation(NamedTuple):
    buffer: Node  # what the plan writes there
    layout: Layout
    dtype: torch.dtype


class View(NamedTuple):
    base: fx.Node  # an input, or one of the allocations
    of: Callable[..., torch.Tensor] | None  # of the base and the `operands`; None for the base itself
    operands: tuple[Any, ...] = ()


class Results:
    def __init__(self, graph: fx.Graph, lowering: Lowering) -> None:
        self._lowering = lowering
        self.allocations: dict[fx.Node, Allocation] = {}
        bases = {node: base_of(node) for node in graph.output_node().all_input_nodes if tensors_of(node)}
        self._aliases = collections.Counter(bases.values())
        for base in self._aliases:
            if base not in lowering.arguments:
                value, layout = lowering.values[base], lowering.layout_of(base)
                with as_origin(origin_of(base)):
                    self.allocations[base] = Allocation(layout.to_buffer(value), layout, TORCH_DTYPES[value.dtype])
        self.views = {node: self._view(node, base) for node, base in bases.items()}

    def _view(self, node: fx.Node, base: fx.Node) -> View:
        steps = self._steps(node, base)
        if not steps:
            return View(base, None)
        layout, dtype = self._lowering.layout_of(base), TORCH_DTYPES[self._lowering.values[base].dtype]
        if sizes_in((steps, layout)):
            return View(base, _replayed, (steps,))
        start = self._lowering.start_of(base)
        example = _replayed(
            torch.empty(start + layout.span, dtype=dtype, device="meta").as_strided(*layout, start), steps
        )
        if example.dtype is not dtype or example.is_conj() or example.is_neg():
            return View(base, _replayed, (steps,))
        (shape, strides), offset = Layout.of(example), example.storage_offset() - start
        covers_base = Layout(shape, strides).is_dense and math.prod(shape) == math.prod(layout.shape) and not offset
        if base in self.allocations and self._aliases[base] == 1 and covers_base:
            self.allocations[base] = self.allocations[base]._replace(layout=Layout(shape, strides))
            return View(base, None)
        if any(op is torch.ops.aten.detach.default for op, _, _ in steps):  # autograd must not take it for a view
            return View(
                base, lambda tensor: tensor.as_strided(shape, strides, tensor.storage_offset() + offset).detach()
            )
        return View(base, lambda tensor: tensor.as_strided(shape, strides, tensor.storage_offset() + offset))

    def _steps(self, node: fx.Node, base: fx.Node) -> list[tuple[Any, Any, Any]]:
        """The view ops that lead from `base` to `node`, each with its arguments after the first."""
        steps = []
        while node is not base:
            if node.target is not ASSIGN:
                arguments = fx.node.map_arg((node.args[1:], node.kwargs), self._lowering.values.__getitem__)
                steps.append((node.target, *arguments))
            node = node.args[0]
        return steps[::-1]


def _replayed(tensor: torch.Tensor, steps: list[tuple[Any, Any, Any]]) -> torch.Tensor:
    for op, args, kwargs in steps:
        tensor = op(tensor, *args, **kwargs)
    return tensor
