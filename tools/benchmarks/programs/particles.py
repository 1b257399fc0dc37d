"""Fractals, bodies under gravity, and ordinary differential equations."""

import math

import numpy as np

from . import program


def _plane(generator, n):
    return np.linspace(-2, 0.6, n)[None, :] + 1j * np.linspace(-1.2, 1.2, n)[:, None]


@program(lambda g, n, most: (_plane(g, n), most), (300, 60), (12, 15))
def mandelbrot_with_masks(c, most):
    z, steps = np.zeros_like(c), np.zeros(c.shape, np.int64)
    for n in range(most):
        inside = np.abs(z) < 2
        steps[inside] = n
        z[inside] = z[inside] ** 2 + c[inside]
    return steps


@program(lambda g, n, most: (np.linspace(-1.5, 1.5, n), most), (100, 50), (11, 20))
def julia_by_points(axis, most):
    steps = np.zeros((len(axis), len(axis)), np.int32)
    for i in range(len(axis)):
        for j in range(len(axis)):
            x, y, n = axis[j], axis[i], 0
            while x * x + y * y <= 4.0 and n < most:
                x, y = x * x - y * y - 0.8, 2 * x * y + 0.156
                n += 1
            steps[i, j] = n
    return steps


def _accelerations(positions, masses):
    apart = positions[None, :, :] - positions[:, None, :]
    inverse_cubes = (np.sum(apart**2, axis=2) + 0.1) ** -1.5
    return np.sum(apart * (inverse_cubes * masses)[:, :, None], axis=1)


def _bodies(generator, n, steps):
    return generator.standard_normal((n, 3)), np.zeros((n, 3)), generator.random(n) / n, steps


@program(_bodies, (150, 60), (9, 10))
def leapfrog(positions, velocities, masses, steps):
    dt, acceleration = 0.01, _accelerations(positions, masses)
    for _ in range(steps):
        velocities += 0.5 * dt * acceleration
        positions += dt * velocities
        acceleration = _accelerations(positions, masses)
        velocities += 0.5 * dt * acceleration
    return positions, velocities


@program(_bodies, (12, 150), (10, 3))
def bodies_by_pairs(positions, velocities, masses, steps):
    for _ in range(steps):
        for i in range(len(masses)):
            for j in range(i + 1, len(masses)):
                apart = positions[i] - positions[j]
                strength = 0.01 / math.sqrt(apart @ apart + 0.1) ** 3
                velocities[i] -= apart * masses[j] * strength
                velocities[j] += apart * masses[i] * strength
        positions += 0.01 * velocities
    return positions, velocities


def _predation(state):
    prey, predators = state
    return np.array([prey * (1.1 - 0.4 * predators), predators * (0.1 * prey - 0.4)])


@program(lambda g, steps: (np.array([10.0, 5.0]), steps, 0.01), (5000,), (14,))
def runge_kutta(state, steps, dt):
    history = np.empty((steps, 2))
    for n in range(steps):
        k1 = _predation(state)
        k2 = _predation(state + dt / 2 * k1)
        k3 = _predation(state + dt / 2 * k2)
        k4 = _predation(state + dt * k3)
        state = state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        history[n] = state
    return history
