"""Joining tensors, and cutting them into pieces."""

from ...library import joining as library
from .._adapters import joining as adapters
from .._bind import function, methods, primitive

Concat = primitive("Concat", library.concat, axis=0)
ParallelConcat = primitive("ParallelConcat", adapters.parallel_concat)
Stack = Pack = primitive("Stack", adapters.stack, axis=0)
Split = primitive("Split", adapters.split_evenly, axis=0, output_num=1)
Unstack = Unpack = primitive("Unstack", adapters.unstack, axis=0, num=None)

concat = cat = function(library.concat)
stack = function(adapters.stack)
vstack = row_stack = function(library.vstack)
hstack = function(library.hstack)
dstack = function(library.dstack)
column_stack = function(library.column_stack)
split = function(adapters.split)
chunk = function(library.chunk)
tensor_split = function(library.tensor_split)
vsplit = function(library.vsplit)
hsplit = function(library.hsplit)
dsplit = function(library.dsplit)
unstack = unbind = function(adapters.unstack)

methods(split, chunk, tensor_split, vsplit, hsplit, dsplit, unbind=unbind)
