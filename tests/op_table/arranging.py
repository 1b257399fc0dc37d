"""Shapes, combinations, bands of diagonals, tables of positions, and rows that are replaced."""

import itertools

import numpy as np
import scipy.linalg

from tests.op_table.row import ALL, INTEGERS, NUMBERS, Error, Row, Sample, T

X, ROWS_AT = T(5, 7), (3, 0)
SMALL = np.array([3, 1, 3, 7, 1, 2], "int32")
SORTED = np.sort(np.random.default_rng(0).integers(-3, 4, (2, 9))).astype("float32")
PLACES = np.array([[4, 0, 1], [4, 2, 3]])
TABLE = np.array([[9, 1, 2], [3, 4, 5], [6, 7, 9]], "float32")  # 9 stands where a diagonal is short
BANDED = np.array([[3, 1, 0], [6, 4, 2], [0, 7, 5]], "float32")


def changed(x, key, values, add=False):
    x = x.copy()
    np.add.at(x, key, values) if add else x.__setitem__(key, values)
    return x


def added_in_place(var, indices, updates, axis):
    np.add.at(var, (slice(None), indices), updates)
    return var


def triangle(name):
    def reference(row, col, offset):
        return np.array(getattr(np, f"{name}_indices")(row, offset, col))

    samples = [Sample(row=4, col=6, offset=1), Sample(row=5, col=3, offset=-2)]
    return [
        Row(f"{name.capitalize()}Indices", reference, samples, ["int32"]),
        Row(f"ops.{name}_indices", reference, samples, ["int64"]),
        Row(f"nn.{name.capitalize()}", getattr(np, name), [Sample(X, 1)], NUMBERS),
    ]


def bound(side):
    def reference(rows, values):
        return np.stack([np.searchsorted(row, each, side) for row, each in zip(rows, values)])

    return reference, [Sample(SORTED, SORTED[:, ::-2].copy())], ["float32"], "int32"


ROWS = [
    *(
        Row(f"ops.atleast_{rank}d", getattr(np, f"atleast_{rank}d"), [Sample(T(3)), Sample(T()), Sample(X)], ALL)
        for rank in (1, 2, 3)
    ),
    Row("ops.block_diag", scipy.linalg.block_diag, [Sample(T(2, 3), T(2), T())], NUMBERS),
    Row("ops.cartesian_prod", lambda *xs: np.array([*itertools.product(*xs)]), [Sample(T(3), T(2), T(4))], NUMBERS),
    Row(
        "ops.combinations",
        lambda x, r, repeats: np.array(
            [*(itertools.combinations_with_replacement if repeats else itertools.combinations)(x, r)]
        ),
        [Sample(T(6), 3, False), Sample(T(4), 2, True)],
        NUMBERS,
        errors=[Error(ValueError, "combinations. Pass fewer", Sample(T(200), 20))],
    ),
    Row(
        "ops.sequence_mask",
        lambda lengths, maxlen=None: np.arange(maxlen or lengths.max()) < lengths[..., None],
        [Sample(T(2, 3, low=0, high=6), 5), Sample(SMALL)],
        ["int32", "int64"],
    ),
    *triangle("tril"),
    *triangle("triu"),
    Row(
        "UniqueWithPad ops.unique_with_pad",
        lambda x, pad: (np.array([3, 1, 7, 2, pad, pad]), np.array([0, 1, 0, 2, 1, 3])),
        [Sample(SMALL, 9)],
        ["int32"],
    ),
    Row(
        "PopulationCount ops.population_count",
        lambda x: np.unpackbits(x[..., None].view("uint8"), -1).sum(-1),
        [Sample(T(5, 7, low=-128, high=127))],
        INTEGERS,
        "uint8",
    ),
    Row(
        "UnravelIndex",
        lambda indices, dims: np.array(np.unravel_index(indices, dims)),
        [Sample(T(9, low=0, high=24), (2, 3, 4))],
        ["int32", "int64"],
    ),
    Row("ConjugateTranspose", lambda x, perm: x.conj().transpose(perm), [Sample(T(2, 3, 4), (2, 0, 1))], NUMBERS),
    Row(
        "SplitV",
        lambda x, **_: np.split(x, [2, 6], 1),
        [Sample(X, size_splits=(2, -1, 1), split_dim=1, num_split=3)],
        NUMBERS,
    ),
    Row(
        "ListDiff",
        lambda x, y: (x[~np.isin(x, y)], np.flatnonzero(~np.isin(x, y))),
        [Sample(SMALL, np.array([1, 7], "int32"))],
        ["int32"],
    ),
    Row("LowerBound", *bound("left")),
    Row("UpperBound", *bound("right")),
    Row("CompareAndBitpack", lambda x, limit: np.packbits(x > limit, -1), [Sample(T(3, 16), T())], out="uint8"),
    Row("CheckNumerics", lambda x: x, [Sample(X)]),
    Row("Tensor.sum_to_size", lambda x, *_: x.sum((0, 2))[:, None], [Sample(T(2, 3, 4), 3, 1)]),
    Row("MatrixDiagV3 ops.matrix_diag", lambda *_: BANDED, [Sample(TABLE, (-1, 1), 3, 3, 0)], ["float32"]),
    Row("MatrixDiagPartV3 ops.matrix_diag_part", lambda *_: TABLE, [Sample(BANDED, (-1, 1), 9)], ["float32"]),
    Row(
        "MatrixSetDiagV3 ops.matrix_set_diag",
        lambda x, diagonal, k: changed(x, (range(5), range(1, 6)), diagonal),
        [Sample(X, T(5), 1)],
        NUMBERS,
        errors=[Error(ValueError, "`k` is 7", Sample(X, T(5), 7))],
    ),
    Row("ops.mirror_pad", lambda x, widths, _: np.pad(x, widths, "reflect"), [Sample(X, ((1, 2), (3, 0)), "REFLECT")]),
    Row("ops.tensor_slice", lambda x, *_: x[1:3, 2:6], [Sample(X, (1, 2), (2, 4))], NUMBERS),
    Row("ops.shape_", lambda x: x.shape, [Sample(X)], gradient=False),
    Row("ops.isnan_ext", np.isnan, [Sample(np.array([1, np.nan, np.inf], "float32"))], ["float32"]),
    Row("ops.positive Tensor.positive", np.positive, [Sample(X)], NUMBERS),
    Row("LogSpace", lambda a, b, steps: np.logspace(a, b, steps), [Sample(0.5, 2.0, steps=5)], ["float32"]),
    Row("IndexPut", lambda x, values, key: changed(x, tuple(key), values), [Sample(X, T(3), [*PLACES])], NUMBERS),
    *(
        Row(name, reference, [Sample(X, T(2, 7), indices=ROWS_AT)])
        for name, reference in {
            "InplaceAdd": lambda x, v, indices: changed(x, list(indices), v, True),
            "InplaceSub": lambda x, v, indices: changed(x, list(indices), -v, True),
            "InplaceUpdate": lambda x, v, indices: changed(x, list(indices), v),
        }.items()
    ),
    Row("InplaceUpdateV2", lambda x, indices, v: changed(x, list(indices), v), [Sample(X, ROWS_AT, T(2, 7))]),
    Row("InplaceIndexAdd ops.inplace_index_add", added_in_place, [Sample(X, PLACES[0], T(5, 3), axis=1)], updates=[0]),
    Row(
        "ScatterAddWithAxis",
        lambda x, indices, updates: changed(x, (indices, np.arange(3)), updates, True),
        [Sample(T(5, 3), PLACES, T(2, 3))],
    ),
]
