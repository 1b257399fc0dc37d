"""Shapes, combinations, bands of diagonals and tables of positions."""

from ...ir.dtypes import int32
from .._adapters import arranging as adapters
from .._adapters import bands
from .._adapting import spelled
from .._bind import REQUIRED, both_forms, function, method, primitive

_TRIANGLE = {"row": REQUIRED, "col": REQUIRED, "offset": 0, "dtype": int32}

atleast_1d, atleast_2d, atleast_3d = map(function, (adapters.atleast_1d, adapters.atleast_2d, adapters.atleast_3d))
block_diag = function(adapters.block_diag)
cartesian_prod = function(adapters.cartesian_prod)
combinations = function(adapters.combinations)
sequence_mask = function(adapters.sequence_mask)
channel_shuffle = function(adapters.channel_shuffle)
ChannelShuffle = primitive("ChannelShuffle", spelled(adapters.channel_shuffle, "shuffled(x, group)"), group=REQUIRED)
TrilIndices, tril_indices = both_forms("TrilIndices", adapters.tril_indices, **_TRIANGLE)
TriuIndices, triu_indices = both_forms("TriuIndices", adapters.triu_indices, **_TRIANGLE)
UniqueWithPad, unique_with_pad = both_forms("UniqueWithPad", adapters.unique_with_pad)
PopulationCount, population_count = both_forms("PopulationCount", adapters.population_count)
UnravelIndex = primitive("UnravelIndex", adapters.unravel_index)
ConjugateTranspose = primitive("ConjugateTranspose", adapters.conjugate_transpose)
SplitV = primitive("SplitV", adapters.split_v, size_splits=REQUIRED, split_dim=REQUIRED, num_split=REQUIRED)
ListDiff = primitive("ListDiff", adapters.list_diff, out_idx=int32)
LowerBound = primitive("LowerBound", adapters.lower_bound, out_type=int32)
UpperBound = primitive("UpperBound", adapters.upper_bound, out_type=int32)
CompareAndBitpack = primitive("CompareAndBitpack", adapters.compare_and_bitpack)
CheckNumerics = primitive("CheckNumerics", adapters.check_numerics)
method(adapters.sum_to_size, "sum_to_size")

MatrixDiagV3, matrix_diag = both_forms("MatrixDiagV3", bands.matrix_diag, align="RIGHT_LEFT")
MatrixDiagPartV3, matrix_diag_part = both_forms("MatrixDiagPartV3", bands.matrix_diag_part, align="RIGHT_LEFT")
MatrixSetDiagV3, matrix_set_diag = both_forms("MatrixSetDiagV3", bands.matrix_set_diag, align="RIGHT_LEFT")
