"""Differences, integrals and moments of samples, and reductions by segment."""

import numpy as np
from scipy import integrate, special
from scipy.spatial import distance

from tests.op_table.row import FLOATS, SIGNED, WIDE, Error, Row, Sample, T

X, SQUARE = T(5, 7), T(2, 3, 3)
IDS = np.array([0, 0, 1, 3, 3])


def by_segment(combine, empty=0):
    return lambda x, ids: np.stack([combine(x[ids == n], 0) if n in ids else x[0] * 0 + empty for n in range(4)])


def tridiagonal(above, main, below, x):
    return (np.diag(main[0]) + np.diag(above[0, :-1], 1) + np.diag(below[0, 1:], -1)) @ x


ROWS = [
    Row(
        "ops.diff ops.diff_ext Tensor.diff",
        np.diff,
        [Sample(X, 2, 0), Sample(X, prepend=T(5, 2))],
        (*FLOATS, *SIGNED),
        errors=[Error(ValueError, "`n`", Sample(X, -1))],
        tolerance=3,
    ),
    Row(
        "ops.trapz",
        lambda y, x=None, dx=1.0, dim=-1: integrate.trapezoid(y, x, dx, dim),
        [Sample(X, T(7)), Sample(X, dx=0.5, dim=0)],
        WIDE,
        tolerance=3,
    ),
    Row(
        "ops.cov Tensor.cov",
        np.cov,
        [Sample(X), Sample(X, fweights=np.arange(1, 8), aweights=np.linspace(0.5, 2, 7))],
        WIDE,
    ),
    Row("ops.vander", np.vander, [Sample(T(5), 4)], WIDE),
    Row("ops.vecdot", lambda x, y, axis: (x.conj() * y).sum(axis), [Sample(X, T(7), axis=-1)], WIDE),
    Row("ops.float_power_ext", np.power, [Sample(T(5, 7, low=0.1), X)], WIDE, "float64"),
    Row("Pdist ops.pdist", lambda x, p: distance.pdist(x, "minkowski", p=p), [Sample(X, p=3.0)], WIDE),
    Row("Eps ops.eps", lambda x: np.full(x.shape, 2.0**-23), [Sample(X)], ["float32"]),
    Row(
        "Bincount",
        lambda x, size, weights: np.bincount(x, weights, size)[:size],
        [Sample(T(19, low=0, high=7, dtype="int32"), 5, T(19))],
        WIDE,
    ),
    Row(
        "Bucketize",
        lambda x, boundaries: np.digitize(x, boundaries),
        [Sample(X, boundaries=[-1.0, 0.0, 2.0])],
        out="int32",
    ),
    Row("CountNonZero", lambda x, dims: np.count_nonzero(x, 1), [Sample(X, dims=[1])], SIGNED, "int64"),
    Row(
        "CumulativeLogsumexp",
        lambda x, axis, reverse: np.logaddexp.accumulate(x[:, ::-1], axis)[:, ::-1],
        [Sample(X, 1, reverse=True)],
        WIDE,
    ),
    Row(
        "Histogram",
        lambda x, bins, min, max: np.histogram(x, bins, (min, max))[0],
        [Sample(X, bins=4, min=-2.0, max=2.0)],
        ["float32"],
    ),
    Row("NthElement", lambda x, n, reverse: np.sort(x)[:, -1 - n], [Sample(X, 2, reverse=True)]),
    Row("TridiagonalMatMul", tridiagonal, [Sample(T(1, 5), T(1, 5), T(1, 5), X)], WIDE),
    *(
        Row(f"Segment{name.capitalize()}", by_segment(getattr(np, name), int(name == "prod")), [Sample(X, IDS)], WIDE)
        for name in ("sum", "prod", "max", "min", "mean")
    ),
    Row(
        "ops.sparse_segment_mean",
        lambda x, indices, ids: by_segment(np.mean)(x[indices], ids),
        [Sample(X, np.array([4, 1, 1, 0, 2]), IDS)],
        WIDE,
    ),
    Row("nn.Moments", lambda x, axis: (x.mean(axis), x.var(axis)), [Sample(X, axis=1)], WIDE),
    Row("nn.ReduceLogSumExp", special.logsumexp, [Sample(X, axis=1)]),
    Row("nn.ClipByNorm", lambda x, most: x * most / max(np.linalg.norm(x), most), [Sample(X, T(low=1, high=2))], WIDE),
    Row("nn.MatDet", np.linalg.det, [Sample(SQUARE)], WIDE, tolerance=10),
    Row("nn.MatInverse", np.linalg.inv, [Sample(SQUARE)], WIDE, tolerance=30),
]
