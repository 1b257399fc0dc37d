"""Measures each precision's speed, or its error in two pretrained models on sentences from Python's reference."""

from __future__ import annotations

import argparse
import functools
import re
import timeit
from collections.abc import Iterator
from pydoc_data.topics import topics
from typing import Any
from unittest import mock

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import tvmops
from tvmops import nn
from tvmops.compiler.precision import PRECISIONS
from tvmops.ir.machine import EXTENSIONS
from tvmops.runtime import cpu

ENCODER, DECODER = "Xenova/all-MiniLM-L6-v2", "distilbert/distilgpt2"
SENTENCES = re.findall(r"(?<=\. )[A-Z][a-z ,]{60,160}\.", " ".join(" ".join(topics.values()).split()))
PROSE = list(dict.fromkeys(SENTENCES))[:64]


def embedding_errors() -> Iterator[str]:
    tokenizer = Tokenizer.from_file(hf_hub_download(ENCODER, "tokenizer.json"))
    tokenizer.enable_padding()
    encoded = tokenizer.encode_batch(PROSE)
    ids, mask = np.array([each.ids for each in encoded]), np.array([each.attention_mask for each in encoded])
    embeddings = []
    for precision in PRECISIONS:
        session = tvmops.onnx.InferenceSession(hf_hub_download(ENCODER, "onnx/model.onnx"), precision=precision)
        (states,) = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0})
        pooled = (states.astype(np.float64) * mask[..., None]).sum(1)
        embeddings.append(pooled / np.linalg.norm(pooled, axis=1, keepdims=True))
        yield f"{precision}: least cosine to float32's embedding {(embeddings[-1] * embeddings[0]).sum(1).min():.5f}"


def prediction_errors() -> Iterator[str]:
    import torch  # its idle threads would disturb `speeds`
    from transformers import AutoModelForCausalLM, AutoTokenizer

    ids = torch.tensor(AutoTokenizer.from_pretrained(DECODER)(" ".join(PROSE))["input_ids"][:1024]).reshape(-1, 256)
    model: Any = AutoModelForCausalLM.from_pretrained(DECODER)
    choices = []
    for precision in PRECISIONS:
        torch.compiler.reset()
        net = torch.compile(model.eval(), backend="tvmops", options={"freezing": True, "precision": precision})
        with torch.no_grad():
            logits = net(ids, use_cache=False).logits[:, :-1]
        perplexity = torch.nn.functional.cross_entropy(logits.flatten(0, 1), ids[:, 1:].flatten()).exp()
        choices.append(logits.argmax(-1))
        agreement = (choices[-1] == choices[0]).float().mean()
        yield f"{precision}: perplexity {perplexity:.2f}, the likeliest token is float32's for {agreement:.1%}"


def speeds() -> Iterator[str]:
    """Of dense layers with about as many weights as distilgpt2 multiplies by. The precisions take turns."""
    for rows, blocks in ((1, 17), (512, 1)):
        layers = ((nn.Dense(768, 3072), nn.GELU(), nn.Dense(3072, 768)) for _ in range(blocks))
        net = nn.SequentialCell([layer for block in layers for layer in block])
        x = tvmops.Tensor(np.random.default_rng(0).standard_normal((rows, 768), np.float32))
        calls = [functools.partial(tvmops.freeze(net, precision), x) for precision in PRECISIONS]
        times = np.median([[timeit.timeit(call, number=1) for call in calls] for _ in range(31)], 0)
        for precision, seconds in zip(PRECISIONS, times):
            yield f"{rows} rows, {precision}: {seconds * 1e3:.2f} ms, {times[0] / seconds:.2f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spelled-out", action="store_true", help="round as AVX-512 with VNNI and BF16 does")
    parser.add_argument("--speed", action="store_true", help="time dense layers instead")
    options, isas = parser.parse_args(), cpu.runnable_isas()
    if options.spelled_out:  # no register is that wide, so no instruction is used
        narrower = next(isa for isa in isas if isa.vector_bytes < 64)
        isas = [narrower._replace(vector_bytes=64, extensions=EXTENSIONS["avx512"])]
    with mock.patch.object(cpu, "runnable_isas", return_value=isas):
        errors = {ENCODER: embedding_errors(), DECODER: prediction_errors()}
        for name, lines in ({"dense layers": speeds()} if options.speed else errors).items():
            for line in lines:
                print(name, line, flush=True)


if __name__ == "__main__":
    main()
