"""What can be told of code and classes without running them: the names that they use, and whose they are."""

from __future__ import annotations

import dis
import functools
import sys
import sysconfig
import types
from collections.abc import Iterator
from typing import Any

# Attributes that are used without the user's code naming them: by Python's syntax and built-ins, and by Cell.
_OPERATORS = {"add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "divmod", "pow"}
_OPERATORS |= {"lshift", "rshift", "and", "or", "xor"}
_PROTOCOLS = {"neg", "pos", "abs", "invert", "lt", "le", "gt", "ge", "round"}
_PROTOCOLS |= {"bool", "int", "float", "complex", "index", "array"}
_PROTOCOLS |= {"getitem", "setitem", "missing", "contains", "iter", "next", "reversed", "len"}
_PROTOCOLS |= {"call", "wrapped", "post_init", "get", "getattr", "getattribute", "enter", "exit"}
IMPLICIT_NAMES = {f"__{side}{name}__" for name in _OPERATORS for side in ("", "r", "i")}
IMPLICIT_NAMES |= {f"__{name}__" for name in _PROTOCOLS} | {"construct", "bprop", "internal_params"}
REFLECTIVE_NAMES = {"getattr", "vars", "__dict__", "attrgetter", "asdict", "astuple"}
_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")})


@functools.lru_cache(maxsize=4096)
def names_in(code: types.CodeType) -> tuple[frozenset[str], frozenset[str], frozenset[str]]:
    """The globals that code uses, every name that it may use for an attribute, and the modules that it imports."""
    steps = list(dis.get_instructions(code))
    loaded = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL")}
    imported = {step.argval for step in steps if step.opname == "IMPORT_NAME"}
    names = {*code.co_names, *(constant for constant in code.co_consts if isinstance(constant, str))}
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            for found, more in zip((loaded, names, imported), names_in(inner)):
                found |= more
    return frozenset(loaded), frozenset(names), frozenset(imported)


def package_of(value: Any) -> str:
    if isinstance(value, types.FunctionType):  # `functools.wraps` copies `__module__`
        return str(value.__globals__.get("__name__")).partition(".")[0]
    return str(value.__name__ if isinstance(value, types.ModuleType) else value.__module__).partition(".")[0]


@functools.cache
def is_installed(package: str) -> bool:
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return package in sys.stdlib_module_names or file.startswith(_INSTALLED) or "site-packages" in file


def overridden(kind: type) -> set[str]:
    """The attributes of our own classes that a subclass replaces. Our code may use any of them."""
    ours: set[str] = set()
    theirs: set[str] = set()
    for base in kind.__mro__:
        (ours if package_of(base) == "tvmops" else theirs).update(vars(base))
    return {name for name in ours & theirs if not name.startswith("__")}


def slots_of(kind: type) -> Iterator[str]:
    for base in kind.__mro__:
        if package_of(base) != "tvmops":
            members = vars(base).items()
            yield from (name for name, member in members if isinstance(member, types.MemberDescriptorType))
