"""Every name of `mint` against torch's of that name."""

import inspect
import operator

import numpy as np
import pytest

import tvmops
from tvmops import Parameter, Tensor, mint
from tvmops.frontend.tensors import tree

torch = pytest.importorskip("torch")
random = np.random.default_rng(0)


def uniform(*shape, low=-1.0):
    return random.uniform(low, 0.9, shape).astype("float32")


X, Y, SIGNED = uniform(4, 4, low=0.1), uniform(4, 4, low=0.1), uniform(4, 4) * 4
V, CUBE, N, M = X[0], uniform(2, 4, 4), *random.integers(0, 4, (2, 4, 4))
LINES, IMAGES, VOLUMES = uniform(2, 4, 6), uniform(2, 4, 6, 6), uniform(1, 4, 4, 4, 4)
SIGNS, PLACES = np.float32([1, -1, -1, 1]), np.tile([[0, 3], [9, 14]], (2, 4, 1, 1))

# For each module: the names, their arguments, and perhaps keywords.
FUNCTIONS = {
    "": [
        (
            """abs acos amax amin arccos arcsin arcsinh arctan arctanh argmax argmin argsort asin asinh atan atanh ceil
            clone cos cosh diag diff erf erfc erfinv exp exp2 expm1 flatten floor frac histc inverse isfinite isinf
            isnan isneginf log log10 log1p log2 max mean median min nan_to_num nansum neg negative norm ones_like prod
            ravel real reciprocal round rsqrt sigmoid sign sin sinc sinh sort sqrt square squeeze std std_mean sum t tan
            tanh trace tril triu trunc unbind var var_mean zeros_like""",
            [X],
        ),
        ("acosh arccosh", [X + 1]),
        ("all any count_nonzero logical_not nonzero bitwise_not unique unique_consecutive sum prod", [N]),
        ("bincount", [N[0]]),
        (
            """add allclose arctan2 atan2 cdist div divide eq float_power floor_divide fmod ge greater greater_equal gt
            isclose le less less_equal logaddexp logaddexp2 lt matmul maximum minimum mm mul ne not_equal polar pow
            remainder sub xlogy""",
            [X, Y],
        ),
        ("bitwise_and bitwise_or bitwise_xor gcd logical_and logical_or logical_xor", [N, M]),
        ("dot vdot outer meshgrid", [V, Y[0]]),
        ("addcdiv addcmul addmm lerp", [X, Y, X.T.copy()]),
        (
            """argmax chunk cummax cummin cumprod cumsum full_like kthvalue logsumexp max median min repeat_interleave
            roll softmax split std topk unsqueeze""",
            [X, 1],
        ),
        ("cat concat dstack hstack stack vstack", [[X, Y]]),
        ("arange eye", [4]),
        ("ones zeros", [(2, 3)]),
        ("full", [(2, 3), 1.5]),
        ("flip permute", [X, (1, 0)]),
        ("reshape tile", [X, (2, 8)]),
        ("broadcast_to", [V, (3, 4)]),
        ("swapaxes transpose select", [CUBE, 2, 1]),
        ("narrow", [X, 1, 1, 2]),
        ("addbmm baddbmm", [X, CUBE, CUBE]),
        ("addmv", [V, X, V]),
        ("bmm", [CUBE, CUBE]),
        ("mv", [X, V]),
        ("clamp", [X, 0.3, 0.6]),
        ("cross", [X[:, :3], Y[:, :3], 1]),
        ("einsum", ["ij,kj->ik", X, Y]),
        ("imag", [X + 1j * Y]),
        ("index_select", [X, 1, N[0]]),
        ("index_add", [X, 1, N[0], Y]),
        ("gather", [X, 1, N]),
        ("take", [X, N]),
        ("scatter scatter_add", [X, 1, X.argsort(), Y]),
        ("masked_select", [X, Y > 0.5]),
        ("where", [Y > 0.5, X, Y]),
        ("searchsorted", [np.sort(V), X]),
        ("triangular_solve", [X, Y + np.eye(4, dtype="float32")]),
        ("conv2d", [IMAGES, uniform(2, 4, 3, 3)]),
    ],
    "linalg": [("inv matrix_norm norm qr vector_norm", [X])],
    "special": [("erfc exp2 expm1 log1p round sinc", [X]), ("log_softmax", [X, 1])],
    "nn.functional": [
        (
            """elu elu_ gelu glu hardshrink hardsigmoid hardswish hardtanh hardtanh_ leaky_relu logsigmoid mish
            normalize relu relu6 relu_ selu sigmoid silu softplus softshrink tanh""",
            [SIGNED],
        ),
        ("softmax log_softmax", [X, 0]),
        ("threshold threshold_", [SIGNED, 0.5, 7.0]),
        ("dropout dropout2d", [IMAGES, 0.5, False]),
        (
            """binary_cross_entropy binary_cross_entropy_with_logits kl_div l1_loss linear mse_loss smooth_l1_loss
            soft_margin_loss""",
            [X, Y],
        ),
        ("cross_entropy nll_loss", [X, N[0]]),
        ("cosine_embedding_loss", [X, Y, SIGNS]),
        ("adaptive_avg_pool1d adaptive_max_pool1d avg_pool1d group_norm", [LINES, 2]),
        ("adaptive_avg_pool2d adaptive_max_pool2d avg_pool2d interpolate max_pool2d pixel_shuffle unfold", [IMAGES, 2]),
        ("upsample", [IMAGES, 9]),
        ("adaptive_avg_pool3d avg_pool3d", [VOLUMES, 2]),
        ("conv1d", [LINES, uniform(2, 4, 3)], {"padding": "same"}),
        ("conv2d", [IMAGES[0], uniform(2, 2, 3, 3), None, 2, 1, 1, 2]),
        ("conv3d", [VOLUMES, uniform(2, 4, 3, 3, 3)]),
        ("conv_transpose2d", [IMAGES, uniform(4, 2, 3, 3), None, 2, 1, 1]),
        ("batch_norm", [LINES, V, Y[0]]),
        ("layer_norm", [LINES, (6,)]),
        ("embedding", [N, X], {"max_norm": 1.0}),
        ("one_hot", [N]),
        ("fold", [LINES, (3, 4), 2]),
        ("grid_sample", [IMAGES, uniform(2, 3, 3, 2)]),
        ("max_unpool2d", [IMAGES[..., :2, :2], PLACES, 2]),
        ("pad", [IMAGES, (1, 2)]),
        ("prelu", [IMAGES, V]),
    ],
}
# The names, their settings, and their inputs.
LAYERS = [
    (
        """ELU Flatten GELU Hardshrink Hardsigmoid Hardswish Hardtanh Identity LeakyReLU LogSigmoid Mish PReLU ReLU
        ReLU6 SELU SiLU Sigmoid Softshrink Tanh""",
        [],
        [SIGNED],
    ),
    ("LogSoftmax Softmax", [0], [X]),
    ("Threshold", [0.5, 7.0], [SIGNED]),
    ("Dropout Dropout2d", [0.0], [IMAGES]),
    ("BCELoss BCEWithLogitsLoss KLDivLoss L1Loss MSELoss SmoothL1Loss SoftMarginLoss", [], [X, Y]),
    ("CrossEntropyLoss NLLLoss", [], [X, N[0]]),
    ("CosineEmbeddingLoss", [], [X, Y, SIGNS]),
    ("AdaptiveAvgPool1d AdaptiveMaxPool1d AvgPool1d ReflectionPad1d ReplicationPad1d ZeroPad1d", [2], [LINES]),
    (
        """AdaptiveAvgPool2d AdaptiveMaxPool2d AvgPool2d MaxPool2d PixelShuffle ReflectionPad2d ReplicationPad2d Unfold
        Upsample UpsamplingBilinear2d UpsamplingNearest2d ZeroPad2d""",
        [2],
        [IMAGES],
    ),
    ("AdaptiveAvgPool3d AvgPool3d ReflectionPad3d ReplicationPad3d ZeroPad3d", [2], [VOLUMES]),
    ("ConstantPad1d ConstantPad2d ConstantPad3d", [1, 3.0], [VOLUMES]),
    ("BatchNorm1d", [4], [LINES]),
    ("BatchNorm2d", [4], [IMAGES]),
    ("BatchNorm3d LayerNorm", [4], [VOLUMES]),
    ("GroupNorm", [2, 4], [IMAGES]),
    ("Linear", [4, 3], [X]),
    ("Embedding", [4, 3], [N]),
    ("Conv1d", [4, 2, 3, 1, 1, 1, 1, True, "circular"], [LINES]),
    ("Conv2d", [4, 2, 3, 2, 1], [IMAGES]),
    ("Conv3d", [4, 2, 3], [VOLUMES]),
    ("ConvTranspose2d", [4, 2, 3, 2], [IMAGES, (14, 13)]),
    ("Fold", [(3, 4), 2], [LINES]),
    ("MaxUnpool2d", [2], [IMAGES[..., :2, :2], PLACES]),
]
OPTIMISERS = [
    ("SGD", {"lr": 0.1, "momentum": 0.9, "weight_decay": 0.1, "maximize": True}),
    ("Adam", {"lr": 0.1, "weight_decay": 0.1, "amsgrad": True}),
    ("AdamW", {"lr": 0.1}),
]
# The mean and the variance of each.
DRAWS = {
    "rand": (lambda x: mint.rand(4000), 0.5, 1 / 12),
    "rand_like": (mint.rand_like, 0.5, 1 / 12),
    "randn": (lambda x: mint.randn(4000), 0, 1),
    "randn_like": (mint.randn_like, 0, 1),
    "randint": (lambda x: mint.randint(5, (4000,)), 2, 2),
    "randint_like": (lambda x: mint.randint_like(x, 2, 7), 4, 2),
    "randperm": (lambda x: mint.randperm(5), 2, 2),
    "normal": (lambda x: mint.normal(x, 0.5), 0.25, 0.25),
    "bernoulli": (mint.bernoulli, 0.25, 3 / 16),
    "multinomial": (lambda x: mint.multinomial(x[:5], 4000, True), 2, 2),
}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # torch's, of its defaults


def both(values):
    return [
        tree.mapped(lambda x, f=f: f(x.copy()) if isinstance(x, np.ndarray) else x, values)
        for f in (Tensor, torch.tensor)
    ]


def assert_same(name, found, wanted):
    wanted = list(wanted) if isinstance(wanted, tuple) else wanted
    for actual, expected in zip(tree.leaves(found), tree.leaves(wanted), strict=True):
        actual, expected = np.asarray(actual), np.asarray(expected.detach() if torch.is_tensor(expected) else expected)
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), name
        np.testing.assert_allclose(actual, expected, 1e-4, 1e-5, err_msg=name)


def within(package, module):
    return operator.attrgetter(module)(package) if module else package


@pytest.mark.parametrize(
    ("module", "call"),
    [pytest.param(module, call, id=call[0].split()[0]) for module, calls in FUNCTIONS.items() for call in calls],
)
def test_functions(module, call):
    names, args, kwargs = (*call, {})[:3]
    for name in names.split():
        given = both(args)
        found, wanted = (getattr(within(x, module), name)(*own, **kwargs) for x, own in zip((mint, torch), given))
        assert_same(
            name, (found, *tree.leaves(given[0], Tensor)), [*tree.leaves(wanted), *tree.leaves(given[1], torch.Tensor)]
        )


@pytest.mark.parametrize("layer", LAYERS, ids=lambda layer: layer[0].split()[0])
def test_layers(layer):
    names, settings, inputs = layer
    for name in names.split():
        ours, theirs = getattr(mint.nn, name)(*settings).set_train(), getattr(torch.nn, name)(*settings)
        for path, parameter in ours.parameters_and_names():
            parameter.set_data(Tensor(theirs.state_dict()[path].numpy()))
        assert_same(name, *(layer(*given) for layer, given in zip((ours, theirs), both(inputs))))
        for path, parameter in ours.parameters_and_names():
            assert_same(f"{name}.{path}", parameter, theirs.state_dict()[path])


@pytest.mark.parametrize(("name", "settings"), OPTIMISERS)
def test_optimisers(name, settings):
    weight, other = Parameter(X, "w"), torch.tensor(X)
    ours, theirs = getattr(mint.optim, name)([weight], **settings), getattr(torch.optim, name)([other], **settings)
    for gradient in Y, SIGNED, Y / 9:
        ours((Tensor(gradient),))
        other.grad = torch.tensor(gradient)
        theirs.step()
    assert_same(name, weight, other)


def test_draws_and_blanks():
    tvmops.set_seed(0)
    for name, (draw, *moments) in DRAWS.items():
        found = draw(mint.full((4000,), 0.25)).asnumpy()
        np.testing.assert_allclose([found.mean(), found.var()], moments, 0.06, 0.05, err_msg=name)
    assert (
        mint.empty(4, 4).shape
        == mint.empty_like(Tensor(X)).shape
        == mint.nn.functional.flatten(Tensor(CUBE[:1]), 0, 1).shape
    )
    mint.nn.functional.sigmoid_(x := Tensor(X))
    assert_same("sigmoid_", x, torch.tensor(X).sigmoid())


def test_every_name_is_tested():
    tested = {**FUNCTIONS, "nn": LAYERS, "optim": OPTIMISERS}
    for module, calls in tested.items():
        names = {name for call in calls for name in call[0].split()} | {
            *DRAWS,
            "empty",
            "empty_like",
            "flatten",
            "sigmoid_",
        }
        found = within(mint, module)
        assert {name for name in found.__all__ if not inspect.ismodule(getattr(found, name))} - names == set()
