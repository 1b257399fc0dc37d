"""Padding, and moving blocks of the spatial axes."""

from ...library import blocks
from ...library import padding as library
from .._bind import REQUIRED, function, primitive

Pad = primitive("Pad", library.zero_pad, paddings=REQUIRED)
PadV3 = primitive("PadV3", library.pad_v3, mode="constant", paddings_contiguous=True)
MirrorPad = primitive("MirrorPad", library.mirror_pad, mode="REFLECT")
Padding = primitive("Padding", library.padding, pad_dim_size=8)
SpaceToBatch = primitive("SpaceToBatch", blocks.space_to_batch_nd, block_size=REQUIRED, paddings=REQUIRED)
SpaceToBatchND = primitive("SpaceToBatchND", blocks.space_to_batch_by_shape, block_shape=REQUIRED, paddings=REQUIRED)
BatchToSpace = primitive("BatchToSpace", blocks.batch_to_space, block_size=REQUIRED, crops=REQUIRED)
BatchToSpaceND = primitive("BatchToSpaceND", blocks.batch_to_space_nd, block_shape=REQUIRED, crops=REQUIRED)
BatchToSpaceNDV2 = primitive("BatchToSpaceNDV2", blocks.batch_to_space_nd)
SpaceToDepth = primitive("SpaceToDepth", blocks.space_to_depth, block_size=REQUIRED)
DepthToSpace = primitive("DepthToSpace", blocks.depth_to_space, block_size=REQUIRED)

pad = function(library.pad)
padding = function(library.padding)
space_to_batch_nd = function(blocks.space_to_batch_nd)
batch_to_space_nd = function(blocks.batch_to_space_nd)
pixel_shuffle = function(blocks.pixel_shuffle)
pixel_unshuffle = function(blocks.pixel_unshuffle)
