"""Writes the list of public names that `tests/tools/test_public_names.py` pins.

python tools/public_names.py
"""

from __future__ import annotations

import ast
import importlib
import importlib.util
import pkgutil
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

import tvmops  # noqa: E402

LIST = ROOT / "tests" / "tools" / "public_names.txt"
PRIVATE = "autodiff", "codegen", "compiler", "frontend", "ir", "library", "numpy_code", "prims", "runtime", "schedules"
# These have MindSpore's layout, so their modules are public too. Of any other package, only the top is.
WITH_PUBLIC_MODULES = "boost", "common", "dataset", "mint", "nn", "ops", "train"
MINDSPORES_SPELLING = "_grad_ops", "_inner_ops"
CLASSES = "Tensor", "Parameter", "ParameterTuple", "nn.Cell", "nn.Optimizer", "ops.Primitive"


def _modules(package: str) -> Iterator[str]:
    yield package
    for _, name, _ in pkgutil.iter_modules(getattr(importlib.import_module(package), "__path__", ())):
        if package == "tvmops" and name not in WITH_PUBLIC_MODULES:
            yield from () if name[0] == "_" or name in PRIVATE else (f"tvmops.{name}",)
        elif name[0] != "_" or name in MINDSPORES_SPELLING:
            yield from _modules(f"{package}.{name}")


def _exported(module: str) -> list[str]:
    try:
        return importlib.import_module(module).__all__
    except ImportError:  # a door to a library that is not installed
        source = ast.parse(Path(importlib.util.find_spec(module).origin).read_text(encoding="utf-8"))
        assignments = (line for line in source.body if isinstance(line, ast.Assign))
        return next(ast.literal_eval(line.value) for line in assignments if ast.unparse(line.targets[0]) == "__all__")


def listing() -> str:
    """Each set of names once, below the modules or classes that offer it."""
    offered = {module: _exported(module) for module in _modules(tvmops.__name__)}
    for path in (f"tvmops.{name}" for name in CLASSES):
        offered[path] = [name for name in dir(pkgutil.resolve_name(path)) if name[0] != "_"]
    owners: dict[tuple[str, ...], list[str]] = {}
    for owner, names in sorted(offered.items()):
        owners.setdefault(tuple(sorted(set(names))), []).append(owner)
    return "\n\n".join("\n".join([" ".join(paths), *names]) for names, paths in owners.items()) + "\n"


if __name__ == "__main__":
    LIST.write_text(listing(), encoding="utf-8")
