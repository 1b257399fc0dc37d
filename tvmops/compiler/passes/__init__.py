"""The rewrites of the graph. Each pass is a function from graph to graph in a file of its own, and keeps every value.

A pass that finds nothing to do returns the graph that it was given.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from ...ir.graph import Graph
from .attend_in_blocks import attend_in_blocks
from .choose_layouts import choose_layouts
from .drop_markers import drop_markers
from .expand_complex import expand_complex
from .expand_composites import expand_composites
from .fold_scales import fold_scales
from .lower_control import lower_control
from .merge_duplicates import merge_duplicates
from .merge_products import merge_products
from .narrow_weights import narrow_weights
from .nest_contractions import nest_contractions
from .order_collectives import order_collectives
from .pack_for_loops import pack_for_loops
from .pack_weights import pack_weights
from .plan_joins import plan_joins
from .recognise_attention import recognise_attention
from .recognise_norms import recognise_norms
from .recognise_softmax import recognise_softmax
from .reduce_thin_contractions import reduce_thin_contractions
from .rewriting import Options
from .separate_results import separate_results
from .transpose_nested import transpose_nested

Pass = Callable[[Graph, Options], Graph]

CLEANING: Sequence[Pass] = (drop_markers, merge_duplicates)  # an exported model is stored as these leave it
_RECOGNISING: Sequence[Pass] = (recognise_softmax, recognise_norms, recognise_attention)
# For a clean graph with constants, before those are computed. What they leave then goes through `PASSES`.
FREEZING: Sequence[Pass] = (
    *_RECOGNISING,
    attend_in_blocks,
    fold_scales,
    choose_layouts,
    merge_duplicates,
    merge_products,
    narrow_weights,
    pack_weights,
    merge_duplicates,
)
PASSES: Sequence[Pass] = (
    drop_markers,
    order_collectives,
    merge_duplicates,
    pack_for_loops,
    lower_control,
    *_RECOGNISING,
    attend_in_blocks,
    expand_composites,
    reduce_thin_contractions,
    merge_duplicates,
    nest_contractions,
    transpose_nested,
    plan_joins,
    expand_complex,
    separate_results,
)

after_each: list[Callable[[Graph, Sequence[Pass]], object]] = []  # told of each new graph and the passes run so far


def after_each_pass(graph: Graph, options: Options, passes: Sequence[Pass] = PASSES) -> Iterator[tuple[str, Graph]]:
    """The name of each pass, and the graph that it gives."""
    for count, each in enumerate(passes, 1):
        graph = each(graph, options)
        for check in after_each:
            check(graph, passes[:count])
        yield each.__name__, graph


def simplified(graph: Graph, options: Options, passes: Sequence[Pass] = PASSES) -> Graph:
    """The graph after the last pass."""
    steps = after_each_pass(graph, options, passes)
    for _ in passes:
        _, graph = next(steps)
    return graph
