"""Each public name has one definition, and MindSpore's import paths lead to it."""

import importlib

import pytest

import tvmops
from tests import processes
from tvmops import nn, ops

# Finds a second family or layer file in the folder given, as if it lay beside the others.
WITH_ANOTHER_FILE = """
import importlib, sys
package = importlib.import_module(sys.argv[1])
spec = package.__spec__
spec.submodule_search_locations.append(sys.argv[2])
try:
    spec.loader.exec_module(package)
except ImportError as error:
    print(error)
"""


@pytest.mark.parametrize(
    "package, source, name",
    [
        ("ops._families", "from .._bind import exported\nadd = exported(lambda x, y: x)", "add"),
        ("ops._families", "from .._bind import python_primitive\nAdd = python_primitive('Add', max)", "Add"),
        ("ops._families", "from .._bind import methods\nmethods(sum=max)", "sum"),
        ("nn._layers", "__all__ = ['Dense']\nclass Dense: ...", "Dense"),
    ],
)
def test_a_second_definition_is_refused(package, source, name, tmp_path):
    (tmp_path / "rival.py").write_text(source)
    assert f"defines {name!r}, which another file" in processes.run(WITH_ANOTHER_FILE, f"tvmops.{package}", tmp_path)


def test_no_two_ops_share_the_key_under_which_they_are_stored():
    program = """
        import gc, types
        from tvmops.frontend.tracing.op import OPS, key_for
        code = ops.add.__code__
        every = [each for each in gc.get_objects() if isinstance(each, types.FunctionType) and each.__code__ is code]
        keys = [(key_for(each.__wrapped__, each.__name__), each.__wrapped__) for each in every]
        print(len(keys) >= len(OPS), [key for key, function in keys if OPS.get(key, (key, function))[1] != function])
    """
    assert processes.run(program) == "True []"


@pytest.mark.parametrize(
    "path, name, value",
    [
        ("ops.function.math_func", "add", ops.add),
        ("ops.function.nn_func", "softmax", ops.softmax),
        ("ops.composite.base", "GradOperation", ops.GradOperation),
        ("ops.operations.other_ops", "Depend", ops.Depend),
        ("ops.operations.math_ops", "Add", ops.Add),
        ("ops.primitive", "constexpr", tvmops.constexpr),
        ("nn.cell", "Cell", nn.Cell),
        ("nn.layer", "Dense", nn.Dense),
        ("nn.layer.normalization", "BatchNorm2d", nn.BatchNorm2d),
        ("nn.loss.loss", "LossBase", nn.LossBase),
        ("nn.optim.momentum", "Momentum", nn.Momentum),
        ("nn.wrap.cell_wrapper", "WithLossCell", nn.WithLossCell),
        ("common", "float32", tvmops.float32),
    ],
)
def test_import_paths(path, name, value):
    by_attributes = tvmops
    for part in path.split("."):
        by_attributes = getattr(by_attributes, part)
    assert getattr(importlib.import_module(f"tvmops.{path}"), name) is getattr(by_attributes, name) is value
