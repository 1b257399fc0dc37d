"""Ops that run in torch, and the pieces around them."""

import pytest

torch = pytest.importorskip("torch")

from .checks import compiled, launches, our_warnings  # noqa: E402

bessel = torch.special.bessel_j0


def test_one_warning_names_the_op_and_the_line():
    def function(x):
        return bessel(x + 1) * bessel(x * 2) + bessel(x).exp()

    fast = compiled(function)
    with our_warnings() as warned, launches() as plans:
        for size in 4, 4, 6:
            x = torch.randn(size)
            torch.testing.assert_close(fast(x), function(x))
    (warning,) = warned
    assert "aten.special_bessel_j0" in str(warning.message)
    assert (warning.filename, warning.lineno) == (__file__, function.__code__.co_firstlineno + 1)
    assert len(plans) == 3 * 2  # one before the three ops, and one after


def test_gradients_pass_through_torchs_ops():
    def function(x):
        return torch.linalg.inv(x @ x.t() + torch.eye(3)).tanh().sum()

    x = torch.randn(3, 3, requires_grad=True)
    with our_warnings() as warned:
        torch.testing.assert_close(*(torch.autograd.grad(each(x), x) for each in (compiled(function), function)))
    assert len(warned) == 1


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: (x + 1).to(torch.float8_e4m3fn).float() * 2, "aten._to_copy for torch.float8_e4m3fn"),
        (lambda x: torch.complex(x, x + 1).acos() * 2, "aten.acos with these arguments (Complex64 is not supported)"),
    ],
)
def test_a_dtype_that_we_lack(function, reason):
    x = torch.randn(5)
    with our_warnings() as warned, launches() as plans:
        torch.testing.assert_close(compiled(function)(x), function(x))
    assert len(warned) == 1 and reason in str(warned[0].message) and len(plans) == 2


def test_an_input_is_assigned_after_torch_has_read_it():
    def function(x, y):
        seen = bessel(bessel(x.t()) + 1), bessel(bessel(y) + 1)
        x.copy_(x.t() + 1)
        y.add_(1)
        return seen

    ours = torch.randn(4, 4), torch.randn(4)
    theirs = [each.clone() for each in ours]
    with our_warnings():
        torch.testing.assert_close((compiled(function)(*ours), ours), (function(*theirs), theirs))


def test_sizes_that_depend_on_data():
    def function(x):
        kept = x[x > 0]
        return kept.exp()[:, None] * torch.ones(2), kept.sum() + x.argmax().item()

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True, capture_scalar_outputs=True), our_warnings():
        fast = compiled(function, fullgraph=True)
        for x in torch.randn(9), torch.rand(9), -torch.rand(9):
            torch.testing.assert_close(fast(x), function(x))


@torch.library.custom_op("tvmops_tests::double_", mutates_args=["x"])
def double_(x: torch.Tensor) -> None:
    x.numpy()[...] *= 2


def test_a_users_op_that_mutates():
    def function(x):
        y = x + 1
        double_(y)
        double_(x)
        return y * x

    ours, theirs = torch.arange(4.0), torch.arange(4.0)
    with our_warnings() as warned:
        torch.testing.assert_close((compiled(function)(ours), ours), (function(theirs), theirs))
    assert len(warned) == 1 and "tvmops_tests.double_" in str(warned[0].message)


def test_graph_breaks():
    def function(x):
        y = x * 2
        return y + 1 if y.sum() > 0 else y - 1

    fast = compiled(function)
    for x in torch.ones(3), -torch.ones(3):
        with our_warnings() as warned, launches() as plans:
            torch.testing.assert_close(fast(x), function(x))
        assert len(plans) == 2 and not warned


def test_the_branches_of_cond_are_compiled():
    fast = compiled(lambda x: torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,)), fullgraph=True)
    for x, op in (torch.ones(3), "sin"), (-torch.ones(3), "cos"):
        with our_warnings() as warned, launches() as plans:
            torch.testing.assert_close(fast(x), getattr(x, op)())
        assert len(plans) == 1 and not warned


def test_a_while_loop_around_a_cond_is_one_plan():
    def function(x):
        def step(count, x):
            return count + 1, torch.cond(x[0, 0] > 4, lambda x: x / 2, lambda x: x * x.flip(0) / 200, (x,))

        return torch.while_loop(lambda _, x: x.sum() > 1, step, (torch.tensor(0), x))

    fast = compiled(function, fullgraph=True)
    for x in torch.full((9, 9), 100.0), torch.zeros(9, 9):
        with our_warnings() as warned, launches() as plans:
            count, result = fast(x)
        steps = 0
        while x.sum() > 1:
            steps, x = steps + 1, x / 2 if x[0, 0] > 4 else x * x.flip(0) / 200
        torch.testing.assert_close((count.item(), result), (steps, x))
        assert len(plans) == 1 and not warned
