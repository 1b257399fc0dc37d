"""Names and orders the tensors of `KernelReport.te`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from .._errors import explained
from .._host import toolchain_lock
from ..compiler.lower import Lowered
from ..ir.graph import Node
from ..ir.kernel import ORDERED
from .programs import Segment


def tensor_expression_of(lowered: Lowered, segment: Segment) -> tuple[list[Any], list[Any]]:
    kernel, nodes = lowered.kernel, lowered.buffers
    for ref in kernel.find(*ORDERED):
        message = f"this kernel is a {kernel.body[ref].op}, whose steps have an order that a tensor expression lacks."
        raise explained(NotImplementedError(f"{message} Its `tir` has its code."), "te")
    labels = [segment.input_names.get(node) or node.origin.op for node in nodes]
    with toolchain_lock:
        from ..codegen.te.stock import tensor_expression

        inputs, outputs = tensor_expression(kernel, [node.shape for node in nodes], _identifiers(labels))
    graph = segment.program.graph

    def in_order(tensors: dict[int, Any], first: Sequence[Node]) -> list[Any]:
        places = {node: place for place, node in enumerate(first)}
        ranks = {buffer: (places.get(nodes[buffer], len(places)), nodes[buffer].serial) for buffer in tensors}
        return [tensors[buffer] for buffer in sorted(tensors, key=ranks.__getitem__)]

    return in_order(inputs, graph.inputs), in_order(outputs, graph.outputs)


def _identifiers(labels: list[str]) -> list[str]:
    """Distinct names that are safe in the source which TVM writes."""
    names, seen = [], Counter[str]()
    for label in labels:
        name = re.sub(r"\W|^(?=\d)", "_", label, flags=re.ASCII)
        names.append(f"{name}_{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return names
