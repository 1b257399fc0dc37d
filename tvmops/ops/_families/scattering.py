"""Writing by index, and reductions of segments."""

from ...frontend.op import op
from ...library import scattering as library
from .._bind import REQUIRED, function, methods, primitive
from .._spellings import by_dim, in_place, respelled

ScatterUpdate = primitive("ScatterUpdate", library.into_rows("update"), use_locking=True)
ScatterAdd = primitive("ScatterAdd", library.into_rows("add"), use_locking=False)
ScatterSub = primitive("ScatterSub", library.into_rows("sub"), use_locking=False)
ScatterMul = primitive("ScatterMul", library.into_rows("mul"), use_locking=False)
ScatterDiv = primitive("ScatterDiv", library.into_rows("div"), use_locking=False)
ScatterMax = primitive("ScatterMax", library.into_rows("maximum"), use_locking=False)
ScatterMin = primitive("ScatterMin", library.into_rows("minimum"), use_locking=False)

scatter_update = function(library.into_rows("update"), "scatter_update")
scatter_add = function(library.into_rows("add"), "scatter_add")
scatter_sub = function(library.into_rows("sub"), "scatter_sub")
scatter_mul = function(library.into_rows("mul"), "scatter_mul")
scatter_div = function(library.into_rows("div"), "scatter_div")
scatter_max = function(library.into_rows("maximum"), "scatter_max")
scatter_min = function(library.into_rows("minimum"), "scatter_min")

ScatterNdUpdate = primitive("ScatterNdUpdate", library.into_slices("update"), use_locking=True)
ScatterNdAdd = primitive("ScatterNdAdd", library.into_slices("add"), use_locking=False)
ScatterNdSub = primitive("ScatterNdSub", library.into_slices("sub"), use_locking=False)
ScatterNdMul = primitive("ScatterNdMul", library.into_slices("mul"), use_locking=False)
ScatterNdDiv = primitive("ScatterNdDiv", library.into_slices("div"), use_locking=False)
ScatterNdMax = primitive("ScatterNdMax", library.into_slices("maximum"), use_locking=False)
ScatterNdMin = primitive("ScatterNdMin", library.into_slices("minimum"), use_locking=False)

scatter_nd_update = function(library.into_slices("update"), "scatter_nd_update")
scatter_nd_add = function(library.into_slices("add"), "scatter_nd_add")
scatter_nd_sub = function(library.into_slices("sub"), "scatter_nd_sub")
scatter_nd_mul = function(library.into_slices("mul"), "scatter_nd_mul")
scatter_nd_div = function(library.into_slices("div"), "scatter_nd_div")
scatter_nd_max = function(library.into_slices("maximum"), "scatter_nd_max")
scatter_nd_min = function(library.into_slices("minimum"), "scatter_nd_min")

TensorScatterUpdate = primitive("TensorScatterUpdate", library.into_copy("update"))
TensorScatterAdd = primitive("TensorScatterAdd", library.into_copy("add"))
TensorScatterSub = primitive("TensorScatterSub", library.into_copy("sub"))
TensorScatterMul = primitive("TensorScatterMul", library.into_copy("mul"))
TensorScatterDiv = primitive("TensorScatterDiv", library.into_copy("div"))
TensorScatterMax = primitive("TensorScatterMax", library.into_copy("maximum"))
TensorScatterMin = primitive("TensorScatterMin", library.into_copy("minimum"))

tensor_scatter_update = function(library.into_copy("update"), "tensor_scatter_update")
tensor_scatter_add = function(library.into_copy("add"), "tensor_scatter_add")
tensor_scatter_sub = function(library.into_copy("sub"), "tensor_scatter_sub")
tensor_scatter_mul = function(library.into_copy("mul"), "tensor_scatter_mul")
tensor_scatter_div = function(library.into_copy("div"), "tensor_scatter_div")
tensor_scatter_max = function(library.into_copy("maximum"), "tensor_scatter_max")
tensor_scatter_min = function(library.into_copy("minimum"), "tensor_scatter_min")

UnsortedSegmentSum = primitive("UnsortedSegmentSum", library.segments("add"))
UnsortedSegmentProd = primitive("UnsortedSegmentProd", library.segments("mul"))
UnsortedSegmentMax = primitive("UnsortedSegmentMax", library.segments("maximum"))
UnsortedSegmentMin = primitive("UnsortedSegmentMin", library.segments("minimum"))

unsorted_segment_sum = function(library.segments("add"), "unsorted_segment_sum")
unsorted_segment_prod = function(library.segments("mul"), "unsorted_segment_prod")
unsorted_segment_max = function(library.segments("maximum"), "unsorted_segment_max")
unsorted_segment_min = function(library.segments("minimum"), "unsorted_segment_min")

ScatterNd = primitive("ScatterNd", library.scatter_nd)
TensorScatterElements = primitive("TensorScatterElements", library.tensor_scatter_elements, axis=0, reduction="none")
IndexAdd = primitive("IndexAdd", library.index_add, axis=REQUIRED, use_lock=True, check_index_bound=True)
IndexFill = primitive("IndexFill", library.index_fill)

scatter_nd = function(library.scatter_nd)
tensor_scatter_elements = function(library.tensor_scatter_elements)
scatter = function(library.scatter)
index_add = function(library.index_add)
index_fill = function(library.index_fill)
slice_scatter = function(library.slice_scatter)
select_scatter = function(library.select_scatter)
diagonal_scatter = function(library.diagonal_scatter)
histc = function(library.histc)
inplace_update = function(library.into_listed_rows("update"), "inplace_update")
inplace_add = function(library.into_listed_rows("add"), "inplace_add")
inplace_sub = function(library.into_listed_rows("sub"), "inplace_sub")

methods(unsorted_segment_prod, unsorted_segment_max, unsorted_segment_min, diagonal_scatter, histc)
methods(tensor_scatter_update, tensor_scatter_add, tensor_scatter_sub, tensor_scatter_mul, tensor_scatter_div)
methods(tensor_scatter_max, tensor_scatter_min)
methods(slice_scatter, select_scatter, inplace_update, index_fill, op(library.index_put, "index_put"))
methods(
    scatter=respelled(scatter, dim="axis", value="src"),
    scatter_add=by_dim(op(library.scatter_add_elements, "scatter_add"), tensor_scatter_add),
    scatter_sub=tensor_scatter_sub,
    scatter_mul=tensor_scatter_mul,
    scatter_div=tensor_scatter_div,
    scatter_max=tensor_scatter_max,
    scatter_min=tensor_scatter_min,
    index_add=by_dim(op(library.index_added, "index_add"), index_add),
)
methods(
    respelled(in_place(library.scatter, "scatter_"), dim="axis", value="src"),
    respelled(in_place(library.index_fill, "index_fill_"), dim="axis"),
    in_place(library.scatter_add_elements, "scatter_add_"),
    in_place(library.index_added, "index_add_"),
    in_place(library.index_put, "index_put_"),
)
