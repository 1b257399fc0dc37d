"""The basic reductions."""

from ...library import reduction as library
from .._bind import function, method, methods, primitive

ReduceSum = primitive("ReduceSum", library.reduce_sum, keep_dims=False, skip_mode=False)
ReduceMean = primitive("ReduceMean", library.reduce_mean, keep_dims=False)
ReduceMax = primitive("ReduceMax", library.reduce_max, keep_dims=False)
ReduceMin = primitive("ReduceMin", library.reduce_min, keep_dims=False)
ReduceProd = primitive("ReduceProd", library.reduce_prod, keep_dims=False)
ReduceAll = primitive("ReduceAll", library.reduce_all, keep_dims=False)
ReduceAny = primitive("ReduceAny", library.reduce_any, keep_dims=False)
EqualCount = primitive("EqualCount", library.equal_count)
SquareSumAll = primitive("SquareSumAll", library.square_sum_all)

reduce_sum = function(library.reduce_sum)
reduce_mean = function(library.reduce_mean)
reduce_max = function(library.reduce_max)
reduce_min = function(library.reduce_min)
reduce_prod = function(library.reduce_prod)
sum = function(library.sum)
mean = function(library.mean)
prod = function(library.prod)
all = function(library.reduce_all, "all")
any = function(library.reduce_any, "any")
nansum = function(library.nansum)
nanmean = function(library.nanmean)
count_nonzero = function(library.count_nonzero)
logsumexp = function(library.logsumexp)

methods(mean, prod, all, any, nansum, nanmean, count_nonzero, logsumexp)
method(library.sum_method, "sum")
