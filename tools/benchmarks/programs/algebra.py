"""Triangular solves, factorisations, iterative solvers, sparse products and small networks."""

import numpy as np

from . import program


def _definite(generator, n):
    a = generator.random((n, n))
    return a @ a.T / n + np.eye(n)


@program(lambda g, n: (np.tril(_definite(g, n)), g.random(n)), (1500,), (21,))
def forward_substitution(lower, b):
    x = np.zeros_like(b)
    for i in range(len(b)):
        x[i] = (b[i] - lower[i, :i] @ x[:i]) / lower[i, i]
    return x


@program(lambda g, n: (_definite(g, n),), (200,), (19,))
def cholesky_by_rows(a):
    for i in range(a.shape[0]):
        for j in range(i):
            a[i, j] = (a[i, j] - np.dot(a[i, :j], a[j, :j])) / a[j, j]
        a[i, i] = np.sqrt(a[i, i] - np.dot(a[i, :i], a[i, :i]))
    return np.tril(a)


@program(lambda g, n: (g.random((n, n)),), (300,), (18,))
def lu_with_pivoting(a):
    n = len(a)
    for k in range(n - 1):
        pivot = k + np.argmax(np.abs(a[k:, k]))
        if pivot != k:
            a[[k, pivot]] = a[[pivot, k]]
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
    return a


@program(lambda g, m, n: (g.random((m, n)),), (200, 150), (20, 11))
def gram_schmidt(a):
    q, r = np.zeros_like(a), np.zeros((a.shape[1], a.shape[1]))
    for k in range(a.shape[1]):
        r[k, k] = np.linalg.norm(a[:, k])
        q[:, k] = a[:, k] / r[k, k]
        for j in range(k + 1, a.shape[1]):
            r[k, j] = q[:, k] @ a[:, j]
            a[:, j] -= r[k, j] * q[:, k]
    return q, r


@program(lambda g, n: (0.5 ** np.arange(n) + (np.arange(n) == 0),), (2000,), (23,))
def levinson_durbin(correlation):
    coefficients, error = np.zeros(len(correlation) - 1), correlation[0]
    for k in range(len(coefficients)):
        reflection = (correlation[k + 1] - np.dot(coefficients[:k], correlation[k:0:-1])) / error
        coefficients[:k] -= reflection * coefficients[:k][::-1]
        coefficients[k] = reflection
        error *= 1 - reflection**2
    return coefficients, error


@program(lambda g, n: (g.random(n), 3 + g.random(n), g.random(n), g.random(n)), (50_000,), (20,))
def thomas(lower, diagonal, upper, b):
    n = len(b)
    for i in range(1, n):
        factor = lower[i] / diagonal[i - 1]
        diagonal[i] -= factor * upper[i - 1]
        b[i] -= factor * b[i - 1]
    x = np.empty(n)
    x[-1] = b[-1] / diagonal[-1]
    for i in range(n - 2, -1, -1):
        x[i] = (b[i] - upper[i] * x[i + 1]) / diagonal[i]
    return x


@program(lambda g, n, m: (g.random((n, m)),), (400, 300), (15, 12))
def upper_covariance(data):
    count, features = data.shape
    centred, result = data - data.mean(axis=0), np.zeros((features, features))
    for i in range(features):
        result[i, i:] = centred[:, i] @ centred[:, i:] / (count - 1)
    return result


def _second_difference(x):
    y = 2.001 * x
    y[1:] -= x[:-1]
    y[:-1] -= x[1:]
    return y


@program(lambda g, n: (g.random(n), 1e-11), (5000,), (30,))
def conjugate_gradient(b, tolerance):
    x, residual = np.zeros_like(b), b.copy()
    direction, size = residual.copy(), residual @ residual
    for _ in range(10 * len(b)):
        image = _second_difference(direction)
        step = size / (direction @ image)
        x += step * direction
        residual -= step * image
        new_size = residual @ residual
        if np.sqrt(new_size) < tolerance:
            break
        direction = residual + new_size / size * direction
        size = new_size
    return x


@program(lambda g, n: (g.random((n, n)), 1e-3), (50,), (9,))
def poisson_until_settled(source, tolerance):
    u, change, sweeps = np.zeros_like(source), 1.0, 0
    while change > tolerance and sweeps < 10_000:
        new = u.copy()
        new[1:-1, 1:-1] = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] + source[1:-1, 1:-1])
        change = np.max(np.abs(new - u))
        u = new
        sweeps += 1
    return u, sweeps


@program(lambda g, n: (np.diag(np.linspace(1, 2, n)) + 1e-4 * g.random((n, n)),), (60,), (10,))
def power_iteration(a):
    v, value = np.ones(len(a)), 0.0
    while True:
        w = a @ v
        estimate = np.linalg.norm(w)
        v = w / estimate
        if abs(estimate - value) < 1e-13:
            return estimate
        value = estimate


def _sparse(generator, n, per_row):
    starts = np.concatenate([[0], np.cumsum(generator.integers(0, 2 * per_row, n))])
    return starts, generator.integers(0, n, starts[-1]), generator.random(starts[-1]), generator.random(n)


@program(_sparse, (10_000, 16), (20, 5))
def csr_product(starts, columns, values, x):
    y = np.zeros(len(starts) - 1)
    for row in range(len(y)):
        begin, end = starts[row], starts[row + 1]
        y[row] = values[begin:end] @ x[columns[begin:end]]
    return y


def _complex(generator, *shape):
    return generator.standard_normal(shape) + 1j * generator.standard_normal(shape)


@program(lambda g, n: (np.linalg.qr(_complex(g, n, 4, 4))[0],), (10_000,), (12,))
def transfer_matrices(layers):
    total = np.eye(4, dtype=np.complex128)
    for layer in layers:
        total = layer @ total
    return total


@program(lambda g, e, n: (_complex(g, e, n, n), _complex(g, 6, n, n)), (300, 8), (11, 3))
def self_energy(green, couplings):
    sigma = np.zeros_like(green)
    for energy in range(len(green)):
        for mode in range(len(couplings)):
            if energy - mode >= 0:
                sigma[energy] += couplings[mode] @ green[energy - mode] @ couplings[mode].conj().T
    return sigma


@program(lambda g, n, steps: (g.random((n, 8)), g.random((n, 1)), g.random((8, 16)), steps), (128, 1000), (10, 12))
def train_perceptron(x, y, hidden, steps):
    output = np.full((16, 1), 0.1)
    for _ in range(steps):
        activation = np.tanh(x @ hidden)
        error = (activation @ output - y) / len(x)
        back = error @ output.T * (1 - activation**2)
        output -= 0.05 * activation.T @ error
        hidden -= 0.05 * x.T @ back
    return hidden, output


@program(lambda g, t, n: (g.random((t, n)), g.standard_normal((n, n)) / n), (3000, 48), (12, 6))
def echo_state(inputs, weights):
    states, state = np.zeros_like(inputs), np.zeros(inputs.shape[1])
    for t, signal in enumerate(inputs):
        state = 0.7 * state + 0.3 * np.tanh(weights @ state + signal)
        states[t] = state
    return states


@program(lambda g, n: (g.random((4, n, n, 3)), g.random((3, 3, 3, 8))), (48,), (12,))
def convolution_by_windows(images, filters):
    side = images.shape[1] - 2
    result = np.empty((len(images), side, side, filters.shape[3]))
    for i in range(side):
        for j in range(side):
            result[:, i, j] = np.sum(images[:, i : i + 3, j : j + 3, :, None] * filters, axis=(1, 2, 3))
    return np.maximum(result, 0)
