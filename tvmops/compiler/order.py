"""Puts groups in the order they run, and finds the assignments that can be made in place."""

from __future__ import annotations

import heapq
from collections import defaultdict

from .. import prims
from ..ir.graph import Graph, Kind, Node
from .lower import may_fault
from .overwrites import overwritten_by
from .partition import Group, Partition
from .stages import Stage, is_made_by_host, unreshaped

_RAISING_AWAITED = 8


def run_order(graph: Graph, fused: Partition, is_body: bool = False) -> tuple[list[Group], dict[Node, Node]]:
    """The groups in order, and for each value that lives in another node's buffer, that node.

    The inputs of a loop's body are not the user's tensors, so an error may leave them half written.
    """
    readers: defaultdict[Node, set[Group]] = defaultdict(set)
    for group in fused.groups:
        for stage in group.stages:
            for node, _ in stage.reads:
                readers[node].add(group)
    # A join's next piece disturbs no reader of the earlier ones, but whatever overwrites the join does.
    pieces = {x.node: x.base for group in fused.groups for x in group.stages if x.is_piece and x.base is not None}
    for end in pieces.keys() - pieces.values():
        state = end
        while state in pieces:
            state = pieces[state]
            readers[end] |= readers[state]
    writers = {
        value: fused.group_of[value] for _, value in graph.writes if value.size and value.prim.kind is not Kind.RESULT
    }
    # A kernel reports a bad index only after it has stored its results, and those must not reach the user's tensor.
    safe = {group for group in set(writers.values()) if is_body or not may_fault(group)}
    candidates = {
        value: target
        for target, value in graph.writes
        if writers.get(value) in safe and _may_overwrite(writers[value], value, target)
    }
    earlier: defaultdict[Group, set[Group]] = defaultdict(set)
    takeovers = _takeovers(graph, fused, is_body)
    for value, target in (*candidates.items(), *takeovers.items()):
        earlier[fused.group_of[value]] |= readers[target] - {fused.group_of[value]}
    raising = [] if is_body else _raising_first(graph, fused)
    for value, target in (*candidates.items(), *takeovers.items()):
        earlier[fused.group_of[value]].update(raising[-_RAISING_AWAITED:] if target.prim.kind is Kind.INPUT else ())
    order = _sorted(fused.groups, earlier)
    place = {group: position for position, group in enumerate(order)}
    last_raising = max(map(place.__getitem__, raising), default=-1)

    def as_last_reader(pairs: dict[Node, Node]) -> dict[Node, Node]:
        return {
            value: target
            for value, target in pairs.items()
            if all(place[reader] <= place[fused.group_of[value]] for reader in readers[target])
            and (target.prim.kind is not Kind.INPUT or place[fused.group_of[value]] > last_raising)
        }

    return order, as_last_reader(candidates) | _homes(graph, as_last_reader(takeovers) | pieces)


def _raising_first(graph: Graph, fused: Partition) -> list[Group]:
    """The groups after whose errors the user's tensors must be as they were.

    A call with compiled Python is made again in Python after any fault, so there these are all that can fail.
    """
    is_redone = not graph.prims.isdisjoint((prims.repeat, prims.assumed, prims.shifted, prims.overwritten))
    return [x for x in fused.groups if x.kind in (Kind.HOST, Kind.CONTROL) or (is_redone and may_fault(x))]


def starts_of(stage: Stage) -> list[tuple[Node, Node]]:
    """Each result that starts out with the elements of an operand, and that operand."""
    bases = overwritten_by(stage.node)
    return [*zip(stage.made, map(unreshaped, bases) if stage.kind is Kind.CONTROL else bases)]


def _takeovers(graph: Graph, fused: Partition, is_body: bool) -> dict[Node, Node]:
    """For each scatter or loop that may write straight into an operand after all other readers, that operand."""
    results, assigned = set(graph.results), {target for target, _ in graph.writes}
    return {
        made: base
        for stage in (group.stages[0] for group in fused.groups)
        for made, base in starts_of(stage)
        if not stage.is_piece
        and base not in results
        and not is_made_by_host(base)
        and (base.prim.kind is not Kind.INPUT or (base in assigned and (is_body or stage.kind is not Kind.CONTROL)))
        and sum(node is base for node, _ in stage.reads) == 1
    }


def _homes(graph: Graph, takeovers: dict[Node, Node]) -> dict[Node, Node]:
    """A chain of scatters shares the buffer of its end, or that of the input that it starts from and is assigned to."""
    homes: dict[Node, Node] = {}
    assigned = dict(graph.writes)
    for end in takeovers.keys() - takeovers.values():
        chain = [end]
        while chain[-1] in takeovers:
            chain.append(takeovers[chain[-1]])
        home = end
        if chain[-1].prim.kind is Kind.INPUT:
            start = chain.pop()
            home = start if assigned.get(start) is end else end
        homes.update((node, home) for node in chain if node is not home)
    return homes


def _may_overwrite(group: Group, value: Node, target: Node) -> bool:
    """Whether the kernel reads each element of `target` only just before it writes it."""
    writer = next(stage for stage in group.stages if stage.node is value)
    reads = [(stage, at) for stage in group.stages for node, at in stage.reads if node is target]
    if writer.is_piece or (not reads and writer.base is None):
        return not writer.is_piece
    if group.kind not in (Kind.MAP, Kind.REDUCE, Kind.CONTRACT) or writer.kind is Kind.REDUCE:
        return False
    if any(stage.kind is Kind.CONTRACT or stage.size != writer.size or at.flat != writer.at for stage, at in reads):
        return False
    # A second pass over the points would find the new values. Results for whole rows are stored after every pass.
    return group.is_per_row(writer) or not _makes_several_passes(group)


def _makes_several_passes(group: Group) -> bool:
    late: set[Node] = set()  # known only after a pass
    for stage in group.stages:
        follows = any(node in late for node, _ in stage.reads)
        if follows and stage.size == group.size:
            return True
        if follows or stage.kind is Kind.REDUCE:
            late.add(stage.node)
    return False


def _urgencies(groups: list[Group]) -> dict[Group, int]:
    """For what a step that starts early needs: a negative number, which is lowest for the first such step."""
    early = [x for x in groups if x.kind is Kind.HOST and getattr(x.stages[0].node.prim, "starts_early", False)]
    found: dict[Group, int] = {}
    for urgency, step in enumerate(sorted(early, key=lambda group: group.stages[0].node.serial), -len(early)):
        pending = [step]
        while pending:
            if (group := pending.pop()) not in found:
                found[group] = urgency
                pending += group.producers
    return found


def _sorted(groups: list[Group], preferably_after: dict[Group, set[Group]]) -> list[Group]:
    """Producers first, close to program order. A group also waits for those it prefers to follow, while it can."""
    urgencies = _urgencies(groups)
    rank = {group: (urgencies.get(group, 0), group.stages[-1].node.serial) for group in groups}
    missing = {group: len(group.producers) for group in groups}
    awaited = {group: len(preferably_after.get(group, ())) for group in groups}
    waiters: defaultdict[Group, list[Group]] = defaultdict(list)
    for group, others in preferably_after.items():
        for other in others:
            waiters[other].append(group)
    by_rank = {number: group for group, number in rank.items()}
    ready: list[tuple[bool, tuple[int, int]]] = []
    order: dict[Group, None] = {}

    def offer(group: Group) -> None:
        if not missing[group]:
            heapq.heappush(ready, (awaited[group] > 0, rank[group]))

    for group in groups:
        offer(group)
    while ready:
        group = by_rank[heapq.heappop(ready)[1]]
        if group in order:
            continue
        order[group] = None
        for counts, followers in ((awaited, waiters[group]), (missing, list(group.consumers))):
            for follower in followers:
                counts[follower] -= 1
                if not counts[follower]:
                    offer(follower)
    return list(order)
