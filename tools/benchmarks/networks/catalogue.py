"""The networks and their inputs. Importing this loads no engine."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

VOCABULARY = 30522
# Keywords of transformers.BertConfig.
BERTS = {
    "bert_base": {},
    "minilm": {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536},
}


class Network(NamedTuple):
    model: str  # one of BERTS, or a name of timm's
    shape: tuple[int, ...]  # of the tokens or the images

    @property
    def name(self) -> str:
        return f"{self.model} {'x'.join(map(str, self.shape))}"

    def feeds(self) -> dict[str, np.ndarray]:
        generator = np.random.default_rng(0)
        if self.model not in BERTS:
            return {"images": generator.standard_normal(self.shape, np.float32)}
        batch, length = self.shape
        lengths = np.linspace(length, length // 2, batch)[:, None]
        return {
            "input_ids": generator.integers(VOCABULARY, size=self.shape),
            "attention_mask": (np.arange(length) < lengths).astype(np.int64),
        }


HEADLINE = (
    Network("resnet50", (1, 3, 224, 224)),
    Network("resnet18", (16, 3, 224, 224)),
    Network("mobilenetv2_100", (1, 3, 224, 224)),
    Network("vit_small_patch16_224", (1, 3, 224, 224)),
    Network("bert_base", (1, 128)),
    Network("minilm", (1, 16)),
    Network("minilm", (8, 128)),
)
OTHERS = (
    Network("efficientnet_b0", (1, 3, 250, 190)),
    Network("regnety_008", (3, 3, 200, 200)),
    Network("convnext_tiny", (1, 3, 208, 240)),
    Network("densenet121", (1, 3, 199, 231)),
    Network("minilm", (1, 1000)),
)
TRAINED = (Network("resnet18", (8, 3, 224, 224)), Network("minilm", (8, 128)))
