"""The bilinear form of a layer."""

from ...library import bilinear
from .._bind import function

bidense = function(bilinear.bidense)
