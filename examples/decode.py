"""Continues a text with distilgpt2, a token at a time. Needs `pip install "tvmops[examples]"`."""

import argparse
import json
import re
import time
from pathlib import Path

import numpy as np

import tvmops
from tvmops import Parameter, Tensor, nn, ops

MODEL = "distilbert/distilgpt2"
FILES = ["config.json", "model.safetensors", "tokenizer.json"]
PROMPT = "The quickest way to make a program faster is"
# From the names in the published checkpoint to those of the Cells below.
RENAMES = [
    (r"^transformer\.", ""),
    (r"wte\.weight", "words"),
    (r"wpe\.weight", "positions"),
    (r"^h\.", "layers."),
    (r"attn\.c_attn", "project"),
    (r"attn\.c_proj", "merge"),
    (r"mlp\.c_fc", "expand"),
    (r"mlp\.c_proj", "shrink"),
    (r"ln_1", "attention_norm"),
    (r"ln_[2f]", "norm"),
    (r"norm\.weight", "norm.gamma"),
    (r"norm\.bias", "norm.beta"),
]


def zeros(*shape):
    return Parameter(np.zeros(shape, np.float32), requires_grad=False)


class Affine(nn.Cell):
    """GPT-2 keeps a weight as (inputs, outputs)."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.weight, self.bias = zeros(inputs, outputs), zeros(outputs)

    def construct(self, x):
        return x @ self.weight + self.bias


class Layer(nn.Cell):
    def __init__(self, config, capacity):
        super().__init__()
        width, self.heads = config["n_embd"], config["n_head"]
        self.project, self.merge = Affine(width, 3 * width), Affine(width, width)
        self.expand, self.shrink = Affine(width, 4 * width), Affine(4 * width, width)
        self.attention_norm, self.norm = (nn.LayerNorm([width], epsilon=config["layer_norm_epsilon"]) for _ in range(2))
        self.keys, self.values = (zeros(self.heads, capacity, width // self.heads) for _ in range(2))

    def construct(self, x, places, is_ahead):
        query, key, value = (
            self.project(self.attention_norm(x)).reshape(len(x), 3, self.heads, -1).transpose(1, 2, 0, 3)
        )
        self.keys[:, places], self.values[:, places] = key, value  # in place
        scores = query @ self.keys.swapaxes(1, 2) * query.shape[-1] ** -0.5
        mixed = ops.softmax(scores.masked_fill(is_ahead, -np.inf)) @ self.values
        x = x + self.merge(mixed.swapaxes(0, 1).reshape(x.shape))
        return x + self.shrink(ops.gelu(self.expand(self.norm(x)), "tanh"))


class GPT2(nn.Cell):
    """Remembers the keys and values of up to `capacity` tokens."""

    def __init__(self, config, capacity):
        super().__init__()
        width, self.capacity = config["n_embd"], capacity
        self.words, self.positions = zeros(config["vocab_size"], width), zeros(config["n_positions"], width)
        self.layers = nn.CellList([Layer(config, capacity) for _ in range(config["n_layer"])])
        self.norm = nn.LayerNorm([width], epsilon=config["layer_norm_epsilon"])

    def construct(self, tokens, position):
        """For tokens from `position` on: the likeliest next one, its position, and the scores of all.

        The position is a Tensor and no shape follows it, so every single token runs the same plan.
        """
        places = position + ops.arange(len(tokens))
        x, is_ahead = self.words[tokens] + self.positions[places], ops.arange(self.capacity) > places[:, None]
        for layer in self.layers:
            x = layer(x, places, is_ahead)
        scores = self.norm(x[-1:]) @ self.words.T
        return scores.argmax(1).astype(tokens.dtype), position + len(tokens), scores


def frozen(config, weights, capacity, precision="float32"):
    """The caches stay state of the copy, since it assigns to them. All else is packed once."""
    net = GPT2(config, capacity)
    caches = {name: value for name, value in net.parameters_and_names() if name.endswith((".keys", ".values"))}
    tvmops.load_param_into_net(net, {**caches, **{renamed(name): weight for name, weight in weights.items()}})
    return tvmops.freeze(net, precision=precision)


def renamed(name):
    for pattern, replacement in RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def continued(net, prompt, count):
    """Yields the likeliest `count` tokens after those of the prompt."""
    tokens, position = Tensor(prompt, tvmops.int64), Tensor(0, tvmops.int64)
    for _ in range(count):
        tokens, position, _ = net(tokens, position)
        yield tokens.item()


def load(model=MODEL):
    """The configuration, weights and tokenizer in a folder with the three `FILES`, or under a name on the hub."""
    from huggingface_hub import snapshot_download
    from tokenizers import Tokenizer

    folder = Path(model if Path(model).is_dir() else snapshot_download(model, allow_patterns=FILES))
    config, weights = json.loads((folder / "config.json").read_text()), tvmops.load_checkpoint(folder / FILES[1])
    return config, weights, Tokenizer.from_file(str(folder / "tokenizer.json"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default=PROMPT)
    parser.add_argument("--tokens", type=int, default=64, help="how many to add")
    parser.add_argument("--precision", default="float32", choices=["float32", "bfloat16", "int8"])
    parser.add_argument("--model", default=MODEL, help="a name on the Hugging Face hub, or a folder")
    options = parser.parse_args()
    tvmops.set_context(mode=tvmops.GRAPH_MODE)
    config, weights, tokenizer = load(options.model)
    prompt = tokenizer.encode(options.prompt).ids or [config["bos_token_id"]]
    if not 0 < options.tokens <= (room := config["n_positions"] - len(prompt)):
        parser.error(f"--tokens is {options.tokens}, and after this prompt the model has room for 1 to {room}.")
    net = frozen(config, weights, len(prompt) + options.tokens, options.precision)
    del weights
    tokens, times = zip(*((token, time.perf_counter()) for token in continued(net, prompt, options.tokens)))
    print(tokenizer.decode([*prompt, *tokens]))
    if len(times) > 2:  # the first two calls compile
        print(f"\n{np.median(np.diff(times[1:])) * 1e3:.2f} ms a token")


if __name__ == "__main__":
    main()
