"""The fuzzer of NumPy programs. TVMOPS_FUZZ_CASES and TVMOPS_FUZZ_SEED change the long run.

A *case* is one program on one set of inputs, run with and without `jit` and compared. A program has up to five
statements, and gets ten sets, since compiling it is most of the cost. One that NumPy refuses is a single case. Repeats
are not counted, and nor are inputs for which nothing is promised (`oracle.UNCHECKED`).
"""

import itertools
import os
import random
import re

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from tests.fuzz.numpy_code import oracle
from tests.fuzz.numpy_code.drawing import Drawer
from tests.fuzz.numpy_code.templates import TEMPLATES, UFUNCS_BY_BLANK, Kind
from tvmops.numpy_code import dispatch, reductions, subscripts, ufuncs, views
from tvmops.numpy_code.ufunc_table import UFUNCS

pytestmark = [
    pytest.mark.compiles,
    pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="older releases differ at the edges"),
]
INPUT_SETS = 10
HOST_STEPS = "numpy.linalg", "numpy.fft"  # NumPy itself computes these, but for those that a template names
SEEDS = st.integers(0, 2**32)


def programs(generator):
    """Views come first and a write next, so that the calls which follow read memory that is shared and has changed."""

    def steps(*kinds, least=0, most):
        templates = [each for each in TEMPLATES if each.kind in kinds]
        generator.shuffle(templates)  # Hypothesis favours the first few
        return st.lists(st.tuples(st.sampled_from(templates), SEEDS), min_size=least, max_size=most)

    return st.tuples(SEEDS, steps(Kind.VIEW, most=2), steps(Kind.WRITE, most=1), steps(*Kind, least=2, most=2))


@pytest.fixture(autouse=True)
def repeatable(monkeypatch):
    monkeypatch.delenv("TVMOPS_CACHE_ONLY", raising=False)
    # Hypothesis also draws literals from the loaded modules, so any edit to those would change what a seed means.
    provider = "hypothesis.internal.conjecture.providers.HypothesisProvider"
    monkeypatch.setattr(f"{provider}._maybe_draw_constant", lambda *args, **kwargs: None, raising=False)


def fuzz(cases, number, shrink=True):
    """Runs until so many cases have been compared, and gives their count for each program."""
    counts = {}

    options = settings(
        max_examples=20,
        deadline=None,
        database=None,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )

    def run(drawn):
        drawer = Drawer(drawn[0])
        for template, template_seed in itertools.chain(*drawn[1:]):
            drawer.add(template, template_seed)
        for program, input_sets in (drawer.program, INPUT_SETS), *((each, 1) for each in drawer.failing):
            if program.statements and (key := (str(program), program.seed)) not in counts:
                counts[key] = oracle.check(program, input_sets)

    while sum(counts.values()) < cases:
        batch = f"{number} {len(counts)}"
        seed(batch)(options(given(programs(random.Random(batch)))(run)))()
    return counts


def test_seeded_run():
    fuzz(150, number=0)


@pytest.mark.slow
@pytest.mark.parametrize("share", range(2))
def test_long_run(share):
    number = 2 * int(os.environ.get("TVMOPS_FUZZ_SEED", 1)) + share
    counts = fuzz(int(os.environ.get("TVMOPS_FUZZ_CASES", 20_000)) // 2, number)
    print(f"{sum(counts.values())} cases of {len(counts)} programs")


def calls_of(template, count):
    """The functions in `count` draws of the template that NumPy accepts."""
    for number in range(count):
        drawer = Drawer(number)
        drawer.add(template, number)
        for statement in drawer.program.statements:
            yield from map(eval, re.findall(r"\b(np\.[\w.]+)\(", statement.source))


def test_each_traced_function_is_drawn():
    missing = {*dispatch.FUNCTIONS, *(getattr(np, name) for name in UFUNCS if hasattr(np, name))}
    missing -= {ufunc for group in UFUNCS_BY_BLANK.values() for ufunc in group}
    for template in TEMPLATES:
        named = {each for each in missing if re.search(rf"\b{each.__name__}\b", template.text)}
        calls = calls_of(template, 60)
        while named & missing and (function := next(calls, None)):
            missing.discard(function)
    missing -= {np.polyfit, np.roots}  # thin layers over host steps
    assert [each for each in missing if not each.__module__.startswith(HOST_STEPS)] == []


def compare_int64_as_unsigned(patch):
    def compared(ufunc, inputs, loop):
        if loop[0] == np.int64 and all(isinstance(each, np.ndarray) for each in inputs):
            return ufunc(*(each.astype(np.uint64) for each in inputs))
        return original(ufunc, inputs, loop)

    original = ufuncs._compared_by_value
    patch.setattr(ufuncs, "_compared_by_value", compared)


def sum_in_the_operands_dtype(patch):
    def dtype_of(ufunc, a, dtype, out):
        return original(ufunc, a, dtype or (a.dtype if ufunc is np.add else None), out)

    original = reductions.reduction_dtype
    patch.setattr(reductions, "reduction_dtype", dtype_of)


def lose_writes_through_a_transpose(patch):
    permuted = views.permuted
    patch.setattr(views, "permuted", lambda order: permuted(order)._replace(write=lambda parent, _: parent))


def give_0d_arrays_for_scalars(patch):
    getitem = subscripts.Subscripts.__getitem__

    def as_array(self, key):
        result = getitem(self, key)
        result.is_scalar = False
        return result

    patch.setattr(subscripts.Subscripts, "__getitem__", as_array)


def write_to_read_only_views(patch):
    patch.setattr(subscripts.Aliasing, "require_writable", lambda self: None)


@pytest.mark.slow
@pytest.mark.parametrize(
    "plant",
    [
        compare_int64_as_unsigned,
        sum_in_the_operands_dtype,
        lose_writes_through_a_transpose,
        give_0d_arrays_for_scalars,
        write_to_read_only_views,
    ],
)
def test_planted_bugs_are_found(monkeypatch, plant):
    plant(monkeypatch)
    with pytest.raises(AssertionError):
        fuzz(20_000, number=2, shrink=False)
