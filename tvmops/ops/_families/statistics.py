"""Differences, integrals and moments of samples, and reductions by segment."""

from .._adapters import statistics as adapters
from .._bind import REQUIRED, both_forms, function, methods, primitive

diff = diff_ext = function(adapters.diff)
trapz = function(adapters.trapz)
cov = function(adapters.cov)
vander = function(adapters.vander)
vecdot = function(adapters.vecdot)
float_power_ext = function(adapters.float_power_ext)
sparse_segment_mean = function(adapters.sparse_segment_mean)
Pdist, pdist = both_forms("Pdist", adapters.pdist, p=2.0)
Eps, eps = both_forms("Eps", adapters.eps)
methods(diff, cov)

Bincount = primitive("Bincount", adapters.bincount)
Bucketize = primitive("Bucketize", adapters.buckets, boundaries=REQUIRED)
CountNonZero = primitive("CountNonZero", adapters.count_nonzero, dims=None)
CumulativeLogsumexp = primitive("CumulativeLogsumexp", adapters.running_logsumexp, exclusive=False, reverse=False)
Histogram = primitive("Histogram", adapters.histogram, bins=100, min=0.0, max=0.0)
NthElement = primitive("NthElement", adapters.nth_element, reverse=False)
TridiagonalMatMul = primitive("TridiagonalMatMul", adapters.tridiagonal_matmul)
SegmentSum = primitive("SegmentSum", adapters.by_sorted_segments("add"))
SegmentProd = primitive("SegmentProd", adapters.by_sorted_segments("mul"))
SegmentMax = primitive("SegmentMax", adapters.by_sorted_segments("maximum"))
SegmentMin = primitive("SegmentMin", adapters.by_sorted_segments("minimum"))
SegmentMean = primitive("SegmentMean", adapters.by_sorted_segments("mean"))
