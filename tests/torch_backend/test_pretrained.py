"""Published models, unedited, beside eager mode. No op may be left to torch."""

import copy

import pytest

torch = pytest.importorskip("torch")

from .checks import compiled, launches, our_warnings  # noqa: E402

pytestmark = pytest.mark.slow
SENTENCES = ["A compiler fuses neighbouring ops into one kernel.", "That was dreadful."]


def pretrained(kind, name, **settings):
    transformers = pytest.importorskip("transformers")
    try:
        return getattr(transformers, kind).from_pretrained(name, **settings)
    except OSError as error:
        pytest.skip(f"cannot download {name}: {error}")


def tokens(name, texts=SENTENCES):
    return dict(pretrained("AutoTokenizer", name)(texts, padding=len(texts) > 1, return_tensors="pt"))


def assert_near(found, expected):
    error = float((found - expected).abs().max() / expected.abs().max())
    print(f"relative error {error:.1e}")
    assert error < 1e-4


def image(name):
    return {"pixel_values": torch.randn(1, 3, 224, 224)}


def translation(name):
    return {**tokens(name), "decoder_input_ids": torch.tensor([[0, 644, 4598]] * 2)}


def speech(name):
    return {"input_features": torch.randn(1, 80, 3000) / 2, "decoder_input_ids": torch.tensor([[50258, 50259, 50359]])}


@pytest.mark.parametrize(
    ("kind", "name", "inputs_for", "options"),
    [
        ("AutoModelForImageClassification", "microsoft/resnet-50", image, {}),
        ("AutoModelForImageClassification", "google/vit-base-patch16-224", image, {"freezing": True}),
        ("AutoModel", "google-bert/bert-base-uncased", tokens, {}),
        ("AutoModelForSeq2SeqLM", "google-t5/t5-small", translation, {}),
        ("AutoModelForSpeechSeq2Seq", "openai/whisper-tiny", speech, {}),
    ],
)
@torch.no_grad()
def test_inference(kind, name, inputs_for, options):
    model, inputs = pretrained(kind, name), inputs_for(name)
    with our_warnings() as warned, launches() as plans:
        found = compiled(model, options=options)(**inputs)[0]
    assert plans and not warned, warned[0].message
    assert_near(found, model(**inputs)[0])


def test_distilgpt2_generates():
    model, prompt = (
        pretrained("AutoModelForCausalLM", "distilbert/distilgpt2"),
        tokens("distilbert/distilgpt2", ["In a"]),
    )
    settings = {"max_new_tokens": 8, "do_sample": False, "output_logits": True, "return_dict_in_generate": True}
    expected = model.generate(**prompt, **settings)
    model.forward = compiled(model.forward)
    with our_warnings() as warned, launches() as plans:
        found = model.generate(**prompt, **settings)
    assert len(plans) >= 8 and not warned, warned[0].message
    assert torch.equal(found.sequences, expected.sequences)
    assert_near(torch.stack(found.logits), torch.stack(expected.logits))


def test_distilbert_is_fine_tuned():
    """Without dropout, whose numbers are not eager mode's."""
    name, no_dropout = "distilbert/distilbert-base-uncased", {"dropout": 0, "attention_dropout": 0}
    model = pretrained("AutoModelForSequenceClassification", name, seq_classif_dropout=0.0, **no_dropout).train()
    batch = {**tokens(name), "labels": torch.tensor([1, 0])}

    def losses(model):
        optimiser = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)
        for _ in range(20):
            optimiser.zero_grad()
            loss = model(**batch).loss
            loss.backward()
            optimiser.step()
            yield loss.detach()

    expected = torch.stack(list(losses(copy.deepcopy(model))))
    with our_warnings() as warned, launches() as plans:
        found = torch.stack(list(losses(compiled(model))))
    assert len(plans) >= 40 and not warned, warned[0].message
    assert expected[-1] < expected[0] / 1.5
    assert_near(found, expected)
