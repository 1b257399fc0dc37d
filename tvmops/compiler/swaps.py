"""Finds the copies within a loop that can be an exchange of two buffers, as in `u = step(u)` or `a, b = b, a`."""

from __future__ import annotations

from collections.abc import Container

from ..ir.graph import Node
from .program import Program, Unit, spans_of
from .stages import is_worth_swapping


def _copied(unit: Unit) -> tuple[Node, Node] | None:
    """The source and the target, for a kernel that only copies all of one."""
    kernel, buffers = unit.lowered.kernel, unit.lowered.buffers
    if len(buffers) != 2 or len(kernel.stores) != 1 or buffers[0].nbytes != buffers[1].nbytes:
        return None
    (store,) = kernel.stores
    value = kernel.body[store.values[0]]
    while value.op == "copy":
        value = kernel.body[value.args[0]]
    is_whole = value.op == "load" and value.args == (store.at,) and value.attr != store.buffer
    return (buffers[value.attr], buffers[store.buffer]) if is_whole and len(kernel.body) <= 4 else None


def swaps_of(program: Program, fixed: Container[Node], nested: Container[int]) -> dict[int, tuple[Node, Node]]:
    """By the kernel's number. Nothing may read the source again, and neither buffer may lie at a `fixed` place."""
    spans, found = spans_of(program) if not program.host_calls else [], {}
    innermost = {number: (region, members) for region, members in spans for number in members}
    in_loops = {number for region, members in spans if region.is_loop for number in members}
    for number in sorted(in_loops):
        pair, (region, members) = _copied(program.units[number]), innermost[number]
        if pair is None or number in nested or not is_worth_swapping(pair[0]) or any(node in fixed for node in pair):
            continue
        source = pair[0]
        later = (x for x in range(number + 1, members.stop) if source in program.units[x].lowered.buffers)
        if (following := next(later, None)) is None:
            is_dead = source not in region.buffers
        else:
            is_dead = innermost[following][0] is region and _only_writes(program.units[following], source)
        if is_dead:
            found[number] = pair
    return found


def _only_writes(unit: Unit, node: Node) -> bool:
    kernel, buffer = unit.lowered.kernel, unit.lowered.buffers.index(node)
    is_read = any(kernel.buffer_of(ref) == buffer for ref in kernel.find("load"))
    is_partial = kernel.find("scatter") or (
        unit.group is not None and any(stage.is_piece for stage in unit.group.stages)
    )
    return not (is_read or is_partial) and unit.lowered.buffers.count(node) == 1
