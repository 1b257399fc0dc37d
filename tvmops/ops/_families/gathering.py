"""Reading by index, and results whose size depends on the data."""

from ...library import gathering as library
from ...library import selection
from .._adapters import gathering as adapters
from .._bind import REQUIRED, function, grad_primitive, method, methods, primitive
from .._spellings import by_dim, respelled

Gather = GatherV2 = primitive("Gather", adapters.gather, batch_dims=0)
SparseGatherV2 = primitive("SparseGatherV2", adapters.gather)
GatherD = primitive("GatherD", adapters.gather_elements)
GatherDGrad = grad_primitive("GatherDGrad", adapters.gather_elements_grad, dim=0, shape=REQUIRED)
GatherDGradV2 = grad_primitive("GatherDGradV2", adapters.gather_elements_grad_v2)
GatherNd = primitive("GatherNd", adapters.gather_nd)
EmbeddingLookup = primitive("EmbeddingLookup", adapters.embedding_lookup)
OneHot = primitive("OneHot", adapters.one_hot, axis=-1)
ReverseSequence = primitive("ReverseSequence", library.reverse_sequence, seq_dim=REQUIRED, batch_dim=0)
NonZero = primitive("NonZero", adapters.nonzero)
MaskedSelect = primitive("MaskedSelect", selection.masked_select)
MaskedScatter = primitive("MaskedScatter", selection.masked_scatter)
Unique = primitive("Unique", adapters.unique)
UniqueConsecutive = primitive(
    "UniqueConsecutive", adapters.unique_consecutive, return_inverse=False, return_counts=False, dim=None
)

gather = function(adapters.gather)
gather_elements = gather_d = function(adapters.gather_elements)
gather_nd = function(adapters.gather_nd)
index_select = function(library.index_select)
take = function(library.take)
embedding = function(library.embedding)
one_hot = function(adapters.one_hot)
reverse_sequence = function(library.reverse_sequence)
nonzero = function(adapters.nonzero)
argwhere = function(adapters.nonzero, "argwhere")
masked_select = function(selection.masked_select)
masked_scatter = function(selection.masked_scatter)
unique = function(adapters.unique)
unique_consecutive = function(adapters.unique_consecutive)
bincount = function(adapters.bincount)

methods(gather_elements, gather_nd, reverse_sequence, nonzero, argwhere, masked_select, masked_scatter)
methods(one_hot, unique_consecutive, bincount, gather=by_dim(gather_elements, gather))
methods(respelled(index_select, dim="axis"))
method(adapters.take_method, "take")
method(adapters.unique_method, "unique")
