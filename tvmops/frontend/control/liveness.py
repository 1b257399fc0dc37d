"""Which local variables a statement may assign, and which of them are read afterwards."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
Names = frozenset[str]


def own_nodes(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Those of one function, with each nested definition but nothing within it."""
    pending = list(roots)
    while pending:
        yield (node := pending.pop())
        pending += () if isinstance(node, SCOPES) else ast.iter_child_nodes(node)


def read_in(*roots: ast.AST) -> Names:
    found, nodes = set[str](), [node for root in roots for node in ast.walk(root)]
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            found.add(node.id)
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            found.add(node.target.id)
    return frozenset(found)


def assigned_in(*roots: ast.AST) -> Names:
    nodes = list(own_nodes(roots))
    private = {id(x) for node in nodes if isinstance(node, ast.comprehension) for x in ast.walk(node.target)}
    found = {
        x.id for x in nodes if isinstance(x, ast.Name) and not isinstance(x.ctx, ast.Load) and id(x) not in private
    }
    found.update((x.asname or x.name).partition(".")[0] for x in nodes if isinstance(x, ast.alias))
    named = (getattr(x, field, None) for x in nodes if not isinstance(x, ast.alias) for field in ("name", "rest"))
    return frozenset(found).union(name for name in named if isinstance(name, str))


def _free_in(node: ast.AST) -> Names:
    """What a nested scope may read from the function around it."""
    if isinstance(node, _COMPREHENSIONS):
        own = (x.id for each in node.generators for x in ast.walk(each.target) if isinstance(x, ast.Name))
        return read_in(node).difference(own) | read_in(node.generators[0].iter)
    shared = frozenset(name for x in ast.walk(node) if isinstance(x, ast.Nonlocal) for name in x.names)
    if not isinstance(node, ast.FunctionDef | ast.Lambda):
        return read_in(node) | shared
    body = node.body if isinstance(node.body, list) else [node.body]
    own_names = assigned_in(*body) | {x.arg for x in ast.walk(node.args) if isinstance(x, ast.arg)}
    return (read_in(*body) - own_names) | read_in(node.args, *getattr(node, "decorator_list", ())) | shared


class Liveness:
    """For a function without `break`, `continue` or early `return`. It errs towards live."""

    def __init__(self, body: Sequence[ast.stmt]) -> None:
        nodes = list(own_nodes(body))
        later = (_free_in(node) for node in nodes if isinstance(node, (*SCOPES, ast.GeneratorExp)))
        self._always = frozenset().union(*later, *(node.names for node in nodes if isinstance(node, ast.Nonlocal)))
        self.after: dict[ast.stmt, Names] = {}  # for a loop, also what its next step reads
        self._before(body, frozenset(), frozenset())

    def _before(self, block: Sequence[ast.stmt], live: Names, handled: Names) -> Names:
        """`handled` are those that an exception may lead to."""
        for statement in reversed(block):
            live = self._statement(statement, live | handled, handled)
        return live

    def _statement(self, node: ast.stmt, live: Names, handled: Names) -> Names:
        if isinstance(node, ast.If):
            self.after[node] = live | self._always
            return read_in(node.test).union(*(self._before(arm, live, handled) for arm in (node.body, node.orelse)))
        if isinstance(node, ast.For | ast.While):
            head, target = (node.iter, [node.target]) if isinstance(node, ast.For) else (node.test, [])
            carried = live | read_in(*target) | (read_in(head) if isinstance(node, ast.While) else frozenset())
            while not (new := self._before(node.body, carried, handled) - assigned_in(*target)) <= carried:
                carried |= new
            self.after[node] = carried | self._always
            return carried | read_in(head)
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value is not None:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            return (live - assigned_in(*targets)) | read_in(node)
        live |= read_in(node)
        for holder in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            for field in () if isinstance(node, SCOPES) else ("body", "orelse", "finalbody"):
                self._before(getattr(holder, field, ()), live, live)
        return live
