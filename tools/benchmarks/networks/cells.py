"""The networks as Cells. A layer takes its sizes and values from the weights that timm or transformers has for it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from tvmops import Parameter, Tensor, nn, ops

Series = nn.SequentialCell


class Weights:
    """Those whose names start with a prefix. `weights / "fc"` goes one level down."""

    def __init__(self, arrays: Mapping[str, np.ndarray], prefix: str = "") -> None:
        self._arrays, self._prefix = arrays, prefix

    def __truediv__(self, name: str) -> Weights:
        return Weights(self._arrays, f"{self._prefix}{name}.")

    def __getitem__(self, name: str) -> Tensor:
        return Tensor(self._arrays[self._prefix + name])

    def __contains__(self, name: str) -> bool:
        return any(f"{key}.".startswith(f"{self._prefix}{name}.") for key in self._arrays)

    def numbered(self, pattern: str, first: int = 0) -> Iterator[tuple[int, Weights]]:
        for number in itertools.takewhile(lambda number: pattern.format(number) in self, itertools.count(first)):
            yield number, self / pattern.format(number)


def conv(w: Weights, stride: int = 1, groups: int = 1, is_padded: bool = True) -> nn.Cell:
    weight, has_bias = w["weight"], "bias" in w
    outputs, inputs, size, _ = weight.shape
    geometry = {"pad_mode": "pad", "padding": size // 2 * is_padded, "group": groups}
    values = {"has_bias": has_bias, "weight_init": weight, "bias_init": w["bias"] if has_bias else None}
    return nn.Conv2d(inputs * groups, outputs, size, stride, **geometry, **values)


def batch_norm(w: Weights) -> nn.Cell:
    statistics = {"moving_mean_init": w["running_mean"], "moving_var_init": w["running_var"]}
    return nn.BatchNorm2d(len(w["bias"]), gamma_init=w["weight"], beta_init=w["bias"], **statistics)


def layer_norm(w: Weights, epsilon: float = 1e-6) -> nn.Cell:
    return nn.LayerNorm(w["bias"].shape, gamma_init=w["weight"], beta_init=w["bias"], epsilon=epsilon)


def dense(w: Weights) -> nn.Cell:
    return nn.Dense(*w["weight"].shape[::-1], w["weight"], w["bias"])


def mlp(first: Weights, second: Weights) -> nn.Cell:
    return Series(dense(first), nn.GELU(approximate=False), dense(second))


class Apply(nn.Cell):
    """`function(x, *parts)`, where the parts are Cells or Parameters."""

    def __init__(self, function: Callable[..., Tensor], *layers: nn.Cell, **parameters: Tensor) -> None:
        super().__init__()
        self.function, self.layers, self.names = function, nn.CellList(layers), tuple(parameters)
        for name, value in parameters.items():
            setattr(self, name, Parameter(value))

    def construct(self, x: Tensor) -> Tensor:
        return self.function(x, *self.layers, *(getattr(self, name) for name in self.names))


class Residual(nn.Cell):
    def __init__(self, *body: nn.Cell, shortcut: nn.Cell | None = None) -> None:
        super().__init__()
        self.body, self.shortcut = Series(*body), shortcut

    def construct(self, x: Tensor) -> Tensor:
        return self.body(x) + (x if self.shortcut is None else self.shortcut(x))


def excitation(reduce: Weights, activation: nn.Cell, expand: Weights) -> nn.Cell:
    gate = Series(conv(reduce), activation, conv(expand), nn.Sigmoid())
    return Apply(lambda x, gate: x * gate(x.mean((2, 3), True)), gate)


def pooled() -> nn.Cell:
    return Apply(lambda x: x.mean((2, 3)))


def _stem(convolution: Weights, norm: Weights) -> list[nn.Cell]:
    return [conv(convolution, 2), batch_norm(norm), nn.ReLU(), nn.MaxPool2d(3, 2, "pad", 1)]


def resnet(w: Weights) -> nn.Cell:
    layers = _stem(w / "conv1", w / "bn1")
    for stage, blocks in w.numbered("layer{}", 1):
        for number, block in blocks.numbered("{}"):
            stride, strided, body = 2 if stage > 1 and not number else 1, 2 if "conv3" in block else 1, []
            for at, weights in block.numbered("conv{}", 1):
                body += conv(weights, stride if at == strided else 1), batch_norm(block / f"bn{at}"), nn.ReLU()
            down = block / "downsample"
            shortcut = Series(conv(down / "0", stride), batch_norm(down / "1")) if "0" in down else None
            layers += Residual(*body[:-1], shortcut=shortcut), nn.ReLU()
    return Series(*layers, pooled(), dense(w / "fc"))


def mobilenet(w: Weights, activation: type[nn.Cell] = nn.ReLU6) -> nn.Cell:
    layers = [conv(w / "conv_stem", 2), batch_norm(w / "bn1"), activation()]
    for (stage, blocks), stride in zip(w.numbered("blocks.{}"), (1, 2, 2, 2, 1, 2, 1), strict=True):
        for number, block in blocks.numbered("{}"):
            norms = (batch_norm(weights) for _, weights in block.numbered("bn{}", 1))
            body = [conv(block / "conv_pw"), next(norms), activation()] if stage else []
            depthwise = conv(block / "conv_dw", 1 if number else stride, len(block["conv_dw.weight"]))
            body += depthwise, next(norms), activation()
            if "se" in block:
                body.append(excitation(block / "se.conv_reduce", activation(), block / "se.conv_expand"))
            body += conv(block / ("conv_pwl" if stage else "conv_pw")), next(norms)
            layers.append(Residual(*body) if number else Series(*body))
    return Series(
        *layers, conv(w / "conv_head"), batch_norm(w / "bn2"), activation(), pooled(), dense(w / "classifier")
    )


def regnet(w: Weights) -> nn.Cell:
    def normed(w: Weights, stride: int = 1, groups: int = 1) -> nn.Cell:
        return Series(conv(w / "conv", stride, groups), batch_norm(w / "bn"))

    layers = [normed(w / "stem", 2), nn.ReLU()]
    for _, blocks in w.numbered("s{}", 1):
        for number, block in blocks.numbered("b{}", 1):
            stride, (width, group_width, *_) = 2 if number == 1 else 1, block["conv2.conv.weight"].shape
            body = [
                normed(block / "conv1"),
                nn.ReLU(),
                normed(block / "conv2", stride, width // group_width),
                nn.ReLU(),
            ]
            body += excitation(block / "se.fc1", nn.ReLU(), block / "se.fc2"), normed(block / "conv3")
            shortcut = normed(block / "downsample", stride) if "downsample" in block else None
            layers += Residual(*body, shortcut=shortcut), nn.ReLU()
    return Series(*layers, pooled(), dense(w / "head.fc"))


def convnext(w: Weights) -> nn.Cell:
    def on_channels(layer: nn.Cell) -> nn.Cell:
        return Apply(lambda x, layer: layer(x.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2), layer)

    layers = [conv(w / "stem.0", 4, is_padded=False), on_channels(layer_norm(w / "stem.1"))]
    for number, stage in w.numbered("stages.{}"):
        if number:
            layers += on_channels(layer_norm(stage / "downsample.0")), conv(stage / "downsample.1", 2, is_padded=False)
        for _, block in stage.numbered("blocks.{}"):
            scale = Apply(ops.mul, gamma=block["gamma"])
            mixer = Series(layer_norm(block / "norm"), mlp(block / "mlp.fc1", block / "mlp.fc2"), scale)
            layers.append(Residual(conv(block / "conv_dw", groups=len(block["gamma"])), on_channels(mixer)))
    return Series(*layers, pooled(), layer_norm(w / "head.norm"), dense(w / "head.fc"))


def densenet(w: Weights) -> nn.Cell:
    def unit(w: Weights, suffix: str) -> list[nn.Cell]:
        return [batch_norm(w / f"norm{suffix}"), nn.ReLU(), conv(w / f"conv{suffix}")]

    def connected(x: Tensor, *layers: nn.Cell) -> Tensor:
        features = [x]
        for layer in layers:
            features.append(layer(ops.cat(features, 1)))
        return ops.cat(features, 1)

    trunk = w / "features"
    layers = _stem(trunk / "conv0", trunk / "norm0")
    for number, block in trunk.numbered("denseblock{}", 1):
        units = (Series(*unit(layer, "1"), *unit(layer, "2")) for _, layer in block.numbered("denselayer{}", 1))
        layers.append(Apply(connected, *units))
        if f"transition{number}" in trunk:
            layers += *unit(trunk / f"transition{number}", ""), nn.AvgPool2d(2, 2)
    return Series(*layers, batch_norm(trunk / "norm5"), nn.ReLU(), pooled(), dense(w / "classifier"))


def attend(query: Tensor, key: Tensor, value: Tensor, heads: int, penalty: Tensor | None = None) -> Tensor:
    shape = query.shape
    query, key, value = (x.reshape(*shape[:2], heads, -1).transpose(0, 2, 1, 3) for x in (query, key, value))
    scores = query @ key.swapaxes(2, 3) * query.shape[-1] ** -0.5
    weights = ops.softmax(scores if penalty is None else scores + penalty)
    return (weights @ value).transpose(0, 2, 1, 3).reshape(shape)


def vit(w: Weights, heads: int = 6) -> nn.Cell:
    def tokens(patches: Tensor, first: Tensor, positions: Tensor) -> Tensor:
        batch, width = patches.shape[:2]
        rest = patches.reshape(batch, width, -1).swapaxes(1, 2)
        return ops.cat([first.broadcast_to((batch, 1, width)), rest], 1) + positions

    layers = [conv(w / "patch_embed.proj", 16, is_padded=False)]
    layers.append(Apply(tokens, first=w["cls_token"], positions=w["pos_embed"]))
    for _, block in w.numbered("blocks.{}"):
        attention = dense(block / "attn.qkv"), Apply(lambda x: attend(*ops.chunk(x, 3, -1), heads))
        layers.append(Residual(layer_norm(block / "norm1"), *attention, dense(block / "attn.proj")))
        layers.append(Residual(layer_norm(block / "norm2"), mlp(block / "mlp.fc1", block / "mlp.fc2")))
    return Series(*layers, layer_norm(w / "norm"), Apply(lambda x: x[:, 0]), dense(w / "head"))


class BertLayer(nn.Cell):
    def __init__(self, w: Weights, heads: int = 12) -> None:
        super().__init__()
        self.query, self.key, self.value = (dense(w / f"attention.self.{name}") for name in ("query", "key", "value"))
        self.heads, self.merge = heads, dense(w / "attention.output.dense")
        self.mlp = Residual(mlp(w / "intermediate.dense", w / "output.dense"))
        self.attention_norm, self.norm = (layer_norm(w / f"{at}output.LayerNorm", 1e-12) for at in ("attention.", ""))

    def construct(self, x: Tensor, penalty: Tensor) -> Tensor:
        attended = self.merge(attend(self.query(x), self.key(x), self.value(x), self.heads, penalty))
        return self.norm(self.mlp(self.attention_norm(x + attended)))


class Bert(nn.Cell):
    def __init__(self, w: Weights) -> None:
        super().__init__()
        embeddings = w / "bert.embeddings"
        words, positions, kinds = (embeddings[f"{at}_embeddings.weight"] for at in ("word", "position", "token_type"))
        self.words = nn.Embedding(*words.shape, embedding_table=words)
        self.positions, self.kinds = Parameter(positions), Parameter(kinds)
        self.norm = layer_norm(embeddings / "LayerNorm", 1e-12)
        self.layers = nn.CellList([BertLayer(layer) for _, layer in w.numbered("bert.encoder.layer.{}")])

    def construct(self, tokens: Tensor, mask: Tensor) -> Tensor:
        x = self.norm(self.words(tokens) + self.kinds[0] + self.positions[: tokens.shape[1]])
        penalty = (mask[:, None, None].astype(x.dtype) - 1) * 1e30
        for layer in self.layers:
            x = layer(x, penalty)
        return x


FAMILIES: dict[str, Callable[[Weights], Any]] = {
    "resnet": resnet,
    "mobilenet": mobilenet,
    "efficientnet": lambda w: mobilenet(w, nn.SiLU),
    "regnet": regnet,
    "convnext": convnext,
    "densenet": densenet,
    "vit": vit,
    "bert": Bert,
    "minilm": Bert,
}


def cell(model: str, arrays: Mapping[str, np.ndarray]) -> nn.Cell:
    build = next(build for family, build in FAMILIES.items() if model.startswith(family))
    return build(Weights(arrays)).set_train(False)
