"""The recurrent and Transformer layers against torch's, with the same weights."""

import numpy as np
import pytest

import tvmops
from tvmops import Tensor, nn
from tvmops.frontend.tensors import tree

torch = pytest.importorskip("torch")
random = np.random.default_rng(0)


def compare(ours, theirs, *inputs, call=lambda layer, *args: layer(*args), tolerance=2e-5):
    """The results, and the gradients of the first input and of all weights."""
    named = dict(theirs.named_parameters())
    weights = {name.replace("gamma", "weight").replace("beta", "bias"): x for name, x in ours.parameters_and_names()}
    weights = {name.replace("dense", "linear"): x for name, x in weights.items()}
    assert weights.keys() == named.keys()
    for name, weight in weights.items():
        weight.set_data(Tensor(named[name].detach().numpy()))

    def total(results):
        return sum((each * each).sum() for each in tree.leaves(results))

    def forward(*args):
        results = ours(*args)
        return total(results), results

    args = tree.mapped(lambda x: torch.tensor(x) if isinstance(x, np.ndarray) else x, inputs)
    args[0].requires_grad_()
    total(wanted := call(theirs, *args)).backward()
    given = tree.mapped(lambda x: Tensor(x) if isinstance(x, np.ndarray) else x, inputs)
    (_, found), gradients = tvmops.value_and_grad(forward, 0, list(weights.values()), has_aux=True)(*given)
    wanted = [*tree.leaves(wanted), args[0].grad, *(named[name].grad for name in weights)]
    for actual, expected in zip(tree.leaves((found, gradients)), wanted, strict=True):
        np.testing.assert_allclose(actual, expected.detach(), 1e-4, tolerance)


def normal(*shape):
    return random.standard_normal(shape, "float32")


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("LSTM", {"num_layers": 2, "bidirectional": True}),
        ("GRU", {"batch_first": True, "bidirectional": True}),
        ("RNN", {"nonlinearity": "relu"}),
    ],
)
def test_recurrent_layers(kind, settings, graph_mode):
    compare(getattr(nn, kind)(5, 7, **settings), getattr(torch.nn, kind)(5, 7, **settings), normal(6, 3, 5))


def test_a_first_state_and_no_bias():
    state = normal(1, 3, 7), normal(1, 3, 7)
    compare(nn.LSTM(5, 7, has_bias=False), torch.nn.LSTM(5, 7, bias=False), normal(6, 3, 5), state)


def test_sequences_of_different_lengths(graph_mode):
    def packed(layer, x, _, lengths):
        outputs, state = layer(torch.nn.utils.rnn.pack_padded_sequence(x, lengths, enforce_sorted=False))
        return torch.nn.utils.rnn.pad_packed_sequence(outputs)[0], state

    layers = nn.GRU(5, 7, bidirectional=True), torch.nn.GRU(5, 7, bidirectional=True)
    compare(*layers, normal(6, 3, 5), None, np.array([4, 6, 1]), call=packed)


@pytest.mark.parametrize("kind", ["RNNCell", "GRUCell", "LSTMCell"])
def test_cells(kind, graph_mode):
    state = (normal(3, 7), normal(3, 7)) if kind == "LSTMCell" else normal(3, 7)
    compare(getattr(nn, kind)(5, 7), getattr(torch.nn, kind)(5, 7), normal(3, 5), state)


def test_a_new_length_needs_no_new_trace(graph_mode, traces):
    ours, theirs = nn.LSTM(5, 7), torch.nn.LSTM(5, 7)
    theirs.load_state_dict({name: torch.tensor(x.asnumpy()) for name, x in ours.parameters_and_names()})
    for length in (6, 9, 20, 300, 4):
        x = normal(length, 3, 5)
        np.testing.assert_allclose(ours(Tensor(x))[0], theirs(torch.tensor(x))[0].detach(), atol=1e-5)
    assert len(traces) == 2


def test_a_state_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match=r"GRU: `hx` has shape \(3, 7\). Pass one of shape \(1, 3, 7\)"):
        nn.GRU(5, 7)(Tensor(normal(6, 3, 5)), Tensor(normal(3, 7)))


def test_the_whole_transformer(graph_mode):
    settings, mask = (8, 2, 1, 1, 16, 0.0), np.triu(np.ones((4, 4), bool), 1)
    layers = nn.Transformer(*settings, batch_first=True), torch.nn.Transformer(*settings, batch_first=True)
    compare(*layers, normal(2, 5, 8), normal(2, 4, 8), None, mask, tolerance=2e-4)


@pytest.mark.parametrize(
    "kinds", ["TransformerEncoder TransformerEncoderLayer", "TransformerDecoder TransformerDecoderLayer"]
)
@pytest.mark.filterwarnings("ignore:enable_nested_tensor")
def test_stacks_that_normalise_first(kinds):
    stack, layer = kinds.split()
    layers = (getattr(x, stack)(getattr(x, layer)(8, 2, 16, 0.0, "gelu", norm_first=True), 2) for x in (nn, torch.nn))
    compare(*layers, normal(5, 2, 8), *[normal(3, 2, 8)] * ("Decoder" in stack), tolerance=2e-3)


def test_the_steps_multiply_by_packed_weights(graph_mode):
    assert "panels" in str(tvmops.explain(nn.GRU(5, 16), Tensor(normal(6, 3, 5))))
