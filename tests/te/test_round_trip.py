"""A kernel that goes out as a tensor expression comes back in as an op with the same values."""

import numpy as np
import pytest

import tvmops
from tests.te.topi_cases import convolution, softmax
from tvmops import Tensor, ops
from tvmops.frontend.calls.eager import op
from tvmops.te._from_tvm.reader import program_of
from tvmops.te._from_tvm.translation import translated

PROGRAMS = {
    "pointwise": (lambda x, y: ops.tanh(x * y + 1), lambda x, y: np.tanh(x * y + 1), [(5, 12), (12,)]),
    "softmax": (lambda x: ops.softmax(x * 2), lambda x: softmax(x * 2, -1), [(5, 12)]),
    "dense": (lambda x, w: ops.relu(x @ w), lambda x, w: np.maximum(x @ w, 0), [(9, 20), (20, 17)]),
    "convolution": (ops.conv2d, convolution, [(2, 4, 7, 6), (8, 4, 3, 3)]),
    "join": (lambda x, y: ops.cat([x.T, y]) * 2, lambda x, y: np.vstack([x.T, y]) * 2, [(5, 3), (2, 5)]),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_out_and_in_again(name):
    function, reference, shapes = PROGRAMS[name]
    rng = np.random.default_rng(0)
    arrays = [rng.standard_normal(shape).astype(np.float32) for shape in shapes]
    (kernel,) = tvmops.explain(tvmops.jit(function), *map(Tensor, arrays)).kernels
    program = program_of(*kernel.te())  # which has placeholders of its own, where `from_tvm` would make them
    again = op(lambda *nodes: translated(program, nodes)[0], name, is_storable=False)
    np.testing.assert_allclose(again(*arrays).asnumpy(), reference(*map(np.float64, arrays)), rtol=1e-4, atol=1e-5)
    schedules = [each.schedule for each in tvmops.explain(again, *map(Tensor, arrays)).kernels]
    assert ("matmul" in schedules) == (kernel.schedule == "matmul")
