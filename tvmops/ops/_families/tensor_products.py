"""Products of vectors, matrices and tensors."""

from ...library import einsum as labelled
from ...library import tensor_products as library
from .._bind import REQUIRED, function, method, methods, primitive

Einsum = primitive("Einsum", labelled.einsum_of, equation=REQUIRED)
Ger = primitive("Ger", library.outer)
Cross = primitive("Cross", library.cross, dim=None)

einsum = function(labelled.einsum)
tensor_dot = function(library.tensor_dot)
dot = function(library.dot)
batch_dot = function(library.batch_dot)
inner = function(library.inner)
outer = ger = function(library.outer)
mv = function(library.mv)
mm = function(library.mm)
kron = function(library.kron)
cross = function(library.cross)
addmv = function(library.addmv)
addr = function(library.addr)
addmm = function(library.addmm)
baddbmm = function(library.baddbmm)
addbmm = function(library.addbmm)

methods(mm, inner, outer, cross, addmv, addr, addmm, baddbmm, addbmm, ger=outer)
method(library.dot_method, "dot")
