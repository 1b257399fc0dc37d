"""Writing by index, and reductions of segments."""

import re
from collections.abc import Callable
from typing import Any

from ...frontend.calls.eager import op
from ...library import scattering as library
from .._adapters import scattering as adapters
from .._bind import REQUIRED, function, methods, primitive
from .._spellings import by_dim, in_place, respelled


def _snake_cased(name: str, scatter: adapters.Scatter, **attributes: Any) -> tuple[Any, Callable[..., Any]]:
    """The primitive, and the function whose name is the same in snake case."""
    return primitive(name, scatter, **attributes), function(scatter, re.sub(r"\B([A-Z])", r"_\1", name).lower())


ScatterUpdate, scatter_update = _snake_cased("ScatterUpdate", adapters.into_rows("update"), use_locking=True)
ScatterAdd, scatter_add = _snake_cased("ScatterAdd", adapters.into_rows("add"), use_locking=False)
ScatterSub, scatter_sub = _snake_cased("ScatterSub", adapters.into_rows("sub"), use_locking=False)
ScatterMul, scatter_mul = _snake_cased("ScatterMul", adapters.into_rows("mul"), use_locking=False)
ScatterDiv, scatter_div = _snake_cased("ScatterDiv", adapters.into_rows("div"), use_locking=False)
ScatterMax, scatter_max = _snake_cased("ScatterMax", adapters.into_rows("maximum"), use_locking=False)
ScatterMin, scatter_min = _snake_cased("ScatterMin", adapters.into_rows("minimum"), use_locking=False)

ScatterNdUpdate, scatter_nd_update = _snake_cased("ScatterNdUpdate", adapters.into_slices("update"), use_locking=True)
ScatterNdAdd, scatter_nd_add = _snake_cased("ScatterNdAdd", adapters.into_slices("add"), use_locking=False)
ScatterNdSub, scatter_nd_sub = _snake_cased("ScatterNdSub", adapters.into_slices("sub"), use_locking=False)
ScatterNdMul, scatter_nd_mul = _snake_cased("ScatterNdMul", adapters.into_slices("mul"), use_locking=False)
ScatterNdDiv, scatter_nd_div = _snake_cased("ScatterNdDiv", adapters.into_slices("div"), use_locking=False)
ScatterNdMax, scatter_nd_max = _snake_cased("ScatterNdMax", adapters.into_slices("maximum"), use_locking=False)
ScatterNdMin, scatter_nd_min = _snake_cased("ScatterNdMin", adapters.into_slices("minimum"), use_locking=False)

TensorScatterUpdate, tensor_scatter_update = _snake_cased("TensorScatterUpdate", adapters.into_copy("update"))
TensorScatterAdd, tensor_scatter_add = _snake_cased("TensorScatterAdd", adapters.into_copy("add"))
TensorScatterSub, tensor_scatter_sub = _snake_cased("TensorScatterSub", adapters.into_copy("sub"))
TensorScatterMul, tensor_scatter_mul = _snake_cased("TensorScatterMul", adapters.into_copy("mul"))
TensorScatterDiv, tensor_scatter_div = _snake_cased("TensorScatterDiv", adapters.into_copy("div"))
TensorScatterMax, tensor_scatter_max = _snake_cased("TensorScatterMax", adapters.into_copy("maximum"))
TensorScatterMin, tensor_scatter_min = _snake_cased("TensorScatterMin", adapters.into_copy("minimum"))

UnsortedSegmentSum, unsorted_segment_sum = _snake_cased("UnsortedSegmentSum", adapters.segments("add"))
UnsortedSegmentProd, unsorted_segment_prod = _snake_cased("UnsortedSegmentProd", adapters.segments("mul"))
UnsortedSegmentMax, unsorted_segment_max = _snake_cased("UnsortedSegmentMax", adapters.segments("maximum"))
UnsortedSegmentMin, unsorted_segment_min = _snake_cased("UnsortedSegmentMin", adapters.segments("minimum"))

ScatterNd = primitive("ScatterNd", library.scatter_nd)
TensorScatterElements = primitive("TensorScatterElements", adapters.tensor_scatter_elements, axis=0, reduction="none")
IndexAdd = primitive("IndexAdd", adapters.index_add, axis=REQUIRED, use_lock=True, check_index_bound=True)
IndexFill = primitive("IndexFill", library.index_fill)
IndexPut = primitive("IndexPut", adapters.index_put, accumulate=0)
InplaceAdd = primitive("InplaceAdd", adapters.into_listed_rows("add"), indices=REQUIRED)
InplaceSub = primitive("InplaceSub", adapters.into_listed_rows("sub"), indices=REQUIRED)
InplaceUpdate = primitive("InplaceUpdate", adapters.into_listed_rows("update"), indices=REQUIRED)
InplaceUpdateV2 = primitive("InplaceUpdateV2", adapters.inplace_update)
ScatterAddWithAxis = primitive("ScatterAddWithAxis", adapters.scatter_add_with_axis, axis=0)
InplaceIndexAdd = primitive("InplaceIndexAdd", adapters.inplace_index_add, axis=REQUIRED)

inplace_index_add = function(adapters.inplace_index_add)
scatter_nd = function(library.scatter_nd)
tensor_scatter_elements = function(adapters.tensor_scatter_elements)
scatter = function(adapters.scatter)
index_add = function(adapters.index_add)
index_fill = function(library.index_fill)
slice_scatter = function(library.slice_scatter)
select_scatter = function(library.select_scatter)
diagonal_scatter = function(library.diagonal_scatter)
histc = function(library.histc)
inplace_update = function(adapters.into_listed_rows("update"), "inplace_update")
inplace_add = function(adapters.into_listed_rows("add"), "inplace_add")
inplace_sub = function(adapters.into_listed_rows("sub"), "inplace_sub")

methods(unsorted_segment_prod, unsorted_segment_max, unsorted_segment_min, diagonal_scatter, histc)
methods(tensor_scatter_update, tensor_scatter_add, tensor_scatter_sub, tensor_scatter_mul, tensor_scatter_div)
methods(tensor_scatter_max, tensor_scatter_min)
methods(slice_scatter, select_scatter, inplace_update, index_fill, op(library.index_put, "index_put"))
methods(
    scatter=respelled(scatter, dim="axis", value="src"),
    scatter_add=by_dim(op(adapters.scatter_add_elements, "scatter_add"), tensor_scatter_add),
    scatter_sub=tensor_scatter_sub,
    scatter_mul=tensor_scatter_mul,
    scatter_div=tensor_scatter_div,
    scatter_max=tensor_scatter_max,
    scatter_min=tensor_scatter_min,
    index_add=by_dim(op(adapters.index_added, "index_add"), index_add),
)
methods(
    respelled(in_place(adapters.scatter, "scatter_"), dim="axis", value="src"),
    respelled(in_place(library.index_fill, "index_fill_"), dim="axis"),
    in_place(adapters.scatter_add_elements, "scatter_add_"),
    in_place(adapters.index_added, "index_add_"),
    in_place(library.index_put, "index_put_"),
)
