"""Cuts a graph around the ops that run in torch, into as few pieces as their dependencies allow."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection
from typing import Any

import torch
from torch import fx
from torch.fx.passes.split_module import split_module

from .aten import rule_for
from .layouts import Layout
from .nodes import (
    ASSIGN,
    CONTROL_FLOW,
    base_of,
    bodies_of,
    body_operands,
    expected,
    is_view,
    name_of,
    obstacle_in,
    tensors_of,
)

_SEE_MEMORY = (torch.ops.aten.as_strided.default, torch.ops.aten.as_strided_scatter.default)
_TORCH = "torch"


def calls_in(graph: fx.Graph) -> list[fx.Node]:
    return [node for node in graph.nodes if node.op.startswith("call")]


def is_arithmetic(node: fx.Node) -> bool:
    """Whether it computes with sizes and other Python numbers alone."""
    if isinstance(node.target, torch._ops.OperatorBase):
        return False
    return not any(map(tensors_of, (node, *node.all_input_nodes)))


def lacking_in(graph: fx.Graph) -> dict[fx.Node, str]:
    """The nodes that run in torch whatever the sizes, each with the reason."""
    lacking = {}
    for node in calls_in(graph):
        if node.target is not operator.getitem and not is_arithmetic(node):
            if (reason := _obstacle(node)) is not None:
                lacking[node] = reason
            if node.target in _SEE_MEMORY and _has_gaps(base := base_of(node.args[0])):
                lacking[base.args[0] if base.target is operator.getitem else base] = " with gaps in its result"
    return lacking


def addressed_inputs(graph: fx.Graph) -> list[int]:
    """The positions of the inputs whose place within their storage matters to an op."""
    bases = {base_of(node.args[0]) for node in calls_in(graph) if node.target in _SEE_MEMORY}
    return [at for at, node in enumerate(graph.find_nodes(op="placeholder")) if node in bases]


def _has_gaps(node: fx.Node) -> bool:
    """Our results are dense, which an op that looks at their memory would notice."""
    value = expected(node)
    return node.op == "call_function" and not (Layout.of(value).is_dense and str(value.storage_offset()) == "0")


def _obstacle(node: fx.Node) -> str | None:
    if name_of(node) in CONTROL_FLOW:
        if any(lacking_in(body.graph) or has_attributes(body.graph) for body in bodies_of(node).values()):
            return ""
    elif node.target is not ASSIGN and rule_for(node.target) is None:
        return ""
    device = device_of(node)
    for tensor in (tensor for each in (node, *node.all_input_nodes) for tensor in tensors_of(each)):
        if reason := obstacle_in(tensor):
            return reason
        if tensor.device != device and (tensor.ndim or tensor.device.type != "cpu"):
            return " between devices"
    return " in pinned memory" if node.kwargs.get("pin_memory") else None


def device_of(node: fx.Node) -> torch.device | None:
    return next((tensor.device for each in (node, *node.all_input_nodes) for tensor in tensors_of(each)), None)


def split(
    module: fx.GraphModule, in_torch: Collection[fx.Node], compiled: Callable[[fx.GraphModule], Callable[..., Any]]
) -> fx.GraphModule:
    """An equal module, which calls `compiled(piece)` for each piece that is ours."""
    pieces, owners = _pieces(calls_in(module.graph), in_torch)
    whole = split_module(module, module, pieces.__getitem__, keep_original_order=False)
    for number, owner in enumerate(owners):
        if (piece := getattr(whole, name := f"submod_{number}", None)) is not None:
            for body in _bodies_in(piece.graph) if owner == _TORCH else ():
                _replace(piece, body, compiled(getattr(piece, body)))
            _replace(whole, name, piece.forward if owner == _TORCH else compiled(piece))
    _order_calls(whole)
    return whole


def has_attributes(graph: fx.Graph) -> bool:
    """Whether it reads tensors of its module, which a split hands to its pieces as inputs."""
    return bool({node.target for node in graph.find_nodes(op="get_attr")} - _bodies_in(graph))


def _bodies_in(graph: fx.Graph) -> set[str]:
    """The names of the subgraphs that torch's control flow calls."""
    return {operand.target for node in calls_in(graph) for operand in body_operands(node)}


def _replace(module: fx.GraphModule, child: str, function: Callable[..., Any]) -> None:
    delattr(module, child)
    setattr(module, child, function)


def _order_calls(whole: fx.GraphModule) -> None:
    """Data alone would not keep an assignment after the pieces that read the old value."""
    calls = whole.graph.find_nodes(op="call_module", sort=False)
    end = whole.graph.output_node()
    for call in sorted(calls, key=lambda call: int(call.target.rpartition("_")[2])):
        for node in call, *(user for user in call.users if user.target is operator.getitem):
            end.prepend(node)
    whole.recompile()


def _pieces(calls: list[fx.Node], in_torch: Collection[fx.Node]) -> tuple[dict[fx.Node, int], list[object]]:
    """Each node goes into the first piece of its owner that comes after all that it waits for."""
    owners: list[object] = [device for node in calls[:1] if (device := device_of(node)) is not None]
    pieces: dict[fx.Node, int] = {}
    last_effect = last_assignment = 0
    for node in calls:
        earliest = max([last_assignment, *(pieces.get(operand, 0) for operand in node.all_input_nodes)])
        if node.target is operator.getitem:
            pieces[node] = pieces[node.args[0]]
            continue
        owner = _TORCH if node in in_torch or _is_seen_through_views(node) else device_of(node)
        if assigns := getattr(getattr(node.target, "_schema", None), "is_mutable", False):
            earliest = max(len(owners) - 1, 0)
        if has_effect := owner == _TORCH and node.is_impure():  # draws among them, whose order decides the numbers
            earliest = max(earliest, last_effect)
        number = next((at for at in range(earliest, len(owners)) if owner in (owners[at], None)), len(owners))
        if number == len(owners):
            owners.append(owner or _TORCH)
        pieces[node] = number
        last_effect, last_assignment = number if has_effect else last_effect, number if assigns else last_assignment
    for node in reversed(calls):
        # A view, or a tensor made from nothing, costs no memory in the piece that reads it.
        is_free = (is_view(node) and node.target is not ASSIGN) or not any(map(tensors_of, node.all_input_nodes))
        if is_free and isinstance(expected(node), torch.Tensor) and node.target is not operator.getitem:
            first_use = min((pieces.get(user, len(owners) - 1) for user in node.users), default=pieces[node])
            if node not in in_torch and owners[first_use] in (owners[pieces[node]], is_view(node) and _TORCH):
                pieces[node] = first_use
    return pieces, owners


def _is_seen_through_views(node: fx.Node) -> bool:
    """A piece takes its inputs to be disjoint, so it must not write one that another piece hands it a view of."""
    return node.target is ASSIGN and any(is_view(user) and user is not node for user in node.args[0].users)
