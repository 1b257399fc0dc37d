"""Changes of shape, repeating, joining, splitting and slicing."""

import numpy as np

import tvmops
from tests.op_table.row import ALL, Error, Row, Sample, T

ONE = [Sample(T(5, 37))]


def moving(names, reference, *samples, errors=(), **fields):
    """The row of an op that only moves elements. Each error is a ValueError's (text, sample), or an Error."""
    errors = [error if isinstance(error, Error) else Error(ValueError, *error) for error in errors]
    return Row(names, reference, samples, ALL, errors=errors, **fields)


def with_attributes(kind, *args, **attributes):
    """A `call` for a name that takes as arguments what the row's primitive takes as attributes."""
    return kind(**attributes)(*args) if isinstance(kind, type) else kind(*args, *attributes.values())


def flatten(x, start_dim=1, end_dim=-1):
    return x.reshape(*x.shape[:start_dim], -1, *x.shape[end_dim % x.ndim + 1 :])


def placed(values, shape, index):
    result = np.zeros(shape, values.dtype)
    result[index] = values
    return result


def box(begin, size):
    return tuple(slice(start, None if count == -1 else start + count) for start, count in zip(begin, size))


def unstack(x, axis=0):
    return tuple(np.moveaxis(x, axis, 0))


def split(x, sizes, axis=0):
    return np.split(x, range(sizes, x.shape[axis], sizes) if isinstance(sizes, int) else np.cumsum(sizes)[:-1], axis)


# begin, end, strides and masks, and the same index in NumPy's words.
STRIDED = [
    (((1, 0, 2), (9, 3, -1), (1, 2, 3)), {}, np.s_[1:9, 0:3:2, 2:-1:3]),
    (((1, 2), (0, 0), (-1, -2)), {"begin_mask": 1, "end_mask": 2}, np.s_[:0:-1, 2::-2]),
    (
        ((-1, 0, 0, 1), (0, 0, 0, 5), (1, 1, 1, 1)),
        {"shrink_axis_mask": 1, "new_axis_mask": 2, "ellipsis_mask": 4},
        np.s_[-1, None, ..., 1:5],
    ),
    (((2,), (1,), (1,)), {}, np.s_[2:1]),
]
INDEX_OF = {bounds: index for bounds, _, index in STRIDED}
CUBE = np.empty((3, 4, 9))

RESHAPING = [
    moving(
        "ExpandDims ops.expand_dims ops.unsqueeze Tensor.expand_dims Tensor.unsqueeze",
        np.expand_dims,
        Sample(T(5, 37), -1),
        Sample(T(), 0),
        errors=[("axis 2 is out of range", Sample(T(2), 2))],
    ),
    moving(
        "Squeeze ops.squeeze Tensor.squeeze",
        lambda x, axis=None: x.squeeze(axis),
        Sample(T(1, 37, 1), axis=-1),
        Sample(T(1, 37, 1)),
    ),
    moving("Flatten", lambda x: x.reshape(len(x), -1), Sample(T(3, 4, 9)), Sample(T(7))),
    moving(
        "ops.flatten Tensor.flatten nn.Flatten",
        flatten,
        Sample(T(3, 4, 9, 2), start_dim=1, end_dim=-2),
        Sample(T(3, 4, 9)),
        errors=[("comes after", Sample(T(2, 3, 4), start_dim=2, end_dim=1))],
    ),
    moving("FlattenGrad", np.reshape, Sample(T(3, 36), (3, 4, 9))),
    moving("ops.ravel Tensor.ravel Tensor.flatten", np.ravel, *ONE),
    moving(
        "nn.Unflatten Tensor.unflatten",
        lambda x, **_: x.reshape(5, 4, 9),
        Sample(T(5, 36), axis=1, unflattened_size=(4, -1)),
        call=with_attributes,
    ),
    moving("ops.view_as Tensor.view_as Tensor.reshape_as", lambda x, y: x.reshape(y.shape), Sample(T(4, 9), T(6, 6))),
    moving(
        "ops.swapaxes ops.swapdims Tensor.swapaxes Tensor.swapdims Tensor.transpose",
        np.swapaxes,
        Sample(T(3, 4, 9), 0, -2),
    ),
    moving("ops.t Tensor.t Tensor.T Tensor.mT", np.transpose, Sample(T(19, 37)), Sample(T(37))),
    moving(
        "ops.movedim ops.moveaxis Tensor.movedim Tensor.moveaxis",
        np.moveaxis,
        Sample(T(3, 4, 9), (1, 0), (0, 1)),
        Sample(T(3, 4, 9), -1, 0),
        errors=[("one place for each axis", Sample(T(2, 3), (0, 1), 0))],
    ),
    moving("Identity ops.identity ops.deepcopy nn.Identity ConvertToDynamic GpuConvertToDynamicShape", np.copy, *ONE),
    moving("Tensor.copy Tensor.clone Tensor.contiguous", np.copy, *ONE),
    moving("IdentityN", tuple, Sample([T(5, 37), T(3)])),
    moving("Shape ops.shape", np.shape, *ONE, Sample(T()), gradient=False),
    moving(
        "TensorShape DynamicShape ops.dyn_shape",
        lambda x: np.array(x.shape),
        *ONE,
        Sample(T()),
        out="int64",
        gradient=False,
    ),
    moving("DType ops.dtype", lambda x: tvmops.int8, Sample(T(3, dtype="int8")), gradient=False),
    moving("Rank ops.rank", np.ndim, *ONE, errors=[Error(TypeError, "got int", Sample(3))], gradient=False),
    moving("Size ops.size ops.numel Tensor.numel", np.size, *ONE, gradient=False),
]

REPEATING = [
    moving(
        "BroadcastTo ops.broadcast_to ops.expand Tensor.broadcast_to Tensor.expand",
        lambda x, shape: np.broadcast_to(x, [5 if size == -1 else size for size in shape]),
        Sample(T(5, 1), shape=(2, -1, 37)),
        errors=[
            ("does not broadcast to", Sample(T(2, 3), shape=shape)) for shape in [(3, 3), (-1, 2, 3), (3,), (2, -2)]
        ],
        call=with_attributes,
    ),
    moving("ops.expand_as Tensor.expand_as", lambda x, y: np.broadcast_to(x, y.shape), Sample(T(37), T(5, 37))),
    moving(
        "Tile ops.tile Tensor.tile",
        np.tile,
        Sample(T(5, 9), (2, 1, 3)),
        Sample(T(5, 9), (2,)),
        Sample(T(5, 9), (0, 1)),
        errors=[("nothing below 0", Sample(T(2), (-1,)))],
    ),
    moving("Tensor.repeat", np.tile, Sample(T(5, 9), (2, 1, 3)), errors=[("one count", Sample(T(2, 2, 2), (1, 2)))]),
    moving("ops.repeat_elements", np.repeat, Sample(T(5, 9), 3, 0), Sample(T(5, 9), 2, -1)),
    moving(
        "ops.repeat_interleave Tensor.repeat_interleave Tensor.repeat",
        np.repeat,
        Sample(T(5, 9), (2, 2, 0, 1, 3), axis=0),
        Sample(T(5, 9), 2),
        errors=[("got 2 counts", Sample(T(3), (1, 2), 0))],
    ),
    moving(
        "Meshgrid",
        lambda vectors, **options: np.meshgrid(*vectors, **options),
        Sample((T(3), T(4), T(9))),
        Sample((T(5), T(37)), indexing="ij"),
        errors=[("`indexing` is 'yx'", Sample((T(2), T(2)), indexing="yx"))],
    ),
    moving("ops.meshgrid", np.meshgrid, Sample(T(3), T(4), T(9))),
]

JOINING = [
    moving(
        "Concat ops.concat ops.cat",
        np.concatenate,
        Sample((T(5, 20), T(5, 0), T(5, 17)), axis=-1),
        Sample([T(2, 9), T(3, 9)]),
        errors=[
            (r"tensor 1 has shape \(3, 2\)", Sample((T(2, 2), T(3, 2)), axis=1)),
            ("got no tensors", Sample(())),
            Error(TypeError, "tensor 1 is Int8", Sample((T(2), T(2, dtype="int8")))),
        ],
    ),
    moving("ParallelConcat", np.concatenate, Sample([T(1, 9)] * 2), errors=[("first size is 1", Sample([T(2, 2)]))]),
    moving(
        "Stack Pack ops.stack",
        np.stack,
        Sample([T(4, 9)] * 3, axis=1),
        Sample([T()] * 2),
        errors=[("Pass one shape", Sample((T(2), T(3))))],
    ),
    moving("ops.vstack ops.row_stack", np.vstack, Sample([T(9), T(3, 9)])),
    moving("ops.hstack", np.hstack, Sample([T(5, 20), T(5, 17)]), Sample([T(9), T(3)])),
    moving("ops.dstack", np.dstack, Sample([T(9), T(1, 9, 2)])),
    moving("ops.column_stack", np.column_stack, Sample([T(9), T(9, 2)])),
    moving(
        "Split ops.split Tensor.split",
        lambda x, axis=0, output_num=1: np.split(x, output_num, axis),
        Sample(T(5, 36), axis=1, output_num=2),
        Sample(T(5, 36)),
        errors=[("no 2 equal pieces", Sample(T(3), output_num=2))],
    ),
    moving(
        "ops.split Tensor.split",
        split,
        Sample(T(5, 37), 20, 1),
        Sample(T(5, 37), [2, 0, 3]),
        errors=[("add up to 4", Sample(T(5), [2, 2]))],
    ),
    moving("ops.chunk Tensor.chunk", lambda x, *_: split(x, 2), Sample(T(5, 37), 4)),
    moving(
        "ops.tensor_split ops.vsplit Tensor.tensor_split Tensor.vsplit",
        np.array_split,
        Sample(T(5, 37), 3),
        Sample(T(5, 37), [3, 1, 9]),
    ),
    moving("ops.hsplit Tensor.hsplit", np.hsplit, Sample(T(5, 36), 2)),
    moving("ops.dsplit Tensor.dsplit", np.dsplit, Sample(T(1, 5, 36), 2)),
    moving(
        "Unstack Unpack ops.unstack ops.unbind Tensor.unbind",
        unstack,
        Sample(T(4, 3, 9), axis=1),
        Sample(T(2)),
        errors=[("`num` is 3", Sample(T(2), num=3)), ("1 or more axes", Sample(T()))],
    ),
]

SLICING = [
    moving(
        "Slice ops.slice",
        lambda x, begin, size: x[box(begin, size)],
        Sample(T(5, 37), (1, 3), (-1, 20)),
        errors=[
            ("does not lie within", Sample(T(3, 4), (1, 1), (3, 2))),
            ("does not lie within", Sample(T(3, 4), (-1, 1), (1, 2))),
            ("for every axis", Sample(T(3, 4), (1,), (1,))),
        ],
    ),
    moving(
        "SliceGrad",
        lambda dy, x, begin, size: placed(dy, x.shape, box(begin, size)),
        Sample(T(4, 20), T(5, 37), (1, 3), (-1, 20)),
        errors=[(r"`dy` has shape \(2,\)", Sample(T(2), T(5), (1,), (3,)))],
    ),
    moving(
        "StridedSlice ops.strided_slice",
        lambda x, *bounds, **_: x[INDEX_OF[bounds]],
        *(Sample(T(*CUBE.shape), *bounds, **masks) for bounds, masks, _ in STRIDED),
        errors=[
            ("no stride 0", Sample(T(3), (0,), (1,), (0,))),
            ("names 2 axes", Sample(T(3), (0, 0), (1, 1), (1, 1))),
            ("at most one bit", Sample(T(3, 3), (0, 0), (1, 1), (1, 1), ellipsis_mask=3)),
            Error(IndexError, "index 5 is out of range", Sample(T(3), (5,), (6,), (1,), shrink_axis_mask=1)),
        ],
    ),
    moving(
        "StridedSliceGrad",
        lambda dy, shape, *bounds, **_: placed(dy, shape, INDEX_OF[bounds]),
        *(Sample(T(*CUBE[index].shape), CUBE.shape, *bounds, **masks) for bounds, masks, index in STRIDED),
    ),
    moving(
        "ops.narrow Tensor.narrow",
        lambda x, axis, start, length: x.take(range(start, start + length), axis),
        Sample(T(5, 37), 1, 3, 20),
        Sample(T(5, 37), 0, -2, 2),
        errors=[("do not lie within", Sample(T(5), 0, 4, 2))],
    ),
    moving(
        "ReverseV2 ops.reverse ops.flip Tensor.reverse Tensor.flip",
        np.flip,
        Sample(T(5, 37), axis=(0, -1)),
        Sample(T(5, 37), axis=()),
        errors=[("name an axis twice", Sample(T(3), axis=(0, 0)))],
    ),
    moving("ops.flipud Tensor.flipud", np.flipud, *ONE),
    moving("ops.fliplr Tensor.fliplr", np.fliplr, *ONE),
    moving("ops.rot90 Tensor.rot90", np.rot90, *(Sample(T(5, 9), k, (1, 0)) for k in (1, 2, -1))),
    moving(
        "Roll ops.roll Tensor.roll nn.Roll",
        np.roll,
        Sample(T(5, 37), shift=(2, -40), axis=(0, 1)),
        Sample(T(5, 37), shift=3, axis=None),
        Sample(T(0, 3), shift=3, axis=0),
        errors=[("one shift for each axis", Sample(T(2, 2), shift=(1, 1), axis=0))],
        call=with_attributes,
    ),
]

ROWS = [*RESHAPING, *REPEATING, *JOINING, *SLICING]
