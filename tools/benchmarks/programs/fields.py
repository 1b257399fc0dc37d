"""Stencils stepped through time, and the sweeps of weather codes."""

import numpy as np

from . import program


@program(lambda g, n, steps: (g.random(n), steps), (20_000, 2000), (50, 12))
def heat_1d(u, steps):
    for _ in range(steps):
        u[1:-1] = u[1:-1] + 0.25 * (u[2:] - 2 * u[1:-1] + u[:-2])
    return u


@program(lambda g, n, steps: (g.random(n), steps), (2000, 5000), (50, 13))
def wave_1d(start, steps):
    previous, current, following = start.copy(), start.copy(), np.zeros_like(start)
    for _ in range(steps):
        following[1:-1] = 2 * current[1:-1] - previous[1:-1] + 0.5 * (current[2:] - 2 * current[1:-1] + current[:-2])
        following[0] = following[-1] = 0.0
        previous, current, following = current, following, previous
    return current


@program(lambda g, n, steps: (1 + g.random(n), steps, 1e-4), (4000, 2000), (40, 11))
def burgers_periodic(u, steps, dt):
    dx = 2 * np.pi / 500
    for _ in range(steps):
        left, right = np.roll(u, 1), np.roll(u, -1)
        u = u - u * dt / dx * (u - left) + 0.07 * dt / dx**2 * (right - 2 * u + left)
    return u


@program(lambda g, n, steps: (g.random((n, n)), g.random((n, n)), steps), (400, 100), (17, 10))
def jacobi_2d(a, b, steps):
    for _ in range(steps):
        b[1:-1, 1:-1] = 0.25 * (a[1:-1, :-2] + a[1:-1, 2:] + a[2:, 1:-1] + a[:-2, 1:-1])
        a[1:-1, 1:-1] = 0.25 * (b[1:-1, :-2] + b[1:-1, 2:] + b[2:, 1:-1] + b[:-2, 1:-1])
    return a


@program(lambda g, n, steps: (g.random((n, n, n)), steps), (64, 60), (9, 10))
def diffusion_3d(u, steps):
    for _ in range(steps):
        old = u.copy()
        u[1:-1, 1:-1, 1:-1] = old[1:-1, 1:-1, 1:-1] + 0.1 * (
            old[2:, 1:-1, 1:-1]
            + old[:-2, 1:-1, 1:-1]
            + old[1:-1, 2:, 1:-1]
            + old[1:-1, :-2, 1:-1]
            + old[1:-1, 1:-1, 2:]
            + old[1:-1, 1:-1, :-2]
            - 6 * old[1:-1, 1:-1, 1:-1]
        )
    return u


@program(lambda g, n, steps: (g.random((n, n + 20)), steps), (300, 100), (12, 14))
def maxwell_2d(hz, steps):
    ex, ey = np.zeros_like(hz), np.zeros_like(hz)
    for t in range(steps):
        ey[0, :] = np.sin(0.1 * t)
        ey[1:, :] -= 0.5 * (hz[1:, :] - hz[:-1, :])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])
    return ex, ey, hz


def _laplacian(z):
    return z[:-2, 1:-1] + z[2:, 1:-1] + z[1:-1, :-2] + z[1:-1, 2:] - 4 * z[1:-1, 1:-1]


@program(lambda g, n, steps: (g.random((n, n)), 0.2 * g.random((n, n)), steps), (256, 150), (14, 10))
def gray_scott(big_u, big_v, steps):
    u, v = big_u[1:-1, 1:-1], big_v[1:-1, 1:-1]
    for _ in range(steps):
        lu, lv, reaction = _laplacian(big_u), _laplacian(big_v), u * v * v
        u += 0.16 * lu - reaction + 0.035 * (1 - u)
        v += 0.08 * lv + reaction - 0.1 * v
    return big_u, big_v


def _pressure(p, source, sweeps):
    for _ in range(sweeps):
        old = p.copy()
        p[1:-1, 1:-1] = 0.25 * (old[1:-1, 2:] + old[1:-1, :-2] + old[2:, 1:-1] + old[:-2, 1:-1] - source)
        p[:, -1] = p[:, -2]
        p[0, :] = p[1, :]
        p[:, 0] = p[:, 1]
        p[-1, :] = 0


@program(lambda g, n, steps, sweeps: (np.zeros((n, n)), np.zeros((n, n)), steps, sweeps), (81, 60, 40), (11, 9, 10))
def lid_driven_cavity(u, v, steps, sweeps):
    p, dt = np.zeros_like(u), 0.05
    for _ in range(steps):
        divergence = (u[1:-1, 2:] - u[1:-1, :-2] + v[2:, 1:-1] - v[:-2, 1:-1]) / 2
        _pressure(p, divergence / dt, sweeps)
        un, vn = u.copy(), v.copy()
        for field, old, slope in ((u, un, p[1:-1, 2:] - p[1:-1, :-2]), (v, vn, p[2:, 1:-1] - p[:-2, 1:-1])):
            middle = old[1:-1, 1:-1]
            carried = un[1:-1, 1:-1] * (middle - old[1:-1, :-2]) + vn[1:-1, 1:-1] * (middle - old[:-2, 1:-1])
            field[1:-1, 1:-1] = middle + dt * (0.5 * _laplacian(old) - carried - slope / 2)
        u[-1, :] = 1
    return u, v, p


@program(lambda g, n, steps: (g.random((n, n)), steps), (100, 10), (12, 3))
def gauss_seidel(u, sweeps):
    rows, columns = u.shape
    for _ in range(sweeps):
        for i in range(1, rows - 1):
            for j in range(1, columns - 1):
                u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
    return u


@program(lambda g, n, k: (g.random((n, n, k)), g.random((n, n, k))), (96, 64), (5, 12))
def vertical_diffusion(field, mixing):
    levels = field.shape[2]
    upper, right = np.empty_like(field), np.empty_like(field)
    upper[:, :, 0] = -mixing[:, :, 0] / (1 + mixing[:, :, 0])
    right[:, :, 0] = field[:, :, 0] / (1 + mixing[:, :, 0])
    for k in range(1, levels):
        below = -mixing[:, :, k - 1]
        pivot = 1.0 / (1 + mixing[:, :, k] - below - below * upper[:, :, k - 1])
        upper[:, :, k] = -mixing[:, :, k] * pivot
        right[:, :, k] = (field[:, :, k] - below * right[:, :, k - 1]) * pivot
    for k in range(levels - 2, -1, -1):
        right[:, :, k] -= upper[:, :, k] * right[:, :, k + 1]
    return right


@program(lambda g, k, n: (250 + 40 * g.random((k, n)), 1e-2 * g.random((k, n))), (80, 8000), (12, 19))
def falling_rain(temperature, vapour):
    flux = np.zeros(temperature.shape[1])
    for k in reversed(range(len(temperature))):
        saturated = 3.8e-3 * np.exp(17.27 * (temperature[k] - 273.15) / (temperature[k] - 35.85))
        change = np.where(
            vapour[k] > saturated, vapour[k] - saturated, -np.minimum(flux, 0.1 * (saturated - vapour[k]))
        )
        vapour[k] -= change
        temperature[k] += 2488.0 * change
        flux = flux + change
    return flux


@program(lambda g, n: (g.random((n, n)),), (1000,), (13,))
def recursive_blur(image):
    result = np.empty_like(image)
    result[:, :2] = image[:, :2]
    for j in range(2, image.shape[1]):
        result[:, j] = 0.2 * image[:, j] + 1.1 * result[:, j - 1] - 0.3 * result[:, j - 2]
    for i in range(2, image.shape[0]):
        result[i, :] = 0.2 * result[i, :] + 1.1 * result[i - 1, :] - 0.3 * result[i - 2, :]
    return result


@program(lambda g, n: (30 + 8 * g.random(n), 25 * g.random(n), 500 * g.random(n)), (500_000,), (37,))
def equation_of_state(salinity, t, pressure):
    pure = 999.842594 + 6.793952e-2 * t - 9.09529e-3 * t**2 + 1.001685e-4 * t**3 - 1.120083e-6 * t**4
    linear = 8.24493e-1 - 4.0899e-3 * t + 7.6438e-5 * t**2 - 8.2467e-7 * t**3 + 5.3875e-9 * t**4
    surface = pure + linear * salinity + (-5.72466e-3 + 1.0227e-4 * t) * salinity**1.5 + 4.8314e-4 * salinity**2
    modulus = 19652.21 + 148.4206 * t - 2.327105 * t**2 + 1.360477e-2 * t**3
    modulus += (54.6746 - 0.603459 * t + 1.09987e-2 * t**2) * salinity + 7.944e-2 * np.sqrt(salinity) * salinity
    modulus += (3.239908 + 1.43713e-3 * t + 2.2838e-3 * salinity) * pressure + 8.50935e-5 * pressure**2
    return surface / (1 - pressure / modulus)
