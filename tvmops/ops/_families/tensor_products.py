"""Products of vectors, matrices and tensors."""

from ...library import tensor_products as library
from .._adapters import tensor_products as adapters
from .._adapting import promoting_tensors
from .._bind import REQUIRED, both_forms, function, method, methods, primitive

Einsum = primitive("Einsum", adapters.einsum_of, equation=REQUIRED)
Ger, outer = both_forms("Ger", promoting_tensors(library.outer))
Cross, cross = both_forms("Cross", promoting_tensors(library.cross), dim=None)

einsum = function(adapters.einsum)
tensor_dot = function(adapters.tensor_dot)
dot = function(adapters.dot)
batch_dot = function(adapters.batch_dot)
inner = function(adapters.inner)
ger = outer
mv = function(promoting_tensors(library.mv))
mm = function(promoting_tensors(library.mm))
kron = function(promoting_tensors(library.kron))
addmv = function(promoting_tensors(library.addmv))
addr = function(promoting_tensors(library.addr))
addmm = function(promoting_tensors(library.addmm))
baddbmm = function(promoting_tensors(library.baddbmm))
addbmm = function(promoting_tensors(library.addbmm))

methods(mm, inner, outer, cross, addmv, addr, addmm, baddbmm, addbmm, ger=outer)
method(adapters.dot_method, "dot")
