"""A small regression, and its descent in NumPy."""

import numpy as np

from tvmops import Tensor, nn
from tvmops import dataset as ds

random = np.random.default_rng(0)
X, START = random.standard_normal((16, 3), "float32"), np.float32([[0.5, -1, 2]])
Y = X @ np.float32([[1], [2], [3]])
RATE = 0.1


def data(batch=4, shuffle=False, **settings):
    return ds.NumpySlicesDataset((X, Y), shuffle=shuffle, **settings).batch(batch)


def parts():
    """The network, its loss and its optimiser."""
    net = nn.Dense(3, 1, Tensor(START), has_bias=False)
    return net, nn.MSELoss(), nn.SGD(net.trainable_params(), RATE)


def descent(steps, batch=4):
    """The weights, and the loss before each step."""
    weights, losses = START.astype(float), []
    for step in range(steps):
        rows = slice(start := step * batch % len(X), start + batch)
        error = X[rows] @ weights.T - Y[rows]
        losses.append((error**2).mean())
        weights = weights - RATE * 2 * error.T @ X[rows] / batch
    return weights, losses
