"""What passes between torch and a plan: strides, aliases, mutation, sizes, draws and errors."""

import pytest

torch = pytest.importorskip("torch")

from .checks import assert_like_eager, compiled, launches, our_warnings  # noqa: E402

STRIDED = {
    "transposed": lambda x: x.permute(2, 0, 1),
    "sliced": lambda x: x[1:, ::2, 3:7],
    "expanded": lambda x: x[:, :1].expand(4, 5, 8),
    "overlapping": lambda x: x[0].unfold(1, 3, 2),
    "empty": lambda x: x[:, :0],
    "negated": lambda x: torch.complex(x, x).conj().imag,
}


@pytest.mark.parametrize("view", STRIDED.values(), ids=STRIDED)
def test_strided_inputs_are_read_where_they_lie(view):
    x = view(torch.randn(4, 6, 8))
    with launches() as plans:
        result = compiled(lambda x: x * 2 + 1)(x)
    torch.testing.assert_close(result, x * 2 + 1, check_stride=bool(x.numel()))
    assert sum(map(len, plans)) == bool(x.numel())


def test_a_result_that_gets_huge_pages_is_still_torchs_to_resize():
    x = torch.randn(3, 1 << 19)
    result = compiled(lambda x: x * 2 + 1)(x)
    torch.testing.assert_close(result.resize_(4, 1 << 19)[:3], x * 2 + 1)


def test_results_alias_what_they_do_in_eager_mode():
    def function(x):
        y = x + 1
        return x.t()[1:], y, y[1], y.view(-1), x.clone(), x.clone(), y.view(torch.int32)

    x = torch.randn(5, 4)[1:]
    assert_like_eager(function, x)
    of_input, y, row, flat, first, second, bits = compiled(function)(x)
    assert of_input.data_ptr() == x[0, 1].data_ptr()
    assert row.data_ptr() == y[1].data_ptr() and flat.data_ptr() == bits.data_ptr() == y.data_ptr()
    assert len({x.data_ptr(), first.data_ptr(), second.data_ptr()}) == 3


def test_aliases_under_autograd():
    def function(x):
        y = x * x
        return y[0], y.t(), x[1], x.detach(), y.detach()

    assert_like_eager(function, torch.randn(3, 4, requires_grad=True))
    assert [y.requires_grad for y in compiled(function)(torch.randn(3, 4, requires_grad=True))] == [1, 1, 1, 0, 0]


def swap(a, b):
    kept = a.clone()
    a.copy_(b)
    b.copy_(kept)


def update_parts(a, b):
    a[1:3] += b[:2]
    b.t()[0].zero_()
    return a.add_(a.t().clone()), b * 2


@pytest.mark.parametrize("function", [swap, update_parts])
@pytest.mark.parametrize("layout", [torch.clone, lambda x: x.t(), lambda x: x.repeat(2, 2)[1:5, ::2]])
def test_inputs_are_mutated(function, layout):
    assert_like_eager(function, layout(torch.randn(4, 4)), torch.randn(4, 4))


def test_mutated_inputs_may_overlap():
    def function(a, b):
        a.mul_(2)
        return a + b

    x, y = torch.arange(9.0), torch.arange(9.0)
    with our_warnings() as warned:
        torch.testing.assert_close((compiled(function)(x[1:], x[:-1]), x), (function(y[1:], y[:-1]), y))
    assert not warned


def test_a_cache_is_updated_in_place():
    cache, step = torch.zeros(1000, 8), compiled(lambda cache, at, row: cache.index_copy_(0, at, row)[:2] + 0)
    with launches() as plans:
        step(cache, torch.tensor([1]), torch.ones(1, 8))
    assert cache.sum() == cache[1].sum() == 8 and cache._version > 0
    assert len(plans) == 1 and len(plans[0]) == 2


def test_one_graph_serves_changing_sizes():
    def function(x, count):
        y = torch.cat([x, x[:, : x.shape[1] // 2]], 1).t() * count
        return y.reshape(-1).softmax(0), y[1:], x.shape[0] * count

    fast = compiled(function, dynamic=True)
    for number, (rows, columns) in enumerate([(3, 4), (5, 7), (3, 4), (9, 6)]):
        x = torch.randn(rows, columns, requires_grad=True)
        with torch.compiler.set_stance("fail_on_recompile" if number else "default"):
            results = [each(x, 2 + number) for each in (fast, function)]
        torch.testing.assert_close(*results)
        torch.testing.assert_close(*(torch.autograd.grad(a[0] + b.sum(), x) for a, b, _ in results))


def test_changing_floats():
    fast, x = compiled(lambda x, rate: x * rate + 1), torch.randn(5)
    for rate in 0.5, 0.25, -3.0:
        torch.testing.assert_close(fast(x, rate), x * rate + 1)


def test_tensors_made_from_data():
    assert_like_eager(lambda x: (x + torch.tensor([1.0, 2, 3]), torch.tensor([4, 5])), torch.randn(3))


def test_dropout_follows_the_seed():
    drop = torch.nn.functional.dropout
    fast, x = compiled(lambda x: (drop(x, 0.25), drop(x, 0.25))), torch.ones(10_000, requires_grad=True)
    torch.manual_seed(1)
    with our_warnings() as warned:
        (first, beside), (second, _) = fast(x), fast(x)
    torch.manual_seed(1)
    assert torch.equal(fast(x)[0], first) and not warned
    for other in beside, second:
        assert ((first == 0) & (other == 0)).float().mean() == pytest.approx(1 / 16, abs=0.01)
    assert first.unique().tolist() == pytest.approx([0, 4 / 3])
    torch.testing.assert_close(torch.autograd.grad(first.sum(), x)[0], first)


def test_draws_have_their_distributions():
    def function(x):
        normal = torch.randn_like(x), torch.normal(x + 3, 2.0), x.clone().normal_(1, 3)
        return *normal, torch.rand(x.shape), torch.randint(2, 6, x.shape), torch.bernoulli(x + 0.2)

    with our_warnings() as warned:
        draws = compiled(function)(torch.zeros(40_000))
    moments = [[value.item() for value in torch.std_mean(each.double())] for each in draws]
    expected = [[1, 0], [2, 3], [3, 1], [12**-0.5, 0.5], [1.25**0.5, 3.5], [0.4, 0.2]]
    assert not warned and moments == [pytest.approx(each, abs=0.05) for each in expected]


@pytest.mark.parametrize("index", [5, -1])
def test_a_bad_index_raises(index):
    with pytest.raises(IndexError, match=rf"aten.embedding: index {index} is out of range for an axis of size 5"):
        compiled(torch.nn.Embedding(5, 3))(torch.tensor([0, index]))


def test_promotion():
    def function(small, half, wide):
        mixed = (
            small + 1.5,
            small / 2,
            small * wide,
            half * wide,
            small.sum(),
            small > 2.5,
            small // -2,
            (small > 0) + 1,
        )
        return *mixed, half * 0.1, torch.where(small > 1, half, 2), small**2, half.to(torch.int32)

    small, half = torch.tensor([-3, 2, 3], dtype=torch.int8), torch.tensor([0.3, -7.7, 100], dtype=torch.bfloat16)
    assert_like_eager(function, small, half, torch.tensor(1.5, dtype=torch.float64))


@pytest.mark.parametrize("bins, low, high", [(1000, 0, 1e-5), (100, 0, 1), (10, -0.3, 0.7)])
def test_elements_on_the_edges_of_bins(bins, low, high):
    assert_like_eager(lambda x: torch.histc(x, bins, low, high), torch.linspace(low, high, bins + 1))


def test_complex_numbers():
    def rotated(x, turns):
        return torch.view_as_real(torch.view_as_complex(x) * turns.conj()).flatten(1)

    assert_like_eager(rotated, torch.randn(3, 4, 2, requires_grad=True), torch.randn(4, dtype=torch.complex64).conj())


def test_a_lower_precision_freezes_and_rounds_the_weights():
    layer, x = torch.nn.Linear(256, 512), torch.randn(6, 256)
    with torch.no_grad():
        error = (compiled(layer, options={"precision": "int8"})(x) - layer(x)).norm() / layer(x).norm()
    assert 1e-3 < error < 1.5e-2


@pytest.mark.parametrize(
    "options, message",
    [({"precision": "int4"}, "Pass one of the strings"), ({"precision": "int8", "freezing": False}, "needs frozen")],
)
def test_a_precision_that_cannot_be_had_is_an_error(options, message):
    with pytest.raises(Exception, match=message):
        compiled(lambda x: x + 1, options=options)(torch.ones(2))


def test_an_unknown_option_is_an_error():
    with pytest.raises(Exception, match=r"no option 'frezing'\. The known ones are: freezing"):
        compiled(lambda x: x + 1, options={"frezing": True})(torch.ones(2))
