"""Gathers, scatters and results whose size depends on the data."""

import numpy as np

from tests.op_table.row import ALL, FLOATS, INTEGERS, NUMBERS, Error, Row, Sample, T


def ids(*shape, high, low=0, dtype="int32"):
    return T(*shape, low=low, high=high, dtype=dtype)


def mask(*shape):
    return T(*shape, dtype="bool")


def away_from_zero(*shape):
    return T(*shape, low=1, high=2.5)


def out_of_range(*args, **kwargs):
    return Error(IndexError, "index 9 is out of range", Sample(*args, **kwargs))


def gather(x, indices, axis, batch_dims=0):
    if not batch_dims:
        return np.take(x, indices, axis)
    return np.stack([gather(*pair, axis - 1, batch_dims - 1) for pair in zip(x, indices)])


def elements(index, axis):
    place = list(np.indices(index.shape))
    place[axis] = index
    return tuple(place)


def tuples(indices):
    return tuple(np.moveaxis(indices, -1, 0))


def written(x, place, updates, how="Update"):
    """Changes `x`, one update after another."""
    numbers = np.arange(x.size).reshape(x.shape)[place]
    for number, update in zip(numbers.flat, np.broadcast_to(updates, numbers.shape).flat):
        x.flat[number] = COMBINERS[how](x.flat[number], update)
    return x


def reverse_sequence(x, lengths, seq_dim, batch_dim=0):
    for line, length in zip(np.moveaxis(x, (batch_dim, seq_dim), (0, 1)), lengths):
        line[:length] = line[:length][::-1].copy()
    return x


def diagonal_scatter(x, src, *where):
    x.flat[np.arange(x.size).reshape(x.shape).diagonal(*where)] = src
    return x


def one_hot(indices, depth, on=1, off=0, axis=-1):
    return np.moveaxis(np.where(indices[..., None] == np.arange(depth), on, off), -1, axis)


def unique(x):
    values = list(dict.fromkeys(x.flat))
    return np.array(values), np.array([values.index(value) for value in x.flat]).reshape(x.shape)


def unique_consecutive(x, return_inverse, return_counts, dim=None):
    items = x.ravel() if dim is None else np.moveaxis(x, dim, 0)
    starts = [at == 0 or (item != items[at - 1]).any() for at, item in enumerate(items)]
    inverse = np.cumsum(starts) - 1
    return np.compress(starts, x, dim), inverse.reshape(x.shape if dim is None else -1), np.bincount(inverse)


def sorted_unique(x, sorted, return_inverse, return_counts, dim=None):
    values, inverse, counts = np.unique(x, False, True, True, dim)
    return values, inverse.reshape(x.shape if dim is None else -1), counts


def segments(how, start):
    def reference(x, segment_ids, count):
        result = np.full((count, *x.shape[segment_ids.ndim :]), start(x.dtype), x.dtype)
        return written(result, segment_ids[segment_ids >= 0], x[segment_ids >= 0], how)

    return reference


def limits(dtype):
    return np.finfo(np.float32) if dtype.kind == "f" else np.iinfo(dtype)


COMBINERS = {
    "Update": lambda old, new: new,
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": lambda old, new: old / new if old.dtype.kind == "f" else np.trunc(old / new),
    "Max": np.maximum,
    "Min": np.minimum,
}
NINE = np.array([0, 9])
FLOAT_INDEX = T(2, dtype="float32")
ELEMENTS = [Sample(T(5, 9), 1, ids(4, 11, low=-9, high=9)), Sample(T(3, 4, 9), -3, ids(5, 4, 9, high=3))]
INTO_ELEMENTS = [Sample(T(5, 9), 1, ids(4, 11, high=9), T(4, 11)), Sample(T(5, 9), 0, ids(2, 9, high=5), T(2, 9))]
INTO_ROWS = [
    Sample(T(5, 9), ids(2, 3, high=5), away_from_zero(2, 3, 9)),
    Sample(T(4), ids(6, low=-4, high=4, dtype="int64"), away_from_zero(6)),
]
INTO_SLICES = [
    Sample(T(3, 3, 9), ids(6, 2, high=3), away_from_zero(6, 9)),
    Sample(T(3, 4), ids(2, 3, 2, high=3), away_from_zero(2, 3)),
    Sample(T(3, 4), ids(0, 1, high=3), T(0, 4)),
]
ADDED_SLICES = [Sample(T(3, 5, 9), 1, ids(7, high=5), T(3, 7, 9))]
# Integers from a small range repeat often.
REPEATING = [Sample(T(40), True, True), Sample(T(9, 2, low=0, high=2), True, True, 0)]
SEGMENTS = [
    Sample(T(7, 9), np.array([0, 2, 2, -1, 1, 0, 2]), 3),
    Sample(T(2, 3), np.array([[1, 0, 1], [0, 0, 1]], np.int32), 2),
]
SEGMENT_ERRORS = [out_of_range(T(2), NINE, 3), Error(ValueError, "starts with", Sample(T(3), NINE, 10))]


def scatter_rows(how):
    name, method = how.lower(), "" if how == "Update" else f" Tensor.scatter_{how.lower()}"
    errors = [Error(ValueError, r"`updates` has shape \(3,\)", Sample(T(4, 2), ids(2, 1, high=2), T(3)))]
    common = {"dtypes": NUMBERS, "tolerance": 4}
    yield Row(
        f"Scatter{how} ops.scatter_{name}",
        lambda x, indices, updates: written(x, indices, updates, how),
        INTO_ROWS,
        errors=[*errors, out_of_range(T(4), NINE, T(2))],
        updates=[0],
        **common,
    )
    for names, updates in (
        (f"ScatterNd{how} ops.scatter_nd_{name}", [0]),
        (f"TensorScatter{how} ops.tensor_scatter_{name} Tensor.tensor_scatter_{name}{method}", []),
    ):
        yield Row(
            names,
            lambda x, indices, updates: written(x, tuples(indices), updates, how),
            INTO_SLICES,
            errors=[*errors, out_of_range(T(4), NINE[:, None], T(2))],
            updates=updates,
            **common,
        )


def with_in_place(name, reference, samples, others=""):
    yield Row(f"{others} Tensor.{name}".strip(), reference, samples, NUMBERS, tolerance=4)
    yield Row(f"Tensor.{name}_", reference, samples, NUMBERS, updates=[0], tolerance=4)


ROWS = [
    Row(
        "Gather GatherV2 SparseGatherV2 ops.gather Tensor.gather",
        gather,
        [
            Sample(T(5, 9), ids(2, 3, low=-5, high=5), 0),
            Sample(T(3, 5, 2), ids(high=5, dtype="int64"), -2),
            Sample(T(3, 2, 5), ids(3, 4, high=5), 2, batch_dims=1),
            Sample(T(5, 9), ids(0, high=5), 1),
        ],
        ALL,
        errors=[
            out_of_range(T(4), NINE, 0),
            Error(TypeError, "integer type", Sample(T(4), FLOAT_INDEX, 0)),
            Error(ValueError, "do not share", Sample(T(3, 4), ids(2, 1, high=2), 1, batch_dims=1)),
        ],
    ),
    Row(
        "GatherD ops.gather_d ops.gather_elements Tensor.gather_elements Tensor.gather",
        lambda x, dim, index: x[elements(index, dim)],
        ELEMENTS,
        ALL,
        errors=[out_of_range(T(4), 0, NINE), Error(ValueError, "does not fit", Sample(T(2, 3), 1, ids(3, 1, high=2)))],
    ),
    Row(
        "GatherDGrad",
        lambda index, grad, dim, shape: written(np.zeros(shape), elements(index, dim), grad, "Add"),
        [Sample(ids(4, 11, high=9), T(4, 11), dim=1, shape=(5, 9))],
    ),
    Row(
        "GatherDGradV2",
        lambda x, dim, index, grad: written(np.zeros_like(x), elements(index, dim), grad, "Add"),
        INTO_ELEMENTS,
    ),
    Row(
        "GatherNd ops.gather_nd Tensor.gather_nd",
        lambda x, indices: x[tuples(indices)],
        [Sample(T(3, 3, 9), ids(6, 2, high=3)), Sample(T(3, 4), ids(2, high=3))],
        ALL,
        errors=[out_of_range(T(4, 4), NINE), Error(ValueError, "at most 1", Sample(T(4), NINE))],
    ),
    Row(
        "EmbeddingLookup",
        lambda x, rows, offset: np.where(
            ((rows >= offset) & (rows < offset + 4))[..., None], x[(rows - offset) % 4], 0
        ),
        [Sample(T(4, 9), ids(3, 5, high=9), 2)],
        NUMBERS,
    ),
    Row(
        "nn.Embedding",
        lambda ids, embedding_table, padding_idx=-1, **_: embedding_table[ids] * (ids != padding_idx)[..., None],
        [
            Sample(ids(2, 7, high=5), vocab_size=5, embedding_size=9, embedding_table=T(5, 9), **more)
            for more in ({}, {"padding_idx": 2, "use_one_hot": True})
        ],
        errors=[
            out_of_range(NINE, vocab_size=5, embedding_size=2),
            Error(ValueError, "`padding_idx` is 5", Sample(NINE, vocab_size=5, embedding_size=2, padding_idx=5)),
        ],
    ),
    Row("nn.OneHot", one_hot, [Sample(T(2, 7, low=0, high=5), depth=4, axis=1)], INTEGERS, "float32", gradient=False),
    Row("ops.embedding", lambda rows, x: x[rows], [Sample(ids(2, 3, high=5), T(5, 9))]),
    Row(
        "ops.index_select Tensor.index_select",
        lambda x, axis, index: x.take(index, axis),
        [Sample(T(3, 5), 1, ids(7, high=5))],
        ALL,
    ),
    Row("ops.take", np.take, [Sample(T(3, 5), ids(2, 4, low=-15, high=15))], ALL, errors=[out_of_range(T(4), NINE)]),
    Row(
        "Tensor.take",
        lambda x, indices, axis=None, mode="clip": x.take(indices, axis, mode=mode),
        [Sample(T(3, 5), ids(9, high=30)), Sample(T(3, 5), ids(2, 4, low=-20, high=20), 1, "wrap")],
        ALL,
    ),
    Row(
        "OneHot ops.one_hot Tensor.one_hot",
        one_hot,
        [Sample(ids(2, 7, low=-1, high=6), 5, T(), T()), Sample(ids(2, 7, high=5), 5, T(), T(), axis=1)],
        ALL,
        errors=[Error(ValueError, "`depth` is -1", Sample(NINE, -1, T(), T()))],
    ),
    Row(
        "ReverseSequence ops.reverse_sequence Tensor.reverse_sequence",
        reverse_sequence,
        [Sample(T(4, 9), ids(4, high=10), seq_dim=1), Sample(T(5, 2, 3), ids(3, high=6), seq_dim=0, batch_dim=2)],
        ALL,
        errors=[Error(IndexError, "out of range", Sample(T(2, 4), lengths, seq_dim=1)) for lengths in (NINE, -NINE)],
    ),
    Row(
        "NonZero ops.nonzero ops.argwhere Tensor.nonzero Tensor.argwhere",
        np.argwhere,
        [Sample(T(3, 4, 9)), Sample(T(5, low=0, high=0)), Sample(T(0, 2)), Sample(T(low=1))],
        (*INTEGERS, *FLOATS, "bool"),
        out="int64",
        gradient=False,
    ),
    Row(
        "MaskedSelect ops.masked_select Tensor.masked_select",
        lambda x, mask: np.extract(*np.broadcast_arrays(mask, x)),
        [Sample(T(5, 9), mask(5, 9)), Sample(T(9), mask(3, 1)), Sample(T(2), np.zeros(2, bool))],
        ALL,
        errors=[Error(TypeError, "Pass a Bool tensor", Sample(T(2), NINE))],
    ),
    Row(
        "MaskedScatter ops.masked_scatter Tensor.masked_scatter",
        lambda x, mask, source: written(x, mask, source.ravel()[: mask.sum()]),
        [Sample(T(5, 9), mask(5, 9), T(50)), Sample(T(3), np.array([True, False, True]), T(2))],
        ALL,
        errors=[Error(ValueError, "true in 2 places", Sample(T(2), np.ones(2, bool), T(1)))],
    ),
    Row(
        "Unique ops.unique",
        unique,
        [Sample(T(40)), Sample(T(3, 50, low=0, high=99)), Sample(T(1))],
        (*INTEGERS, *FLOATS),
        out=(lambda dtype: dtype, lambda dtype: "int64" if dtype == "int64" else "int32"),
    ),
    *(
        Row(names, reference, samples, (*INTEGERS, *FLOATS), out=(lambda dtype: dtype, "int64", "int64"))
        for names, reference, samples in (
            ("ops.unique_consecutive Tensor.unique_consecutive", unique_consecutive, REPEATING),
            ("UniqueConsecutive", unique_consecutive, [Sample(T(40), return_inverse=True, return_counts=True)]),
            ("Tensor.unique", sorted_unique, [Sample(each.args[0], True, *each.args[1:]) for each in REPEATING]),
        )
    ),
    Row(
        "ops.bincount Tensor.bincount",
        np.bincount,
        [Sample(ids(40, high=9), T(40, dtype="float32")), Sample(T(40, low=0), minlength=7)],
        INTEGERS,
        out="float32",
        errors=[Error(ValueError, "holds -9", Sample(-NINE))],
        gradient=False,
    ),
    Row(
        "ops.repeat_interleave Tensor.repeat_interleave",
        np.repeat,
        [Sample(T(3, 5), ids(5, high=4), 1), Sample(T(3, 5), 2), Sample(T(3, 5), (2, 0, 1), 0)],
        ALL,
        errors=[Error(ValueError, "holds -9", Sample(T(2), -NINE))],
    ),
    *(row for how in COMBINERS for row in scatter_rows(how)),
    Row(
        "ScatterNd ops.scatter_nd",
        lambda indices, updates, shape: written(np.zeros(shape, updates.dtype), tuples(indices), updates, "Add"),
        [Sample(ids(6, 2, high=3), T(6, 9), (3, 3, 9))],
        NUMBERS,
        errors=[out_of_range(NINE, T(), (3, 3))],
    ),
    Row(
        "TensorScatterElements ops.tensor_scatter_elements",
        lambda x, index, updates, axis=0, reduction="update": written(
            x, elements(index, axis), updates, reduction.title()
        ),
        [
            Sample(T(5, 9), ids(3, 9, high=5), T(3, 9)),
            Sample(T(5, 9), ids(4, 9, high=9), T(4, 9), axis=1, reduction="add"),
        ],
        NUMBERS,
        errors=[Error(ValueError, "`reduction` is 'max'", Sample(T(10), NINE, T(2), reduction="max"))],
        tolerance=4,
    ),
    *with_in_place(
        "scatter",
        lambda x, axis, index, src: written(x, elements(index, axis), src),
        [*INTO_ELEMENTS, Sample(T(5, 9), 1, ids(5, 1, high=9), 1)],
        "ops.scatter",
    ),
    *with_in_place(
        "scatter_add", lambda x, axis, index, src: written(x, elements(index, axis), src, "Add"), INTO_ELEMENTS
    ),
    *with_in_place("index_add", lambda x, axis, index, y: written(x, np.s_[:, index], y, "Add"), ADDED_SLICES),
    *with_in_place(
        "index_fill",
        lambda x, axis, index, value: written(x, np.s_[:, index], value),
        [Sample(T(3, 5, 9), 1, ids(2, high=5), 2), Sample(T(3, 5), -1, ids(2, high=5), T())],
        "IndexFill ops.index_fill",
    ),
    *with_in_place(
        "index_put",
        lambda x, indices, values, accumulate=False: written(
            x, tuple(indices), values, "Add" if accumulate else "Update"
        ),
        [Sample(T(3, 4, 9), [ids(6, high=3), ids(1, high=4)], T(6, 9), True), Sample(T(5), [ids(3, high=5)], T(1))],
    ),
    Row(
        "IndexAdd ops.index_add Tensor.index_add",
        lambda x, index, y, axis: written(x, np.s_[:, index], y, "Add"),
        [Sample(T(3, 5, 9), ids(7, high=5), T(3, 7, 9), axis=1)],
        NUMBERS,
        errors=[Error(TypeError, "Float64 updates do not fit", Sample(T(10), NINE, T(2, dtype="float64"), axis=0))],
        updates=[0],
        tolerance=4,
    ),
    Row(
        "ops.slice_scatter Tensor.slice_scatter",
        lambda x, src, axis, start, end, step: written(x, np.s_[:, start:end:step], src),
        [Sample(T(3, 9), T(3, 4), 1, 1, None, 2)],
        ALL,
    ),
    Row(
        "ops.diagonal_scatter Tensor.diagonal_scatter",
        diagonal_scatter,
        [Sample(T(4, 9), T(4), 2), Sample(T(5, 2, 4), T(2, 3), -1, 2, 0), Sample(T(2, 2), T(0), 5)],
        ALL,
    ),
    Row(
        "ops.histc Tensor.histc",
        lambda x, bins, *span: np.histogram(x, bins, span or None)[0],
        [Sample(T(5, 19), 7), Sample(T(40), 3, -1, 2)],
        NUMBERS,
        gradient=False,
    ),
    Row(
        "ops.select_scatter Tensor.select_scatter",
        lambda x, src, axis, index: written(x, np.s_[:, index], src),
        [Sample(T(3, 4, 9), T(3, 9), 1, -1)],
        ALL,
    ),
    *(
        Row(
            f"ops.inplace_{how.lower()}" + " Tensor.inplace_update" * (how == "Update"),
            lambda x, v, indices, how=how: written(x, list(indices), v, how),
            [Sample(T(5, 9), T(2, 9), (3, 0))],
            NUMBERS,
        )
        for how in ("Update", "Add", "Sub")
    ),
    *(
        Row(
            f"UnsortedSegment{name} ops.unsorted_segment_{name.lower()}"
            + f" Tensor.unsorted_segment_{name.lower()}" * (name != "Sum"),
            segments(how, start),
            SEGMENTS,
            NUMBERS,
            errors=SEGMENT_ERRORS,
        )
        for name, how, start in (
            ("Sum", "Add", lambda dtype: 0),
            ("Prod", "Mul", lambda dtype: 1),
            ("Max", "Max", lambda dtype: limits(dtype).min),
            ("Min", "Min", lambda dtype: limits(dtype).max),
        )
    ),
]
