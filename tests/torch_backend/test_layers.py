"""Small models with random weights, beside eager mode."""

import copy
import gc
import weakref

import pytest

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402

from tvmops.compiler import passes  # noqa: E402

from .checks import assert_like_eager, compiled, launches, our_warnings  # noqa: E402


def convolutional():
    layers = nn.Conv2d(3, 4, 3, padding=1, bias=False), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 2))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.norm, self.mix = nn.Embedding(11, 16), nn.LayerNorm(16), nn.Linear(16, 32)

    def forward(self, tokens):
        heads = self.mix(self.norm(self.embed(tokens))).unflatten(-1, (8, 4)).transpose(1, 2)
        query, key, value = heads.split([4, 2, 2], 1)
        mixed = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True, enable_gqa=True)
        scores = nn.functional.gelu(mixed.transpose(1, 2).flatten(2))
        return nn.functional.cross_entropy(scores.flatten(0, 1), tokens.flatten())


def test_a_training_step_with_convolutions():
    assert_like_eager(convolutional(), torch.randn(2, 3, 8, 8), tolerance=1e-4)


def test_a_training_step_with_attention():
    assert_like_eager(Block(), torch.randint(11, (2, 5)), tolerance=1e-4)


@pytest.mark.parametrize("length", [40, pytest.param(600, marks=pytest.mark.slow)])
def test_attention_in_blocks_and_its_gradient(length):
    def attend(query, key, value, mask):
        return nn.functional.scaled_dot_product_attention(query, key, value, mask, enable_gqa=True)

    operands = [torch.randn(2, heads, length, 8, requires_grad=True) for heads in (4, 2, 2)]
    mask = torch.ones(length, length, dtype=torch.bool).tril(-3)  # the first queries see no key
    with launches() as plans:
        assert_like_eager(attend, *operands, mask, tolerance=1e-4)
    assert [kernel.schedule for plan in plans for kernel in plan].count("nested") == (1 if length < 512 else 4)


@torch.no_grad()
def test_channels_last_stays_so():
    model = convolutional()[:5].eval().to(memory_format=torch.channels_last)
    x = torch.randn(2, 3, 8, 8).to(memory_format=torch.channels_last)
    assert_like_eager(model[:4], x)
    assert_like_eager(model, x)


@torch.no_grad()
def test_big_ops_reach_the_compiler_whole(monkeypatch):
    seen = set()
    monkeypatch.setattr(passes, "after_each", [lambda graph, done: len(done) > 1 or seen.update(map(str, graph.prims))])
    compiled(convolutional().eval())(torch.randn(1, 3, 6, 6))
    compiled(Block())(torch.randint(11, (1, 3)))
    assert seen >= {"convolution", "batch_norm", "max_pool", "mean_variance_norm", "attention", "log_softmax"}


@torch.no_grad()
@pytest.mark.parametrize(
    "variant", [{}, pytest.param({"norm_first": True, "activation": "gelu"}, marks=pytest.mark.slow)]
)
def test_torchs_fused_transformer_layers(variant):
    layer, x = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, **variant).eval(), torch.randn(2, 5, 8)
    padding, future = torch.arange(5) >= torch.tensor([[3], [5]]), torch.ones(5, 5, dtype=torch.bool).triu(1)
    is_older = torch.__version__ < "2.13"  # 2.11 traces its slow path, whose strides differ

    def function(x):
        mixed, weights = layer.self_attn(x, x, x)
        return layer(x, None, padding), layer(x, future), mixed.contiguous() if is_older else mixed, weights

    assert_like_eager(function, x)


def test_autocast():
    with torch.autocast("cpu", torch.bfloat16):
        assert_like_eager(nn.Sequential(nn.Linear(8, 8), nn.Tanh()), torch.randn(4, 8), tolerance=3e-2)


@pytest.mark.parametrize("foreach", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_compiled_optimiser(foreach):
    models = [model := nn.Linear(3, 2), copy.deepcopy(model)]
    for model, wrap in zip(models, (compiled, lambda step: step)):
        step = wrap(torch.optim.Adam(model.parameters(), 0.1, foreach=foreach).step)
        with our_warnings() as warned:
            for _ in range(3):
                model(torch.ones(3)).square().sum().backward()
                step()
        assert not warned
    torch.testing.assert_close(*(model.state_dict() for model in models))


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(4, 4))
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, x):
        self.calls += 1
        return x @ (self.weight @ self.weight).exp() * self.calls


@torch.no_grad()
def test_freezing_computes_once_what_depends_on_the_weights():
    def check(model, fast):
        reference = copy.deepcopy(model)
        torch.testing.assert_close(fast(x), reference(x))
        with launches() as plans:
            torch.testing.assert_close(fast(x), reference(x))
        assert not any("aten.exp" in kernel.ops for plan in plans for kernel in plan)

    x, first, second = torch.randn(2, 4), Scaled(), Scaled()
    fast_first, fast_second = (compiled(model, options={"freezing": True}) for model in (first, second))
    check(first, fast_first)
    check(second, fast_second)  # which torch runs through the same graph
    first.load_state_dict(Scaled().state_dict())
    check(first, fast_first)

    memory = weakref.ref(second.weight.untyped_storage())
    del second, fast_second
    gc.collect(), gc.collect()
    assert memory() is None


@torch.inference_mode()
def test_freezing_weights_that_were_made_in_inference_mode():
    model, x = nn.Linear(4, 4), torch.randn(2, 4)
    fast = compiled(model, options={"freezing": True})
    torch.testing.assert_close([fast(x), fast(x)], [model(x)] * 2)


def test_freezing_leaves_training_alone():
    assert_like_eager(Scaled(), torch.randn(2, 4), tolerance=1e-4, options={"freezing": True})
