"""Running results, sorting and order statistics."""

from ...frontend.calls.eager import op
from ...ir import dtypes
from ...library import cumulative, sorting
from .._bind import REQUIRED, function, grad_primitive, method, methods, primitive
from .._spellings import respelled

CumSum = primitive("CumSum", cumulative.running_sum, exclusive=False, reverse=False)
CumProd = primitive("CumProd", cumulative.running_product, exclusive=False, reverse=False)
Cummax = primitive("Cummax", cumulative.cummax, axis=REQUIRED)
Cummin = primitive("Cummin", cumulative.cummin, axis=REQUIRED)
Sort = primitive("Sort", sorting.sort, axis=-1, descending=False)
TopK = primitive("TopK", sorting.top_k, sorted=True)
InTopK = primitive("InTopK", sorting.in_top_k, k=REQUIRED)
Median = primitive("Median", sorting.median, global_median=False, axis=0, keep_dims=False, ignore_nan=False)
MedianGrad = grad_primitive("MedianGrad", sorting.median_grad, global_median=False, axis=0, keep_dims=False)
SearchSorted = primitive("SearchSorted", sorting.search_sorted, dtype=dtypes.int64, right=False)

cumsum = function(cumulative.cumsum)
cumprod = function(cumulative.cumprod)
cummax = function(cumulative.cummax, "cummax")
cummin = function(cumulative.cummin, "cummin")
logcumsumexp = function(cumulative.logcumsumexp)
sort = function(sorting.sort)
argsort = function(sorting.argsort)
msort = function(sorting.msort)
topk = function(sorting.topk)
top_k = function(sorting.top_k)
intopk = function(sorting.in_top_k, "intopk")
median = function(sorting.median_along, "median")
nanmedian = function(sorting.nanmedian)
quantile = function(sorting.quantile)
searchsorted = function(sorting.searchsorted)
bucketize = function(sorting.bucketize)

methods(cumprod, cummax, cummin, logcumsumexp, msort, topk, top_k, nanmedian, quantile)
methods(respelled(sort, dim="axis", stable=None), respelled(argsort, dim="axis", stable=None))
methods(respelled(median, dim="axis", keepdim="keepdims"))
methods(respelled(op(cumulative.cumsum_method, "cumsum"), dim="axis"))
method(sorting.kthvalue, "kthvalue")
method(sorting.searchsorted_method, "searchsorted")
