import copy

import numpy as np
import pytest

import tvmops
from tests.modes import MODES
from tvmops import Parameter, Tensor, nn, ops

GRADIENTS = np.array([[0.3, -0.1], [-0.2, 0.4], [0.1, 0.5]], np.float32)
DECAY = {"weight_decay": 0.1, "loss_scale": 2.0}
# What MindSpore 2.10 makes of [1, -2] and [0.5] in three steps with those gradients.
MINDSPORE = [
    ("SGD", {}, [0.98, -2.08, 0.48]),
    ("SGD", {"momentum": 0.9, "dampening": 0.1, **DECAY}, [0.919603, -1.937602, 0.445991]),
    ("SGD", {"momentum": 0.9, "nesterov": True}, [0.932030, -2.169009, 0.432029]),
    ("SGD", {"learning_rate": nn.WarmUpLR(0.1, 4)}, [1, -2.035, 0.5]),
    ("Momentum", {"learning_rate": 0.1, "momentum": 0.9, **DECAY}, [0.918197, -1.938197, 0.446007]),
    ("Momentum", {"learning_rate": [0.1, 0.2, 0.3], "momentum": 0.9}, [0.9071, -2.2857, 0.4071]),
    ("Adam", {"learning_rate": 0.1}, [0.857697, -2.032753, 0.357697]),
    ("Adam", {"learning_rate": 0.1, "use_nesterov": True, **DECAY}, [0.668010, -1.754137, 0.230786]),
    ("Adam", {"learning_rate": 0.1, "use_amsgrad": True, "beta2": 0.5}, [0.858436, -2.015140, 0.358436]),
    ("AdamWeightDecay", {"learning_rate": 0.1, "weight_decay": 0.1}, [0.461740, -2.246309, -0.023408]),
    ("FTRL", {"learning_rate": 0.1}, [0.226989, -0.209241, 0.089727]),
    ("RMSProp", {}, [0.978974, -2.090462, 0.478974]),
    ("RMSProp", {"momentum": 0.5, "centered": True, "epsilon": 0.01, **DECAY}, [0.937782, -1.960957, 0.460688]),
    ("Adagrad", {"learning_rate": 0.1, **DECAY}, [0.905894, -1.953290, 0.436550]),
    ("Adadelta", DECAY, [0.994429, -1.997795, 0.495855]),
    ("AdaMax", {"learning_rate": 0.1, **DECAY}, [0.806037, -1.835617, 0.332369]),
]


def weights():
    return Parameter(np.float32([1, -2]), "w"), Parameter(np.float32([0.5]), "b")


def trained(optimizer):
    for gradient in GRADIENTS:
        optimizer((Tensor(gradient), Tensor(gradient[:1])))
    return np.concatenate([parameter.asnumpy() for parameter in optimizer.parameters])


@pytest.mark.parametrize(("name", "settings", "expected"), MINDSPORE)
def test_matches_mindspore(mode, name, settings, expected):
    np.testing.assert_allclose(trained(getattr(nn, name)(weights(), **settings)), expected, atol=3e-6)


def test_nesterov_momentum_is_that_of_sgd():
    np.testing.assert_allclose(trained(nn.Momentum(weights(), 0.1, 0.9, use_nesterov=True)), MINDSPORE[2][2], atol=3e-6)


def test_lamb(mode):
    expected = []
    for w, gradients in ((np.array([1.0, -2]), GRADIENTS), (np.array([0.5]), GRADIENTS[:, :1])):
        m = v = 0
        for step, g in enumerate(gradients, 1):
            m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
            direction = m / (1 - 0.9**step) / np.sqrt(v / (1 - 0.999**step)) + 0.1 * w
            w = w - 0.1 * min(np.linalg.norm(w) / np.linalg.norm(direction), 10) * direction
        expected += list(w)
    np.testing.assert_allclose(trained(nn.Lamb(weights(), 0.1, eps=1e-12, weight_decay=0.1)), expected, atol=1e-5)


def test_adam_on_half_precision_weights(mode):
    weight = Parameter(np.ones(3, np.float16), "w")
    optimizer = nn.Adam([weight], 0.01)
    for _ in range(5):
        optimizer((Tensor(np.float16([0, 1e-3, 1])),))
    np.testing.assert_allclose(weight.asnumpy(), [1, 0.95, 0.95], atol=2e-3)


@pytest.mark.parametrize(
    ("name", "settings", "dtype"),
    [
        ("SGD", {"momentum": 0.9, "loss_scale": 4096.0, "weight_decay": 1e-9}, tvmops.float16),
        ("Momentum", {"learning_rate": 0.1, "momentum": 0.9, "loss_scale": 4096.0}, tvmops.float16),
        ("Adam", {"use_amsgrad": True}, tvmops.bfloat16),
        *((name, {}, tvmops.float16) for name in ("AdamWeightDecay", "AdaMax", "FTRL", "Adagrad", "Adadelta")),
        ("RMSProp", {"centered": True}, tvmops.float16),
        ("Lamb", {"learning_rate": 0.01}, tvmops.float16),
    ],
)
def test_half_precision_weights_get_the_state_of_float32_ones(name, settings, dtype):
    start, gradient = Tensor([1, -2], dtype), Tensor([3e-5, 300], dtype)  # neither square fits float16
    half, full = (getattr(nn, name)([Parameter(x, "w")], **settings) for x in (start, start.float()))
    half((gradient,))
    full((gradient.float(),))
    for ours, wanted in zip(half.get_parameters(), full.get_parameters(), strict=True):
        wanted = wanted.astype(dtype) if ours.name == "w" else wanted
        assert ours.dtype is wanted.dtype
        np.testing.assert_allclose(ours.asnumpy().astype(float), wanted.asnumpy().astype(float), 1e-6)


def test_half_precision_state_in_a_checkpoint_loads_strictly():
    optimizer = nn.Adam([Parameter(np.ones(2, np.float16), "w")])
    entries = {each.name: each.value() for each in optimizer.get_parameters()}
    halves = Tensor(np.float16([0.25, 2]))
    tvmops.load_param_into_net(optimizer, {**entries, "moment1.w": halves, "moment2.w": halves}, strict_load=True)
    assert optimizer.moment2[0].dtype is tvmops.float32 and optimizer.moment2[0].asnumpy().tolist() == [0.25, 2]
    with pytest.raises(ValueError, match="'beta1_power' is Float32 in the network and Float16"):
        tvmops.load_param_into_net(optimizer, {**entries, "beta1_power": halves[0]}, strict_load=True)


def test_state_has_mindspores_names():
    names = {parameter.name for parameter in nn.Adam(weights()[:1]).get_parameters()}
    assert names == {"global_step", "learning_rate", "w", "beta1_power", "beta2_power", "moment1.w", "moment2.w"}


def test_groups(mode):
    (w, b), matrix = weights(), Parameter(np.zeros((1, 2), np.float32), "matrix")
    groups = [
        {"params": [w], "lr": [0.3, 0.2], "weight_decay": 0.1},
        {"params": [b, matrix], "grad_centralization": True},
        {"order_params": [b, w, matrix]},
    ]
    optimizer = nn.SGD(groups, 0.1)
    for _ in range(3):  # the last rate of a list holds
        optimizer((Tensor(b), Tensor(w), Tensor([[1.0, 3.0]])))
    np.testing.assert_allclose(w.asnumpy(), np.array([1, -2]) * 0.67 * 0.78**2, rtol=1e-6)
    np.testing.assert_allclose([b.item(), *matrix.tolist()[0]], [0.5 * 0.9**3, 0.3, -0.3], rtol=1e-6)
    assert optimizer.get_lr_parameter(b).name == "learning_rate"
    assert {"learning_rate", "learning_rate_group_0"} <= optimizer.parameters_dict().keys()


def test_the_rate_can_be_assigned(mode):
    optimizer = nn.SGD(weights(), 0.1)
    first = trained(optimizer)
    ops.assign(optimizer.learning_rate, 0.0)
    np.testing.assert_array_equal(trained(optimizer), first)


def test_weight_decay_may_follow_a_schedule(mode):
    optimizer = nn.SGD(weights(), 1.0, weight_decay=nn.WarmUpLR(0.5, 2), loss_scale=4.0)
    for _ in range(3):
        optimizer((Tensor([0.0, 0.0]), Tensor([0.0])))
    assert optimizer.parameters[0].tolist() == [0.375, -0.75]


update = ops.MultitypeFuncGraph("update")


@update.register("Number", "Tensor", "Tensor", "RowTensor", "Tensor")
def _update_rows(*args):
    raise AssertionError


@update.register("Number", "Tensor", "Tensor", "Tensor", "Tensor")
def _update(momentum, rate, weight, gradient, velocity):
    return ops.depend(True, ops.ApplyMomentum()(weight, velocity, rate, gradient, momentum))


class OwnMomentum(nn.Optimizer):
    @nn.optim.optimizer.opt_init_args_register
    def __init__(self, params):
        super().__init__(0.1, params, **DECAY)
        self.velocities = self.parameters.clone(prefix="velocity", init="zeros")

    def construct(self, gradients):
        if not self.is_dynamic_lr_or_weight_decay():
            self.assignadd(self.global_step, self.global_step_increase_tensor)
        gradients = self.scale_grad(self.decay_weight(gradients))
        return self.map_reverse(ops.partial(update, 0.9, self.get_lr()), self.parameters, gradients, self.velocities)


def test_a_users_optimizer(mode):
    optimizer = OwnMomentum(weights())
    np.testing.assert_allclose(trained(optimizer), MINDSPORE[4][2], atol=3e-6)
    assert optimizer.global_step.item() == 3


def test_maps():
    add, seen = (lambda a, b: a + b), []
    assert ops.HyperMap()(add, [1, (2, 3)], [1, (2, 3)]) == (2, (4, 6))
    assert ops.HyperMap(add)(1, 2) == 3
    assert ops.Map()(add, [1, (2,)], [1, (3,)]) == (2, (2, 3))
    assert ops.Map(lambda x: seen.append(x) or x, reverse=True)((1, 2)) == (1, 2) and seen == [2, 1]
    assert ops.Partial()(add, 1)(2) == ops.constexpr(add)(1, 2) == ops.constexpr(get_instance=False)(add)()(1, 2) == 3
    with pytest.raises(ValueError, match=r"HyperMap: got lengths \(1, 2\)"):
        ops.HyperMap()(add, [1], [1, 2])
    with pytest.raises(ValueError, match=r"update: no definition takes \(str\)"):
        update("text")


@pytest.mark.parametrize(
    ("schedule", "expected"),  # at steps 0, 3 and 7, from MindSpore 2.10
    [
        (nn.ExponentialDecayLR(0.1, 0.9, 4), [0.1, 0.092402, 0.083161]),
        (nn.NaturalExpDecayLR(0.1, 0.9, 2, True), [0.1, 0.016529, 0.000451]),
        (nn.InverseDecayLR(0.1, 0.9, 4), [0.1, 0.059701, 0.038834]),
        (nn.CosineDecayLR(0.01, 0.1, 4), [0.1, 0.023180, 0.01]),
        (nn.PolynomialDecayLR(0.1, 0.01, 4, 0.5), [0.1, 0.055, 0.01]),
        (nn.PolynomialDecayLR(0.1, 0.01, 4, 0.5, True), [0.1, 0.055, 0.041819]),
        (nn.WarmUpLR(0.1, 4), [0, 0.075, 0.1]),
    ],
)
def test_schedule_cells(schedule, expected):
    np.testing.assert_allclose([schedule(Tensor(step, tvmops.int32)).item() for step in (0, 3, 7)], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("rates", "expected"),  # from MindSpore 2.10
    [
        (nn.piecewise_constant_lr([2, 5], [0.1, 0.05]), [0.1, 0.1, 0.05, 0.05, 0.05]),
        (nn.exponential_decay_lr(0.1, 0.9, 6, 2, 2), np.repeat([0.1, 0.094868, 0.09], 2)),
        (nn.natural_exp_decay_lr(0.1, 0.9, 8, 2, 2, True), np.repeat([0.1, 0.016529], 4)),
        (nn.inverse_decay_lr(0.1, 0.5, 6, 1, 2, True), np.repeat([0.1, 0.066666, 0.05], 2)),
        (nn.cosine_decay_lr(0.01, 0.1, 8, 2, 2), np.repeat([0.1, 0.055, 0.01, 0.01], 2)),
        (nn.polynomial_decay_lr(0.1, 0.01, 6, 1, 3, 0.5, True), [0.1, 0.083484, 0.061961, 0.01, 0.061961, 0.046742]),
        (nn.warmup_lr(0.1, 8, 2, 2), np.repeat([0, 0.05, 0.1, 0.1], 2)),
    ],
)
def test_schedule_lists(rates, expected):
    np.testing.assert_allclose(rates, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("call", "error", "match"),
    [
        (lambda: nn.SGD([], 0.1), ValueError, "SGD: `params` is empty"),
        (lambda: nn.SGD([Tensor(1.0)]), TypeError, "Pass Parameters only"),
        (lambda: nn.SGD(weights()[:1] * 2), ValueError, "w comes twice"),
        (lambda: nn.SGD([{"params": weights(), "rate": 1}]), KeyError, "rate"),
        (lambda: nn.SGD(weights(), -1.0), ValueError, r"`learning_rate` is -1\.0"),
        (lambda: nn.SGD(weights(), nesterov=True), ValueError, "For Nesterov"),
        (lambda: nn.Adam(weights(), beta1=1.5), ValueError, r"Adam: `beta1` is 1\.5"),
        (lambda: nn.Adam(weights(), eps="small"), TypeError, "`eps` is 'small'"),
        (lambda: nn.Adam(weights())((Tensor([1.0]),)), ValueError, "1 gradients for 2 Parameters"),
        (lambda: nn.Adam(weights())((Tensor([1.0]),) * 2), ValueError, r"w has shape \(2,\) and its gradient \(1,\)"),
        (lambda: nn.WarmUpLR(0.1, 0), ValueError, "`warmup_steps` is 0"),
        (lambda: nn.cosine_decay_lr(0.2, 0.1, 4, 2, 2), ValueError, "Make the second larger"),
    ],
)
def test_errors(call, error, match):
    with pytest.raises(error, match=match):
        call()


def test_one_adam_update_is_one_kernel():
    tensors = [Tensor(np.ones((300, 400), np.float32)) for _ in range(4)]
    scalars = [Tensor(value) for value in (0.9, 0.99, 0.1, 0.9, 0.99, 1e-8)]
    for settings in MODES.values():
        tvmops.set_context(**settings)
        assert len(tvmops.explain(ops.Adam(), *tensors[:3], *scalars, tensors[3]).kernels) == 1


def test_an_optimizer_adds_one_kernel_for_its_step_count_and_one_for_its_powers(graph_mode):
    gradients = tuple(Tensor(np.ones(size, np.float32)) for size in (100, 200, 300))
    optimizer = nn.Adam([Parameter(gradient) for gradient in gradients])
    assert len(tvmops.explain(optimizer, gradients).kernels) == len(gradients) + 2


def regression(**options):
    net = nn.Dense(2, 1, weight_init="zeros", bias_init="zeros")
    with_loss = nn.WithLossCell(net, lambda y, target: ((y - target) * (y - target)).mean())
    return nn.TrainOneStepCell(with_loss, nn.SGD(net.trainable_params(), [0.5] * 3 + [0.25]), **options)


X, TARGET = GRADIENTS, np.float32([[1], [2], [-1]])


def test_a_training_step(mode, monkeypatch):
    step, w, inputs = regression(), np.zeros((3, 1)), np.hstack([X, np.ones((3, 1))])
    for number in range(8):
        if number == 3:  # from here on it is one prepared plan
            monkeypatch.setattr("tvmops.frontend.tracing.trace.plan_for", None)
        error = inputs @ w - TARGET
        assert step(Tensor(X), Tensor(TARGET)).item() == pytest.approx((error**2).mean(), rel=1e-5)
        w -= (0.5 if number < 3 else 0.25) * 2 / 3 * inputs.T @ error


def test_sens_scales_the_gradients_that_are_returned(mode):
    loss, gradients = regression(sens=3.0, return_grad=True)(Tensor(X), Tensor(TARGET))
    assert (loss.item(), gradients["bias"].item()) == pytest.approx((2, -4))


def test_a_copied_step_trains_its_own_weights(mode):
    step, batch = regression(), (Tensor(X), Tensor(TARGET))
    for _ in range(4):
        step(*batch)
    twin = copy.deepcopy(step)
    assert [twin(*batch).item() for _ in range(4)] == [step(*batch).item() for _ in range(4)]


# What MindSpore 2.10 makes of a matrix in three steps.
@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda w: nn.ASGD(w, t0=1.0, lambd=0.1), [0.8328766, 1.7437345, -3.1073658, 0.5246438]),
        (nn.Rprop, [0.636, 2.05, -3.22, 0.45]),
        (nn.ProximalAdagrad, [0.9980884, 1.9994537, -3.0010257, 0.5007775]),
        (nn.AdaFactor, [0.9959201, 1.9996258, -3.0056806, 0.5011463]),
    ],
)
def test_further_optimisers_match_mindspore(graph_mode, make, expected):
    optimizer = make([weight := Parameter(np.float32([[1, 2], [-3, 0.5]]), "w")])
    for gradient in [[0.5, -1], [2, 0.1]], [[0.2, 1], [1, -0.3]], [[0.7, 2], [-1, -0.2]]:
        optimizer((Tensor(gradient),))
    np.testing.assert_allclose(weight.asnumpy().ravel(), expected, atol=3e-6)


def test_lazy_adam_is_adam_for_dense_gradients():
    np.testing.assert_allclose(trained(nn.LazyAdam(weights(), 0.1)), MINDSPORE[6][2], atol=3e-6)


def test_lars_scales_a_gradient_to_its_weight():
    optimizer = nn.LARS(nn.SGD([weight := Parameter(np.float32([3, 4]), "w")], 1.0), 0.0, 0.1)
    optimizer((Tensor([0.0, 20.0]),))
    np.testing.assert_allclose(weight, [3, 3.5])
