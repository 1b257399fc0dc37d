"""Reading by index, and results whose size depends on the data."""

from ...library import gathering as library
from ...library import selection
from .._bind import REQUIRED, function, grad_primitive, method, methods, primitive
from .._spellings import by_dim, respelled

Gather = GatherV2 = primitive("Gather", library.gather, batch_dims=0)
SparseGatherV2 = primitive("SparseGatherV2", library.gather)
GatherD = primitive("GatherD", library.gather_elements)
GatherDGrad = grad_primitive("GatherDGrad", library.gather_elements_grad, dim=0, shape=REQUIRED)
GatherDGradV2 = grad_primitive("GatherDGradV2", library.gather_elements_grad_v2)
GatherNd = primitive("GatherNd", library.gather_nd)
EmbeddingLookup = primitive("EmbeddingLookup", library.embedding_lookup)
OneHot = primitive("OneHot", library.one_hot, axis=-1)
ReverseSequence = primitive("ReverseSequence", library.reverse_sequence, seq_dim=REQUIRED, batch_dim=0)
NonZero = primitive("NonZero", selection.nonzero)
MaskedSelect = primitive("MaskedSelect", selection.masked_select)
MaskedScatter = primitive("MaskedScatter", selection.masked_scatter)
Unique = primitive("Unique", selection.unique)
UniqueConsecutive = primitive(
    "UniqueConsecutive", selection.unique_consecutive, return_inverse=False, return_counts=False, dim=None
)

gather = function(library.gather)
gather_elements = gather_d = function(library.gather_elements)
gather_nd = function(library.gather_nd)
index_select = function(library.index_select)
take = function(library.take)
embedding = function(library.embedding)
one_hot = function(library.one_hot)
reverse_sequence = function(library.reverse_sequence)
nonzero = function(selection.nonzero)
argwhere = function(selection.nonzero, "argwhere")
masked_select = function(selection.masked_select)
masked_scatter = function(selection.masked_scatter)
unique = function(selection.unique)
unique_consecutive = function(selection.unique_consecutive)
bincount = function(selection.bincount)

methods(gather_elements, gather_nd, reverse_sequence, nonzero, argwhere, masked_select, masked_scatter)
methods(one_hot, unique_consecutive, bincount, gather=by_dim(gather_elements, gather))
methods(respelled(index_select, dim="axis"))
method(library.take_method, "take")
method(selection.unique_method, "unique")
