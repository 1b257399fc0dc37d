"""The op table with complex tensors: each op gives the reference's answer, or raises TypeError."""

import zlib

import numpy as np
import pytest

import tvmops
from tests.modes import MODES
from tests.op_table import ROWS
from tests.op_table.complex_numbers import for_complex
from tests.op_table.run import as_cell, check, drawn, with_arrays
from tvmops import Tensor
from tvmops.frontend.tensors import tree

SHARE_IN_CI = 12
STEP = 1e-6
LISTED = list(filter(None, map(for_complex, ROWS)))
# They take complex tensors, but their references or their rows' own calls do not, or they ignore the values.
UNCHECKED = """
    Cast Tensor.byte Tensor.short Tensor.int Tensor.long Tensor.half Tensor.bfloat16 Tensor.float Tensor.double
    Conv2DBackpropInput Conv3DTranspose ops.conv3d_transpose MaxPoolGradWithArgmax GatherDGrad ResizeNearestNeighborGrad
    LayerNormGrad LayerNormGradGrad nn.ReflectionPad3d nn.ReplicationPad3d ops.rand_like ops.randn_like
    nn.TripletMarginWithDistanceLoss ops.max_unpool1d ops.max_unpool2d ops.max_unpool3d MaxUnpool2D MaxUnpool3D
    UpsampleNearest3D ops.stft ops.float_power_ext Pdist Bincount nn.Moments
"""


def sampled(rows):
    marks = lambda row: [pytest.mark.slow] if zlib.crc32(row.name.encode()) % SHARE_IN_CI else []  # noqa: E731
    return pytest.mark.parametrize("row", [pytest.param(row, id=row.name, marks=marks(row)) for row in rows])


def is_inexact(leaf):
    return isinstance(leaf, np.ndarray | Tensor) and str(leaf.dtype).lower() in ("complex128", "float64")


@sampled(LISTED)
def test_values(row):
    for dtype, mode in zip(row.dtypes, ("pynative", "unfused")):
        tvmops.set_context(**MODES[mode])
        check(row, row.name, row.samples[0], dtype)


@pytest.mark.slow
@sampled(LISTED)
def test_values_on_the_gpu(row, gpu):
    check(row, row.name, row.samples[0], "complex64")


@sampled([row for row in LISTED if row.gradient])
def test_gradient(row, graph_mode):
    """The real part of `conj(gradient) * direction` is how fast that of `conj(weight) * result` changes."""
    random = np.random.default_rng(0)
    args, kwargs = drawn(row, row.samples[0], "complex128")
    point, cell = list(filter(is_inexact, tree.leaves(args))), as_cell(row, row.name, kwargs)

    def results(*tensors):
        fresh = map(Tensor, tensors)  # some ops assign to their arguments
        filled = tree.mapped(lambda leaf: next(fresh) if is_inexact(leaf) else leaf, args)
        return list(filter(is_inexact, tree.leaves(cell(*with_arrays(Tensor, filled)))))

    def like(x):
        real, imag = random.uniform(0.5, 1.5, (2, *x.shape))
        return np.asarray(real - 1j * imag if x.dtype.kind == "c" else real)

    directions = list(map(like, point))
    above, below = (
        [result.asnumpy() for result in results(*(np.asarray(x + h * d) for x, d in zip(point, directions)))]
        for h in (STEP, -STEP)
    )
    if not (point and above):
        pytest.skip("no complex tensor goes both in and out")
    weights = list(map(like, above))
    terms = np.concatenate([(w.conj() * (a - b)).real.ravel() for w, a, b in zip(weights, above, below)]) / (2 * STEP)
    gradient = tvmops.ops.GradOperation(get_all=True, sens_param=True)(results)
    found = gradient(*map(Tensor, point), list(map(Tensor, weights)))
    slope = sum(np.vdot(g.asnumpy(), d).real for g, d in zip(found, directions))
    assert abs(slope - terms.sum()) <= 1e-6 * abs(terms).sum() + 1e-7


@pytest.mark.filterwarnings("error")
def test_no_other_op_gives_a_wrong_answer():
    refusals = 0
    for row in ROWS:
        if for_complex(row) or row.name in UNCHECKED.split() or "float32" not in row.dtypes:
            continue
        args, kwargs = drawn(row, row.samples[0], "complex64")
        if not any(array.dtype.kind == "c" for array in tree.leaves(args, np.ndarray)):
            continue
        try:
            as_cell(row, row.name, kwargs)(*with_arrays(Tensor, args))
        except TypeError as error:
            assert "Complex" in str(error), row.name
            refusals += 1
        else:
            check(row, row.name, row.samples[0], "complex64")
    assert refusals > 100
