import copy

import numpy as np
import pytest

import tvmops
from tests.modes import MODES, Wrapped
from tvmops import Parameter, ParameterTuple, Tensor, grad, nn, ops, value_and_grad
from tvmops.frontend.tensors import tree

X, Y, W = (np.array(values, np.float32) for values in ([1, 2], [3, 4], [5, 6]))


def values(result):
    return tree.mapped(lambda leaf: leaf.tolist() if isinstance(leaf, Tensor | np.ndarray) else leaf, result)


class Product(nn.Cell):
    def __init__(self):
        super().__init__()
        self.w, self.unused = Parameter(W), Parameter(W)
        self.frozen = Parameter(np.ones(2, np.float32), requires_grad=False)

    def construct(self, x, y):
        return x * y * self.w * self.frozen


DX, DY, DW, ZERO = Y * W, X * W, X * Y, 0 * X


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda net: grad(net), DX),
        (lambda net: grad(net, (0,)), DX),
        (lambda net: grad(net, (1, 0)), (DY, DX)),
        (lambda net: grad(net, None, net.w), DW),
        (lambda net: grad(net, None, [net.w, net.unused, net.frozen]), (DW, ZERO, ZERO)),
        (lambda net: grad(net, 0, [net.w]), (DX, (DW,))),
        (lambda net: grad(net, 0, [net.w], return_ids=True), ((0, DX), (("w", DW),))),
        (lambda net: value_and_grad(net, 1), (X * Y * W, DY)),
        (lambda net: ops.GradOperation()(net), DX),
        (lambda net: ops.GradOperation(get_all=True)(net), (DX, DY)),
        (lambda net: ops.GradOperation(get_by_list=True)(net, ParameterTuple([net.w])), (DW,)),
        (lambda net: ops.GradOperation("old name", get_all=True)(net), (DX, DY)),
        (lambda net: ops.GradOperation(get_by_list=True)(net), (DW, ZERO)),
        (lambda net: ops.GradOperation(True, True)(net, [net.w]), ((DX, DY), (DW,))),
    ],
)
def test_the_structure_of_results(mode, make, expected):
    function = make(Product())
    for call in (function, function, function, function, Wrapped(function)):
        assert values(call(Tensor(X), Tensor(Y))) == values(expected)


def test_sens_comes_last_or_by_name(mode):
    x, y = Tensor(X), Tensor(Y)
    function = ops.GradOperation(sens_param=True)(Product())
    assert values((function(x, y, y), function(x, y, sens=y), function(x, y, 2.0))) == values((DX * Y, DX * Y, DX * 2))
    with pytest.raises(ValueError, match=r"`sens` has shape \(3,\). Pass a tensor of shape \(2,\)"):
        function(x, y, Tensor([1.0, 2, 3]))


def test_several_results_are_summed_unless_they_are_aux(mode):
    several = lambda x, y: (x * y, x + y, "note")  # noqa: E731
    x, y = Tensor(X), Tensor(Y)
    assert values(grad(several)(x, y)) == values(Y + 1)
    assert values(grad(several, has_aux=True)(x, y)) == values((Y, (X + Y, "note")))
    assert values(value_and_grad(several, has_aux=True)(x, y)) == values(((X * Y, X + Y, "note"), Y))


def test_get_grad():
    net = Product()
    found = grad(net, (0, 1), net.trainable_params(), return_ids=True)(Tensor(X), Tensor(Y))
    assert values((tvmops.get_grad(found, 1), tvmops.get_grad(found, net.w))) == values((DY, DW))
    with pytest.raises(RuntimeError, match="no gradient for 'frozen'"):
        tvmops.get_grad(found, net.frozen)


def test_each_argument_is_its_own_source(mode):
    x = Tensor(X)
    assert values(grad(lambda a, b: a * a * b * x, (0, 1))(x, x)) == values((2 * X**3, X**3))
    assert values(grad(lambda pair: pair[0] * pair[1])((x, Tensor(Y)))) == values((Y, X))
    assert values(ops.GradOperation(get_all=True)(lambda k, a: a * k)(2.0, x)) == ([2, 2],)


def test_integers_carry_only_their_own_gradient(mode):
    assert values(grad(lambda a: a * a)(Tensor([1, 2]))) == [2, 4]
    assert values(grad(lambda a: a * a.astype(tvmops.int32))(Tensor(X))) == values(X)


def test_stop_gradient(mode):
    assert values(grad(lambda x: x * ops.stop_gradient((x, 3))[0])(Tensor(X))) == values(X)


def test_higher_orders(mode):
    third = grad(grad(grad(lambda x: x * x * x * x)))
    assert values(third(Tensor(X))) == values(24 * X)
    inner_is_independent = grad(lambda x: x * grad(lambda y: x + y)(x))
    assert values(inner_is_independent(Tensor(X))) == [1, 1]
    net = Product()
    assert values(grad(grad(net), None, net.w)(Tensor(X), Tensor(Y))) == values(Y)


def test_control_flow_on_values(mode):
    w = Parameter(np.float32(2))

    def grown(x):
        while x < 20:
            x = x * w
        return x if x > 30 else -x

    function = grad(grown, 0, w)
    for start, expected in [(3.0, (-8, -36)), (8.0, (4, 32)), (3.0, (-8, -36))]:
        assert values(function(Tensor(start))) == expected


def test_a_long_chain_needs_no_recursion(graph_mode):
    def chain(x):
        for _ in range(1500):
            x = x.reshape(-1, 1).reshape(-1)
        return x * x

    assert values(grad(chain)(Tensor(X))) == values(2 * X)


def test_assignments_within_the_function_happen_once(mode):
    count, x = Parameter(np.float32(0)), Tensor(X)

    def counting(x):
        ops.assign_add(count, 1)
        ops.assign(x, x * 2)
        return x * count

    function = grad(counting)
    assert [values(function(x))[0] for _ in range(5)] == [2, 4, 6, 8, 10]
    assert values(x) == values(X * 32)


def test_a_parameter_that_is_assigned_stays_a_source(mode):
    w = Parameter(W)

    def overwriting(x):
        before = w * 10
        ops.assign(w, x * 2)
        return before + w * x

    assert values(grad(overwriting, 0, w)(Tensor(X))) == values((2 * X, 10 + X))


def test_unfused_mode_keeps_backward_ops_apart():
    function = grad(lambda x: ops.tanh(ops.exp(x)))
    tvmops.set_context(**MODES["unfused"])
    kernels = tvmops.explain(function, Tensor(X)).kernels
    assert [kernel.ops[-1] for kernel in kernels] == ["exp", "tanh", "tanhGrad", "expGrad"]
    tvmops.set_context(**MODES["fused"])
    assert len(tvmops.explain(function, Tensor(X)).kernels) == 1


class Custom(Product):
    def construct(self, x, y):
        return x * self.w, x + y

    def bprop(self, x, y, out, dout):
        return dout[0] * 10 + dout[1], out[1]


def test_a_cells_own_bprop(mode):
    net, x, y = Custom(), Tensor(X), Tensor(Y)
    assert values(grad(net, (0, 1), net.w)(x, y)) == values(((ZERO + 11, X + Y), ZERO))
    assert values(grad(lambda x: net(x * 2, y)[0] * 3)(x)) == [60, 60]


def test_bprop_for_weights(mode):
    class WithWeights(Product):
        def bprop(self, x, y, out, dout):
            return (dout, None), {self.w: dout * 3}

    net = WithWeights()
    net.internal_params = (net.w,)
    assert values(grad(net, (0, 1), net.w)(Tensor(X), Tensor(Y))) == (([1, 1], [0, 0]), [3, 3])


def test_bprop_with_too_few_gradients():
    net = Product()
    net.bprop = lambda x, y, out, dout: dout
    with pytest.raises(TypeError, match=r"Product\.bprop: it returned 1 gradients for 2 arguments"):
        grad(net)(Tensor(X), Tensor(Y))


@pytest.mark.parametrize(
    ("call", "error", "match"),
    [
        (lambda: grad(3), TypeError, "`fn` is a int"),
        (lambda: grad(ops.exp, None), ValueError, "both None"),
        (lambda: grad(ops.exp, -1), ValueError, "Count from 0"),
        (lambda: grad(ops.exp, [0]), TypeError, "a tuple of ints"),
        (lambda: grad(ops.exp, 0, [Tensor(X)]), TypeError, "not a Parameter"),
        (lambda: grad(ops.exp, 1)(Tensor(X)), ValueError, "there are 1 positional"),
        (lambda: grad(ops.exp, has_aux=True)(Tensor(X)), ValueError, "has one result"),
        (lambda: ops.GradOperation(1), TypeError, "`get_all` is 1"),
    ],
)
def test_errors(call, error, match):
    with pytest.raises(error, match=match):
        call()


def test_a_copied_gradient_follows_its_own_weights():
    class Outer(nn.Cell):
        def __init__(self):
            super().__init__()
            self.net, self.grad = Product(), ops.GradOperation()

        def construct(self, x):
            return self.grad(self.net)(x, x)

    outer = Outer()
    outer(Tensor(X))
    twin = copy.deepcopy(outer)
    twin.net.w.set_data(1)
    assert values((outer(Tensor(X)), twin(Tensor(X)))) == values((X * W, X))


class Sevenfold(Wrapped):
    def bprop(self, x, out, dout):
        return (tree.leaves(dout)[-1] * 7,)


@pytest.mark.parametrize("given", [tvmops.int32, tvmops.uint8, tvmops.float32])
@pytest.mark.parametrize("returned", [tvmops.int32, tvmops.int64, tvmops.float32])
def test_bprop_serves_any_dtypes(given, returned, mode):
    def triple(n):
        return (n * 3).astype(returned)

    own = tvmops.custom_op(triple, gradient=lambda n, out, dout: dout * 7)
    second = Sevenfold(lambda n: (n > 0, triple(n)))
    for function in (Sevenfold(triple), own, lambda n: second(n)[1].float()):
        slopes = grad(function)(Tensor([1, 2], given))
        assert slopes.tolist() == [7, 7] and slopes.dtype is given
