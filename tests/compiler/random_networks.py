"""Random convolutional networks, whose first input varies and whose others are weights."""

import numpy as np

from tvmops import prims
from tvmops.ir.graph import Graph
from tvmops.library import channel_norms
from tvmops.library.composites import convolution, norms, pooling, softmax
from tvmops.prims import Window


class Layers:
    """Each takes an image and gives one."""

    def __init__(self, seed, dtype):
        self.random, self.dtype, self.inputs, self.earlier = np.random.default_rng(seed), dtype, [], []
        self.image = self._input(self._pick(1, 2), self._pick(3, 8, 16), self._pick(5, 12, 17), self._pick(6, 12))

    def _pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def _input(self, *shape):
        self.inputs.append(prims.placeholder(shape, self.dtype))
        return self.inputs[-1]

    def _convolved(self, x, outputs, size, stride=1, groups=1):
        weight = self._input(outputs, x.shape[1] // groups, size, size)
        geometry = convolution.Geometry([Window(size, stride)] * 2, [(size // 2, size // 2)] * 2, groups)
        return convolution.convolve(x, weight, geometry) * (weight.size // outputs) ** -0.5

    def convolution(self, x):
        y = self._convolved(x, self._pick(2, 12, 32), self._pick(1, 3, 3), self._pick(1, 1, 2))
        return y + self._input(y.shape[1], 1, 1) if self._pick(False, True) else y

    def depthwise(self, x):
        return self._convolved(x, x.shape[1], self._pick(3, 5), self._pick(1, 2), x.shape[1])

    def batch_norm(self, x):
        mean, variance, scale, bias = (self._input(x.shape[1]) for _ in range(4))
        y = channel_norms.batch_norm(x, 1, scale, bias, (mean, variance * variance), None, 0.5)[0]
        return self._pick(y, prims.maximum(y, 0), 1 - y, y * y)

    def group_norm(self, x):
        return channel_norms.group_norm(x, 2 - x.shape[1] % 2, eps=0.1)

    def pool(self, x):
        pool = pooling.Pool(x.shape, [Window(3, self._pick(1, 2))] * 2, [(1, 1)] * 2)
        return self._pick(pool.max, pool.average)(x)

    def residual(self, x):
        return x + self._pick(self._input(*x.shape[2:]), *(each for each in self.earlier if each.shape == x.shape))

    def gate(self, x):
        return x * prims.tanh(self._convolved(prims.reduce_max(x, [2, 3]), x.shape[1], 1))

    def join(self, x):
        pieces = [x]
        for _ in range(self._pick(1, 3)):
            pieces.append(prims.tanh(self._convolved(prims.concat(pieces, 1), 16, self._pick(1, 3))))
        return prims.concat(pieces, self._pick(1, 1, 2) if x.shape[1] == 16 else 1)

    def crop_and_pad(self, x):
        y = prims.pad(x, [(0, 0, 0), (0, self._pick(0, 2), 0), (1, 2, 0), (0, 1, self._pick(0, 1))], 0.5)
        return prims.strided_slice(
            y, [range(y.shape[0]), range(y.shape[1])[::-1], *(range(1, n, 2) for n in y.shape[2:])]
        )

    def shuffle(self, x):
        batch, channels, height, width = x.shape
        if channels % 4 or self._pick(False, True):
            return prims.reshape(x, self._pick((batch, channels, width, height), (batch, height, channels, width)))
        parts = prims.reshape(x, (batch, channels // 4, 2, 2, height, width))
        if self._pick(False, True):
            return prims.reshape(prims.transpose(parts, (0, 2, 3, 1, 4, 5)), x.shape)
        return prims.reshape(prims.transpose(parts, (0, 1, 4, 2, 5, 3)), (batch, channels // 4, 2 * height, 2 * width))

    def enlarge(self, x):
        rows = prims.reshape(prims.floor_div(prims.iota((x.shape[2] * 3 // 2,), 0) * 2, 3), (x.shape[2] * 3 // 2, 1))
        return prims.gather(x, [0, 1, rows, 3], (*x.shape[:2], rows.size, x.shape[3]))

    def over_channels(self, x):
        return self._pick(softmax.softmax(x, [1]), norms.standardized(x, [1], 0.1).values)

    def projections(self, x):
        """Products of the same pixels, as attention has them."""
        pixels, has_bias, columns = prims.transpose(x, (0, 2, 3, 1)), self._pick(False, True), self._pick(8, 20)
        is_turned, depth = self._pick(False, True), x.shape[1]
        weights = (self._input(*(depth, columns)[:: -1 if is_turned else 1]) for _ in range(3))
        products = (prims.matmul(pixels, each, transpose_b=is_turned) for each in weights)
        biased = (y + self._input(columns) if has_bias else y for y in products)
        a, b, c = (prims.transpose(y, (0, 3, 2, 1)) for y in biased)
        return prims.tanh((a + b * 0.5 - c) * depth**-0.5)


LAYERS = [name for name in vars(Layers) if name[0] != "_"]


def network(seed, dtype, with_layer="convolution"):
    layers = Layers(seed, dtype)
    x = layers.image
    for name in ["convolution", with_layer, *layers.random.choice(LAYERS, 4), "convolution"]:
        layers.earlier.append(x)
        x = getattr(layers, name)(x)
    return Graph(tuple(layers.inputs), (x, *layers.earlier[3 : 3 + seed % 2]))
