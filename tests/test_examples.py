import numpy as np
import pytest

import tvmops
from examples import decode, digits, image_folder, minilm
from tools.benchmarks.models import gpt2, with_numpy
from tvmops import Tensor

# From PyTorch 2.13.0, by `losses_of_pytorch` below.
PYTORCH_LOSSES = """
    2.72394 2.32477 2.05577 1.78978 1.63944 1.36979 1.20630 1.05401 0.86893 0.69255
    0.80597 0.61303 0.53993 0.42494 0.52001 0.36708 0.51750 0.32362 0.27191 0.24326
"""
SMALL = {**with_numpy.MINILM, "hidden_size": 48, "intermediate_size": 64, "num_hidden_layers": 2, "vocab_size": 99}


@pytest.fixture
def batches():
    pytest.importorskip("sklearn")
    return digits.batches(*digits.load_data()[0], np.random.default_rng(0))[:20]


def our_losses(batches):
    net = digits.DigitsNet()
    tvmops.load_param_into_net(net, with_numpy.digits_weights(), allow_missing=True)
    step = digits.training_step(net)
    return [step(*map(Tensor, batch)).item() for batch in batches]


def losses_of_pytorch(batches):
    torch = pytest.importorskip("torch")
    from tools.benchmarks.models import with_torch

    step = with_torch.digits_step(with_numpy.digits_weights())
    return [step(*map(torch.tensor, batch)).item() for batch in batches]


def test_digits_losses_are_pytorchs(graph_mode, batches):
    np.testing.assert_allclose(our_losses(batches), np.array(PYTORCH_LOSSES.split(), float), atol=1e-3)


@pytest.mark.slow
def test_digits_losses_in_every_mode_beside_pytorch_itself(mode, batches):
    np.testing.assert_allclose(our_losses(batches), losses_of_pytorch(batches), atol=1e-3)


def test_digits_accuracy(graph_mode):
    pytest.importorskip("sklearn")
    net, (training, test) = digits.DigitsNet(), digits.load_data()
    tvmops.load_param_into_net(net, with_numpy.digits_weights(), allow_missing=True)
    digits.train(net, training, epochs=5)
    assert digits.accuracy(net, *test) >= 0.97


def test_a_small_minilm_matches_numpy(graph_mode):
    net, weights = minilm.MiniLM(SMALL), with_numpy.minilm_weights(SMALL)
    tvmops.load_param_into_net(net, weights)
    tokens, mask = np.random.default_rng(0).integers(0, 99, (3, 16)), np.arange(16) < np.array([[16], [3], [9]])
    expected = with_numpy.minilm_embeddings(SMALL, weights, tokens, mask.astype(np.float64))
    np.testing.assert_allclose(net(Tensor(tokens), Tensor(mask, tvmops.float32)).asnumpy(), expected, atol=1e-5)


@pytest.mark.slow
def test_the_published_minilm_matches_transformers(graph_mode):
    transformers, sentences = pytest.importorskip("transformers"), [*minilm.SENTENCES, "", "Again and again. " * 100]
    tokenizer = transformers.AutoTokenizer.from_pretrained(minilm.MODEL)
    inputs = tokenizer(sentences, padding=True, truncation=True, max_length=minilm.MAX_TOKENS, return_tensors="pt")
    states = transformers.AutoModel.from_pretrained(minilm.MODEL)(**inputs).last_hidden_state.detach()
    total = (states * inputs["attention_mask"][:, :, None]).sum(1)
    np.testing.assert_allclose(minilm.Embedder()(sentences), total / total.norm(dim=1, keepdim=True), atol=1e-4)


def test_a_small_gpt2_decodes_as_numpy_does_without_a_cache(traces):
    config = {**gpt2.DISTILGPT2, "n_embd": 32, "n_head": 2, "n_layer": 2, "n_positions": 20, "vocab_size": 99}
    weights = gpt2.weights(config)
    net = decode.frozen(config, weights, capacity=16)
    for prompt in [7], [3]:  # the second finds the cache full of the first
        text, token, position = list(prompt), Tensor(prompt), Tensor(0)
        while len(text) <= 16:
            token, position, scores = net(token, position)
            expected = gpt2.next_scores(config, weights, np.array(text))
            np.testing.assert_allclose(scores.asnumpy(), expected, atol=1e-5)
            assert token.item() == expected.argmax()
            text.append(token.item())
    assert len(traces) <= 2
    with pytest.raises(IndexError):
        net(token, position)


@pytest.mark.slow
def test_the_published_distilgpt2_gives_the_tokens_of_transformers():
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    config, weights, tokenizer = decode.load()
    prompt = tokenizer.encode(decode.PROMPT).ids
    model = transformers.AutoModelForCausalLM.from_pretrained(decode.MODEL)
    expected = model.generate(torch.tensor([prompt]), max_new_tokens=40, do_sample=False)[0].tolist()
    assert [*prompt, *decode.continued(decode.frozen(config, weights, 64), prompt, 40)] == expected


def test_the_cnn_learns_from_a_folder(graph_mode, tmp_path):
    image_folder.draw_shapes(tmp_path, 64)
    assert image_folder.fit(tmp_path, output := tmp_path / ".saved", epochs=15) > 0.4
    assert sorted(each.name for each in output.iterdir()) == ["cnn-14_2.ckpt", "cnn-15_2.ckpt"]
