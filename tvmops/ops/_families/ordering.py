"""Running results, sorting and order statistics."""

from ...frontend.calls.eager import op
from ...ir import dtypes
from ...library import cumulative
from .._adapters import ordering as adapters
from .._bind import REQUIRED, function, grad_primitive, method, methods, primitive
from .._promotion import in_float
from .._spellings import respelled

CumSum = primitive("CumSum", adapters.running_sum, exclusive=False, reverse=False)
CumProd = primitive("CumProd", adapters.running_product, exclusive=False, reverse=False)
Cummax = primitive("Cummax", adapters.cummax, axis=REQUIRED)
Cummin = primitive("Cummin", adapters.cummin, axis=REQUIRED)
Sort = primitive("Sort", adapters.sort, axis=-1, descending=False)
TopK = primitive("TopK", adapters.top_k, sorted=True)
InTopK = primitive("InTopK", adapters.in_top_k, k=REQUIRED)
Median = primitive("Median", adapters.median, global_median=False, axis=0, keep_dims=False, ignore_nan=False)
MedianGrad = grad_primitive("MedianGrad", adapters.median_grad, global_median=False, axis=0, keep_dims=False)
SearchSorted = primitive("SearchSorted", adapters.search_sorted, dtype=dtypes.int64, right=False)

cumsum = function(adapters.cumsum)
cumprod = function(adapters.cumprod)
cummax = function(adapters.cummax, "cummax")
cummin = function(adapters.cummin, "cummin")
logcumsumexp = function(in_float(cumulative.logcumsumexp))
sort = function(adapters.sort)
argsort = function(adapters.argsort)
msort = function(adapters.msort)
topk = function(adapters.topk)
top_k = function(adapters.top_k)
intopk = function(adapters.in_top_k, "intopk")
median = function(adapters.median_along, "median")
nanmedian = function(adapters.nanmedian)
quantile = function(adapters.quantile)
searchsorted = function(adapters.searchsorted)
bucketize = function(adapters.bucketize)

methods(cumprod, cummax, cummin, logcumsumexp, msort, topk, top_k, nanmedian, quantile)
methods(respelled(sort, dim="axis", stable=None), respelled(argsort, dim="axis", stable=None))
methods(respelled(median, dim="axis", keepdim="keepdims"))
methods(respelled(op(adapters.cumsum_method, "cumsum"), dim="axis"))
method(adapters.kthvalue, "kthvalue")
method(adapters.searchsorted_method, "searchsorted")
