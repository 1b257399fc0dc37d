"""The main entry points say what they take and give, with an example that runs."""

import doctest
import inspect

import pytest

import tvmops
from tvmops.runtime import cache

NAMES = "jit", "grad", "value_and_grad", "vmap", "explain", "export", "load", "custom_op"
ENTRY_POINTS = [*(getattr(tvmops, name) for name in NAMES), tvmops.nn.Cell]


@pytest.mark.parametrize("function", [*ENTRY_POINTS, pytest.param(tvmops.tune, marks=pytest.mark.compiles)])
def test_arguments_result_and_example(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TVMOPS_TUNING_DIR", str(tmp_path / "records"))
    text = inspect.getdoc(function)
    assert all(f"{name}: " in text for name in inspect.signature(function).parameters) and "Returns:" in text
    example = doctest.DocTestParser().get_doctest(text, {}, function.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    if function is tvmops.tune:
        cache.forget_plans()
    assert attempted and not failed
