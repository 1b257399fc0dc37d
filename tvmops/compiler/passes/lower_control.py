"""Turns loops and branches into `repeat`s, whose bodies assign in place.

loop(n, x){x * exp(w)}         ->  e = exp(w); repeat(0 < n, 0, x){x *= e; i += 1; go = i < n}
branch(c){scatter(x, y)}{x}    ->  repeat(c, x){x[...] = y}

Unused results go, what every step would compute alike moves out, and views move in. Small arms become a `select`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Mapping, Sequence

from ... import prims
from ...ir import dtypes
from ...ir.graph import Graph, Kind, Node, TensorType, TupleNode, as_origin
from ...ir.walk import between, dependents
from .drop_markers import drop_markers
from .rewriting import Options, rewritten

_SMALL_ARM = 64  # elements computed


def lower_control(graph: Graph, options: Options) -> Graph:
    if graph.prims.isdisjoint((prims.loop, prims.branch)):
        return graph
    used = prims.Liveness(graph.results, set(graph.inputs)).results
    originals = (node for node in graph.nodes if node.prim in (prims.loop, prims.branch))

    def lowered(node: Node) -> Node | None:
        if node.prim not in (prims.loop, prims.branch):
            return None
        assert isinstance(node, TupleNode)
        wanted = sorted(used[next(originals)])
        with as_origin(node.origin):
            found = dict(zip(wanted, (_loop if node.prim is prims.loop else _branch)(node, wanted, options)))
            return prims.pack(*(found[at] if at in found else _unset(of) for at, of in enumerate(node.types)))

    return rewritten(graph, lowered)


def _unset(like: Node | TensorType) -> Node:
    return prims.unset(0, like.dtype, like.shape)


def _loop(node: Node, wanted: Sequence[int], options: Options) -> Sequence[Node]:
    if not wanted:
        return []
    count, body = node.inputs[0], drop_markers(node.attrs[0], options)
    initial = [count > 0, prims.constant(0, dtypes.int64), *node.inputs[1 : len(body.outputs)]]
    go, counter, *carried = sources = [prims.placeholder(*each.type) for each in initial]
    goes_on, *following = body.applied([counter, *carried, *node.inputs[len(body.outputs) :]])
    trips = counter + 1
    values = [trips < count if prims.known_number(goes_on) else goes_on & (trips < count), trips, *following]
    kept = [0, *(at + 1 for at in wanted)]
    writes = {sources[at]: values[at] for at in kept}
    made = between([go], writes.values())
    varying = dependents([*sources, *(each for each in made if not prims.is_harmless(each))], made)

    def stays(each: Node) -> bool:
        """A lone number is not worth a kernel outside the loop."""
        return each in varying or (each.serial > go.serial and each.size == 1 and each.prim.kind is Kind.MAP)

    return _repeat(go, dict(zip(sources, initial)), writes, stays)[1:]


def _branch(node: Node, wanted: Sequence[int], options: Options) -> Sequence[Node]:
    condition, *operands = node.inputs
    arms = [drop_markers(Graph(arm.inputs, tuple(arm.outputs[at] for at in wanted)), options) for arm in node.attrs]
    if (known := prims.known_number(condition)) is not None:
        return arms[not known].applied(operands)
    work = [each for arm in arms for each in (*arm.nodes, *arm.outputs)]
    if all(map(prims.is_harmless, work)) and sum(each.size for each in work) <= _SMALL_ARM:
        return [prims.select(condition, *pair) for pair in zip(*(arm.applied(operands) for arm in arms))]
    homes: list[int | None] = []  # for each result, the operand whose memory it takes over
    for starts in zip(*map(_overwritten, arms)):
        homes.append(next((at for at in starts if at is not None and at not in homes), None))
    values = [_unset(output) if at is None else operands[at] for at, output in zip(homes, arms[0].outputs)]
    for flag, arm in zip((condition, ~condition), arms):
        values = _arm(flag, arm, operands, homes, values)
    return values


def _arm(
    condition: Node, arm: Graph, operands: Sequence[Node], homes: Sequence[int | None], values: Sequence[Node]
) -> list[Node]:
    """Where the second arm runs, the first has not, and `values` are still the operands at their `homes`."""
    flag, *sources = (prims.placeholder(*each.type) for each in (condition, *values))
    at_home = dict(zip(homes, sources))
    outputs = arm.applied([at_home.get(at, operand) for at, operand in enumerate(operands)])
    writes = {source: output for source, output in zip(sources, outputs) if output is not source}
    initial = {flag: condition, **dict(zip(sources, values))}
    new = dict(zip(writes, _repeat(flag, initial, writes, lambda each: each.serial > flag.serial))) if writes else {}
    return [new.get(source, value) for source, value in zip(sources, values)]


def _overwritten(body: Graph) -> list[int | None]:
    """For each output, the position of the input that it comes from by updates that can be made in place."""
    homes: dict[Node, int | None] = {node: at for at, node in enumerate(body.inputs)}
    within = functools.cache(_overwritten)
    for node in body.nodes:
        if node.prim.kind in (Kind.SCATTER, Kind.MARKER):
            homes[node] = homes.get(node.inputs[0])
        elif node.prim is prims.result and (control := node.inputs[0]).prim is prims.loop:
            homes[node] = homes.get(control.inputs[node.attrs[0]]) if node.attrs[0] else None
        elif node.prim is prims.result and control.prim is prims.branch:
            starts = (at for arm in control.attrs if (at := within(arm)[node.attrs[0]]) is not None)
            homes[node] = next((homes.get(control.inputs[at + 1]) for at in starts), None)
    return [*map(homes.get, body.outputs)]


def _repeat(
    flag: Node, initial: Mapping[Node, Node], writes: Mapping[Node, Node], stays: Callable[[Node], bool]
) -> Sequence[Node]:
    """The body's placeholders start as `initial` says. What does not stay within it becomes a further operand."""
    inputs = dict.fromkeys((flag, *writes))
    overwritten = {initial[target] for target in writes}
    pending, seen = list(writes.values()), set(inputs)
    while pending:
        if (node := pending.pop()) in seen:
            continue
        seen.add(node)
        if node not in initial and (stays(node) or _is_free_view(node, overwritten)):
            pending += node.inputs
        else:
            inputs[node] = None
    body = Graph(tuple(inputs), (), tuple(writes.items()))
    return prims.results(prims.repeat([initial.get(node, node) for node in inputs], body))


def _is_free_view(node: Node, overwritten: Collection[Node]) -> bool:
    """A view of what the body overwrites would keep that alive, and so force a copy of all of it."""
    source = node
    while source.prim.kind is Kind.VIEW and prims.is_harmless(source) and source.inputs:
        source = source.inputs[0]
    is_stored = source in overwritten and source.prim.kind is not Kind.VIEW
    return node.prim.kind is Kind.VIEW and prims.is_harmless(node) and not is_stored
