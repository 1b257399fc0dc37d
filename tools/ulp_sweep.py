"""Measures the largest errors of tvmops.codegen.math, in ulps, and prints the table of docs/math.md. Needs mpmath.

    python tools/ulp_sweep.py [FUNCTION ...] [--isa NAME ...] [--stride N] [--samples N]

A float32 function of one argument is compared with its float64 version inside one kernel, on every input
except the huge trigonometric ones.
The others are sampled: NumPy's long double finds the worst samples where it can, and mpmath measures them.
"""

from __future__ import annotations

import argparse
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import mpmath as mp
import numpy as np

from tvmops.codegen.llvm import LlvmBuilder
from tvmops.codegen.math import FUNCTIONS
from tvmops.codegen.math.floats import FLOAT32
from tvmops.codegen.values import Val
from tvmops.ir.machine import ISAS, Isa
from tvmops.runtime.cpu import runnable_isas
from tvmops.runtime.loader import load_object

BINARY = ("atan2", "pow", "fmod")
TRIGONOMETRIC = ("sin", "cos", "tan")
NUMPY_NAMES = {
    "exp_nonpositive": "exp",
    "pow": "power",
    **{name: f"arc{name[1:]}" for name in FUNCTIONS if name[0] == "a"},
}
MPMATH: dict[str, Callable[..., Any]] = {
    "exp_nonpositive": mp.exp,
    "exp2": lambda x: mp.power(2, max(-2000, min(x, 2000))),
    "log2": lambda x: mp.log(x, 2),
    "pow": mp.power,
    "fmod": lambda x, y: mp.sign(x) * mp.fmod(abs(x), abs(y)),
    "erfc": lambda x: mp.erfc(max(-30, min(x, 30))),
}
_LIBM_STRIDE = 1021  # huge trigonometric arguments go to the C library, which would take most of the time
_PADDING = 16  # the most lanes in a vector


@functools.cache
def compiled(name: str, dtype: str, isa: Isa, lanes: int) -> Callable[..., np.ndarray]:
    """The function as one on arrays, computed so many lanes at a time."""
    b = LlvmBuilder(isa)
    with b.exported("apply") as (args, _):
        out, *inputs = (b.array(args.load(2 * at + 3), dtype) for at in range(3 if name in BINARY else 2))
        with b.loop(0, args.load(1), lanes) as at:
            out.store(at, FUNCTIONS[name](*(array.load(at, lanes) for array in inputs)))
    module = load_object(b.object_code())

    def apply(*operands: Any) -> np.ndarray:
        arrays = [np.pad(np.asarray(operand, dtype), (0, _PADDING)) for operand in (operands[0], *operands)]
        module["apply"](len(operands[0]), *(array.ctypes.data for array in arrays))
        return arrays[0][:-_PADDING]

    return apply


def vectorised(name: str, dtype: str, isa: Isa) -> Callable[..., np.ndarray]:
    return compiled(name, dtype, isa, isa.vector_bytes // np.dtype(dtype).itemsize)


def _float32_error(got: Val, wanted: Val) -> Val:
    """Overflow counts as 2**128, and a NaN on one side only as an infinite error."""
    b = got.builder
    got, wanted = (b.minimum(2.0**128, b.maximum(-(2.0**128), value)) for value in (got.to("float64"), wanted))
    binade = (wanted.view("int64") & 0x7FF << 52).view("float64")
    error = abs(got - wanted) / b.maximum(binade, FLOAT32.smallest_normal) * 2.0**FLOAT32.fraction_bits
    return b.select(got.is_nan() & wanted.is_nan(), 0, b.minimum(error, np.inf))


def swept_error(name: str, isa: Isa, stride: int = 1) -> float:
    """The largest error over every `stride`-th float32."""
    b, lanes = LlvmBuilder(isa), isa.vector_bytes // 4
    with b.exported("sweep") as (args, _):
        worst = b.variable(b.spread(0, lanes, "float64"))
        start, stop, step = (args.load(at) for at in (3, 5, 7))
        steps = b.ramp(0, 1, lanes, "uint32") * step.to("uint32")
        with b.loop(start, stop, step * lanes) as first:
            x = b.wrapping("add", steps, first.to("uint32")).view("float32")
            x = -abs(x) if name == "exp_nonpositive" else x
            error = _float32_error(FUNCTIONS[name](x), FUNCTIONS[name](x.to("float64")))
            worst.set(b.maximum(error, worst.get()))
        b.array(args.load(1), "float64").store(0, worst.get())
    ours = FLOAT32.bits(2.0**20) + 1 if name in TRIGONOMETRIC else 1 << 31
    spans = [(0, ours, stride), (ours, 1 << 31, stride * _LIBM_STRIDE)]
    module, errors = load_object(b.object_code()), np.zeros((4, lanes))
    for out, (sign, (low, high, every)) in zip(errors, itertools.product((0, 1 << 31), spans)):
        module["sweep"](out.ctypes.data, sign + low, sign + high, every)
    return float(errors.max())


@np.errstate(all="ignore")
def samples(name: str, dtype: str, count: int, seed: int = 0) -> list[np.ndarray]:
    """Finite operands: of every size, of everyday size, and where the function is hard to get right."""
    random, info, part = np.random.default_rng(seed), np.finfo(dtype), count // 5
    largest_log = np.log(float(info.max))

    def spread(low: float, high: float) -> np.ndarray:
        return random.choice([-1, 1], part) * 2 ** random.uniform(low, high, part)

    def mixture() -> np.ndarray:
        hard = {
            **dict.fromkeys(TRIGONOMETRIC, np.rint(spread(0, 42)) * (np.pi / 2)),
            **dict.fromkeys(("exp", "exp_nonpositive", "expm1"), random.uniform(-1.2, 1.01, part) * largest_log),
            "exp2": random.uniform(-1.2, 1.01, part) * info.maxexp,
            "erfc": random.uniform(0, 1.1 * np.sqrt(largest_log), part),
        }.get(name, random.choice([-1, 1], part) + spread(-info.nmant, 0))
        anywhere = spread(info.minexp - info.nmant, info.maxexp - 0.001)
        everyday = spread(-8, 22), random.uniform(-1, 1, part), random.uniform(-4, 4, part)
        return np.concatenate([hard, anywhere, *everyday]).astype(dtype)

    x, y = mixture(), mixture()
    if name == "pow":  # results of every size, and whole exponents for negative bases
        reaching = random.uniform(-1.1, 1.01, len(x)) * largest_log / np.log(np.abs(x))
        y = np.where(random.random(len(x)) < 0.7, np.nan_to_num(reaching, posinf=1, neginf=1), y)
        y = np.where(x < 0, np.rint(y), y).astype(dtype)
    if name in BINARY:
        return [x[(x != 0) & (y != 0)], y[(x != 0) & (y != 0)]]
    return [-abs(x) if name == "exp_nonpositive" else abs(x) if name in ("log", "log2", "log10") else x]


def _exact_error(name: str, got: np.floating, operands: Sequence[np.floating]) -> float:
    info = np.finfo(got.dtype)
    with mp.workprec(2200 if name == "fmod" else 200):
        wanted = (MPMATH.get(name) or getattr(mp, name))(*(mp.mpf(float(value)) for value in operands))
        undefined = isinstance(wanted, mp.mpc)
        if undefined or np.isnan(got):
            return 0.0 if undefined and np.isnan(got) else np.inf
        overflow = mp.ldexp(1, info.maxexp)
        actual, wanted = (max(-overflow, min(value, overflow)) for value in (mp.mpf(float(got)), wanted))
        binade = max(mp.frexp(wanted)[1] - 1, info.minexp) if wanted else info.minexp
        return float(mp.ldexp(abs(actual - wanted), info.nmant - binade))


@np.errstate(all="ignore")
def _suspects(name: str, got: np.ndarray, operands: Sequence[np.ndarray], count: int) -> np.ndarray:
    """The positions of the `count` worst results, or of any so many if NumPy has nothing more precise."""
    reference = getattr(np, NUMPY_NAMES.get(name, name), None)
    if reference is None or np.finfo(np.longdouble).nmant <= np.finfo(got.dtype).nmant:
        return np.arange(0, len(got), max(1, len(got) // (100 * count)))
    wanted = reference(*(operand.astype(np.longdouble) for operand in operands))
    rounded = wanted.astype(got.dtype)
    binade = np.frexp(np.maximum(abs(wanted), np.finfo(got.dtype).smallest_normal))[1]
    errors = np.nan_to_num(np.ldexp(abs(got - wanted), -binade), nan=np.inf)
    errors[(got == rounded) & np.isinf(got) | np.isnan(got) & np.isnan(wanted)] = 0
    return np.argpartition(errors, -count)[-count:]


def sampled_error(name: str, dtype: str, isa: Isa, count: int) -> float:
    operands = samples(name, dtype, count)
    got = vectorised(name, dtype, isa)(*operands)
    suspects = _suspects(name, got, operands, max(10, count // 10_000))
    return max(_exact_error(name, got[at], [operand[at] for operand in operands]) for at in suspects)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the errors of the math library.")
    parser.add_argument("functions", nargs="*", default=list(FUNCTIONS))
    parser.add_argument("--isa", nargs="+", choices=[isa.name for isa in runnable_isas()])
    parser.add_argument("--stride", type=int, default=1, help="try only every so many float32 inputs")
    parser.add_argument("--samples", type=int, default=10_000_000)
    options = parser.parse_args()
    isas = [ISAS[name] for name in options.isa] if options.isa else runnable_isas()[:1]
    columns = [(dtype, isa) for isa in isas for dtype in ("float32", "float64")]
    print("| Function |", " | ".join(f"{dtype}, {isa.name}" for dtype, isa in columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name in options.functions:
        errors = (
            swept_error(name, isa, options.stride)
            if dtype == "float32" and name not in BINARY
            else sampled_error(name, dtype, isa, options.samples)
            for dtype, isa in columns
        )
        print(f"| `{name}` |", " | ".join(f"{error:.2f}" for error in errors), "|", flush=True)


if __name__ == "__main__":
    main()
