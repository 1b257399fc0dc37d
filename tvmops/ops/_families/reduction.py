"""The basic reductions."""

from .._adapters import reduction as adapters
from .._bind import function, method, methods, primitive

ReduceSum = primitive("ReduceSum", adapters.reduce_sum, keep_dims=False, skip_mode=False)
ReduceMean = primitive("ReduceMean", adapters.reduce_mean, keep_dims=False)
ReduceMax = primitive("ReduceMax", adapters.reduce_max, keep_dims=False)
ReduceMin = primitive("ReduceMin", adapters.reduce_min, keep_dims=False)
ReduceProd = primitive("ReduceProd", adapters.reduce_prod, keep_dims=False)
ReduceAll = primitive("ReduceAll", adapters.reduce_all, keep_dims=False)
ReduceAny = primitive("ReduceAny", adapters.reduce_any, keep_dims=False)
EqualCount = primitive("EqualCount", adapters.equal_count)
SquareSumAll = primitive("SquareSumAll", adapters.square_sum_all)

reduce_sum = function(adapters.reduce_sum)
reduce_mean = function(adapters.reduce_mean)
reduce_max = function(adapters.reduce_max)
reduce_min = function(adapters.reduce_min)
reduce_prod = function(adapters.reduce_prod)
sum = function(adapters.sum)
mean = function(adapters.mean)
prod = function(adapters.prod)
all = function(adapters.reduce_all, "all")
any = function(adapters.reduce_any, "any")
nansum = function(adapters.nansum)
nanmean = function(adapters.nanmean)
count_nonzero = function(adapters.count_nonzero)
logsumexp = function(adapters.logsumexp)

methods(mean, prod, all, any, nansum, nanmean, count_nonzero, logsumexp)
method(adapters.sum_method, "sum")
