"""Replaces `break`, `continue` and early `return` by flags, so that every block runs to its end.

for x in xs:                  .go1 = True
    if x > 0:                 for x in xs:        # until not .go1
        break          ->         if x > 0:
    total += x                        .go1 = False
                                  else:
                                      total += x

The flags' names are no identifiers, so they meet none of the program's.
"""

from __future__ import annotations

import ast
import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

from .liveness import own_nodes

RESULT = ".result"
Loop = ast.For | ast.While


class Truth(ast.expr):
    """`bool(value)`, which may be known only to the plan."""

    _fields = ("value",)

    def __init__(self, value: ast.expr | None = None) -> None:
        super().__init__()
        self.value = value


def name(text: str, context: type[ast.expr_context] = ast.Load) -> ast.Name:
    return ast.Name(text, context())


def _assignment(targets: Sequence[str], value: Any, place: ast.AST) -> ast.stmt:
    value = value if isinstance(value, ast.expr) else ast.Constant(value)
    return ast.copy_location(ast.Assign([name(each, ast.Store) for each in targets], value), place)


def _leaves(block: Sequence[ast.stmt]) -> bool:
    """Whether it may exit the loop or the function around it."""
    nodes = list(own_nodes(block))
    inner = {id(x) for loop in nodes if isinstance(loop, Loop) for x in own_nodes(loop.body)}
    return any(
        isinstance(x, ast.Return) or (isinstance(x, ast.Break | ast.Continue) and id(x) not in inner) for x in nodes
    )


def _ends_only_by_return(loop: ast.While) -> bool:
    is_endless = isinstance(loop.test, ast.Constant) and bool(loop.test.value)
    kinds = set(map(type, own_nodes(loop.body)))
    return is_endless and ast.Return in kinds and ast.Break not in kinds


def _always_leaves(block: Sequence[ast.stmt]) -> bool:
    return any(
        isinstance(each, ast.Return | ast.Break | ast.Continue)
        or (isinstance(each, ast.While) and _ends_only_by_return(each))
        or (isinstance(each, ast.If) and _always_leaves(each.body) and _always_leaves(each.orelse))
        for each in block
    )


def can_lower(body: Sequence[ast.stmt]) -> bool:
    """An exit from `finally` swallows an exception, which no flag does."""
    return not any(_leaves(getattr(node, "finalbody", ())) for node in own_nodes(body))


class _Level(NamedTuple):
    """The function, or one of its loops."""

    runs: str  # whether the rest of this step is to run
    goes: str  # whether no `break` or `return` has ended it


class Exits:
    def __init__(self) -> None:
        self._levels, self._count = [_Level(".runs", ".runs")], 0
        self.flags: dict[Loop, str] = {}  # for a loop that may end early, the variable that says whether it goes on
        self.guards: set[ast.If] = set()
        self._returns_early = False

    def function(self, body: list[ast.stmt]) -> list[ast.stmt]:
        self._returns_early = _leaves([each for each in body if not isinstance(each, ast.Return)])
        if not self._returns_early:
            return self._block(body)
        ending = ast.copy_location(ast.Return(None), body[-1])
        lowered = self._block([*body, ending])
        return [_assignment([".runs"], True, body[0]), *lowered, ast.copy_location(ast.Return(name(RESULT)), ending)]

    def _guarded(self, flag: str, block: list[ast.stmt], otherwise: Sequence[ast.stmt] = ()) -> list[ast.stmt]:
        if not block:
            return []
        self.guards.add(guard := ast.copy_location(ast.If(name(flag), block, list(otherwise)), block[0]))
        ast.copy_location(guard.test, guard)
        return [guard]

    def _block(self, block: Sequence[ast.stmt]) -> list[ast.stmt]:
        lowered: list[ast.stmt] = []
        for at, node in enumerate(block):
            rest = list(block[at + 1 :])
            if not _leaves([node]):
                lowered += self._statement(node)
            elif _always_leaves([node]):
                return lowered + self._statement(node)
            elif isinstance(node, ast.If) and (_always_leaves(node.body) or _always_leaves(node.orelse)):
                (node.orelse if _always_leaves(node.body) else node.body).extend(rest)
                return lowered + self._statement(node)
            else:
                return lowered + self._statement(node) + self._guarded(self._levels[-1].runs, self._block(rest))
        return lowered

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        level, every_flag = self._levels[-1], list(dict.fromkeys(flag for each in self._levels for flag in each))
        if isinstance(node, ast.Return) and self._returns_early:
            return [_assignment([RESULT], node.value, node), _assignment(every_flag, False, node)]
        if isinstance(node, ast.Break | ast.Continue):
            return [_assignment(level if isinstance(node, ast.Break) else [level.runs], False, node)]
        if isinstance(node, Loop):
            return self._loop(node)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            return [node]
        skips_else = hasattr(node, "handlers") and _leaves(node.body)  # type: ignore[attr-defined]
        for holder in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            for field in ("body", "orelse", "finalbody"):
                if hasattr(holder, field):
                    setattr(holder, field, self._block(getattr(holder, field)))
        if skips_else:
            attempt: Any = node
            attempt.orelse = self._guarded(level.runs, attempt.orelse)
            for handler in attempt.handlers:  # the error may have come on the way out
                handler.body.insert(0, _assignment(every_flag, True, handler))
        return [node]

    def _loop(self, node: Loop) -> list[ast.stmt]:
        self._count += 1
        level, may_end = _Level(f".runs{self._count}", f".goes{self._count}"), _leaves(node.body)
        self._levels.append(level)
        node.body = [_assignment([level.runs], True, node)] * may_end + self._block(node.body)
        self._levels.pop()
        before, after, node.orelse = [_assignment([level.goes], True, node)] * may_end, self._block(node.orelse), []
        if isinstance(node, ast.While):
            flag = self.flags[node] = f".test{self._count}"
            first, again = (_assignment([flag], Truth(copy.deepcopy(node.test)), node.test) for _ in range(2))
            node.body += self._guarded(level.goes, [again], [_assignment([flag], False, node)]) if may_end else [again]
            before, node.test = [*before, first], ast.copy_location(name(flag), node.test)
        elif may_end:
            self.flags[node] = level.goes
            node.body.insert(0, ast.Expr(name(level.goes)))  # which keeps it live
        return [*before, node, *(self._guarded(level.goes, after) if may_end else after)]
