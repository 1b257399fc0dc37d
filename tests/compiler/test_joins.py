import numpy as np
import pytest

import tvmops
from tests.modes import Wrapped
from tvmops import Parameter, Tensor, ops

RANDOM = np.random.default_rng(0)


def arrays(shapes, dtype="float32"):
    return [RANDOM.integers(0, 9, shape).astype(dtype) for shape in shapes]


def distinct(report):
    return len({kernel._unit.scheduled.key for kernel in report.kernels})


@pytest.mark.parametrize(
    ("shapes", "axis", "dtype"),
    [
        ([(3, number % 37) for number in range(300)], 1, "float32"),
        ([(1 + number % 3,) for number in range(20)], 0, "bool"),
        ([(2, 100, 50), (2, 1, 50), (2, 99, 50)], 1, "float16"),
    ],
)
def test_placed_pieces_cover_the_result(shapes, axis, dtype, mode):
    pieces = arrays(shapes, dtype)
    result = Wrapped(lambda xs: ops.concat(xs, axis))([Tensor(piece) for piece in pieces])
    np.testing.assert_array_equal(result.asnumpy(), np.concatenate(pieces, axis))


def test_hundreds_of_pieces_share_a_few_kernels_and_are_copied_once(graph_mode):
    sizes = [1 + number % 37 for number in range(300)]
    pieces = [Tensor(piece) for piece in arrays((3, size) for size in sizes)]
    joining = tvmops.explain(lambda xs: ops.concat(xs, 1), pieces)
    cutting = tvmops.explain(lambda x: ops.split(x, sizes, 1), ops.concat(pieces, 1))
    assert len(joining.kernels) == len(cutting.kernels) == len(sizes)
    assert distinct(joining) <= 8 and distinct(cutting) <= 8


def test_a_join_of_few_pieces_fuses_with_its_reader(graph_mode):
    x = ops.ones((512, 64))
    assert len(tvmops.explain(lambda x: ops.concat((-x[:, 32:], x[:, :32]), 1) * x, x).kernels) == 1


def test_a_placed_join_can_be_read_twice_and_assigned_to_its_own_source(mode):
    (start,) = arrays([(12, 37)])
    state = Parameter(Tensor(start))

    def reverse():
        joined = ops.stack(ops.unstack(state)[::-1])
        ops.assign(state, joined)
        return joined, joined + ops.stack(ops.unstack(state)[::-1])

    joined, total = Wrapped(reverse)()
    for found, wanted in [(joined, start[::-1]), (total, start[::-1] + start), (state, start[::-1])]:
        np.testing.assert_array_equal(found.asnumpy(), wanted)


def test_a_join_along_several_axes_copies_each_piece_once(mode):
    (x,) = arrays([(3, 40, 50)])
    pad = Wrapped(lambda x: ops.pad(x, (1, 2, 3, 4), "reflect"))
    np.testing.assert_array_equal(pad(Tensor(x)).asnumpy(), np.pad(x, ((0, 0), (3, 4), (1, 2)), "reflect"))
    assert len(tvmops.explain(pad, Tensor(x)).kernels) == 9
    rolled = Wrapped(lambda x: ops.roll(x, (1, 7, -9, 2), (0, 1, 2, 1)))(Tensor(x))
    np.testing.assert_array_equal(rolled.asnumpy(), np.roll(x, (1, 7, -9, 2), (0, 1, 2, 1)))


def weighted_squares(x):
    rows = [(number + 1) * row * row for number, row in enumerate(ops.unstack(x))]
    return ops.stack(rows).sum() + x[::-7].sum()


def test_the_gradients_of_many_slices_are_added_in_place(mode):
    (x,) = arrays([(30, 37)])
    weights = np.broadcast_to(2.0 * np.arange(1, 31)[:, None], x.shape)
    wanted = weights * x
    wanted[::-7] += 1
    gradient = tvmops.grad(weighted_squares)
    np.testing.assert_array_equal(gradient(Tensor(x)).asnumpy(), wanted)
    np.testing.assert_array_equal(tvmops.grad(lambda x: gradient(x).sum())(Tensor(x)).asnumpy(), weights)
    schedules = [kernel.schedule for kernel in tvmops.explain(gradient, Tensor(x)).kernels]
    assert schedules.count("scatter") >= len(x) - 1
