"""The fuzzer of Python state. TVMOPS_FUZZ_PROGRAMS and TVMOPS_FUZZ_SEED change the long run."""

import os
import sys
import types

import pytest
from hypothesis import HealthCheck, Phase, given, note, seed, settings
from hypothesis import strategies as st

import tvmops
from tests.frontend.effects.comparing import compiled_by, snapshot
from tests.fuzz.state.programs import Drawer
from tvmops.frontend.effects import reads, rebuilding, uses, writes

pytestmark = [pytest.mark.compiles, pytest.mark.filterwarnings("ignore::RuntimeWarning")]


def with_classes(state):
    """`snapshot` leaves out what can be called."""
    return [vars(each).get("scale") if isinstance(each, type) else each for each in state]


def outcome(function, *args):
    try:
        return function(*args)
    except (LookupError, AttributeError, StopIteration, ValueError, TypeError) as error:
        return type(error).__name__


def history(program, compile, vector):
    """The result of each step, and all state after it."""
    module = sys.modules["drawn"] = types.ModuleType("drawn")
    module.vector = vector
    exec(program.text, vars(module))
    function, changes, state = module.make()
    function, setting, seen = compile(function), [1], []
    for step in program.steps:
        result = outcome(function, vector(step), setting) if type(step) is int else outcome(changes[step[0]], vector(1))
        seen.append(snapshot((result, setting, with_classes(state()))))
    return seen


def fuzz(count, number, shrink=True):
    @seed(number)
    @settings(
        max_examples=count,
        deadline=None,
        database=None,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    @given(st.data())
    def run(data):
        compile, vector = compiled_by(data.draw(st.sampled_from(["jit", "numpy", "cell"])))
        program = Drawer(data.draw).program()
        note(f"{program.text}\n{program.steps}")
        tvmops.set_context(mode=tvmops.PYNATIVE_MODE)
        expected = history(program, lambda function: function, vector)
        tvmops.set_context(mode=tvmops.GRAPH_MODE)
        assert history(program, compile, vector) == expected

    run()


@pytest.fixture(autouse=True)
def few_kernels(monkeypatch):
    """Unfused, all programs share a handful of kernels."""
    monkeypatch.delenv("TVMOPS_CACHE_ONLY", raising=False)
    monkeypatch.setitem(sys.modules, "drawn", None)
    tvmops.set_context(enable_graph_kernel=False)


def test_seeded_run():
    fuzz(200, number=0)


@pytest.mark.slow
@pytest.mark.parametrize("share", range(2))
def test_long_run(share):
    count, number = int(os.environ.get("TVMOPS_FUZZ_PROGRAMS", 20_000)), int(os.environ.get("TVMOPS_FUZZ_SEED", 1))
    fuzz(count // 2, 2 * number + share)


def ignore_lengths(patch):
    patch.setattr(reads.Reads, "query", lambda *_: None)


def ignore_items(patch):
    patch.setattr(reads.Reads, "items", lambda *_: None)


def forget_writes(patch):
    patch.setattr(rebuilding.Rebuilder, "write", lambda *_: "pass")


def trust_unknown_code(patch):
    patch.setattr(uses.Uses, "refuse", lambda *_: None)


def read_counters_without_a_guard(patch):
    patch.setattr(writes.Tally, "settled", lambda tally: tally.value)


def ignore_aliases(patch):
    patch.setattr(reads.Reads, "distinct", lambda *_: None)


RARE = [pytest.param(each, marks=pytest.mark.slow) for each in (read_counters_without_a_guard, ignore_aliases)]


@pytest.mark.parametrize("plant", [ignore_lengths, ignore_items, forget_writes, trust_unknown_code, *RARE])
def test_a_planted_bug_is_found(plant, monkeypatch):
    plant(monkeypatch)
    with pytest.raises(AssertionError):
        fuzz(10_000, number=0, shrink=False)
