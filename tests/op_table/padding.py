"""Padding, blocks and diagonals."""

import itertools

import numpy as np

from tests.op_table.row import NUMBERS, Error, Row, Sample, T
from tests.op_table.shapes import moving, with_attributes

NUMPY_MODES = {"replicate": "edge", "circular": "wrap"}


def pad(x, padding, mode="constant", value=None):
    counts = [padding] * 2 * (x.ndim - 1) if isinstance(padding, int) else padding
    widths = np.array([(0, 0)] * (x.ndim - len(counts) // 2) + list(zip(counts[::2], counts[1::2]))[::-1])
    options = {} if value is None else {"constant_values": value}
    grown = np.pad(x, np.maximum(widths, 0), NUMPY_MODES.get(mode, mode), **options)
    return grown[tuple(slice(-min(before, 0), min(after, 0) or None) for before, after in widths)]


def pad_v3(x, paddings, value=None, mode="constant", paddings_contiguous=True):
    return pad(x, paddings if paddings_contiguous else np.reshape(paddings, (2, -1)).T.ravel(), mode, value)


def offsets(x, blocks):
    """For each offset within a block of the last axes, the view of the elements there."""
    return [
        x[(..., *(slice(start, None, step) for start, step in zip(starts, blocks)))]
        for starts in itertools.product(*map(range, blocks))
    ]


def interleaved(pieces, blocks):
    lead, spatial = pieces[0].shape[: -len(blocks)], pieces[0].shape[-len(blocks) :]
    result = np.empty((*lead, *np.multiply(spatial, blocks)), pieces[0].dtype)
    for view, piece in zip(offsets(result, blocks), pieces, strict=True):
        view[...] = piece
    return result


def space_to_batch(x, blocks, paddings):
    return np.concatenate(offsets(pad(x, np.ravel(paddings[::-1])), np.broadcast_to(blocks, len(paddings))))


def batch_to_space(x, blocks, crops):
    blocks = np.broadcast_to(blocks, len(crops))
    return pad(interleaved(np.split(x, blocks.prod()), blocks), -np.ravel(crops[::-1]))


def by_position(reference):
    return lambda x, **attributes: reference(x, *attributes.values())


def diag_embed(x, offset=0, dim1=-2, dim2=-1):
    return np.moveaxis(np.apply_along_axis(np.diag, -1, x, offset), (-2, -1), (dim1, dim2))


def fill_diagonal(x, fill_value, wrap=False):
    result = x.copy()
    np.fill_diagonal(result, fill_value, wrap)
    return result


def band_part(x, lower, upper):
    return np.tril(np.triu(x, -lower if lower >= 0 else -99), upper if upper >= 0 else 99)


def padding_layer(kind, axes, mode, **value):
    shape = (2, *(3, 4, 9)[-axes:])
    return moving(
        f"nn.{kind}Pad{axes}d",
        lambda x, padding, value=None: pad(x, padding, mode, value),
        Sample(T(*shape), padding=(2, 1, 0, 2, 1, 0)[: 2 * axes], **value),
        *([Sample(T(*shape), padding=2, **value)] if axes == 1 else []),
        errors=[("two counts for each", Sample(T(*shape), padding=(1, 1, 1), **value))],
    )


PADDING = [
    moving(
        "Pad nn.Pad",
        lambda x, paddings: np.pad(x, paddings),
        Sample(T(5, 37), paddings=((1, 0), (2, 3))),
        Sample(T(0, 3), paddings=((1, 1), (0, 0))),
        errors=[
            ("nothing below 0", Sample(T(2), paddings=((-1, 0),))),
            ("one pair for each axis", Sample(T(2, 2), paddings=((1, 0),))),
            Error(TypeError, "Pass pairs of ints", Sample(T(2), paddings=(1, 0))),
        ],
    ),
    moving(
        "ops.pad",
        pad,
        Sample(T(5, 37), (2, -3, 1, 0), value=2),
        *(Sample(T(5, 37), (2, 3, 4, 0), mode) for mode in ("reflect", "replicate", "circular")),
        Sample(T(5, 4), (2, -2), "reflect"),
        errors=[
            ("Pad by at most 2", Sample(T(1, 3), (3, 0), "reflect")),
            ("takes no `value`", Sample(T(1, 3), (1, 0), "reflect", 1.0)),
            ("removes more than", Sample(T(3), (-2, -2))),
            ("two counts for each", Sample(T(3), (1,))),
        ],
    ),
    moving(
        "PadV3",
        pad_v3,
        Sample(T(5, 37), np.array([2, 1, 3, 0]), T(), paddings_contiguous=False),
        Sample(T(2, 3, 9), (2, -1), mode="edge"),
    ),
    moving(
        "MirrorPad",
        lambda x, paddings, mode="REFLECT": np.pad(x, paddings, mode.lower()),
        Sample(T(5, 37), np.array([[4, 0], [2, 3]])),
        Sample(T(5, 37), ((5, 0), (2, 3)), mode="SYMMETRIC"),
        errors=[("`mode` is 'EDGE'", Sample(T(3), ((1, 1),), mode="EDGE"))],
    ),
    moving(
        "Padding ops.padding",
        lambda x, pad_dim_size=8: pad(x, (0, pad_dim_size - 1)),
        Sample(T(37, 1), pad_dim_size=4),
        errors=[("the last of size 1", Sample(T(2, 2)))],
    ),
    padding_layer("Zero", 2, "constant"),
    *(padding_layer("Constant", axes, "constant", value=1) for axes in (1, 2, 3)),
    *(padding_layer("Reflection", axes, "reflect") for axes in (1, 2, 3)),
    *(padding_layer("Replication", axes, "replicate") for axes in (1, 2, 3)),
]

MARGINS = (0, 0), (1, 1)
BLOCKS = [
    moving(names, by_position(reference), *samples, errors=errors, call=with_attributes)
    for names, reference, samples, errors in [
        (
            "SpaceToBatchND ops.space_to_batch_nd Tensor.space_to_batch_nd",
            space_to_batch,
            [Sample(T(2, 3, 4, 7), block_shape=(2, 3), paddings=MARGINS)],
            [("not a multiple of 2", Sample(T(1, 3, 4), block_shape=2, paddings=MARGINS))],
        ),
        ("SpaceToBatch", space_to_batch, [Sample(T(2, 3, 4, 6), block_size=2, paddings=MARGINS)], []),
        (
            "BatchToSpaceND ops.batch_to_space_nd Tensor.batch_to_space_nd",
            batch_to_space,
            [Sample(T(12, 3, 2, 3), block_shape=(2, 3), crops=MARGINS)],
            [("not a multiple of 4", Sample(T(3, 2, 2), block_shape=2, crops=MARGINS))],
        ),
        ("BatchToSpace", batch_to_space, [Sample(T(8, 3, 2, 3), block_size=2, crops=MARGINS)], []),
        (
            "SpaceToDepth",
            lambda x, side: np.concatenate(offsets(x, (side, side)), 1),
            [Sample(T(2, 3, 4, 6), block_size=2)],
            [("with 4 axes", Sample(T(2, 2, 2), block_size=2))],
        ),
        (
            "DepthToSpace",
            lambda x, side: interleaved(np.split(x, side * side, 1), (side, side)),
            [Sample(T(2, 12, 2, 3), block_size=2)],
            [("nothing below 1", Sample(T(1, 1, 1, 1), block_size=0))],
        ),
        (
            "nn.PixelUnshuffle ops.pixel_unshuffle",
            lambda x, side: np.stack(offsets(x, (side, side)), 1).reshape(12, 2, 3),
            [Sample(T(3, 4, 6), downscale_factor=2)],
            [],
        ),
        (
            "nn.PixelShuffle ops.pixel_shuffle",
            lambda x, side: interleaved([x[:, at::4] for at in range(4)], (side, side)),
            [Sample(T(2, 12, 2, 3), upscale_factor=2)],
            [],
        ),
    ]
] + [moving("BatchToSpaceNDV2", batch_to_space, Sample(T(12, 3, 2, 3), np.array([2, 3]), np.array(MARGINS)))]

DIAGONALS = [
    moving("Diag ops.diag Tensor.diag", lambda x: np.diagflat(x).reshape(x.shape * 2), Sample(T(9)), Sample(T(2, 3))),
    moving(
        "DiagPart",
        lambda x: np.einsum("ijij->ij", x),
        Sample(T(3, 4, 3, 4)),
        errors=[("two halves are equal", Sample(T(2, 3)))],
    ),
    moving(
        "ops.diagonal Tensor.diagonal",
        np.diagonal,
        Sample(T(5, 3, 9), -1, 2, 0),
        Sample(T(5, 37), 2),
        Sample(T(5, 3), 4),
        errors=[("name an axis twice", Sample(T(2, 2), 0, 1, 1))],
    ),
    moving("ops.diag_embed", diag_embed, Sample(T(3, 9), -1, 0, 2)),
    moving("ops.diagflat Tensor.diagflat", np.diagflat, Sample(T(3, 3), 2)),
    moving(
        "FillDiagonal Tensor.fill_diagonal",
        fill_diagonal,
        Sample(T(11, 3), fill_value=1.0, wrap=True),
        Sample(T(11, 3), fill_value=1.0),
        Sample(T(4, 4, 4), fill_value=1.0),
        errors=[("sizes are all equal", Sample(T(2, 2, 3), fill_value=1.0))],
    ),
    *(
        moving(
            f"{name.title()} ops.{name} Tensor.{name}",
            lambda x, diagonal=0, name=name: getattr(np, name)(x, diagonal),
            Sample(T(2, 5, 9), diagonal=-1),
            Sample(T(2, 5, 9)),
            errors=[("2 or more axes", Sample(T(3)))],
        )
        for name in ("tril", "triu")
    ),
    moving("MatrixBandPart ops.matrix_band_part", band_part, Sample(T(2, 5, 9), 1, 2), Sample(T(2, 5, 9), -1, 0)),
    Row("Trace ops.trace", np.trace, [Sample(T(19, 37)), Sample(T(0, 3))], NUMBERS),
    Row("Tensor.trace", np.trace, [Sample(T(5, 3, 9), 1, 0, 2)]),
    Row("TraceGrad", lambda dy, shape: dy * np.eye(*shape), [Sample(T(), np.array([5, 9]))], NUMBERS),
]

ROWS = [*PADDING, *BLOCKS, *DIAGONALS]
