"""The bilinear form of a layer."""

from ...library import bilinear
from .._bind import function
from .._promotion import in_float

bidense = function(in_float(bilinear.bidense))
