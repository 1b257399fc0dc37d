"""Compares a compiled call with the plain one, and looks at what was compiled."""

import copy

import numpy as np

import tvmops
from tests.numpy_values import assert_alike
from tvmops import Tensor, prims
from tvmops.frontend.tensors import tree
from tvmops.inspection.programs import segments_of


def assert_same(found, expected, tolerance=1e-9):
    found, expected = tree.leaves(found), tree.leaves(expected)
    assert list(map(type, found)) == list(map(type, expected))
    for one, other in zip(found, expected):
        if isinstance(one, Tensor):
            one, other, tolerance = one.asnumpy(), other.asnumpy(), max(tolerance, 1e-5)
        if isinstance(one, np.ndarray | np.generic | float):
            assert_alike(one, other, tolerance, tolerance)
        else:
            assert one == other


def check(function, *calls, jitted=None):
    """Each call is a tuple of arguments. Those are compared too, since the function may write to them."""
    jitted = jitted or tvmops.jit(function)
    for args in calls * 2:
        ours, plain = copy.deepcopy(args), copy.deepcopy(args)
        assert_same((jitted(*ours), ours), (function(*plain), plain))


def is_compiled_whole(function, *args):
    """Whether it is one graph with a loop or a branch in it."""
    segment, *others = segments_of(function, copy.deepcopy(args), {})
    return not others and prims.repeat in segment.program.graph.prims
