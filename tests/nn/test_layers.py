import numpy as np
import pytest
from scipy import special

import tvmops
from tests.modes import Wrapped
from tvmops import Tensor, nn, ops

RANDOM = np.random.default_rng(0)
X, DY, DIRECTION = RANDOM.normal(size=(3, 6, 4, 5))


def test_batch_norm_tracks_statistics_under_grad_and_then_uses_them(mode):
    layer, x = nn.BatchNorm1d(4, momentum=0.75), Tensor(X, tvmops.float32)
    step = Wrapped(tvmops.grad(layer.set_train(), None, layer.trainable_params()))
    for _ in range(2):
        step(x)
    share = 1 - 0.75**2
    mean, variance = share * X.mean((0, 2)), 1 - share + share * X.var((0, 2), ddof=1)
    expected = (X - mean[:, None]) / np.sqrt(variance[:, None] + 1e-5)
    np.testing.assert_allclose(layer.set_train(False)(x).asnumpy(), expected, atol=1e-5)
    np.testing.assert_allclose(layer.moving_variance.asnumpy(), variance, 1e-6)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: ops.layer_norm(x, (5,)),
        lambda x: ops.batch_norm(x, None, None, None, None, training=True),
        lambda x: ops.group_norm(x, 2),
        lambda x: ops.lrn(x[None], 1)[0],
        lambda x: x * ops.cross_entropy(x, Tensor(np.arange(30).reshape(6, 5) % 4)),
        lambda x: x * ops.SoftmaxCrossEntropyWithLogits()(x[0], Tensor(np.eye(4, 5)))[0][:, None],
        lambda x: x * ops.adaptive_avg_pool1d(x * x, 3).sum(),
    ],
)
def test_second_derivatives_through_custom_gradients(function):
    gradient = tvmops.grad(lambda x: (function(x) * Tensor(DY)).sum())
    found = tvmops.grad(lambda x: (gradient(x) * Tensor(DIRECTION)).sum())(Tensor(X))
    above, below = (gradient(Tensor(X + step * DIRECTION)).asnumpy() for step in (1e-5, -1e-5))
    np.testing.assert_allclose(found.asnumpy(), (above - below) / 2e-5, 1e-5, 1e-6)


@pytest.mark.parametrize("labels", [np.eye(64, 300, dtype=np.float32), np.arange(64)])
def test_softmax_cross_entropy_with_its_gradient_is_one_kernel(labels):
    kind = ops.SoftmaxCrossEntropyWithLogits if labels.ndim == 2 else ops.SparseSoftmaxCrossEntropyWithLogitsV2
    assert len(tvmops.explain(kind(), Tensor(np.ones((64, 300), np.float32)), Tensor(labels)).kernels) == 1


def test_sizes_near_the_limit_do_not_overflow():
    for huge in (np.float32(1e30), np.float64(1e300)):
        np.testing.assert_allclose(
            ops.L2Normalize()(Tensor(np.array([3, 4], huge.dtype) * huge)).asnumpy(), [0.6, 0.8], 1e-6
        )


def test_adaptive_max_pooling_gives_a_tie_to_the_first():
    assert tvmops.grad(ops.adaptive_max_pool1d)(Tensor([[[1.0] * 5]]), 3).tolist() == [[[1, 1, 0, 1, 0]]]


@pytest.mark.parametrize("extras", [False, True])
def test_multihead_attention(extras, graph_mode):
    tvmops.set_seed(0)
    layer = nn.MultiheadAttention(6, 2, add_bias_kv=extras, add_zero_attn=extras, batch_first=extras)
    layer.in_proj_bias.set_data(np.linspace(-1, 1, 18))
    random = np.random.default_rng(1)
    inputs = [random.normal(size=(3, length, 6)).astype(np.float32) for length in (4, 5, 5)]
    padding, bias = np.arange(5) > np.array([[4], [2], [0]]), random.normal(size=(4, 5)).astype(np.float32)
    state = {name: value.asnumpy().astype(np.float64) for name, value in layer.state_dict().items()}
    weights, biases = (np.split(state[f"in_proj_{name}"], 3) for name in ("weight", "bias"))
    q, k, v = (x @ w.T + b for x, w, b in zip(inputs, weights, biases))
    added = np.where(padding[:, None, None], -np.inf, bias)
    if extras:
        k, v = (
            np.concatenate([x, state[name].repeat(3, 0), 0 * x[:, :1]], 1) for x, name in [(k, "bias_k"), (v, "bias_v")]
        )
        added = np.pad(added, [(0, 0)] * 3 + [(0, 2)])
    q, k, v = (x.reshape(3, -1, 2, 3) for x in (q, k, v))
    attention = special.softmax(np.einsum("bqhf,bkhf->bhqk", q, k) / np.sqrt(3) + added, -1)
    mixed = np.einsum("bhqk,bkhf->bqhf", attention, v).reshape(3, 4, 6)
    order = (0, 1, 2) if extras else (1, 0, 2)
    result, found = layer(*(Tensor(x.transpose(order)) for x in inputs), Tensor(padding), attn_mask=Tensor(bias))
    expected = mixed @ state["out_proj.weight"].T + state["out_proj.bias"]
    np.testing.assert_allclose(result.asnumpy().transpose(order), expected, atol=1e-5)
    np.testing.assert_allclose(found.asnumpy(), attention.mean(1), atol=1e-5)


@pytest.mark.parametrize(
    ("make", "kind", "match"),
    [
        (lambda: nn.BatchNorm2d(0), ValueError, "BatchNorm2d: `num_features` is 0"),
        (lambda: nn.BatchNorm2d(2.0), TypeError, "Pass an int"),
        (lambda: nn.InstanceNorm2d(2, momentum=1.5), ValueError, "`momentum` is 1.5"),
        (lambda: nn.GroupNorm(3, 4), ValueError, "4 channels do not make 3 groups"),
        (lambda: nn.AdaptiveAvgPool3d((2, 2)), ValueError, "one size or 3"),
        (lambda: nn.LayerNorm(4), TypeError, "Pass a tuple"),
        (lambda: nn.Dropout(0.0), ValueError, "drop every element"),
        (lambda: nn.loss.MSELoss("all"), ValueError, "`reduction` is 'all'"),
        (lambda: nn.L1Regularizer(float("nan")), ValueError, "finite"),
        (lambda: nn.MultiheadAttention(5, 2), ValueError, "5 features do not make 2 heads"),
        (lambda: nn.Cell().to_float(tvmops.int32), ValueError, "a float type"),
    ],
)
def test_bad_settings(make, kind, match):
    with pytest.raises(kind, match=match):
        make()


@pytest.mark.parametrize("as_floats", [False, True])
def test_causal_attention_with_the_first_key_padded(mode, as_floats):
    """The first query is left with no key. It must not spoil the gradients of a loss over the other positions."""
    layer, x = nn.MultiheadAttention(4, 2), np.random.default_rng(0).normal(size=(4, 4)).astype(np.float32)

    def mask(hidden):
        return Tensor(np.where(hidden, -np.inf, 0).astype(np.float32) if as_floats else hidden)

    def gradients(x, padded):
        causal, padding = mask(~np.tri(len(x), dtype=bool)), mask(np.arange(len(x)) < padded)
        loss = lambda x: layer(x, x, x, padding, attn_mask=causal)[0][padded:].square().sum()  # noqa: E731
        of_x, of_weights = tvmops.grad(loss, 0, layer.trainable_params())(Tensor(x))
        return [of_x.asnumpy(), *(each.asnumpy() for each in of_weights)]

    (of_x, *of_weights), (unpadded, *wanted) = gradients(x, 1), gradients(x[1:], 0)
    for got, expected in zip([of_x, *of_weights], [np.pad(unpadded, ((1, 0), (0, 0))), *wanted], strict=True):
        np.testing.assert_allclose(got, expected, 1e-4, 1e-5, equal_nan=False)
