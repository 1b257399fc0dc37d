"""Assignment."""

from ...library import state as library
from .._bind import function, primitive

Assign = primitive("Assign", library.assign)
AssignAdd = primitive("AssignAdd", library.assign_add)
AssignSub = primitive("AssignSub", library.assign_sub)

assign = function(library.assign)
assign_add = function(library.assign_add)
assign_sub = function(library.assign_sub)
