"""Puts groups in the order they run, and finds the assignments that can be made in place."""

from __future__ import annotations

import heapq
from collections import defaultdict

from ..ir.graph import Graph, Kind, Node
from .lower import may_fault
from .partition import Group, Partition


def run_order(graph: Graph, fused: Partition) -> tuple[list[Group], dict[Node, Node]]:
    """The groups in order, and for each value that lives in another node's buffer, that node."""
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
    writers = {value: fused.group_of[value] for _, value in graph.writes if value.size}
    # A kernel reports a bad index only after it has stored its results, and those must not reach the user's tensor.
    safe = {group for group in set(writers.values()) if not may_fault(group)}
    candidates = {
        value: target
        for target, value in graph.writes
        if writers.get(value) in safe and _may_overwrite(writers[value], value, target)
    }
    earlier: defaultdict[Group, set[Group]] = defaultdict(set)
    takeovers = _takeovers(graph, fused)
    for value, target in (*candidates.items(), *takeovers.items()):
        earlier[fused.group_of[value]] |= readers[target] - {fused.group_of[value]}
    # A host step may raise, and the user's tensors must then be as they were.
    host_steps = [group for group in fused.groups if group.kind is Kind.HOST]
    for value, target in (*candidates.items(), *takeovers.items()):
        earlier[fused.group_of[value]].update(host_steps[-1:] if target.prim.kind is Kind.INPUT else ())
    order = _sorted(fused.groups, earlier)
    place = {group: position for position, group in enumerate(order)}
    last_host_step = max(map(place.__getitem__, host_steps), default=-1)

    def as_last_reader(pairs: dict[Node, Node]) -> dict[Node, Node]:
        return {
            value: target
            for value, target in pairs.items()
            if all(place[reader] <= place[fused.group_of[value]] for reader in readers[target])
            and (target.prim.kind is not Kind.INPUT or place[fused.group_of[value]] > last_host_step)
        }

    return order, as_last_reader(candidates) | _homes(graph, as_last_reader(takeovers) | pieces)


def _takeovers(graph: Graph, fused: Partition) -> dict[Node, Node]:
    """For each scatter that may write straight into its operand once all other readers are done, that operand."""
    results, assigned = set(graph.results), {target for target, _ in graph.writes}
    return {
        stage.node: base
        for stage in (group.stages[0] for group in fused.groups)
        if (base := stage.base) is not None
        and not stage.is_piece
        and base not in results
        and base.prim.kind is not Kind.RESULT
        and (base.prim.kind is not Kind.INPUT or base in assigned)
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


def _sorted(groups: list[Group], preferably_after: dict[Group, set[Group]]) -> list[Group]:
    """Producers first, close to program order. A group also waits for those it prefers to follow, while it can."""
    rank = {group: group.stages[-1].node.serial for group in groups}
    missing = {group: len(group.producers) for group in groups}
    awaited = {group: len(preferably_after.get(group, ())) for group in groups}
    waiters: defaultdict[Group, list[Group]] = defaultdict(list)
    for group, others in preferably_after.items():
        for other in others:
            waiters[other].append(group)
    by_rank = {number: group for group, number in rank.items()}
    ready: list[tuple[bool, int]] = []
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
