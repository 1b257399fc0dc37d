"""Awkward shapes, layouts and dtypes. The kinds are fixed here and the sizes are drawn: BENCH_SEED draws others."""

from __future__ import annotations

import math
import os
import random
from collections.abc import Iterator, Sequence
from typing import Any

from ..case import Case, Suite, normal
from .kernels import add_layer_norm, bias_gelu, chain, softmax

_generator = random.Random(int(os.environ.get("BENCH_SEED", "0")))


def _prime(near: float) -> int:
    """A prime within a factor of 1.5 of `near`."""
    number = max(2, round(near * 1.5 ** _generator.uniform(-1, 1)))
    while any(number % factor == 0 for factor in range(2, math.isqrt(number) + 1)):
        number += 1
    return number


def _elements() -> int:
    """From what fits the second cache to what fits none."""
    return round(10 ** _generator.uniform(4.7, 6.6))


def _shape(rank: int) -> tuple[int, ...]:
    side = _elements() ** (1 / rank)
    return tuple(_prime(side) for _ in range(rank))


def _case(name: str, formula: Any, *shapes: Sequence[int], dtype: str = "float32") -> Case:
    shown = " and ".join("x".join(map(str, shape)) for shape in list(dict.fromkeys(shapes))[:2])
    return Case(f"{name} {shown}" + f" {dtype}" * (dtype != "float32"), normal(*shapes, dtype=dtype), formula)


def _along(op: str, axes: Any, shape: Sequence[int], dtype: str = "float32") -> Case:
    """One of the vocabulary's operations that take axes."""
    named = ",".join(map(str, axes)) if isinstance(axes, tuple) else axes
    return _case(f"{op}({named})", lambda xp, x: getattr(xp, op)(x, axes), shape, dtype=dtype)


def _common_kernels(dtype: str) -> Iterator[Case]:
    shape = _shape(1)
    yield _case("chain", chain, shape, shape, dtype=dtype)
    shape = _shape(2)
    yield _case("bias, GELU", bias_gelu, shape, shape[1:], dtype=dtype)
    shape = _shape(2)
    yield _case("add, LayerNorm", add_layer_norm, shape, shape, shape[1:], shape[1:], dtype=dtype)
    shape = _shape(2)
    yield _case("Sub", lambda xp, x, y: x - y, shape, (shape[0], 1), dtype=dtype)
    yield _case("softmax", softmax, _shape(2), dtype=dtype)
    yield _along("sum", (1,), _shape(2), dtype)
    yield _along("max", (0,), _shape(2), dtype)


def _short_last_axes() -> Iterator[Case]:
    for width in range(2, 8):
        yield _case("softmax", softmax, (_prime(_elements() / width), width))
        shape = _prime(_elements() / width), width
        if width % 3 == 0:
            yield _case("scale, shift", lambda xp, x, scale, shift: x * scale + shift, shape, shape[1:], shape[1:])
        else:
            yield _along("sum" if width < 5 else "max", (width % 2,), shape)
    shape = _prime(_elements() / 5), 5
    yield _case("add, LayerNorm", add_layer_norm, shape, shape, shape[1:], shape[1:])
    for width in (10, _prime(30)):
        yield _case("softmax", softmax, (_prime(_elements() / width), width))


def _huge_rows() -> Iterator[Case]:
    yield _case("softmax", softmax, (1, _prime(3e6)))
    yield _along("sum", (1,), (1, _prime(6e6)))
    yield _along("max", (1,), (3, _prime(1e6)))
    yield _along("moments", (1,), (1, _prime(2e6)))


def _inner_axes() -> Iterator[Case]:
    yield from (_along("softmax", axis, _shape(rank)) for axis, rank in [(0, 2), (1, 3), (1, 4)])
    yield from (_along("sum", axes, _shape(rank)) for axes, rank in [((1,), 3), ((0, 2), 3), ((1, 3), 4)])
    yield from (_along("max", axes, _shape(rank)) for axes, rank in [((1,), 3), ((0, 2), 4)])
    yield _along("moments", (0, 2, 3), _shape(4))


def _outer_products() -> Iterator[Case]:
    rows, columns = _shape(2)
    yield _case("outer product", lambda xp, x, y: x * y, (rows, 1), (1, columns))
    rows, columns = _shape(2)
    yield _case("outer tanh", lambda xp, x, y: xp.tanh(x - y), (rows, 1), (1, columns))
    planes, rows, columns = _shape(3)
    yield _case("outer sum", lambda xp, x, y: x + y, (planes, 1, columns), (1, rows, 1))
    rows, columns = _shape(2)
    yield _case("distances", lambda xp, x, y: xp.sqrt(xp.sum((x - y) * (x - y), (2,))), (rows, 1, 3), (1, columns, 3))


def _transposed_inputs() -> Iterator[Case]:
    def permuted(order: tuple[int, ...], shape: Sequence[int]) -> Case:
        name = f"transpose({','.join(map(str, order))})"
        return _case(name, lambda xp, x: xp.row_major(xp.transpose(x, order)), shape)

    shape = _shape(2)
    yield _case("x.T + y", lambda xp, x, y: xp.row_major(xp.transpose(x, (1, 0)) + y), shape, shape[::-1])
    yield _case("softmax(x.T)", lambda xp, x: xp.row_major(xp.softmax(xp.transpose(x, (1, 0)), -1)), _shape(2))
    yield permuted((1, 0), _shape(2))
    yield permuted((0, 2, 1, 3), _shape(4))
    yield permuted((0, 3, 1, 2), (*_shape(3), 3))


def _skinny_products() -> Iterator[Case]:
    for sizes in [(1, 1000, 1000), (3, 800, 2000), (2000, 1000, 1), (5000, 300, 3), (1500, 3, 1000), (7, 50000, 5)]:
        rows, depth, columns = (_prime(size) if size > 7 else size for size in sizes)
        yield _case("matmul", lambda xp, x, y: xp.matmul(x, y), (rows, depth), (depth, columns))


SUITE = Suite(
    "Awkward cases",
    [
        *_common_kernels("float32"),
        *_short_last_axes(),
        *_huge_rows(),
        *_inner_axes(),
        *_outer_products(),
        *_transposed_inputs(),
        *_skinny_products(),
        *_common_kernels("float16"),
        *_common_kernels("float64"),
    ],
    mean_target=1.5,
    row_target=0.9,
    seconds=0.08,
    order=10,
)
