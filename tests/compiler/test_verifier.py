"""The verifier refuses each kind of malformed graph."""

import pytest

from tvmops import prims
from tvmops.compiler import passes
from tvmops.compiler.passes.rewriting import Options
from tvmops.compiler.passes.verifier import MalformedGraph, verify
from tvmops.ir.dtypes import float32, float64, int32
from tvmops.ir.graph import Graph, Node, TupleNode
from tvmops.library.composites.norms import RMS_NORM
from tvmops.library.composites.softmax import SOFTMAX

X, Y, STRAY = (prims.placeholder((2, 3), float32) for _ in range(3))
WIDE = prims.placeholder((2, 3), float64)


def returning(*outputs, writes=()):
    return Graph((X, Y, WIDE), outputs, writes)


def made(prim, *operands, attrs=(), shape=(2, 3), dtype=float32):
    """Past the type rule."""
    return returning(Node(prim, operands, attrs, shape, dtype))


def out_of_order():
    reader = -X
    reader.inputs = (-Y,)
    return returning(reader)


def several():
    return RMS_NORM([X], (1,), 0.1)[0].inputs[0]


MALFORMED = {
    "an unlisted input": (returning(X + STRAY), "neither computed nor one of the graph's inputs"),
    "a pack that stayed": (made(prims.result, prims.pack(X, Y), attrs=(0,)), "neither computed"),
    "a reader before its operand": (out_of_order(), "older than an operand"),
    "a tuple as an operand": (made(prims.copy, several(), shape=()), "takes a tuple for a tensor"),
    "a result of a tensor": (made(prims.result, X, attrs=(0,)), "a tensor for a tuple"),
    "a result beyond the last": (made(prims.result, several(), attrs=(2,)), "breaks its type rule"),
    "a tuple as an output": (returning(several()), "is not a tensor"),
    "mixed dtypes": (made(prims.add, X, WIDE), "breaks its type rule: got dtypes"),
    "a wrong dtype": (made(prims.exp, X, dtype=int32), "should have the type"),
    "a wrong shape": (made(prims.add, X, Y, shape=(3, 2)), "should have the type"),
    "a reshape to another size": (made(prims.reshape, X, shape=(7,)), "should have the type"),
    "a broadcast that shrinks": (made(prims.broadcast, X, shape=(1, 3)), "should have the type"),
    "a slice beyond the end": (made(prims.strided_slice, X, attrs=((1, 1), (0, 1)), shape=(2, 2)), "should have"),
    "a transpose that repeats an axis": (made(prims.transpose, X, attrs=(0, 0), shape=(2, 2)), "is no order"),
    "a reduction along no such axis": (made(prims.reduce_sum, X, attrs=(2,)), "breaks its type rule"),
    "a join of unlike pieces": (made(prims.concat, X, WIDE, attrs=(0,), shape=(4, 3)), "the pieces differ"),
    "a composite of the wrong type": (made(SOFTMAX, X, attrs=((1,), False), dtype=float64), "should have the type"),
    "several results of the wrong types": (
        returning(prims.result(TupleNode(RMS_NORM, (X,), ((1,), 0.1), [X.type, X.type]), 0)),
        "should have the type",
    ),
    "a subgraph that is not closed": (
        returning(SOFTMAX.spelled(Graph((X,), (X + Y,)), (1,), False)),
        "has a subgraph in which",
    ),
    "an input listed twice": (Graph((X, X), (-X,)), "inputs are not distinct"),
    "an assignment to a computed tensor": (returning(writes=((-X, Y),)), "not distinct inputs"),
    "two assignments to one tensor": (returning(writes=((X, Y), (X, -Y))), "not distinct inputs"),
    "an assignment of another type": (returning(writes=((X, WIDE),)), "changes its tensor's type"),
}
LEFT_OVER = {
    passes.drop_markers: returning(-prims.stop_gradient(X)),
    passes.expand_composites: returning(SOFTMAX([X], (1,), False)),
    passes.plan_joins: returning(prims.concat([X, Y], 0)),
    passes.expand_complex: returning(prims.make_complex(X, Y)),
    passes.separate_results: returning(X),
}


@pytest.mark.parametrize("name", MALFORMED)
def test_a_malformed_graph_is_refused(name):
    graph, problem = MALFORMED[name]
    with pytest.raises(MalformedGraph, match=problem):
        verify(graph)


@pytest.mark.parametrize("remover", LEFT_OVER, ids=lambda each: each.__name__)
def test_what_a_pass_removes_may_not_come_back(remover):
    graph = LEFT_OVER[remover]
    verify(graph)
    with pytest.raises(MalformedGraph, match=f"after {remover.__name__}: "):
        verify(graph, [remover])
    verify(remover(graph, Options(fuse=True)), [remover])


def test_the_suite_verifies_after_every_pass():
    def careless(graph, options):
        return made(prims.add, X, WIDE)

    with pytest.raises(MalformedGraph, match="after careless: add"):
        passes.simplified(returning(-X), Options(fuse=True), [passes.drop_markers, careless, passes.merge_duplicates])
