"""Chooses what the forward graph saves for the backward graph."""

from __future__ import annotations

from typing import Any

import torch
from torch import fx
from torch._functorch.partitioners import min_cut_rematerialization_partition

from .nodes import ASSIGN, base_of, expected


def forward_and_backward(joint: fx.GraphModule, inputs: Any, **options: Any) -> tuple[fx.GraphModule, fx.GraphModule]:
    """torch's minimum cut, which recomputes what fuses rather than saving it."""
    forward, backward = min_cut_rematerialization_partition(joint, inputs, **options)
    _save_old_values(forward, backward, options["num_fwd_outputs"])
    return forward, backward


def _save_old_values(forward: fx.GraphModule, backward: fx.GraphModule, first_saved: int) -> None:
    """The cut may save an input that the forward graph goes on to update. The gradient needs it as it was."""
    graph, assignments = forward.graph, _assignments(forward)
    still_assigned = {node.args[0].name for node in _assignments(backward)}
    updated = {node.args[0] for node in assignments if node.args[0].name not in still_assigned}
    results = list(graph.output_node().args[0])
    for at, node in enumerate(results[first_saved:], first_saved):
        if base_of(node) in updated:
            with graph.inserting_before(assignments[0]):
                results[at] = graph.call_function(torch.ops.aten.clone.default, (node,))
            results[at].meta = {**node.meta, "val": expected(node).clone()}
    if updated:
        graph.output_node().args = (tuple(results),)
        forward.recompile()


def _assignments(module: fx.GraphModule) -> list[fx.Node]:
    return module.graph.find_nodes(op="call_function", target=ASSIGN)
