import pickle
import warnings

import numpy as np
import pytest

from tests.modes import Wrapped
from tvmops import Parameter, Tensor, grad, nn, ops, prims, set_seed, value_and_grad, vmap
from tvmops.ir.graph import PRIMS, Prim


def normal(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape)


def close(result, expected):
    assert result.shape == np.shape(expected)
    np.testing.assert_allclose(result.asnumpy(), expected, 1e-10, 1e-12)


def test_every_primitive_has_a_rule():
    """But for those that only passes make, after `vmap` is done, and those whose subgraphs it transforms itself."""
    without_operands = [getattr(prims, name) for name in prims.sources.__all__]
    for prim in set(PRIMS.values()) - {
        *without_operands,
        prims.pack,
        prims.nested,
        prims.repeat,
        prims.loop,
        prims.branch,
    }:
        assert type(prim).batched is not Prim.batched, prim


def test_axes(mode):
    x, y = normal(2, 3, 4), normal(4)
    function = vmap(lambda pair, k: (pair[0] * pair[1] * k, pair[1], pair[1], 7), ((1, None), None), (-1, None, 0, 0))
    product, shared, repeated, number = Wrapped(function)((Tensor(x), Tensor(y)), 2)
    close(product, (x * y * 2).transpose(0, 2, 1))
    close(shared, y), close(repeated, [y] * 3), close(number, [7] * 3)


def test_nesting(mode):
    x, y = normal(3, 5), normal(5, 4)
    close(vmap(vmap(lambda a, b: (a * b).sum(), (None, 1)), (0, None))(Tensor(x), Tensor(y)), x @ y)


@pytest.mark.parametrize("count", [0, 1])
def test_tiny_batches(count):
    x = normal(count, 5)
    close(vmap(lambda row: ops.cumsum(row, 0)[::2] - row.max())(Tensor(x)), x.cumsum(1)[:, ::2] - x.max(1)[:, None])


INDEX = np.array([2, 0, 2])
FUNCTIONS = {
    "matmul": lambda x, y: ops.matmul(x, y.T),
    "window": lambda x, y: ops.conv2d(x.reshape(1, 1, 4, 5), y[:2, :3].reshape(1, 1, 2, 3)),
    "gather": lambda x, y: ops.gather(x, ops.argmax(y, 0), 0) * y[0],
    "scatter": lambda x, y: ops.tensor_scatter_add(x, Tensor(INDEX[:, None]), y[:3]),
    "scan and sort": lambda x, y: ops.cumprod(x, 1) * ops.sort(y, 0)[0],
    "pad and join": lambda x, y: ops.concat([ops.pad(x, (1, 2)), y[::-1]], 1),
    "own gradient": lambda x, y: ops.LayerNorm()(x, y[0], y[1])[0] * ops.softmax(y),
}


@pytest.mark.parametrize("axes", [(0, 0), (0, None), (None, 0)])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_with_grad_both_ways(graph_mode, name, axes):
    def loss(x, y):
        return ops.sin(FUNCTIONS[name](x, y)).sum()

    arrays = [array if axis == 0 else array[0] for axis, array in zip(axes, normal(2, 3, 4, 5))]
    gradient = grad(loss, (0, 1))
    looped = [gradient(*(Tensor(x if axis is None else x[i]) for axis, x in zip(axes, arrays))) for i in range(3)]
    each, total = vmap(gradient, axes)(*map(Tensor, arrays)), grad(vmap(loss, axes), (0, 1))(*map(Tensor, arrays))
    for position, axis in enumerate(axes):
        expected = np.stack([pair[position].asnumpy() for pair in looped])
        close(each[position], expected)
        close(total[position], expected.sum(0) if axis is None else expected)


class Scale(nn.Cell):
    def __init__(self, value):
        super().__init__()
        self.w, self.calls = Parameter(np.full(2, value)), Parameter(np.zeros(2), requires_grad=False)

    def construct(self, x):
        self.calls += self.w
        return x * self.w


def test_gradients_of_weights_for_each_example(mode):
    net, x = Scale(3.0), normal(4, 2)
    close(vmap(grad(net, None, net.w))(Tensor(x)), x)
    close(grad(vmap(net), None, net.w)(Tensor(x)), x.sum(0))
    close(net.calls, [6, 6])


def test_an_ensemble(mode):
    cells, x = nn.CellList([Scale(value) for value in (1.0, 2.0, 3.0)]), normal(3, 2)
    close(vmap(cells)(Tensor(x)), x * [[1], [2], [3]])
    gradients = grad(vmap(cells, None), None, cells.trainable_params())(Tensor(x[0]))
    for number, (cell, gradient) in enumerate(zip(cells, gradients, strict=True), 1):
        close(gradient, x[0]), close(cell.w, [number] * 2), close(cell.calls, [2 * number] * 2)


def test_assignments_to_mapped_arguments(mode):
    w, rates = Parameter(np.ones((2, 3))), normal(3)
    step = vmap(ops.ApplyGradientDescent(), (1, 0, None))
    for count in range(1, 5):
        step(w, Tensor(rates), Tensor(np.ones(2)))
        close(w, [1 - count * rates] * 2)


def test_a_cells_own_bprop(mode):
    class Reversed(nn.Cell):
        def construct(self, x, y):
            return x + y, x

        def bprop(self, x, y, out, dout):
            return -dout[0] * x + dout[1], out[0]

    x, y = normal(3, 2), normal(2)
    dx, dy = grad(vmap(Reversed(), (0, None)), (0, 1))(Tensor(x), Tensor(y))
    close(dx, 1 - x), close(dy, (x + y).sum(0))


def test_python_may_read_what_all_examples_share(mode):
    function, x = vmap(lambda x, flag: x if flag + 1 > 0 else -x, (0, None)), normal(3)
    close(function(Tensor(x), Tensor(1)), x), close(function(Tensor(x), Tensor(-2)), -x)


@pytest.mark.parametrize(
    ("function", "error", "match"),
    [
        (vmap(ops.add, (0, 1)), ValueError, r"sizes \[2, 3\]"),
        (vmap(ops.add, None), ValueError, "maps no Tensor"),
        (vmap(ops.add, (0,)), ValueError, "for 2 values"),
        (vmap(ops.add, 2), ValueError, r"axis 2 for a tensor of shape \(2, 3\)"),
        (vmap(ops.add, 0, None), ValueError, "differs between examples"),
        (vmap(lambda x, y: x if x.sum() > 0 else y), TypeError, "differs along a mapped axis"),
        (vmap(lambda x, y: ops.assign(y, x), (0, None)), ValueError, "a tensor that they share"),
        (lambda x, y: vmap(ops.add, "0"), TypeError, "`in_axes` is '0'"),
        (vmap(nn.CellList([nn.ReLU(), nn.Tanh()])), ValueError, "its Cells differ"),
    ],
)
def test_errors(function, error, match):
    with pytest.raises(error, match=match):
        function(Tensor(normal(2, 3)), Tensor(normal(2, 3)))


ONES = np.ones((3, 2, 64), np.float32)
DRAWS = [ops.dropout, nn.Dropout(p=0.5).set_train(), lambda x: ops.Dropout(0.5, 7)(x)[0], lambda x: ops.randn(x.shape)]


def distinct_rows(result):
    return len(np.unique(result.asnumpy().reshape(-1, 64), axis=0))


@pytest.mark.parametrize("draw", DRAWS)
def test_examples_share_a_draw_with_one_warning_unless_told(draw, mode):
    def four_calls(**options):
        mapped = Wrapped(vmap(draw, **options))
        return [distinct_rows(mapped(Tensor(ONES[:, 0]))) for _ in range(4)]

    with pytest.warns(RuntimeWarning, match='randomness="different"') as caught:
        assert four_calls() == [1] * 4
    assert len(caught) == 1
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert four_calls(randomness="same") == [1] * 4
        assert four_calls(randomness="different") == [3] * 4


@pytest.mark.parametrize(
    ("outer", "inner", "count"), [("different",) * 2 + (6,), ("same", "different", 2), ("different", "same", 3)]
)
def test_nested_maps_each_have_their_randomness(outer, inner, count):
    assert distinct_rows(vmap(vmap(ops.dropout, randomness=inner), randomness=outer)(Tensor(ONES))) == count


def test_different_draws_move_on_obey_the_seed_and_serve_the_gradient(mode):
    step = Wrapped(vmap(value_and_grad(ops.dropout), randomness="different"))
    runs = []
    for _ in range(2):
        set_seed(1)
        values, slopes = zip(*(step(Tensor(ONES[:, 0])) for _ in range(4)))
        runs.append(ops.stack(values).tolist())
        assert ops.stack(slopes).tolist() == runs[-1] and distinct_rows(ops.stack(values)) == 12
    assert runs[0] == runs[1]


def test_randomness_is_checked_and_pickled():
    with pytest.raises(ValueError, match="`randomness` is 'each'"):
        vmap(ops.dropout, randomness="each")
    twin = pickle.loads(pickle.dumps(vmap(ops.dropout, randomness="different")))
    assert distinct_rows(twin(Tensor(ONES[:, 0]))) == 3
