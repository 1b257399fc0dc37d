"""Finds the source of a function's code, and compiles the copy that `syntax` makes of it."""

from __future__ import annotations

import ast
import copy
import dis
import functools
import linecache
import warnings
from collections.abc import Iterator, Mapping
from types import CodeType, MethodType
from typing import Any

from .liveness import own_nodes, read_in
from .syntax import THUNK, Rewriter, is_counting

_JUMPS = frozenset((*dis.hasjrel, *dis.hasjabs))


def codes_within(code: CodeType) -> Iterator[CodeType]:
    """Itself and the program's own nested ones."""
    if THUNK not in code.co_varnames:
        yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from codes_within(each)


def place_of(code: CodeType) -> tuple[str, int]:
    return code.co_name, code.co_firstlineno


def with_sites(code: CodeType) -> CodeType:
    """The rewritten code. It is `code` itself where there is nothing to rewrite, or no source that gives that code."""
    if not any(not _JUMPS.isdisjoint(each.co_code[::2]) for each in codes_within(code)):
        return code
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the program has had its SyntaxWarnings
            return _rewritten(code) or code
    except (SyntaxError, ValueError, RecursionError):  # the file has changed, or the blocks now nest too deeply
        return code


@functools.lru_cache(maxsize=16)
def _parsed(text: str) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """A module's statements, and its imports, which change how a call of a method is compiled."""
    statements = ast.parse(text).body
    imports = [node for node in own_nodes(statements) if isinstance(node, ast.Import | ast.ImportFrom)]
    return statements, sorted(imports, key=lambda node: node.lineno)


def _first_line(node: Any) -> int:
    return min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", ()))])


def _code_of(function: Any) -> tuple[CodeType | None, int]:
    """That which a call runs, and how many of its parameters are bound."""
    if hasattr(type(owner := getattr(function, "__self__", function)), "construct"):
        function = owner.construct if function is owner or function.__name__.startswith("_") else function
    code = getattr(function, "__code__", None)
    return code if isinstance(code, CodeType) else None, int(isinstance(function, MethodType))


def has_loops(function: Any) -> bool:
    code, _ = _code_of(function)
    return code is not None and _jumps_back(code)


@functools.lru_cache(maxsize=256)
def _jumps_back(code: CodeType) -> bool:
    steps = (step for each in codes_within(code) for step in dis.get_instructions(each))
    return any(step.opcode in _JUMPS and step.argval <= step.offset for step in steps)


def counts_among_parameters(function: Any) -> set[int | str]:
    """By position and by name, those that a `for` passes to `range`, or that a `while` tests."""
    code, bound = _code_of(function)
    try:
        module = _module_around(code) if code and has_loops(function) else None
    except (SyntaxError, ValueError):
        module = None
    heads = [
        node.test if isinstance(node, ast.While) else node.iter
        for node in (ast.walk(module) if module else ())
        if isinstance(node, ast.While | ast.For) and is_counting(node)
    ]
    names = code.co_varnames[bound : code.co_argcount + code.co_kwonlyargcount] if code else ()
    return {place for at, name in enumerate(names) if name in read_in(*heads) for place in (at, name)}


def _module_around(code: CodeType) -> ast.Module:
    """A copy of the statement of its module that holds the definition."""
    statements, imports = _parsed("".join(linecache.getlines(code.co_filename)))
    around = [x for x in statements if _first_line(x) <= code.co_firstlineno <= (x.end_lineno or 0)]
    return ast.Module([*imports, *copy.deepcopy(around)], [])


def _rewritten(code: CodeType) -> CodeType | None:
    module = _module_around(code)
    definitions = [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef | ast.Lambda)]
    named = [x for x in definitions if (getattr(x, "name", "<lambda>"), _first_line(x)) == place_of(code)]

    def compiled() -> CodeType:
        whole = compile(ast.fix_missing_locations(module), code.co_filename, "exec", dont_inherit=True)
        return next(each for each in codes_within(whole) if place_of(each) == place_of(code))

    if len(named) != 1 or compiled() != code:
        return None
    (rewriter := Rewriter()).visit(named[0])
    result = compiled()
    return _filled(result, rewriter.sites) if rewriter.sites and result.co_freevars == code.co_freevars else None


def _filled(code: CodeType, sites: Mapping[str, object]) -> CodeType:
    def constant(value: Any) -> Any:
        return (
            _filled(value, sites)
            if isinstance(value, CodeType)
            else sites.get(value, value)
            if type(value) is str
            else value
        )

    return code.replace(co_consts=tuple(map(constant, code.co_consts)))
