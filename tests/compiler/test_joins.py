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


def densely_connected(x, w, concat, is_nested):
    pieces, joins = [x], [x]
    for _ in range(5):
        pieces.append(joins[-1][:, -64:] @ w + 1)
        joins.append(concat([joins[-1], pieces[-1]] if is_nested else pieces, 1))
    return joins


@pytest.mark.parametrize("is_nested", [False, True])
def test_products_store_into_a_join_that_holds_the_earlier_ones(is_nested, graph_mode):
    x, w = arrays([(40, 64)])[0], np.eye(64, dtype=np.float32)[::-1].copy()
    net = Wrapped(lambda x, w: densely_connected(x, w, ops.concat, is_nested)[-1])
    wanted = densely_connected(x, w, np.concatenate, is_nested)[-1]
    np.testing.assert_array_equal(net(Tensor(x), Tensor(w)).asnumpy(), wanted)
    kernels = tvmops.explain(net, Tensor(x), Tensor(w)).kernels
    assert [kernel.schedule for kernel in kernels] == ["scatter", *["matmul"] * 5]
    assert [tuple(map(int, each.shape)) for each in kernels[1].te()[1]] == [(40, 64)]


def test_an_earlier_join_outlives_a_write_to_the_one_that_holds_it(graph_mode):
    x, w = arrays([(40, 64)])[0], np.eye(64, dtype=np.float32)
    state = Parameter(Tensor(np.zeros((40, 384), np.float32)))

    def net(x, w):
        joins = densely_connected(x, w, ops.concat, False)
        whole = joins[-1]
        whole[Tensor([0, 3])] = 7.0
        ops.assign(state, ops.concat([x @ w + n for n in range(6)], 1))
        return joins[2] + whole.max()

    result, wanted = Wrapped(net)(Tensor(x), Tensor(w)), densely_connected(x, w, np.concatenate, False)
    np.testing.assert_array_equal(result.asnumpy(), wanted[2] + wanted[-1][4:].max())
    np.testing.assert_array_equal(state.asnumpy(), np.concatenate([x + n for n in range(6)], 1))


def test_halves_of_heads_that_are_swapped_need_no_division(graph_mode):
    def rotated(x, join=ops.concat):
        heads = x[:, 48:96].reshape(5, 3, 16).swapaxes(0, 1)
        return join([-heads[..., 8:], heads[..., :8]], -1)

    (x,) = arrays([(5, 144)])
    (kernel,) = tvmops.explain(rotated, Tensor(x)).kernels
    assert not kernel._unit.lowered.kernel.find("digit")
    np.testing.assert_array_equal(tvmops.jit(rotated)(Tensor(x)).asnumpy(), rotated(x, np.concatenate))
