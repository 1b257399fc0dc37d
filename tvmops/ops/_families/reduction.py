"""The basic reductions."""

from ...library import reduction as library
from .._bind import function, method, methods, primitive

ReduceSum = primitive("ReduceSum", library.reduce_sum, keep_dims=False, skip_mode=False)
ReduceMean = primitive("ReduceMean", library.reduce_mean, keep_dims=False)
ReduceMax = primitive("ReduceMax", library.reduce_max, keep_dims=False)
ReduceMin = primitive("ReduceMin", library.reduce_min, keep_dims=False)

reduce_sum = function(library.reduce_sum)
reduce_mean = function(library.reduce_mean)
reduce_max = function(library.reduce_max)
reduce_min = function(library.reduce_min)
sum = function(library.sum)
mean = function(library.reduce_mean, "mean")

methods(mean)
method(library.sum_method, "sum")
