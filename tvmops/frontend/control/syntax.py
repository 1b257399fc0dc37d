"""Rewrites a function so that its loops and branches ask their `sites`. All stays in the function's own frame.

if c: A                 for .pass in (c,) @ site:           # once, or for each arm
else: B          ->         with .pass as .test:
                                if .test: A
                                else: B

for x in xs: A   ->     for .pass in (xs,) @ site:          # for each item, or a few times on placeholders
                            with .pass as x: A

a if c else b    ->     (c, lambda: a, lambda: b) @ site    # and likewise `and`, `or` and `not`
"""

from __future__ import annotations

import ast
import copy
from collections.abc import Sequence
from typing import Any

from . import sites
from .exits import Exits, Truth, can_lower, name
from .liveness import Liveness, assigned_in, own_nodes, read_in

THUNK = ".thunk"  # the parameter of the lambdas that are ours
_MOST_BLOCKS = 20  # within each other, by Python's rules; each of ours takes two
_REFLECTIVE = frozenset({"locals", "vars", "eval", "exec", "dir"})
_SUSPENDING = (ast.Yield, ast.YieldFrom, ast.Await)


def _can_rewrite(body: Sequence[ast.stmt]) -> bool:
    nodes = list(own_nodes(body))
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    is_mangled = any(each.startswith("__") and not each.endswith("__") for each in names)
    return not (is_mangled or names & _REFLECTIVE or any(isinstance(x, _SUSPENDING) for x in nodes)) and can_lower(body)


def _can_wait(*parts: ast.expr) -> bool:
    """Whether they mean the same within a lambda."""
    return "super" not in read_in(*parts) and not any(isinstance(x, ast.NamedExpr) for x in own_nodes(parts))


def _is_plain(test: ast.expr) -> bool:
    """Whether it is sure to give a Python bool."""
    if isinstance(test, ast.Compare):
        return all(isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn) for op in test.ops)
    if isinstance(test, ast.BoolOp):
        return all(map(_is_plain, test.values))
    return isinstance(test, ast.Call) and isinstance(test.func, ast.Name) and test.func.id in ("isinstance", "hasattr")


def _only_raises(arm: Sequence[ast.stmt]) -> bool:
    return bool(arm) and isinstance(arm[-1], ast.Raise) and all(isinstance(x, ast.Assign | ast.Expr) for x in arm[:-1])


def is_counting(node: ast.AST) -> bool:
    return isinstance(node, ast.While) or (isinstance(node, ast.For) and "range" in read_in(node.iter))


def _blocks_within(node: ast.AST) -> int:
    """At most, with every `if` left as it is."""
    inner = (_blocks_within(child) for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))
    return max(inner, default=0) + (
        2 if isinstance(node, ast.For | ast.While | ast.With) else 3 * hasattr(node, "handlers")
    )


class _Assertions(ast.NodeTransformer):
    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        failure = ast.copy_location(
            ast.Raise(ast.Call(name("AssertionError"), [node.msg] if node.msg else [], [])), node
        )
        return ast.copy_location(ast.If(node.test, [ast.Pass()], [failure]) if __debug__ else ast.Pass(), node)


class Rewriter(ast.NodeTransformer):
    """Visit a function's definition. The code then has a string in the place of each of the `sites`."""

    def __init__(self) -> None:
        self.sites: dict[str, sites.FlowSite] = {}
        self._exits, self._liveness, self._depth = Exits(), Liveness([]), 0

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        if not _can_rewrite(node.body):
            return node
        outer, self._exits, self._depth = (self._exits, self._liveness, self._depth), Exits(), 0
        documented = ast.get_docstring(node) is not None
        body = self._exits.function([_Assertions().visit(each) for each in node.body[documented:]] or [ast.Pass()])
        self._liveness = Liveness(body)
        node.body[documented:] = self._block(body, 0)
        self._exits, self._liveness, self._depth = outer
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        if _can_rewrite([ast.Expr(node.body)]):
            node.body = self.visit(node.body)
        return node

    def visit_ClassDef(self, node: ast.AST) -> ast.AST:
        return node

    visit_AsyncFunctionDef = visit_ClassDef

    def _block(self, block: Sequence[ast.stmt], blocks: int = 2) -> list[ast.stmt]:
        self._depth += blocks
        rewritten = [self.visit(each) for each in block]
        self._depth -= blocks
        return rewritten

    def _asked(self, site: sites.FlowSite, place: ast.AST, *operands: ast.expr) -> ast.expr:
        self.sites[token := f"\0site {len(self.sites)}"] = site
        return ast.copy_location(
            ast.BinOp(ast.Tuple([*operands], ast.Load()), ast.MatMult(), ast.Constant(token)), place
        )

    def _driven(self, passes: ast.expr, target: ast.expr | None, body: list[ast.stmt]) -> ast.stmt:
        block = ast.With([ast.withitem(name(".pass"), target)], body)
        for node in (block, loop := ast.For(name(".pass", ast.Store), passes, [block], [])):
            ast.copy_location(node, passes)
        return loop

    def _variables(self, node: ast.stmt, *parts: ast.AST) -> sites.Variables:
        assigned = assigned_in(*parts)
        return sites.Variables(
            *(tuple(sorted(x)) for x in (assigned & self._liveness.after[node], assigned, read_in(*parts)))
        )

    # Statements

    def visit_With(self, node: ast.AST) -> ast.AST:
        self._depth += 3
        self.generic_visit(node)
        self._depth -= 3
        return node

    visit_Try = visit_With

    def visit_If(self, node: ast.If) -> ast.AST:
        if self._depth + 2 + _blocks_within(node) > _MOST_BLOCKS or _is_plain(node.test):
            return self.generic_visit(node)
        raises = next((side for side, arm in ((True, node.body), (False, node.orelse)) if _only_raises(arm)), None)
        site = sites.If(self._variables(node, *node.body, *node.orelse), node in self._exits.guards, raises)
        passes = self._asked(site, node.test, self._test(node.test))
        node.test, node.body, node.orelse = name(".test"), self._block(node.body), self._block(node.orelse)
        return self._driven(passes, name(".test", ast.Store), [node])

    def visit_For(self, node: ast.For) -> ast.AST:
        variables = self._variables(node, node.target, *node.body)
        site = sites.For(
            variables,
            self._exits.flags.get(node),
            isinstance(node.iter, ast.Call),
            any(map(is_counting, own_nodes(node.body))),
        )
        passes = self._asked(site, node.iter, self.visit(node.iter))
        return self._driven(passes, node.target, self._block(node.body))

    def visit_While(self, node: ast.While) -> ast.AST:
        passes = self._asked(sites.While(self._variables(node, *node.body), self._exits.flags[node]), node.test)
        return self._driven(passes, None, self._block(node.body))

    # Expressions

    def _test(self, node: ast.expr) -> ast.expr:
        """Only its truth matters, so its operands need not be of one type."""
        if isinstance(node, ast.BoolOp) and not _is_plain(node):
            node.values = [ast.copy_location(Truth(each), each) for each in node.values]
        return self.visit(node)

    def _thunk(self, node: ast.expr) -> ast.expr:
        parameters = ast.arguments([], [], ast.arg(THUNK), [], [], None, [])
        return ast.copy_location(ast.Lambda(parameters, self.visit(node)), node)

    def visit_Truth(self, node: Any) -> ast.AST:
        return self._asked(sites.Truth(), node.value, self._test(node.value))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if not isinstance(node.op, ast.Not) or _is_plain(node.operand):
            return self.generic_visit(node)
        return self._asked(sites.Truth(is_negated=True), node, self._test(node.operand))

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        if _is_plain(node.test) or not _can_wait(node.body, node.orelse):
            return self.generic_visit(node)
        return self._asked(sites.Choice(), node, self._test(node.test), *map(self._thunk, (node.body, node.orelse)))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        first, *others = node.values
        if _is_plain(node) or not _can_wait(*others):
            return self.generic_visit(node)
        rest = others[0] if len(others) == 1 else ast.copy_location(ast.BoolOp(node.op, others), others[0])
        return self._asked(sites.Choice(isinstance(node.op, ast.And)), node, self.visit(first), self._thunk(rest))

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        """`a < b < c` is `a < b and b < c`, where reading `b` twice does no harm."""
        middle = [each for part in node.comparators[:-1] for each in ast.walk(part)]
        if not middle or any(isinstance(each, ast.Call | ast.NamedExpr | ast.Attribute) for each in middle):
            return self.generic_visit(node)
        pairs = zip([node.left, *copy.deepcopy(node.comparators)], node.ops, node.comparators)
        links: list[ast.expr] = [ast.copy_location(ast.Compare(left, [op], [right]), node) for left, op, right in pairs]
        return self.visit(ast.copy_location(ast.BoolOp(ast.And(), links), node))
