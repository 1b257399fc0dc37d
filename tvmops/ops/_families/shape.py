"""The basic changes of shape."""

from ...library import shape as library
from .._bind import function, method, methods, primitive

Reshape = primitive("Reshape", library.reshape)
Transpose = primitive("Transpose", library.transpose)

reshape = function(library.reshape)
transpose = permute = function(library.transpose)

method(library.reshape_method, "reshape")
method(library.reshape_method, "view")
method(library.transpose_method, "transpose")
method(library.permute_method, "permute")
methods(T=property(lambda self: self.transpose()))
