"""Running results, sorting and order statistics."""

import numpy as np

from tests.op_table.row import FLOATS, NUMBERS, Error, Row, Sample, T


def same(dtype):
    return dtype


def running(ufunc):
    def reference(x, axis, exclusive=False, reverse=False):
        x = np.moveaxis(x, axis, 0)[:: -1 if reverse else 1]
        if exclusive:
            x = np.concatenate([np.full_like(x[:1], ufunc.identity), x[:-1]])
        return np.moveaxis(ufunc.accumulate(x)[:: -1 if reverse else 1], 0, axis)

    return reference


def running_extreme(ufunc):
    def reference(x, axis):
        values = ufunc.accumulate(x, axis)
        return values, np.maximum.accumulate(np.where(x == values, np.indices(x.shape)[axis], 0), axis)

    return reference


def sort(x, axis=-1, descending=False):
    order = np.argsort(-x.astype(float) if descending else x, axis, kind="stable")
    return np.take_along_axis(x, order, axis), order


def topk(x, k, dim=-1, largest=True):
    return tuple(part.take(range(k), dim) for part in sort(x, dim, largest))


def kthvalue(x, k, dim=-1, keepdim=False):
    return tuple(part.take([k - 1] if keepdim else k - 1, dim) for part in sort(x, dim))


def median(x, axis=0, keep_dims=False, global_median=False):
    x = x.ravel() if global_median else x
    return kthvalue(x, (x.shape[axis] + 1) // 2, axis, keep_dims)


def median_grad(dy, x, y, indices=None, global_median=False, axis=0):
    if global_median:
        return (x == y) * dy / (x == y).sum()
    return (np.indices(x.shape)[axis] == np.expand_dims(indices, axis)) * np.expand_dims(dy, axis)


def searchsorted(sequence, values, right=False):
    if sequence.ndim > 1:
        return np.stack([searchsorted(*pair, right) for pair in zip(sequence, values)])
    return np.searchsorted(sequence, values, "right" if right else "left")


def near_one(*shape):
    return T(*shape, low=0.6, high=2.1)


def scans(draw):
    return [
        Sample(draw(5, 19), 1),
        Sample(draw(5, 19), 0, exclusive=True),
        Sample(draw(2, 19), -1, exclusive=True, reverse=True),
        Sample(draw(0, 2), 1),
    ]


ALONG = [Sample(T(5, 19), axis=1), Sample(T(5, 19), axis=0)]
SORTS = [Sample(T(5, 19)), Sample(T(5, 19), axis=0, descending=True), Sample(T(3, 1)), Sample(T(0, 3))]
NO_AXIS = Error(ValueError, "0-d", Sample(T(), 0))
TOO_MANY = Error(ValueError, "`k` is 4", Sample(T(2, 3), 4))
EDGES = np.array([-2, -1, -1, 0, 1, 2, np.nan], np.float32)
TIED = np.array([[1, 2, 2], [2, 0, 5]], np.float32)

ROWS = [
    Row("CumSum ops.cumsum", running(np.add), scans(T), NUMBERS, errors=[NO_AXIS]),
    Row(
        "Tensor.cumsum",
        np.cumsum,
        [Sample(T(5, 19)), Sample(T(5, 19), 0)],
        (*NUMBERS, "bool"),
        out=lambda dtype: "int32" if dtype in ("bool", "int8", "uint8", "int16", "uint16") else dtype,
    ),
    Row("CumProd", running(np.multiply), scans(near_one), NUMBERS),
    Row(
        "ops.cumprod Tensor.cumprod",
        np.cumprod,
        [Sample(near_one(5, 19), 1)],
        NUMBERS,
        out=lambda dtype: dtype if dtype in FLOATS else "int64",
    ),
    Row("Cummax ops.cummax Tensor.cummax", running_extreme(np.maximum), ALONG, NUMBERS, out=(same, "int64")),
    Row("Cummin ops.cummin Tensor.cummin", running_extreme(np.minimum), ALONG, NUMBERS, out=(same, "int32")),
    Row(
        "ops.logcumsumexp Tensor.logcumsumexp",
        np.logaddexp.accumulate,
        [Sample(T(5, 7), 1), Sample(T(6, 3, low=-900, high=900), 0)],
    ),
    Row("Sort ops.sort Tensor.sort", sort, SORTS, NUMBERS, out=(same, "int32")),
    Row("ops.argsort Tensor.argsort", lambda *a, **k: sort(*a, **k)[1], SORTS, NUMBERS, out="int32", gradient=False),
    Row("ops.msort Tensor.msort", lambda x: np.sort(x, 0), SORTS[:1], NUMBERS),
    Row(
        "TopK ops.top_k Tensor.top_k",
        topk,
        [Sample(T(5, 19), 3), Sample(T(3), 3)],
        NUMBERS,
        out=(same, "int32"),
        errors=[TOO_MANY],
    ),
    Row(
        "ops.topk Tensor.topk", topk, [Sample(T(5, 19), 3), Sample(T(5, 19), 2, 0, False)], NUMBERS, out=(same, "int32")
    ),
    Row(
        "Tensor.kthvalue",
        kthvalue,
        [Sample(T(5, 19), 3), Sample(T(5, 19), 2, 0, True)],
        NUMBERS,
        out=(same, "int64"),
        errors=[TOO_MANY],
    ),
    Row(
        "InTopK ops.intopk",
        lambda x, target, k: (target < 6) & ((x > x[range(len(x)), target % 6][:, None]).sum(1) < k),
        [Sample(T(19, 6), T(19, low=0, high=8, dtype="int32"), k=3)],
        gradient=False,
    ),
    Row(
        "Median",
        median,
        [Sample(T(6, 19)), Sample(T(6, 19), axis=1, keep_dims=True), Sample(T(6, 19), global_median=True)],
        NUMBERS,
        out=(same, "int64"),
        errors=[Error(ValueError, "empty along axis 0", Sample(T(0, 2)))],
    ),
    Row(
        "ops.median Tensor.median ops.nanmedian Tensor.nanmedian",
        lambda x, axis=-1, keepdims=False: median(x, axis, keepdims),
        [Sample(T(6, 19)), Sample(T(6, 19), 0, True)],
        NUMBERS,
        out=(same, "int64"),
    ),
    Row(
        "MedianGrad",
        median_grad,
        [
            Sample(T(5), T(5, 19), T(5), T(5, low=0, high=19, dtype="int64"), axis=1),
            Sample(T(), TIED, TIED[0, 1, ...], global_median=True),
        ],
        gradient=False,
    ),
    Row(
        "ops.quantile Tensor.quantile",
        lambda x, q, axis=None, keepdims=False: np.quantile(x, q, axis, keepdims=keepdims),
        [Sample(T(6, 19), 0.3), Sample(T(6, 19), T(3, low=0, high=1, dtype="float64"), 0, True)],
        errors=[
            Error(ValueError, "`q` is 2", Sample(T(3), 2)),
            Error(IndexError, "out of range", Sample(T(3), np.array([-0.5]))),
        ],
    ),
    Row(
        "SearchSorted ops.searchsorted",
        searchsorted,
        [
            Sample(EDGES, T(2, 19)),
            Sample(np.stack([EDGES, EDGES + 1]), np.stack([EDGES] * 2), right=True),
            Sample(EDGES, EDGES),
        ],
        NUMBERS,
        out="int64",
        errors=[Error(ValueError, "differ before the last axis", Sample(T(2, 3), T(3, 3)))],
        gradient=False,
    ),
    Row("Tensor.searchsorted", np.searchsorted, [Sample(EDGES, T(19), "right")], NUMBERS, out="int32", gradient=False),
    Row(
        "ops.bucketize",
        lambda x, edges, right=False: searchsorted(np.array(edges), x, right),
        [Sample(T(2, 19), [-1.0, 0.5, 2.0]), Sample(T(19), [0, 1], right=True)],
        NUMBERS,
        out="int32",
        gradient=False,
    ),
]
