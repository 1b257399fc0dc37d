import ast
import importlib.util
import shutil
from pathlib import Path

import pytest

import tvmops
from tvmops.runtime import cache

PACKAGE = Path(tvmops.__file__).parent


def imported_files(file):
    """The package's own modules that `file` imports, inside functions too."""
    package = ".".join(file.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            for name in (module, *(f"{module}.{alias.name}" for alias in node.names)):
                if (found := PACKAGE.parent / f"{name.replace('.', '/')}.py").exists():
                    yield found


def test_the_key_covers_what_the_generator_imports_and_no_more_of_the_ir():
    files = set(cache.generator_files())
    imported = {found for file in files if file.suffix == ".py" for found in imported_files(file)}
    assert imported - files == {PACKAGE / "_host.py", PACKAGE / "_system.py"}  # the key has what the latter says
    assert {file for file in files if file.parent.name == "ir"} <= imported


@pytest.mark.parametrize("name", ["codegen/new/deep/file.h", "schedules/cpu/new.py", "ir/kernel.py"])
def test_any_file_changes_the_key(tmp_path, monkeypatch, name):
    for package in ("codegen", "schedules", "ir"):
        shutil.copytree(PACKAGE / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(cache, "__file__", str(tmp_path / "runtime" / "cache.py"))
    assert cache.generator_identity.__wrapped__() == cache.generator_identity()
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("changed")
    assert cache.generator_identity.__wrapped__() != cache.generator_identity()
