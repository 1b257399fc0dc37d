"""The references repeat the generator in NumPy, so they also pin what a seed gives. Its quality is tested elsewhere."""

import numpy as np

import tvmops
from tests.op_table.row import ALL, INTEGERS, Error, Row, Sample, T
from tvmops.frontend.tracing.seeds import first_state

SEED, SHAPE = 7, (5, 37)
X = T(*SHAPE)


def mixed(word, bits, *steps):
    for shift, factor in steps:
        word = (word ^ word >> shift) * factor % 2**bits
    return word


def words(shape, draw=0):
    state = int(first_state(SEED, None)) + draw * 0x9E3779B97F4A7C15
    key = mixed(state % 2**64, 64, (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))
    steps = (16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)
    hashed = [mixed(mixed((at + key) % 2**32, 32, *steps) ^ key >> 32, 32, *steps) for at in range(np.prod(shape))]
    return np.reshape(hashed, shape)


def uniform(shape, draw=0):
    return (words(shape, draw) >> 8) / 2**24


def normal(shape):
    return np.sqrt(-2 * np.log(((words(shape) >> 1) + 0.5) / 2**31)) * np.cos(np.pi * uniform(shape, 1))


def integers(low, high, shape):
    return ((words(shape).astype(object) * 2**32 + words(shape, 1)) * (high - low) >> 64).astype(np.int64) + low


def dropped(x, keep_prob, shared=0):
    kept = words((*x.shape[: x.ndim - shared], *[1] * shared)) / 2**32 < keep_prob
    return x * kept / keep_prob, np.broadcast_to(kept, x.shape)


def seeded(target, *args, **kwargs):
    tvmops.set_seed(SEED)
    if not isinstance(target, type):
        return target(*args, **kwargs)
    made = target(**kwargs)
    return (made.set_train() if isinstance(made, tvmops.nn.Cell) else made)(*args)


def drawing(names, reference, sample, dtypes=("float32",), **fields):
    return Row(names, reference, [sample], dtypes, call=seeded, **{"gradient": False, **fields})


ROWS = [
    drawing("UniformReal ops.rand", uniform, Sample(SHAPE), errors=[Error(ValueError, "0 or more", Sample((2, -1)))]),
    drawing("ops.rand_like", lambda x: uniform(x.shape), Sample(X)),
    drawing("ops.uniform", lambda shape, a, b: a + uniform(shape) * (b - a), Sample(SHAPE, T(37), T(low=4, high=5))),
    drawing("StandardNormal ops.standard_normal ops.randn", normal, Sample(SHAPE), tolerance=4),
    drawing("ops.randn_like", lambda x: normal(x.shape), Sample(X), tolerance=4),
    drawing(
        "ops.normal", lambda shape, mean, spread: mean + normal(shape) * spread, Sample(SHAPE, T(37), 2.0), tolerance=4
    ),
    drawing(
        "UniformInt",
        lambda shape, low, high: integers(int(low), int(high), shape),
        Sample(SHAPE, np.array(-3, np.int32), np.array(9, np.int32)),
        ["int32"],
    ),
    drawing(
        "ops.randint",
        integers,
        Sample(-3, 9, SHAPE),
        ["int64"],
        errors=[Error(ValueError, "not empty", Sample(3, 3, SHAPE))],
    ),
    drawing("ops.randint_like", lambda x, low, high: integers(low, high, x.shape), Sample(X, 2, 99), INTEGERS),
    drawing("ops.bernoulli Tensor.bernoulli", lambda x, p: dropped(x, p)[1] * 1, Sample(X, 0.3), ALL),
    Row(
        "Dropout",
        lambda x, keep_prob: tuple(each * 1.0 for each in dropped(x, keep_prob)),
        [Sample(X, keep_prob=0.7)],
        errors=[
            Error(ValueError, "from 0 to 1", Sample(X, keep_prob=1.5)),
            Error(TypeError, "Int32", Sample(X), "int32"),
        ],
        call=seeded,
    ),
    Row("ops.dropout nn.Dropout", lambda x, p: dropped(x, 1 - p)[0], [Sample(X, p=0.3)], call=seeded),
    Row(
        "DropoutGrad",
        lambda dy, mask, keep_prob: dy * mask / keep_prob,
        [Sample(X, T(*SHAPE, dtype="bool"), keep_prob=0.7)],
    ),
    Row("Dropout2D", lambda x: dropped(x, 0.5, 2), [Sample(T(3, 4, 2, 5))], call=seeded),
    Row("Dropout3D", lambda x: dropped(x, 0.5, 3), [Sample(T(3, 4, 2, 5, 1))], call=seeded),
    *(
        Row(
            f"ops.dropout{rank}d nn.Dropout{rank}d",
            lambda x, p: dropped(x, 1 - p, x.ndim - 2)[0],
            [Sample(T(3, 4, *[3] * rank), p=0.3)],
            call=seeded,
        )
        for rank in (1, 2, 3)
    ),
]
