"""Random fusions of views, reductions and products on awkward shapes, under random parameters, against the CPU."""

import math
import random

import numpy as np
import pytest

from tests.cuda.graphs import each_setting, run, whole_numbers
from tvmops import prims as p
from tvmops.compiler import targets

EXTENTS = (1, 2, 3, 4, 8, 13, 31, 32, 33, 64, 130, 257, 1024, 4099, 20000)
MAX_SIZE = 60000


def _shape(pick):
    while math.prod(shape := pick.choices(EXTENTS, k=pick.randint(1, 4))) not in range(2, MAX_SIZE):
        pass
    return tuple(shape)


def _step(pick, x, earlier):
    axis = pick.randrange(x.ndim)
    axes, extent = pick.sample(range(x.ndim), pick.randint(1, x.ndim)), x.shape[axis]
    reduce = pick.choice([p.reduce_sum, p.reduce_max, p.reduce_min])
    part = pick.choice([range(extent)[::-1], range(extent)[::2], range(extent // 3, extent)])
    positions = p.floor_mod(p.cast(x, p.iota((1,), 0).dtype), extent)
    steps = [
        lambda: x * 3 - pick.choice([other for other in earlier if other.shape == x.shape]),
        lambda: x + reduce(x, axes),
        lambda: p.maximum(x - reduce(x, axes), reduce(x * x, axes)),
        lambda: reduce(x, axes),
        lambda: p.transpose(x, pick.sample(range(x.ndim), x.ndim)),
        lambda: p.reshape(x, x.shape[::-1]),
        lambda: p.slice_axis(x, axis, part),
        lambda: p.pad(
            x, [(pick.choice((0, 1, 4)), pick.choice((0, 4)), 0) if at == axis else (0, 0, 0) for at in range(x.ndim)]
        ),
        lambda: p.concat([x, x + 1], axis),
        lambda: p.gather(x, p.along_axis(positions, axis), x.shape),
        lambda: p.scatter(x, p.along_axis(positions, axis), x + 1, pick.choice(["update", "add"])),
        lambda: p.scan(x, axis, pick.choice(["add", "maximum"]), pick.random() < 0.5),
        lambda: p.cast(p.argsort(x, axis), x.dtype),
        lambda: (
            p.matmul(x, x, transpose_a=x.shape[-2] > x.shape[-1], transpose_b=x.shape[-2] <= x.shape[-1])
            if x.ndim > 1
            else x
        ),
    ]
    result = pick.choice(steps)()
    return result if result.size < 2 * MAX_SIZE else x


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= 6)) for seed in range(150)])
def test_the_gpu_agrees_with_the_cpu(seed):
    def function(x):
        pick, values = random.Random(seed), [x]
        for _ in range(pick.randint(2, 4)):
            values.append(_step(pick, values[-1], values))
        return values[-1] + 1, pick.choice(values) * 2

    pick = random.Random(-seed)
    # Integers wrap, so any order of summing gives the same result.
    arrays = whole_numbers(
        _shape(pick), dtype=pick.choice(["int8", "int16", "int32", "int32", "int64"]), low=-99, high=99
    )
    params = pick.choice([{}, *each_setting(function, arrays)])
    expected = run(function, arrays, backend=targets.backend_for("CPU", 0, 0))
    for got, wanted in zip(run(function, arrays, params), expected, strict=True):
        np.testing.assert_array_equal(got, wanted, f"{arrays[0].shape} {params}")
