"""Normalisation."""

from ...library import normalization as library
from .._bind import primitive

LayerNorm = primitive("LayerNorm", library.layer_norm, begin_norm_axis=1, begin_params_axis=1, epsilon=1e-7)
