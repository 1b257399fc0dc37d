"""Reductions beyond the basic ones: extremes and their positions, norms, distances and variances."""

import numpy as np
from scipy import special

from tests.op_table.basic import BAD_AXIS, REDUCTIONS, reducing
from tests.op_table.row import ALL, FLOATS, NUMBERS, Error, Row, Sample, T
from tests.op_table.shapes import with_attributes

WITH_NAN = np.array([[1, np.nan, 3, np.nan], [2, 5, 5, -1], [np.nan] * 4], np.float32)
RARELY_TRUE = np.arange(5 * 37).reshape(5, 37) % 61 == 3
SPREADS = [Sample(T(5, 37), 1, 1, True), Sample(T(5, 37)), Sample(T(5, 37, low=999, high=1001), 0)]
ORDERS = (2, 1, 3, 0.5, -2, 0, np.inf, -np.inf)


def extreme_rows(name, index_dtype):
    value, index = getattr(np, name), getattr(np, f"arg{name}")

    def both(x, axis=0, keep_dims=False):
        return value(x, axis, keepdims=keep_dims), index(x, axis, keepdims=keep_dims)

    return [
        Row(
            f"Arg{name}",
            lambda x, axis=-1: index(x, axis),
            [Sample(T(5, 37)), Sample(T(37, 5, dtype="int32"), axis=0), Sample(WITH_NAN)],
            ALL,
            "int32",
            [Error(ValueError, "is empty along axes", Sample(T(2, 0)))],
            gradient=False,
        ),
        Row(
            f"ops.arg{name} Tensor.arg{name}",
            index,
            [Sample(T(5, 37), 1, keepdims=True), Sample(T(5, 37))],
            ALL,
            index_dtype,
            [BAD_AXIS],
            gradient=False,
        ),
        Row(
            f"Arg{name.title()}WithValue",
            lambda x, **options: both(x, **options)[::-1],
            [Sample(T(5, 37), axis=1, keep_dims=True), Sample(T(5, 37))],
            ALL,
            ("int64", None),
        ),
        Row(f"ops.{name} Tensor.{name} Tensor.arg{name}_with_value", both, [Sample(T(5, 37), 1)], ALL, (None, "int64")),
        Row(
            f"ops.a{name} Tensor.a{name} Tensor.{name}",
            value,
            [
                Sample(T(5, 37), axis=1, keepdims=True),
                Sample(T(5, 37), 0, initial=1, where=T(37, dtype="bool")),
                Sample(T(0, 3), 0, initial=1),
            ],
            ALL,
            errors=[Error(ValueError, "Pass `initial`", Sample(T(3), where=T(3, dtype="bool")))],
        ),
    ]


def spread(function):
    return lambda x, axis=None, ddof=0, keepdims=False: function(x, axis, ddof=ddof, keepdims=keepdims)


def with_mean(function):
    return lambda x, axis=None, ddof=0, keepdims=False: (
        spread(function)(x, axis, ddof, keepdims),
        x.mean(axis, keepdims=keepdims),
    )


def two_norm(x, axis=None, keep_dims=False):
    return np.sqrt(np.square(x).sum(axis, keepdims=keep_dims))


def renorm(x, p, dim, maxnorm):
    others = tuple(axis for axis in range(x.ndim) if axis != dim)
    return x * np.minimum(1, maxnorm / (np.abs(x) ** p).sum(others, keepdims=True) ** (1 / p))


def cdist(x1, x2, p=2.0):
    return np.linalg.norm(x1[..., None, :] - x2[..., None, :, :], p, -1)


def cdist_grad(grad, x1, x2, distances, p=2.0):
    differences = x1[..., None, :] - x2[..., None, :, :]
    if np.isinf(p):
        slope = abs(differences) == abs(differences).max(-1, keepdims=True)
    else:
        slope = (abs(differences) / distances[..., None]) ** (p - 1)
    return (grad[..., None] * np.sign(differences) * slope).sum(-2)


def wide_integers(dtype):
    return dtype if dtype in FLOATS else "int64"


ROWS = [
    *extreme_rows("max", "int64"),
    *extreme_rows("min", "int32"),
    Row("ops.aminmax Tensor.aminmax", lambda x, axis: (x.min(axis), x.max(axis)), [Sample(T(5, 37), axis=1)], ALL),
    Row("Tensor.ptp", np.ptp, [Sample(T(5, 37), 1)], NUMBERS),
    *(
        Row(
            f"Reduce{name.title()} ops.{name} Tensor.{name}",
            reducing(getattr(np, name)),
            [Sample(T(5, 3), 1), Sample(rare, 1), Sample(rare, 0, keep_dims=True), Sample(rare), Sample(T(0, 3), 0)],
            ("bool", *NUMBERS),
            errors=[BAD_AXIS],
            gradient=False,
        )
        for name, rare in [("all", ~RARELY_TRUE), ("any", RARELY_TRUE)]
    ),
    Row(
        "ReduceProd ops.reduce_prod",
        reducing(np.prod),
        [Sample(T(5, 7), 1), Sample(T(3, 3)), Sample(T(5, 37), 0, keep_dims=True), Sample(T(0, 3), 0)],
        NUMBERS,
        errors=[BAD_AXIS],
    ),
    Row("ops.prod Tensor.prod", reducing(np.prod), [Sample(T(5, 7), 1)], NUMBERS, wide_integers),
    Row("ops.nansum Tensor.nansum", np.nansum, [Sample(T(5, 37), 1)], NUMBERS),
    Row("ops.nanmean Tensor.nanmean", np.nanmean, [Sample(T(5, 37), 1)]),
    Row(
        "ops.count_nonzero Tensor.count_nonzero",
        reducing(np.count_nonzero),
        [Sample(T(5, 37), 1), Sample(RARELY_TRUE)],
        ("int32", *FLOATS, "bool"),
        "int32",
        gradient=False,
    ),
    Row(
        "EqualCount",
        lambda x, y: np.sum(x == y)[None],
        [Sample(T(5, 37), T(5, 37))],
        ("int32", *FLOATS, "int64"),
        errors=[Error(ValueError, r"`y` has shape \(1,\)", Sample(T(3), T(1)))],
        gradient=False,
    ),
    Row("SquareSumAll", lambda x, y: (np.sum(x * x), np.sum(y * y)), [Sample(T(5, 37), T(5, 37))]),
    Row(
        "ops.logsumexp Tensor.logsumexp",
        special.logsumexp,
        [Sample(T(5, 37), 1), Sample(T(5, 37, low=-999, high=999), 0, keepdims=True)],
    ),
    Row("EuclideanNorm", two_norm, [REDUCTIONS[0], *REDUCTIONS[2:4]]),
    Row("nn.Norm", two_norm, [Sample(T(5, 37), axis=1, keep_dims=True), Sample(T(5, 37))]),
    Row(
        "LpNorm",
        lambda x, axis, p=2, epsilon=0: np.maximum(np.linalg.norm(x, p, axis), epsilon),
        [Sample(T(5, 37), axis=1, p=3), Sample(T(5, 37), axis=0, epsilon=4.0)],
        errors=[Error(TypeError, "Int32 is not supported", Sample(T(3), axis=0), "int32")],
    ),
    Row(
        "ops.vector_norm",
        lambda x, order, axis: np.linalg.norm(x, order, axis),
        [Sample(T(5, 37), order, 1) for order in ORDERS],
        tolerance=2,
    ),
    Row(
        "ops.norm Tensor.norm",
        np.linalg.norm,
        [
            Sample(T(5, 37)),
            Sample(T(5, 37), 1, 1, True),
            Sample(T(5, 37), "fro"),
            Sample(T(5, 37), 1),
            Sample(T(3, 4, 9), -np.inf, (2, 0), True),
        ],
        errors=[
            Error(ValueError, "`ord` is 3", Sample(T(2, 2), 3)),
            Error(ValueError, "`ord` is 3", Sample(T(2, 2), 3)),
            Error(ValueError, "is for a matrix", Sample(T(2), "fro")),
        ],
    ),
    Row(
        "Renorm ops.renorm Tensor.renorm",
        renorm,
        [Sample(T(5, 37), p=1, dim=1, maxnorm=7.0), Sample(T(3, 4, 9), p=2, dim=1, maxnorm=9.0)],
        errors=[Error(ValueError, "positive `p`", Sample(T(2, 2), p=0, dim=0, maxnorm=1.0))],
        call=with_attributes,
    ),
    Row("ops.dist", lambda x, y: two_norm(x - y), [Sample(T(5, 37), T(37))]),
    Row(
        "Cdist ops.cdist",
        cdist,
        [Sample(T(2, 5, 9), T(2, 4, 9), p=p) for p in (2.0, 1.5, np.inf)],
        errors=[
            Error(ValueError, "rows of one length", Sample(T(2, 3), T(2, 1))),
            Error(ValueError, "`p` is -1", Sample(T(2, 3), T(2, 3), p=-1.0)),
        ],
    ),
    Row(
        "CdistGrad",
        cdist_grad,
        [Sample(T(2, 5, 4), T(2, 5, 9), T(2, 4, 9), T(2, 5, 4, low=5, high=9), p=p) for p in (2.0, 1.5, np.inf)],
        tolerance=2,
    ),
    Row(
        "ops.var Tensor.var",
        spread(np.var),
        SPREADS,
        errors=[Error(TypeError, "Int32 is not supported", Sample(T(3)), "int32")],
    ),
    Row("ops.std Tensor.std", spread(np.std), SPREADS),
    Row("ops.var_mean", with_mean(np.var), SPREADS[:1]),
    Row("ops.std_mean", with_mean(np.std), SPREADS[:1]),
    Row("ReduceStd", lambda x, axis: with_mean(np.std)(x, axis, 1), [Sample(T(5, 37), axis=(1,))]),
]
