"""Broadcasting and repeating."""

from ...library import repeating as library
from .._bind import REQUIRED, function, method, methods, primitive
from .._spellings import respelled

BroadcastTo = primitive("BroadcastTo", library.broadcast_to, shape=REQUIRED)
Tile = primitive("Tile", library.tile)
Meshgrid = primitive("Meshgrid", library.meshgrid, indexing="xy")

broadcast_to = expand = function(library.broadcast_to)
expand_as = function(library.expand_as)
tile = function(library.tile)
repeat_elements = function(library.repeat_elements)
repeat_interleave = function(library.repeat_interleave)
meshgrid = function(library.meshgrid_of, "meshgrid")

methods(expand_as, respelled(repeat_interleave, dim="axis"))
method(library.expand_method, "expand")
method(library.expand_method, "broadcast_to")
method(library.tile_method, "tile")
method(library.repeat_method, "repeat")
