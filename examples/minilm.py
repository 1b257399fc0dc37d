"""Embeds sentences with all-MiniLM-L6-v2, and prints how alike they are. Needs `pip install "tvmops[examples]"`."""

import argparse
import json
import re
from pathlib import Path

import numpy as np

import tvmops
from tvmops import Parameter, Tensor, nn, ops

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
FILES = ["config.json", "model.safetensors", "tokenizer.json"]
MAX_TOKENS = 256  # what the model was tuned for
SENTENCES = ["A cat sleeps on the sofa.", "The kitten is napping on a couch.", "Interest rates rose again in March."]
# From the names in the published checkpoint to those of the Cells below.
RENAMES = [
    (r"embeddings\.word_embeddings\.weight", "words.embedding_table"),
    (r"embeddings\.(position|token_type)_embeddings\.weight", r"\1s"),
    (r"embeddings\.LayerNorm", "norm"),
    (r"encoder\.layer", "layers"),
    (r"attention\.self\.", ""),
    (r"attention\.output\.dense", "merge"),
    (r"attention\.output\.LayerNorm", "attention_norm"),
    (r"intermediate\.dense", "expand"),
    (r"output\.dense", "shrink"),
    (r"output\.LayerNorm", "norm"),
    (r"norm\.weight", "norm.gamma"),
    (r"norm\.bias", "norm.beta"),
]


def dense(inputs, outputs):
    return nn.Dense(inputs, outputs, weight_init="zeros", bias_init="zeros")  # the checkpoint fills it


class Layer(nn.Cell):
    def __init__(self, config):
        super().__init__()
        width, inner, epsilon = config["hidden_size"], config["intermediate_size"], config["layer_norm_eps"]
        self.heads = config["num_attention_heads"]
        self.query, self.key, self.value, self.merge = (dense(width, width) for _ in range(4))
        self.expand, self.shrink = dense(width, inner), dense(inner, width)
        self.attention_norm, self.norm = (nn.LayerNorm([width], epsilon=epsilon) for _ in range(2))

    def split_heads(self, x):
        return x.reshape(*x.shape[:2], self.heads, -1).transpose(0, 2, 1, 3)

    def construct(self, x, penalty):
        query, key, value = (self.split_heads(project(x)) for project in (self.query, self.key, self.value))
        weights = ops.softmax(query @ key.swapaxes(2, 3) * query.shape[-1] ** -0.5 + penalty)
        x = self.attention_norm(x + self.merge((weights @ value).transpose(0, 2, 1, 3).reshape(x.shape)))
        return self.norm(x + self.shrink(ops.gelu(self.expand(x))))


class MiniLM(nn.Cell):
    """A BERT encoder. A sentence's embedding is the mean over its tokens, scaled to length 1."""

    def __init__(self, config):
        super().__init__()
        width = config["hidden_size"]
        self.words = nn.Embedding(config["vocab_size"], width, embedding_table="zeros")
        self.positions = Parameter(np.zeros((config["max_position_embeddings"], width), np.float32))
        self.token_types = Parameter(np.zeros((config["type_vocab_size"], width), np.float32))
        self.norm = nn.LayerNorm([width], epsilon=config["layer_norm_eps"])
        self.layers = nn.CellList([Layer(config) for _ in range(config["num_hidden_layers"])])

    def construct(self, tokens, mask):
        """Both are (sentences, tokens). `mask` is 1.0 for a token and 0.0 for padding."""
        x = self.norm(self.words(tokens) + self.token_types[0] + self.positions[: tokens.shape[1]])
        penalty = (mask[:, None, None] - 1) * 1e30
        for layer in self.layers:
            x = layer(x, penalty)
        total = (x * mask[:, :, None]).sum(1)
        return total / ops.sqrt((total * total).sum(1, keepdims=True))


def renamed(name):
    for pattern, replacement in RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


class Embedder:
    """`model` is a folder with the three `FILES`, or a name on the Hugging Face hub."""

    def __init__(self, model=MODEL):
        from huggingface_hub import snapshot_download
        from tokenizers import Tokenizer

        folder = Path(model if Path(model).is_dir() else snapshot_download(model, allow_patterns=FILES))
        self.net = MiniLM(json.loads((folder / "config.json").read_text()))
        weights = tvmops.load_checkpoint(folder / "model.safetensors")
        tvmops.load_param_into_net(self.net, {renamed(name): weight for name, weight in weights.items()})
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.enable_truncation(MAX_TOKENS)
        self.tokenizer.enable_padding(pad_to_multiple_of=16)

    def __call__(self, sentences):
        encoded = self.tokenizer.encode_batch(sentences)
        tokens = Tensor([each.ids for each in encoded], tvmops.int32)
        return self.net(tokens, Tensor([each.attention_mask for each in encoded], tvmops.float32)).asnumpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    parser.add_argument("--model", default=MODEL, help="a name on the Hugging Face hub, or a folder")
    parser.add_argument("--device", default="CPU", choices=["CPU", "GPU"])
    options = parser.parse_args()
    tvmops.set_context(mode=tvmops.GRAPH_MODE, device_target=options.device)
    embeddings = Embedder(options.model)(options.sentences)
    for sentence, similarities in zip(options.sentences, embeddings @ embeddings.T):
        print(*(f"{similarity:5.2f}" for similarity in similarities), "", sentence)


if __name__ == "__main__":
    main()
