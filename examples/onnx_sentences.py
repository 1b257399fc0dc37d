"""Embeds sentences with all-MiniLM-L6-v2 from its ONNX file. Needs `pip install "tvmops[onnx,examples]"`."""

import sys

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import tvmops

MODEL = "Xenova/all-MiniLM-L6-v2"
SENTENCES = ["A cat sleeps on the sofa.", "The kitten is napping on a couch.", "Interest rates rose again in March."]


def main():
    sentences = sys.argv[1:] or SENTENCES
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_padding()
    encoded = tokenizer.encode_batch(sentences)
    ids, mask = np.array([each.ids for each in encoded]), np.array([each.attention_mask for each in encoded])

    session = tvmops.onnx.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    (states,) = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})

    embeddings = (states * mask[..., None]).sum(1)
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    for sentence, similarities in zip(sentences, embeddings @ embeddings.T):
        print(*(f"{similarity:5.2f}" for similarity in similarities), "", sentence)


if __name__ == "__main__":
    main()
