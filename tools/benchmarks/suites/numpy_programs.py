"""Everyday NumPy programs in float64. tvmops and JAX get the very code that NumPy runs; Numba gets parallel loops."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..case import Call, Case, Suite

RATE, VOLATILITY, EARTH_RADIUS = 0.02, 0.3, 6371.0


def black_scholes(xp: Any, erf: Any, price: Any, strike: Any, years: Any) -> Any:
    spread = VOLATILITY * xp.sqrt(years)
    d1 = (xp.log(price / strike) + (RATE + 0.5 * VOLATILITY**2) * years) / spread
    discounted = strike * xp.exp(-RATE * years)
    call = price * (0.5 + 0.5 * erf(d1 * math.sqrt(0.5))) - discounted * (
        0.5 + 0.5 * erf((d1 - spread) * math.sqrt(0.5))
    )
    return call, call - price + discounted


def haversine(xp: Any, erf: Any, lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> Any:
    chord = xp.sin((lat2 - lat1) / 2) ** 2 + xp.cos(lat1) * xp.cos(lat2) * xp.sin((lon2 - lon1) / 2) ** 2
    return 2 * EARTH_RADIUS * xp.arcsin(xp.sqrt(chord))


def jacobi(xp: Any, erf: Any, u: Any) -> Any:
    inner = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    if hasattr(u, "at"):  # JAX's arrays cannot be assigned to
        return u.at[1:-1, 1:-1].set(inner)
    new = u.copy()
    new[1:-1, 1:-1] = inner
    return new


def nearest_centres(xp: Any, erf: Any, points: Any, centres: Any) -> Any:
    return ((points[:, None, :] - centres[None, :, :]) ** 2).sum(-1).argmin(1)


def _numexpr_programs() -> dict[Callable[..., Any], Callable[..., Any]]:
    from numexpr import evaluate
    from scipy.special import erf  # numexpr has none

    def options(S: Any, K: Any, T: Any) -> Any:
        names = {"S": S, "K": K, "T": T, "r": RATE, "v": VOLATILITY, "h": math.sqrt(0.5)}
        names["a"] = evaluate("(log(S / K) + (r + 0.5 * v * v) * T) / (v * sqrt(T)) * h", names)
        names.update(
            D=evaluate("K * exp(-r * T)", names), e=erf(names["a"]), f=erf(evaluate("a - v * sqrt(T) * h", names))
        )
        names["C"] = evaluate("S * (0.5 + 0.5 * e) - D * (0.5 + 0.5 * f)", names)
        return names["C"], evaluate("C - S + D", names)

    def distances(a: Any, b: Any, c: Any, d: Any) -> Any:
        formula = "2 * R * arcsin(sqrt(sin((c - a) / 2) ** 2 + cos(a) * cos(c) * sin((d - b) / 2) ** 2))"
        return evaluate(formula, {"a": a, "b": b, "c": c, "d": d, "R": EARTH_RADIUS})

    def relaxed(u: Any) -> Any:
        new, names = u.copy(), {"n": u[:-2, 1:-1], "s": u[2:, 1:-1], "w": u[1:-1, :-2], "e": u[1:-1, 2:]}
        evaluate("0.25 * (n + s + w + e)", names, out=new[1:-1, 1:-1])
        return new

    def nearest(points: Any, centres: Any) -> Any:
        return evaluate("(p - c) ** 2", {"p": points[:, None], "c": centres}).sum(-1).argmin(1)  # its own sum is serial

    return {black_scholes: options, haversine: distances, jacobi: relaxed, nearest_centres: nearest}


def _numba_programs() -> dict[Callable[..., Any], Callable[..., Any]]:
    from numba import njit, prange

    def options(price: Any, strike: Any, years: Any) -> Any:
        call, put = np.empty_like(price), np.empty_like(price)
        for i in prange(len(price)):
            spread = VOLATILITY * math.sqrt(years[i])
            d1 = (math.log(price[i] / strike[i]) + (RATE + 0.5 * VOLATILITY**2) * years[i]) / spread
            discounted = strike[i] * math.exp(-RATE * years[i])
            first, second = math.erf(d1 * math.sqrt(0.5)), math.erf((d1 - spread) * math.sqrt(0.5))
            call[i] = price[i] * (0.5 + 0.5 * first) - discounted * (0.5 + 0.5 * second)
            put[i] = call[i] - price[i] + discounted
        return call, put

    def distances(lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> Any:
        result = np.empty_like(lat1)
        for i in prange(len(lat1)):
            across = math.cos(lat1[i]) * math.cos(lat2[i]) * math.sin((lon2[i] - lon1[i]) / 2) ** 2
            result[i] = 2 * EARTH_RADIUS * math.asin(math.sqrt(math.sin((lat2[i] - lat1[i]) / 2) ** 2 + across))
        return result

    def relaxed(u: Any) -> Any:
        new = np.empty_like(u)
        new[0], new[-1] = u[0], u[-1]
        for i in prange(1, u.shape[0] - 1):
            new[i, 0], new[i, -1] = u[i, 0], u[i, -1]
            for j in range(1, u.shape[1] - 1):
                new[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
        return new

    def nearest(points: Any, centres: Any) -> Any:
        labels = np.empty(len(points), np.int64)
        for i in prange(len(points)):
            least = math.inf
            for j in range(len(centres)):
                distance = 0.0
                for k in range(points.shape[1]):
                    distance += (points[i, k] - centres[j, k]) ** 2
                if distance < least:
                    least, labels[i] = distance, j
        return labels

    loops = {black_scholes: options, haversine: distances, jacobi: relaxed, nearest_centres: nearest}
    return {program: njit(parallel=True)(loop) for program, loop in loops.items()}


def _case(name: str, program: Callable[..., Any], *ranges: tuple[float, float, tuple[int, ...]]) -> Case:
    def inputs() -> list[np.ndarray]:
        generator = np.random.default_rng(0)
        return [generator.uniform(*each) for each in ranges]

    def in_numpy(*arrays: np.ndarray) -> Any:
        from scipy.special import erf

        return program(np, erf, *arrays)

    def with_tvmops(*arrays: np.ndarray) -> Call:
        from scipy.special import erf

        import tvmops

        return functools.partial(tvmops.jit(functools.partial(program, np, erf)), *arrays)

    def with_jax(*arrays: np.ndarray) -> Call:
        import jax

        jax.config.update("jax_enable_x64", True)
        jitted, placed = jax.jit(functools.partial(program, jax.numpy, jax.lax.erf)), jax.device_put(arrays)
        return lambda: jax.block_until_ready(jitted(*placed))

    setups = {
        "tvmops": with_tvmops,
        "numpy": lambda *arrays: functools.partial(in_numpy, *arrays),
        "numexpr": lambda *arrays: functools.partial(_numexpr_programs()[program], *arrays),
        "numba": lambda *arrays: functools.partial(_numba_programs()[program], *arrays),
        "jax": with_jax,
    }
    return Case(name, inputs, setups=setups, reference=in_numpy)


_MANY = (2_000_000,)
SUITE = Suite(
    "NumPy programs through `jit`, in float64",
    [
        _case("Black-Scholes, 2M options", black_scholes, (10, 50, _MANY), (10, 50, _MANY), (0.25, 2, _MANY)),
        _case("haversine, 2M pairs", haversine, *[(-1.5, 1.5, _MANY), (-3.1, 3.1, _MANY)] * 2),
        _case("Jacobi step 2048x2048", jacobi, (0, 1, (2048, 2048))),
        _case("k-means step, 50k points x 32 centres x 16", nearest_centres, (0, 1, (50_000, 16)), (0, 1, (32, 16))),
    ],
    peers=["numpy", "numexpr", "numba", "jax"],
    mean_target=1.25,
    row_target=0,
    order=60,
)
