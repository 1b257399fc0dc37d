"""The bilinear form of a layer."""

from ...library import bilinear
from ...library.promotion import in_float
from .._bind import function

bidense = function(in_float(bilinear.bidense))
