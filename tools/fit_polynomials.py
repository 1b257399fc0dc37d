"""Fits the polynomials of tvmops.codegen.math and writes them to its coefficients.py. Needs mpmath.

    python tools/fit_polynomials.py [TABLE ...]

Each table minimises the largest weighted error by Remez exchange on a grid. Coefficients are rounded to their
dtype one at a time, lowest first, and the rest are fitted again to make up for it.
"""

from __future__ import annotations

import argparse
import contextlib
import runpy
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import mpmath as mp

OUTPUT = Path(__file__).resolve().parent.parent / "tvmops" / "codegen" / "math" / "coefficients.py"
PRECISION = {"float32": 24, "float64": 53}
GRID_POINTS = 500
MAX_EXCHANGES = 30
Real = Any  # an mpmath number

mp.mp.prec = 200
LN2 = mp.log(2)


class Fit(NamedTuple):
    """`weight` turns an error of the polynomial into about the relative error of the function that uses it."""

    target: Callable[[Real], Real]
    weight: Callable[[Real], Real]
    low: Real
    high: Real
    terms: int


def per_ulp(value: Real) -> Real:
    """Like 1 / value, but constant between powers of two, as an ulp is."""
    return mp.ldexp(1, -mp.frexp(value)[1])


def of_root(function: Callable[[Real], Real]) -> Callable[[Real], Real]:
    """For polynomials in the square of the argument."""
    return lambda square: function(mp.sqrt(square))


def exponential_fits(single: bool) -> dict[str, Fit]:
    reach = LN2 / 2 * 1.001
    return {
        "EXP": Fit(lambda r: mp.expm1(r) / r, lambda r: r * per_ulp(mp.exp(r)), -reach, reach, 5 if single else 11),
        "EXPM1": Fit(
            lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.expm1(r), -reach, reach, 6 if single else 11
        ),
        "COTH": Fit(
            of_root(lambda r: (r * mp.coth(r) - 1) / r**2),
            of_root(lambda r: r * mp.tanh(r)),
            0,
            (2 * reach) ** 2,
            4 if single else 8,
        ),
    }


def logarithm_fits(single: bool) -> dict[str, Fit]:
    low, high = mp.sqrt(0.5) - 1, mp.sqrt(2) - 1
    if single:
        return {"LOG": Fit(lambda f: (mp.log1p(f) - f) / f**2, lambda f: f**2 / mp.log1p(f), low, high, 8)}
    reach = (high / (2 + high)) ** 2
    return {"LOG": Fit(of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3), lambda z: z / 2, 0, reach, 7)}


def error_function_fits(single: bool) -> dict[str, Fit]:
    last = 4 if single else 6
    return {
        "ERF_NEAR": Fit(
            of_root(lambda x: mp.erf(x) / x - 1), of_root(lambda x: x / mp.erf(x)), 0, 1, 7 if single else 12
        ),
        "ERF_FAR": Fit(
            lambda t: mp.root(mp.erfc(1 + t), 4),
            lambda t: 4 * mp.root(mp.erfc(1 + t) + (0 if single else 2.0**-50), 4) ** 3,  # the end must round to 1
            0,
            last - 1,
            8 if single else 20,
        ),
        "ERFC": Fit(
            lambda t: (scaled_erfc(t + 0.5) - 1) / (t + 0.5),
            lambda t: (t + 0.5) / scaled_erfc(t + 0.5),
            -0.5,
            mp.mpf(0.275 if single else 0.402),
            10 if single else 23,
        ),
    }


def scaled_erfc(v: Real) -> Real:
    x = 3 * v / (1 - v)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)


def odd_fit(function: Callable[[Real], Real], reach: Real, terms: int) -> Fit:
    """For function(x) = x + x**3 * polynomial(x**2)."""
    return Fit(of_root(lambda x: (function(x) - x) / x**3), of_root(lambda x: x**3 / function(x)), 0, reach**2, terms)


def trigonometric_fits(single: bool) -> dict[str, Fit]:
    reach = mp.pi / 4 * (1.06 if single else 1.001)  # the rounded 2 / pi can pick the farther multiple of pi / 2
    cosine = of_root(lambda r: (mp.cos(r) - 1) / r**2), of_root(lambda r: r**2 / mp.cos(r))
    cotangent = of_root(lambda r: (1 / r - mp.cot(r)) / r), of_root(lambda r: r * mp.tan(r))
    return {
        "SIN": odd_fit(mp.sin, reach, 3 if single else 6),
        "COS": Fit(*cosine, 0, reach**2, 4 if single else 7),
        "COT": Fit(*cotangent, 0, reach**2, 5 if single else 9),
        "ASIN": odd_fit(mp.asin, mp.mpf(0.5), 5 if single else 12),
        "ATAN": odd_fit(mp.atan, mp.mpf(0.5), 5 if single else 12),
    }


def power_fits(single: bool) -> dict[str, Fit]:
    largest_exponent = 104 if single else 745  # magnifies the logarithm's error
    target = of_root(lambda s: (mp.atanh(s) - s - s**3 / 3) / s**5)
    return {"ATANH": Fit(target, lambda z: z * z * largest_exponent, 0, (3 - mp.sqrt(8)) ** 2, 3 if single else 7)}


FAMILIES = (exponential_fits, logarithm_fits, error_function_fits, trigonometric_fits, power_fits)


def alternating_peaks(errors: Sequence[Real], level: Real, count: int) -> list[int]:
    """The positions of `count` errors of alternating sign that reach `level`, the largest among them."""
    peaks: list[int] = []
    for position, error in enumerate(errors):
        if abs(error) < 0.999 * level:
            continue
        if not peaks or (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(position)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = position
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(grid: list[Real], targets: list[Real], weights: list[Real], terms: int) -> tuple[list[Real], Real]:
    """The coefficients, lowest first, and their largest weighted error."""
    reference = [(2 * row + 1) * len(grid) // (2 * terms + 2) for row in range(terms + 1)]
    for _ in range(MAX_EXCHANGES):
        rows = [
            [grid[at] ** power for power in range(terms)] + [(-1) ** row / weights[at]]
            for row, at in enumerate(reference)
        ]
        *coefficients, level = mp.lu_solve(rows, [targets[at] for at in reference])
        errors = [w * (y - mp.polyval(coefficients[::-1], x)) for x, y, w in zip(grid, targets, weights)]
        largest = max(map(abs, errors))
        if largest < 1.01 * abs(level):
            return coefficients, largest
        reference = alternating_peaks(errors, abs(level), terms + 1)
    raise ArithmeticError(f"the exchange does not converge with {terms} terms: {level} against {largest}")


def solve(fit: Fit, precision: int) -> tuple[list[float], float]:
    """The rounded coefficients and their largest weighted error, in units of 2**-precision."""
    angles = (mp.pi * (index + 0.5) / GRID_POINTS for index in range(GRID_POINTS))
    grid = [fit.low + (fit.high - fit.low) * (1 - mp.cos(angle)) / 2 for angle in angles]
    targets, weights = [fit.target(x) for x in grid], [abs(fit.weight(x)) for x in grid]
    rounded, (coefficients, _) = [], remez(grid, targets, weights, fit.terms)
    while coefficients:
        with mp.workprec(precision):
            lowest = +coefficients.pop(0)
        rounded.append(float(lowest))
        targets = [(y - lowest) / x for x, y in zip(grid, targets)]
        weights = [abs(w * x) for x, w in zip(grid, weights)]
        if coefficients:
            with contextlib.suppress(ArithmeticError):  # stalls once the largest error is where the rest cannot reach
                coefficients, _ = remez(grid, targets, weights, len(coefficients))
    return rounded, float(max(abs(w * y) for y, w in zip(targets, weights)) * 2**precision)


def source(tables: dict[str, dict[str, Sequence[float]]]) -> str:
    lines = ['"""Polynomial coefficients, lowest power first. Written by tools/fit_polynomials.py."""', ""]
    for name, by_dtype in sorted(tables.items()):
        lines.append(f"{name} = {{")
        for dtype, coefficients in sorted(by_dtype.items()):
            lines += [f'    "{dtype}": [', *(f"        {value!r}," for value in coefficients), "    ],"]
        lines.append("}")
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the polynomials of the math library.")
    parser.add_argument("tables", nargs="*", help="fit only these and keep the others")
    wanted = parser.parse_args().tables
    kept = runpy.run_path(str(OUTPUT)) if wanted else {}
    tables = {name: table for name, table in kept.items() if name.isupper() and name not in wanted}
    for dtype, precision in PRECISION.items():
        for family in FAMILIES:
            for name, fit in family(dtype == "float32").items():
                if not wanted or name in wanted:
                    tables.setdefault(name, {})[dtype], error = solve(fit, precision)
                    print(f"{name:10} {dtype} {fit.terms:2} terms, error {error:.3g} * 2**-{precision}", flush=True)
    OUTPUT.write_text(source(tables))


if __name__ == "__main__":
    main()
