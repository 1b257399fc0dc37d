"""Assignment."""

from ...frontend.calls.eager import op
from ...frontend.tensors.tensor import Tensor
from ...library import state as library
from .._adapters import state as adapters
from .._bind import function, primitive

Assign = primitive("Assign", library.assign)
AssignAdd = primitive("AssignAdd", adapters.assign_add)
AssignSub = primitive("AssignSub", adapters.assign_sub)

assign = function(library.assign)
assign_add = function(adapters.assign_add)
assign_sub = function(adapters.assign_sub)

Tensor._assign = op(library.write, "Assign")  # type: ignore[attr-defined]
