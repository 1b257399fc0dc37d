"""Loops and branches of Tensors: in Cells, as ops, under `grad` and `vmap`, exported, and on the simulated GPU."""

import numpy as np
import pytest

import tvmops
from tests.frontend.control.checks import assert_same, check, is_compiled_whole
from tvmops import Parameter, Tensor, nn, ops
from tvmops.autodiff import control_gradients

torch = pytest.importorskip("torch")

GENERATOR = np.random.default_rng(0)
XS, W = GENERATOR.standard_normal((12, 4)), GENERATOR.standard_normal((4, 4)) * 0.5


def recurrent(xs, w):
    state = xs[0] * 0
    for t in range(len(xs)):
        state = (state @ w + xs[t] * 0.5).tanh() if xs[t, 0] > 0 else state * 0.9
    return (state * state).sum()


def until_small(xs, w):
    x = xs[0] * xs[1, 0] * 5
    while (x * x).sum() > 0.01:
        x = (x @ w).sin() * 0.7
    return x.sum()


def by_windows(xs, w):
    table = xs * 1
    for t in range(1, 11):
        table[t] = table[t - 1 : t + 1].sum(0).sin() * w[t % 4]
        table[t : t + 2, 1:3] = table[t : t + 2, :2] * 0.5
    return (table * table).sum()


def nested(xs, w):
    total = 0
    for row in xs:
        for k in range(9):
            if row[1] * k > 2:
                break
            total = total + (row * w[k % 4]).sum().cos() * k
    return total


FUNCTIONS = pytest.mark.parametrize("function", [recurrent, until_small, by_windows, nested], ids=lambda f: f.__name__)


def by_torch(function, xs, w):
    xs, w = (torch.tensor(each, requires_grad=True) for each in (xs, w))
    return torch.autograd.grad(function(xs, w), (xs, w), materialize_grads=True)


@FUNCTIONS
def test_values_and_gradients_are_torchs(function):
    assert is_compiled_whole(function, Tensor(XS), Tensor(W))
    value, gradients = tvmops.value_and_grad(function, (0, 1))(Tensor(XS), Tensor(W))
    np.testing.assert_allclose(value.asnumpy(), function(torch.tensor(XS), torch.tensor(W)), 1e-10)
    for ours, theirs in zip(gradients, by_torch(function, XS, W)):
        np.testing.assert_allclose(ours.asnumpy(), theirs, 1e-9, 1e-12)


@FUNCTIONS
def test_each_example_takes_its_own_path(function):
    batch = np.stack([XS, -XS, XS[::-1] * 0.01])
    expected = [function(torch.tensor(each.copy()), torch.tensor(W)) for each in batch]
    np.testing.assert_allclose(tvmops.vmap(function, (0, None))(Tensor(batch), Tensor(W)).asnumpy(), expected, 1e-10)


@pytest.mark.slow
@FUNCTIONS
def test_second_gradients_and_gradients_of_examples(function):
    batch = np.stack([XS, -XS])
    found = tvmops.jit(tvmops.vmap(tvmops.grad(function, 1), (0, None)))(Tensor(batch), Tensor(W))
    np.testing.assert_allclose(found.asnumpy(), [by_torch(function, each, W)[1] for each in batch], 1e-9, 1e-12)
    twice = tvmops.jit(tvmops.grad(lambda w: tvmops.grad(function, 1)(Tensor(XS), w).sum()))(Tensor(W))
    w = torch.tensor(W, requires_grad=True)
    (first,) = torch.autograd.grad(function(torch.tensor(XS), w), w, create_graph=True)
    np.testing.assert_allclose(twice.asnumpy(), torch.autograd.grad(first.sum(), w)[0], 1e-8, 1e-10)


def damped(x, steps):
    return ops.ForiLoop()(0, steps, lambda i, value: ops.sin(value) + 0.001 * x, x).sum()


def test_a_gradient_is_as_large_for_any_count():
    sizes = {len(tvmops.explain(tvmops.grad(damped), Tensor(XS), steps).kernels) for steps in (20, 20_000)}
    assert len(sizes) == 1


def test_a_gradient_of_more_steps_than_its_tapes_and_kept_states_hold(monkeypatch):
    monkeypatch.setattr(control_gradients, "_SEGMENT_STEPS", (3, 3))
    gradient, x = tvmops.jit(tvmops.grad(damped)), torch.tensor(XS, requires_grad=True)
    for steps in (0, 1, 9, 10, 41):
        value = x
        for _ in range(steps):
            value = value.sin() + 0.001 * x
        expected = torch.autograd.grad(value.sum(), x)[0]
        np.testing.assert_allclose(gradient(Tensor(XS), Tensor(steps)).asnumpy(), expected, 1e-9)


def test_a_convolutions_own_gradient_rule_works_within_a_loop():
    def repeated(convolve, x, weight):
        for _ in range(10):
            x = convolve(x, weight).tanh()
        return x.sum()

    x, weight = GENERATOR.random((1, 2, 5, 5), np.float32), GENERATOR.random((2, 2, 3, 3), np.float32) * 0.1
    ours = tvmops.grad(lambda *args: repeated(lambda *x: ops.conv2d(*x, pad_mode="same"), *args), (0, 1))
    found = tvmops.jit(ours)(Tensor(x), Tensor(weight))
    expected = by_torch(lambda *args: repeated(lambda *x: torch.conv2d(*x, padding=1), *args), x, weight)
    for one, other in zip(found, expected):
        np.testing.assert_allclose(one.asnumpy(), other, 1e-4, 1e-7)


def with_the_ops(xs):
    count, halved = ops.WhileLoop()(lambda s: s[1].abs().max() > 0.01, lambda s: (s[0] + 1, s[1] / 2), (0, xs))
    total = ops.ForiLoop()(2, 12, lambda i, total: total + xs[i] * i, xs[0], unroll=False)
    last, (sums, signs) = ops.Scan()(lambda carry, x: (carry + x, (carry + x, x > 0)), xs[0] * 0, xs)
    _, powers = ops.Scan()(lambda carry, _: (carry * 2, carry), xs[0], None, 10)
    return count, halved, total, last, sums, signs, ops.stack(powers, 1)


@pytest.mark.parametrize("compiled", [lambda function: function, tvmops.jit], ids=["PyNative", "jit"])
def test_the_ops(compiled):
    count = int(np.ceil(np.log2(np.abs(XS).max() / 0.01)))
    arrays = XS / 2**count, XS[0] + np.arange(2, 12) @ XS[2:], XS.sum(0), XS.cumsum(0), XS > 0
    expected = count, *map(Tensor, (*arrays, np.outer(XS[0], 2.0 ** np.arange(10))))
    assert_same(compiled(with_the_ops)(Tensor(XS)), expected)


def test_the_ops_on_python_values():
    assert ops.WhileLoop()(lambda x: x < 100, lambda x: x + 7, 10) == 101
    assert ops.ForiLoop()(0, 4, lambda i, total: total + i, 0) == 6
    assert ops.Scan()(lambda total, x: (total + x,) * 2, 0, [1, 2, 3]) == (6, [1, 3, 6])


def test_the_ops_are_loops_in_a_call_that_nobody_watches():
    with tvmops.profile() as profile:
        tvmops.grad(lambda x: damped(x, 5000))(Tensor(XS))
    assert 0 < sum(kernel.calls for kernel in profile.kernels) < 50


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.WhileLoop()(True, abs, 1), "WhileLoop.*`cond_func` is a bool"),
        (lambda: ops.ForiLoop()(0, 2.5, max, 1), "ForiLoop.*2.5"),
        (lambda: ops.Scan()(max, 0, None), "Scan.*`length` is None"),
        (lambda: ops.Scan()(max, 0, [1, 2], 3), "Scan.*2 items"),
        (lambda: ops.Scan()(lambda c, x: (c + 1, x[:c]), 1, Tensor(XS)), r"Scan.*\[2\].*\[1\]"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


class Refining(nn.Cell):
    def __init__(self):
        super().__init__()
        self.layer, self.calls = nn.Dense(4, 4, Tensor(W, tvmops.float32), "zeros"), Parameter(Tensor(0), "calls")

    def construct(self, x, steps):
        for _ in range(steps):
            x = ops.tanh(self.layer(x))
            if x[0, 0] * x[1, 1] != 0:
                self.calls += 1
        return x


def test_a_cell_assigns_to_its_parameters_within_a_loop():
    ours, plain, x = Refining(), Refining(), Tensor(XS, tvmops.float32)
    for steps in (10, 25):
        assert_same(tvmops.jit(ours)(x, steps), plain(x, steps))
        assert ours.calls.item() == plain.calls.item() > 0
    assert_same(tvmops.freeze(plain)(x, 25), plain(x, 25))


def test_each_step_draws_its_own_numbers():
    def drawn(rows):
        for i in range(len(rows)):
            rows[i] = ops.rand(4)
        return rows

    assert len(np.unique(tvmops.jit(drawn)(ops.zeros((12, 4))).asnumpy())) == 48


@FUNCTIONS
def test_an_export_takes_the_path_of_its_inputs(function, tmp_path):
    tvmops.export(function, Tensor(XS), Tensor(W), file_name=tmp_path / "loop.tvmops")
    found = tvmops.load(tmp_path / "loop.tvmops")(-XS, W)
    np.testing.assert_allclose(found.asnumpy(), function(torch.tensor(-XS), torch.tensor(W)), 1e-10)


def test_an_export_keeps_a_raise(tmp_path):
    def checked(x):
        if x.min() < 0:
            raise ValueError("negative")
        return x.sqrt()

    tvmops.export(checked, Tensor(W * W), file_name=tmp_path / "checked.tvmops")
    model = tvmops.load(tmp_path / "checked.tvmops")
    np.testing.assert_allclose(model(W * W).asnumpy(), abs(W))
    with pytest.raises(ValueError, match="only its Python can take"):
        model(W)


def test_explain_and_the_dumps_show_the_loop(tmp_path):
    report = tvmops.explain(recurrent, Tensor(XS), Tensor(W))
    assert "within the loop at test_tensors.py" in repr(report) and "run as one function" in repr(report)
    assert report._repr_svg_().startswith("<svg")
    tvmops.set_context(save_graphs=True, save_graphs_path=str(tmp_path))
    try:
        tvmops.jit(until_small)(Tensor(XS), Tensor(W))
    finally:
        tvmops.set_context(save_graphs=False, save_graphs_path=".")
    assert "\nwhile %" in next(tmp_path.glob("*/2_fused.ir")).read_text()


def test_without_graph_kernel():
    tvmops.set_context(enable_graph_kernel=False)
    try:
        check(by_windows, (Tensor(XS), Tensor(W)))
    finally:
        tvmops.set_context(enable_graph_kernel=True)
