"""Ports to JAX, which takes neither assignments nor slices of a changing length. Counts are static arguments."""

import inspect

import jax
import jax.numpy as jnp
from jax import lax

from . import fields, particles

jax.config.update("jax_enable_x64", True)


def port_of(function):
    port = globals()[function.__name__]
    static = [name for name in inspect.signature(port).parameters if name in ("steps", "sweeps", "most", "bins")]
    jitted = jax.jit(port, static_argnames=static)
    return lambda *arguments: jax.block_until_ready(jitted(*arguments))


def _repeated(steps, step, state):
    return lax.fori_loop(0, steps, lambda _, state: step(state), state)


def _around(a):
    return a[1:-1, :-2] + a[1:-1, 2:] + a[2:, 1:-1] + a[:-2, 1:-1]


def heat_1d(u, steps):
    return _repeated(steps, lambda u: u.at[1:-1].add(0.25 * (u[2:] - 2 * u[1:-1] + u[:-2])), u)


def wave_1d(start, steps):
    def step(state):
        previous, now = state
        return now, jnp.pad(2 * now[1:-1] - previous[1:-1] + 0.5 * (now[2:] - 2 * now[1:-1] + now[:-2]), 1)

    return _repeated(steps, step, (start, start))[1]


def burgers_periodic(u, steps, dt):
    dx = 2 * jnp.pi / 500

    def step(u):
        left, right = jnp.roll(u, 1), jnp.roll(u, -1)
        return u - u * dt / dx * (u - left) + 0.07 * dt / dx**2 * (right - 2 * u + left)

    return _repeated(steps, step, u)


def jacobi_2d(a, b, steps):
    def step(state):
        b = state[1].at[1:-1, 1:-1].set(0.25 * _around(state[0]))
        return state[0].at[1:-1, 1:-1].set(0.25 * _around(b)), b

    return _repeated(steps, step, (a, b))[0]


def diffusion_3d(u, steps):
    def step(u):
        inner = slice(1, -1)
        sides = (
            u[(*[inner] * axis, side, *[inner] * (2 - axis))]
            for axis in range(3)
            for side in (slice(2, None), slice(-2))
        )
        return u.at[inner, inner, inner].add(0.1 * (sum(sides) - 6 * u[inner, inner, inner]))

    return _repeated(steps, step, u)


def maxwell_2d(hz, steps):
    def step(t, state):
        ex, ey, hz = state
        ey = ey.at[0].set(jnp.sin(0.1 * t)).at[1:].add(-0.5 * (hz[1:] - hz[:-1]))
        ex = ex.at[:, 1:].add(-0.5 * (hz[:, 1:] - hz[:, :-1]))
        return ex, ey, hz.at[:-1, :-1].add(-0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]))

    return lax.fori_loop(0, steps, step, (jnp.zeros_like(hz), jnp.zeros_like(hz), hz))


def gray_scott(big_u, big_v, steps):
    def step(state):
        u, v = (each[1:-1, 1:-1] for each in state)
        lu, lv = map(fields._laplacian, state)
        changes = 0.16 * lu - u * v * v + 0.035 * (1 - u), 0.08 * lv + u * v * v - 0.1 * v
        return tuple(each.at[1:-1, 1:-1].add(change) for each, change in zip(state, changes))

    return _repeated(steps, step, (big_u, big_v))


def gauss_seidel(u, sweeps):
    def point(i, j, u):
        return u.at[i, j].set(0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]))

    def row(i, u):
        return lax.fori_loop(1, u.shape[1] - 1, lambda j, u: point(i, j, u), u)

    return _repeated(sweeps, lambda u: lax.fori_loop(1, len(u) - 1, row, u), u)


def falling_rain(temperature, vapour):
    def level(flux, pair):
        saturated = 3.8e-3 * jnp.exp(17.27 * (pair[0] - 273.15) / (pair[0] - 35.85))
        excess = pair[1] - saturated
        change = jnp.where(excess > 0, excess, -jnp.minimum(flux, -0.1 * excess))
        return flux + change, (pair[0] + 2488.0 * change, pair[1] - change)

    return lax.scan(level, jnp.zeros(temperature.shape[1]), (temperature, vapour), reverse=True)[0]


def equation_of_state(salinity, t, pressure):
    return type(port_of)(fields.equation_of_state.__code__, {"np": jnp})(salinity, t, pressure)


def forward_substitution(lower, b):
    return lax.fori_loop(0, len(b), lambda i, x: x.at[i].set((b[i] - lower[i] @ x) / lower[i, i]), jnp.zeros_like(b))


def thomas(lower, diagonal, upper, b):
    def down(before, row):
        factor = row[0] / before[0]
        return ((row[1] - factor * row[2], row[3] - factor * before[1]),) * 2

    def up(after, row):
        return ((row[2] - row[1] * after) / row[0],) * 2

    _, (pivots, right) = lax.scan(down, (diagonal[0], b[0]), (lower[1:], diagonal[1:], upper[:-1], b[1:]))
    rows = jnp.append(diagonal[0], pivots), upper, jnp.append(b[0], right)
    return lax.scan(up, 0.0, rows, reverse=True)[1]


def conjugate_gradient(b, tolerance):
    def step(state):
        x, residual, direction, size = state
        image = (2.001 * direction).at[1:].add(-direction[:-1]).at[:-1].add(-direction[1:])
        length = size / (direction @ image)
        residual -= length * image
        return x + length * direction, residual, residual + residual @ residual / size * direction, residual @ residual

    return lax.while_loop(lambda state: jnp.sqrt(state[3]) >= tolerance, step, (jnp.zeros_like(b), b, b, b @ b))[0]


def poisson_until_settled(source, tolerance):
    def step(state):
        new = state[0].at[1:-1, 1:-1].set(0.25 * (_around(state[0]) + source[1:-1, 1:-1]))
        return new, state[1] + 1, jnp.abs(new - state[0]).max()

    return lax.while_loop(lambda state: (state[2] > tolerance) & (state[1] < 10_000), step, (source * 0, 0, 1.0))[:2]


def transfer_matrices(layers):
    return lax.scan(lambda total, layer: (layer @ total, None), jnp.eye(4, dtype=complex), layers)[0]


def train_perceptron(x, y, hidden, steps):
    def step(weights):
        hidden, output = weights
        activation = jnp.tanh(x @ hidden)
        error = (activation @ output - y) / len(x)
        return hidden - 0.05 * x.T @ (error @ output.T * (1 - activation**2)), output - 0.05 * activation.T @ error

    return _repeated(steps, step, (hidden, jnp.full((16, 1), 0.1)))


def echo_state(inputs, weights):
    def step(state, signal):
        return (0.7 * state + 0.3 * jnp.tanh(weights @ state + signal),) * 2

    return lax.scan(step, jnp.zeros(inputs.shape[1]), inputs)[1]


def edit_distance(first, second):
    def cell(i, j, table):
        diagonal = table[i - 1, j - 1] + (first[i - 1] != second[j - 1])
        return table.at[i, j].set(jnp.minimum(jnp.minimum(table[i - 1, j], table[i, j - 1]) + 1, diagonal))

    def row(i, table):
        return lax.fori_loop(1, len(second) + 1, lambda j, table: cell(i, j, table), table)

    return lax.fori_loop(1, len(first) + 1, row, jnp.arange(len(first) + 1)[:, None] + jnp.arange(len(second) + 1))


def shortest_paths(distance):
    return lax.fori_loop(0, len(distance), lambda k, d: jnp.minimum(d, d[:, k, None] + d[k]), distance)


def crc32(data):
    def step(remainder, byte):
        remainder ^= byte
        for _ in range(8):
            remainder = jnp.where(remainder & 1, (remainder >> 1) ^ 0xEDB88320, remainder >> 1)
        return remainder, None

    return lax.scan(step, jnp.int64(0xFFFFFFFF), data)[0] ^ 0xFFFFFFFF


def radial_profile(radius, intensity, bins):
    def mean(i):
        return jnp.mean(intensity, where=(largest * i / bins <= radius) & (radius < largest * (i + 1) / bins))

    largest = radius.max()
    return lax.map(mean, jnp.arange(bins))


def mandelbrot_with_masks(c, most):
    def step(n, state):
        inside = jnp.abs(state[0]) < 2
        return jnp.where(inside, state[0] ** 2 + c, state[0]), jnp.where(inside, n, state[1])

    return lax.fori_loop(0, most, step, (jnp.zeros_like(c), jnp.zeros(c.shape, int)))[1]


def leapfrog(positions, velocities, masses, steps):
    accelerations = type(port_of)(particles._accelerations.__code__, {"np": jnp})

    def step(state):
        halfway = state[1] + 0.005 * state[2]
        acceleration = accelerations(moved := state[0] + 0.01 * halfway, masses)
        return moved, halfway + 0.005 * acceleration, acceleration

    return _repeated(steps, step, (positions, velocities, accelerations(positions, masses)))[:2]


def runge_kutta(state, steps, dt):
    slope = type(port_of)(particles._predation.__code__, {"np": jnp})

    def step(state, _):
        k2 = slope(state + dt / 2 * (k1 := slope(state)))
        k4 = slope(state + dt * (k3 := slope(state + dt / 2 * k2)))
        return (state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4),) * 2

    return lax.scan(step, state, length=steps)[1]
