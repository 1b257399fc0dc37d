"""Broadcasting and repeating."""

from typing import Any

from ...frontend.calls.eager import op
from ...frontend.tensors.tensor import Tensor
from ...library import repeating as library
from .._adapters import repeating as adapters
from .._bind import REQUIRED, exported, function, method, methods, primitive
from .._spellings import respelled

BroadcastTo = primitive("BroadcastTo", library.broadcast_to, shape=REQUIRED)
Tile = primitive("Tile", library.tile)
Meshgrid = primitive("Meshgrid", library.meshgrid, indexing="xy")

broadcast_to = expand = function(library.broadcast_to)
expand_as = function(adapters.expand_as)
tile = function(library.tile)
repeat_elements = function(library.repeat_elements)
repeat_interleave = function(adapters.repeat_interleave)

methods(expand_as, respelled(repeat_interleave, dim="axis"))
method(adapters.expand_method, "expand")
method(adapters.expand_method, "broadcast_to")
method(adapters.tile_method, "tile")
method(adapters.repeat_method, "repeat")

_meshgrid = op(library.meshgrid, "meshgrid")


@exported
def meshgrid(*inputs: Any, indexing: str = "xy") -> tuple[Tensor, ...]:
    """Spreads each vector along its own axis of a common grid. With "xy" the first two axes are exchanged."""
    is_older_spelling = len(inputs) == 1 and isinstance(inputs[0], tuple | list)
    return _meshgrid(inputs[0] if is_older_spelling else inputs, indexing)
