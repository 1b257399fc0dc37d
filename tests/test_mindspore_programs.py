"""The idioms and spellings of programs written for MindSpore's releases so far."""

import numpy as np
import pytest

import tvmops as ms
from tests.modes import MODES, Wrapped
from tvmops import Parameter, Tensor, nn, ops
from tvmops.ops import composite as C
from tvmops.ops import functional as F

GRID = np.array([[1, 5, 2], [7, 3, 4]], np.float32)


@pytest.fixture(params=MODES)
def mode(request):
    ms.set_context(**MODES[request.param])


def test_a_handwritten_optimiser(mode):
    step = C.MultitypeFuncGraph("step")

    @step.register("Tensor", "Tensor", "Tensor", "Tensor", "Bool")
    def _(rate, weight, average, gradient, decays):
        rest = ops.Cast()(F.tuple_to_array((1.0,)), ms.float32) - 0.75
        new = average * 0.75 + rest * (gradient + weight if decays else gradient)
        return F.depend(F.depend(True, F.assign(average, new)), F.assign(weight, weight - rate * new))

    class Smoothed(nn.Optimizer):
        def __init__(self, weights):
            super().__init__(0.5, weights, weight_decay=1.0)
            self.averages = self.parameters.clone(prefix="average", init="zeros")

        def construct(self, gradients):
            assert self.exec_weight_decay and not self.use_parallel
            each = F.partial(step, self.get_lr())
            return self.map_reverse(each, self.parameters, self.averages, gradients, self.decay_flags)

    weight = Parameter(GRID, "weight")
    assert Smoothed([weight])((Tensor(GRID),)) == (True,)
    np.testing.assert_array_equal(weight.asnumpy(), GRID * 0.75)


def test_older_ways_to_a_parameters_values():
    weight = Parameter(GRID, "weight", True, False)
    weight.default_input = Tensor(GRID + 1)
    assert weight.default_input.tolist() == (GRID + 1).tolist()
    weight.data = Tensor(GRID + 2)
    assert weight.tolist() == (GRID + 2).tolist()
    assert weight.set_parameter_data(3).sum() == 18
    assert weight.assign_value(Tensor(GRID)).tolist() == GRID.tolist()


def test_inputs_are_declared_and_passed_by_name_in_any_order(mode):
    class Scaled(nn.Cell):
        def construct(self, x, scale):
            return x * scale

    net = Scaled()
    net.set_inputs(scale=Tensor(1.0), x=Tensor(shape=[None, 3], dtype=ms.float32))
    assert net(scale=Tensor(2.0), x=Tensor(GRID)).tolist() == (GRID * 2).tolist()
    with pytest.raises(ValueError, match="input 0"):
        net(Tensor(GRID.T), Tensor(2.0))
    with pytest.raises(TypeError, match=r"set_inputs: .*'scale'"):
        net.set_inputs(x=Tensor(GRID))


def test_hints_change_nothing(mode):
    @ms.jit_class
    class Settings:
        factor = 2

    class Net(nn.Cell):
        @ms.lazy_inline
        def __init__(self):
            super().__init__()
            self.settings = Settings()

        def construct(self, pair):
            return (pair[0] + pair[1]) * self.settings.factor

    net = Net().set_jit_config(ms.JitConfig(jit_level="O1"))
    ms.set_context(reserve_class_name_in_scope=False, variable_memory_max_size="1GB")
    ms.set_device("CPU")
    assert [net(ms.mutable((ms.tensor(n), ms.tensor(1)))).item() for n in (1, 2)] == [4, 6]


def test_questions_about_values():
    x = ms.from_numpy(GRID)
    assert [ops.is_tensor(x), ms.is_tensor(GRID), ops.isconstant(x), ops.isconstant((1,))] == [True, False, False, True]
    assert ops.is_floating_point(x) and not ops.is_floating_point(x.type_as(Tensor(1)))
    assert (ops.make_tuple(1, 2), ops.tuple_len((4, 5)), ops.shape_mul(x.shape)) == ((1, 2), 2, 6)
    assert repr(ops.scalar_cast(2.5, ms.int64)) == "2"


@pytest.mark.parametrize("show", [ops.Print(), ops.print_], ids=["primitive", "function"])
def test_print_shows_each_calls_values(show, mode, capsys):
    net = Wrapped(lambda x: show("twice", x * 2))
    net(Tensor(1))
    net(Tensor(2))
    assert capsys.readouterr().out == "".join(f"twice\nTensor(shape=[], dtype=Int64, value= {n})\n" for n in (2, 4))


def test_overwriting_in_place(mode):
    def overwritten(x):
        return x.copy().zero_(), x.copy().fill_(2.5), x.copy().copy_(Tensor([1.0, 2.0, 3.0]))

    zeros, filled, copied = Wrapped(overwritten)(Tensor(GRID, ms.int32))
    assert (zeros.tolist(), filled.tolist(), copied.tolist()) == ([[0] * 3] * 2, [[2] * 3] * 2, [[1, 2, 3]] * 2)


def test_functions_as_mindspore_1_defined_them():
    x = Tensor(GRID)
    deviation, mean = ops.std(x, axis=1, unbiased=True, keep_dims=False)
    np.testing.assert_allclose([deviation, mean], [GRID.std(1, ddof=1), GRID.mean(1)], 1e-6)
    np.testing.assert_allclose(x.std(1, unbiased=True), GRID.std(1, ddof=1), 1e-6)
    index = ops.argmax(x, output_type=ms.int32)
    assert (index.tolist(), index.dtype) == ([1, 0], ms.int32)
    assert ops.avg_pool2d(x[None, None], kernel_size=2, strides=1, pad_mode="VALID").tolist() == [[[[4, 3.5]]]]


@pytest.mark.parametrize(
    "name", ["all", "any", "sum", "prod", "mean", "std", "max", "min", "argmax", "cumsum", "round"]
)
def test_numpy_functions_take_a_tensor(name):
    function = getattr(np, name)
    np.testing.assert_allclose(function(Tensor(GRID)), function(GRID), 1e-6)


def test_other_spellings_of_keywords():
    x = Tensor(GRID)
    assert x.remainder(divisor=2).tolist() == (GRID % 2).tolist()
    assert ops.floor_div(x=x, y=2).tolist() == (GRID // 2).tolist()
    assert x[0].expand_as(x=x).tolist() == [[1, 5, 2]] * 2
    assert ops.relu(-x, inplace=False).max(out=None, dtype=None) == 0
    assert ms.jit(function=ops.neg)(x).tolist() == (-GRID).tolist()
    assert x.data.select(1, -1).tolist() == [2, 4]
    with pytest.raises(TypeError, match="unexpected keyword argument 'out'"):
        x.sum(out=x)


def test_older_names_of_attributes():
    assert ops.MaxPool(ksize=2, strides=1, padding="VALID")(Tensor(GRID[None, None])).tolist() == [[[[7, 5]]]]
    places = ops.SearchSorted(out_int32=True)(Tensor([1, 3]), Tensor([2]))
    assert (places.tolist(), places.dtype) == ([1], ms.int32)


@pytest.mark.parametrize(
    "kind, attributes",
    [
        (ops.BiasAdd, {"data_format": "CHWN"}),
        (ops.NLLLoss, {"reduction": "average"}),
        (ops.Pad, {"paddings": ((0, -1),)}),
        (ops.Split, {"output_num": 0}),
    ],
)
def test_a_wrong_attribute_is_refused_at_once(kind, attributes):
    with pytest.raises(ValueError, match=f"{kind.__name__}: `{next(iter(attributes))}` is"):
        kind(**attributes)


def test_dtypes_named_like_pythons_types():
    assert (ms.bool, ms.int, ms.long, ms.float) == (ms.bool_, ms.int32, ms.int64, ms.float32)
    assert not {"bool", "int", "float"} & {*ms.__all__, *ms.dtype.__all__}
    kind_of = C.MultitypeFuncGraph("kind_of")
    kind_of.register("Number")(lambda x: "number")
    kind_of.register(ms.tensor_type)(lambda x: "tensor")
    assert kind_of(Tensor(1)) == "tensor"


def test_a_dynamic_shape_ignores_its_initializer():
    assert Tensor(shape=[3, None], dtype=ms.float32, init=ms.common.initializer.One()).shape == (3, -1)


def test_addcdiv_truncates_integers():
    result = ops.Addcdiv()(Tensor([1, 1]), Tensor([7, -7]), Tensor([2, 2]), Tensor([3]))
    assert (result.tolist(), result.dtype) == ([11, -9], ms.int64)


@pytest.mark.parametrize("name, rank", [("AdaptiveAvgPool2DGrad", 2), ("AdaptiveAvgPool3DGrad", 3)])
def test_adaptive_gradients_take_the_input_or_its_shape(name, rank, mode):
    net = Wrapped(getattr(ops.operations._grad_ops, name)())
    x, dy = ops.ones((1, *[4] * rank)), ops.ones((1, *[2] * rank))
    for result in net(x, dy), net(dy, x.shape), net(dy, Tensor(x.shape)):
        np.testing.assert_array_equal(result, np.full(x.shape, 0.5**rank))


def test_softmax_in_another_dtype():
    result = Tensor([3, 3]).softmax(0, dtype=ms.float16)
    assert (result.tolist(), result.dtype) == ([0.5, 0.5], ms.float16)


def test_baddbmm_takes_plain_matrices():
    assert ops.baddbmm(Tensor(1.0), Tensor(GRID), Tensor(GRID.T)).tolist() == (1 + GRID @ GRID.T).tolist()


def test_the_loss_of_early_releases():
    loss = nn.SoftmaxCrossEntropyWithLogits(is_grad=False, sparse=True)
    np.testing.assert_allclose(loss(ops.zeros((1, 4)), Tensor([2])), [np.log(4)], 1e-6)


@pytest.mark.parametrize("dtype", [ms.int8, ms.int64])
def test_ops_that_also_take_integers(dtype):
    weight, steps = Parameter(Tensor([5, -1], dtype)), Tensor([2, -3], dtype)
    results = [
        ops.ApplyGradientDescent()(weight, Tensor(2, dtype), steps),
        ops.operations._grad_ops.RsqrtGrad()(Tensor([1, 2], dtype), steps),
        ops.AdaptiveAvgPool3D((1, 1, 2))(Tensor([[[[1, 4, -2, -3]]]], dtype)).ravel(),
    ]
    assert [result.tolist() for result in (weight, *results)] == [[1, 5], [1, 5], [-1, 8], [2, -2]]
    assert {result.dtype for result in results} == {dtype}


def test_gradient_descent_on_integers_is_exact():
    assert ops.ApplyGradientDescent()(Parameter(Tensor([2**60 + 3])), 2, Tensor([1])).item() == 2**60 + 1


@pytest.mark.parametrize("kind, corner", [(nn.MaxPool3d, 8), (nn.AvgPool3d, 1)])
def test_3d_pooling_without_a_pad_mode(kind, corner):
    x = ops.full((1, 1, 2, 2, 2), 8.0)
    for layer in kind(2, 2, 1), kind(kernel_size=2, stride=2, padding=1):
        np.testing.assert_array_equal(layer(x), np.full(x.shape, corner))
    with pytest.raises(ValueError, match="padding is 1 while pad_mode is 'valid'"):
        kind(2, 2, "valid", 1)
