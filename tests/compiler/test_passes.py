"""Each pass keeps the values of random graphs, in which it is sure to find something to do."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.compiler.interpreter import arrays_for, interpreted
from tests.compiler.random_graphs import graphs
from tests.numpy_values import assert_alike
from tvmops import prims
from tvmops.compiler.passes import PASSES, simplified, transpose_nested
from tvmops.compiler.passes.rewriting import Options
from tvmops.compiler.passes.verifier import verify
from tvmops.ir import dtypes
from tvmops.ir.graph import Graph

EXACT, CLOSE = 0, 1e-9
# For each place in PASSES: the pass, the move that gives it work, and how far values may move. The interpreter has
# its own definition of each composite and of complex arithmetic, so it rounds those differently.
CASES = [
    ("drop_markers", "marker", EXACT),
    ("order_collectives", None, EXACT),  # in tests/train/test_ranks.py
    ("merge_duplicates", "duplicate", EXACT),
    ("pack_for_loops", None, EXACT),  # in tests/nn/test_sequences.py
    ("lower_control", "loop_around_a_branch", EXACT),
    ("recognise_softmax", "spelled_softmax", CLOSE),
    ("recognise_norms", "spelled_norm", CLOSE),
    ("recognise_attention", "spelled_attention", CLOSE),
    ("attend_in_blocks", "explicit_attention", CLOSE),
    ("expand_composites", "composite", CLOSE),
    ("reduce_thin_contractions", "thin_contraction", EXACT),
    ("merge_duplicates", "overlapping_composites", EXACT),
    ("nest_contractions", "mixed_by_computed_weights", EXACT),
    ("transpose_nested", "heads_side_by_side", EXACT),
    ("plan_joins", "join", EXACT),
    ("expand_complex", "complex_numbers", CLOSE),
    ("separate_results", "shared_result", EXACT),
]


def test_every_pass_has_a_case():
    assert [name for name, _, _ in CASES] == [each.__name__ for each in PASSES]


def packed(arrays, graph):
    """Complex arrays as pairs, once the graph has no complex input."""
    if any(node.dtype.is_complex for node in graph.inputs):
        return arrays
    return [np.stack([x.real, x.imag], -1) if np.iscomplexobj(x) else x for x in arrays]


def outline(graph):
    return [node.prim for node in graph.nodes], len(graph.writes)


def check_pass(place, examples):
    _, move, tolerance = CASES[place]

    @settings(derandomize=True, database=None, deadline=None, max_examples=examples, suppress_health_check=HealthCheck)
    @given(graphs(move), st.booleans())
    def check(graph, fuse):
        fuse |= PASSES[place] is transpose_nested  # which joins the work of two ops
        before = simplified(graph, Options(fuse, nests=True), PASSES[:place])
        after = PASSES[place](before, Options(fuse, nests=True))
        verify(after, PASSES[: place + 1])
        assert outline(after) != outline(before)
        arrays = arrays_for(before)
        results, expected = interpreted(after, packed(arrays, after)), packed(interpreted(before, arrays), after)
        for result, wanted in zip(results, expected, strict=True):
            assert_alike(result, wanted, tolerance, tolerance, equal_nan=False)

    check()


@pytest.mark.parametrize(
    "place", [pytest.param(at, id=f"{name}-{move}") for at, (name, move, _) in enumerate(CASES) if move]
)
@pytest.mark.parametrize("examples", [20, pytest.param(300, marks=pytest.mark.slow)])
def test_a_pass_keeps_every_value(place, examples):
    check_pass(place, examples)


@pytest.mark.parametrize("each", PASSES[1:], ids=lambda each: each.__name__)
def test_a_pass_with_nothing_to_do_returns_its_graph(each):
    x = prims.placeholder((2, 3), dtypes.float32)
    graph = Graph((x,), (prims.exp(x) * x,))
    assert each(graph, Options(fuse=True, nests=True)) is graph
