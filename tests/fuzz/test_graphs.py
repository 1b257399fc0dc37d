"""The graph fuzzer. TVMOPS_FUZZ_GRAPHS and TVMOPS_FUZZ_SEED change the long runs."""

import contextlib
import functools
import os

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, note, seed, settings
from hypothesis import strategies as st

from tests.fuzz import oracle
from tests.fuzz.hazards import GuardBytes
from tests.fuzz.programs import Drawer
from tests.modes import route
from tvmops.compiler import partition
from tvmops.runtime import cache

pytestmark = pytest.mark.compiles
LONG_SEED = int(os.environ.get("TVMOPS_FUZZ_SEED", 1))


@pytest.fixture
def guards(monkeypatch):
    monkeypatch.delenv("TVMOPS_CACHE_ONLY", raising=False)
    yield GuardBytes(monkeypatch)
    monkeypatch.undo()
    cache.forget_plans()


def fuzz(guards, graphs, number, shrink=True, dtypes=None, te=False):
    """With `te`, the fused graph takes the TE route, and is compared with single ops on the tuned one."""
    phases = [Phase.generate, Phase.shrink] if shrink else [Phase.generate]

    @seed(number)
    @settings(
        max_examples=graphs,
        deadline=None,
        database=None,
        phases=phases,
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    @given(st.data())
    def run(data):
        smooth = dtypes is None and data.draw(st.integers(0, 7)) == 7
        with np.errstate(all="ignore"):
            program = Drawer(data.draw, smooth, dtypes).drawn_program()
            note(repr(program))
            oracle.check_against_numpy(program)
            parameters = data.draw(
                st.sampled_from([None, None, 1, 2]).flatmap(lambda k: st.integers(0, 999) if k else st.none())
            )
            check = oracle.check_gradient if smooth else oracle.check_mode
            if not te:
                check(program, "unfused")
            guards.separates_temporaries = data.draw(st.booleans())
            try:
                check(program, "fused", parameters, functools.partial(route, "te") if te else contextlib.nullcontext)
            finally:
                guards.separates_temporaries = False
            sizes = sorted({size for array in program.inputs.values() for size in array.shape if size > 1})
            if sizes and not (smooth or te) and data.draw(st.integers(0, 2)) == 2:
                oracle.check_mode(
                    program, "fused", sizes=data.draw(st.lists(st.sampled_from(sizes), min_size=1, unique=True))
                )
            guards.check()

    run()


def test_seeded_run(guards):
    fuzz(guards, 100, number=0)


@pytest.mark.slow
@pytest.mark.parametrize("share", range(2))
def test_long_run_on_the_cpu(guards, share):
    fuzz(guards, int(os.environ.get("TVMOPS_FUZZ_GRAPHS", 10_000)) // 2, 2 * LONG_SEED + share)


@pytest.mark.slow
def test_long_run_on_the_gpu(guards, gpu):
    fuzz(guards, int(os.environ.get("TVMOPS_FUZZ_GRAPHS", 10_000)) // 20, LONG_SEED)


def test_the_two_routes_agree(guards):
    fuzz(guards, 10, number=0, te=True)


@pytest.mark.slow
def test_long_run_of_the_two_routes(guards, device):
    graphs = int(os.environ.get("TVMOPS_FUZZ_GRAPHS", 10_000))
    fuzz(guards, graphs // (5 if device == "CPU" else 40), LONG_SEED, te=True)


def merge_whatever_is_read(patch):
    patch.setattr(partition, "_is_at_hand", lambda group, maker, reader, at: True)


def skip_rounding_of_halves(patch):
    from tvmops.codegen import scalars

    patch.setattr(scalars, "rounded", lambda value, dtype: value)
    return ["float16"]


def forget_the_tails_mask(patch):
    from tvmops.schedules.cpu.accumulate import Reducer

    patch.setattr(Reducer, "operand", lambda self, frame, along_reduced_axis: frame.full(self._operand))


@pytest.mark.slow
@pytest.mark.parametrize("plant", [merge_whatever_is_read, skip_rounding_of_halves, forget_the_tails_mask])
def test_planted_bugs_are_found(guards, monkeypatch, tmp_path, plant):
    monkeypatch.setenv("TVMOPS_CACHE_DIR", str(tmp_path))  # the faulty kernels must not outlive this
    with pytest.raises(AssertionError):
        fuzz(guards, 3000, number=0, shrink=False, dtypes=plant(monkeypatch))
