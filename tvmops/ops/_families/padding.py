"""Padding, and moving blocks of the spatial axes."""

from typing import Any

from ...frontend.calls.eager import op
from ...frontend.tensors.tensor import Tensor
from ...library import blocks
from .._adapters import padding as adapters
from .._bind import REQUIRED, exported, function, methods, primitive

Pad = primitive("Pad", adapters.zero_pad, paddings=REQUIRED)
PadV3 = primitive("PadV3", adapters.pad_v3, mode="constant", paddings_contiguous=True)
MirrorPad = primitive("MirrorPad", adapters.mirror_pad, mode="REFLECT")
Padding = primitive("Padding", adapters.padding, pad_dim_size=8)
SpaceToBatch = primitive("SpaceToBatch", adapters.space_to_batch_nd, block_size=REQUIRED, paddings=REQUIRED)
SpaceToBatchND = primitive("SpaceToBatchND", adapters.space_to_batch_nd, block_shape=REQUIRED, paddings=REQUIRED)
BatchToSpace = primitive("BatchToSpace", adapters.batch_to_space, block_size=REQUIRED, crops=REQUIRED)
BatchToSpaceND = primitive("BatchToSpaceND", adapters.batch_to_space_nd, block_shape=REQUIRED, crops=REQUIRED)
BatchToSpaceNDV2 = primitive("BatchToSpaceNDV2", adapters.batch_to_space_nd)
SpaceToDepth = primitive("SpaceToDepth", blocks.space_to_depth, block_size=REQUIRED)
DepthToSpace = primitive("DepthToSpace", blocks.depth_to_space, block_size=REQUIRED)

mirror_pad = function(adapters.mirror_pad)
padding = function(adapters.padding)
space_to_batch_nd = function(adapters.space_to_batch_nd)
batch_to_space_nd = function(adapters.batch_to_space_nd)
pixel_shuffle = function(blocks.pixel_shuffle)
pixel_unshuffle = function(blocks.pixel_unshuffle)

methods(space_to_batch_nd, batch_to_space_nd)

_pad, _pad_every_axis = op(adapters.pad, "pad"), op(adapters.zero_pad, "pad")


@exported
def pad(input_x: Tensor, padding: Any, mode: str = "constant", value: Any = None) -> Tensor:
    """Pads the last axis by `padding[:2]`, the one before by `padding[2:4]`, and so on. A negative count removes.

    `mode` is "constant", "reflect", "replicate" or "circular". The older spelling passes a pair for every axis.
    """
    has_pairs = isinstance(padding, tuple | list) and any(isinstance(item, tuple | list) for item in padding)
    if has_pairs and mode == "constant" and value is None:
        return _pad_every_axis(input_x, padding)
    return _pad(input_x, padding, mode, value)
