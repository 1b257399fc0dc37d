"""Writes the stubs from which editors and type checkers learn the names that tvmops binds at run time.

python tools/stubs.py
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from tvmops import nn, ops  # noqa: E402
from tvmops.ops._bind import METHODS  # noqa: E402
from tvmops.ops._families import FUNCTIONS, PRIMITIVES  # noqa: E402

HEADER = """\
# Written by `python tools/stubs.py`.
# mypy: allow-untyped-defs, allow-incomplete-defs
from typing import Any
"""
TENSOR, PRIMITIVE = "from tvmops.frontend.tensors.tensor import Tensor", "from tvmops.ops._bind import Primitive"


def _is_op(value: object) -> bool:
    """Wrappers copy an op's attributes, but may take other arguments."""
    return getattr(value, "__code__", None) in (ops.add.__code__, ops.reshape.__code__)


def _declaration(name: str, function: Callable[..., Any], is_method: bool = False) -> str:
    """Every argument may come under a synonym, so none is required and other keywords pass."""
    parameters, result = ["*args"], "Any"
    if _is_op(function):
        signature = inspect.signature(function)
        result = "Tensor" if signature.return_annotation == "Node" else "Any"
        given = list(signature.parameters.values())[is_method:]
        parameters = [
            f"*{each.name}" if each.kind is each.VAR_POSITIONAL else f"{each.name}=..."
            for each in given
            if each.kind is not each.VAR_KEYWORD
        ]
    return f"def {name}({', '.join(['self'] * is_method + parameters + ['**kwargs'])}) -> {result}: ..."


def _import(name: str, value: object, package: str) -> str:
    """For what is written out in the source, and so has its own annotations."""
    modules = sorted(module for module in sys.modules if module.startswith(f"{package}."))
    holders = [module for module in modules if vars(sys.modules[module]).get(name) is value]
    home = getattr(value, "__module__", None)
    private = [module for module in holders if "._" in module]
    return f"from {home if home in (private or holders) else (private or holders)[0]} import {name} as {name}"


def _functions() -> Iterator[str]:
    yield TENSOR
    for name, value in sorted(FUNCTIONS.items()):
        is_made = _is_op(value) or getattr(value, "__code__", None) in (ops.coo_abs.__code__, ops.scalar_add.__code__)
        yield _declaration(name, value) if is_made else _import(name, value, "tvmops.ops._families")


def _primitives(group: Mapping[str, Any]) -> Iterator[str]:
    yield PRIMITIVE
    for name, kind in sorted(group.items()):
        named = [f"{attribute}=..." for attribute in kind._attributes] or ["*args"]
        yield f"class {name}(Primitive):\n    def __init__(self, {', '.join(named)}, **kwargs) -> None: ..."


def _methods() -> Iterator[str]:
    yield f"{TENSOR}\nclass Methods:"
    for name, value in sorted(METHODS.items()):
        if not name.startswith("_"):
            yield f"    {name}: Tensor" if isinstance(value, property) else f"    {_declaration(name, value, True)}"


def _layers() -> Iterator[str]:
    for name in sorted(nn.__all__):
        if not inspect.ismodule(value := getattr(nn, name)):
            is_metric = value.__module__.startswith("tvmops._metrics")
            yield f"from {value.__module__} import {name} as {name}" if is_metric else _import(name, value, "tvmops.nn")


def stubs() -> dict[Path, str]:
    files: dict[str, Iterable[str]] = {
        "frontend/tensors/_methods": _methods(),
        "nn/_names": _layers(),
        "ops/_functions": _functions(),
        "ops/_primitives": _primitives(PRIMITIVES["operations"]),
        "ops/_grad_primitives": _primitives(PRIMITIVES["grad"]),
    }
    return {ROOT / "tvmops" / f"{name}.pyi": "\n".join([HEADER, *lines, ""]) for name, lines in files.items()}


if __name__ == "__main__":
    for path, text in stubs().items():
        path.write_text(text, encoding="utf-8")
