"""Differences, integrals and moments of samples, and reductions by segment."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node, building
from ...library import complex_numbers, cumulative, elementary, joining, norms, scattering, sorting
from ...library.checks import Ints, require_at_least, require_float, require_least_rank, require_rank, require_shape
from ...library.gathering import axis_of, gather, padded, require_integer
from ...library.reduction import count_nonzero_over
from ...library.shape import movedim, ravel, swapaxes, without_axes
from ...library.slicing import flip
from .._promotion import floats, promoted
from .arguments import reduced
from .arranging import triu_indices
from .ordering import bucketize

_MANTISSA_BITS = {dtypes.bfloat16: 7, dtypes.float16: 10, dtypes.float32: 23, dtypes.float64: 52}


def _neighbours(x: Node, axis: int) -> tuple[Node, Node]:
    """All but the first along `axis`, and all but the last."""
    every = range(x.shape[axis])
    return prims.slice_axis(x, axis, every[1:]), prims.slice_axis(x, axis, every[:-1])


def diff(x: Node, n: int = 1, axis: int = -1, prepend: Node | None = None, append: Node | None = None) -> Node:
    """The differences of neighbours along `axis`, taken `n` times, after joining `prepend` and `append`."""
    require_at_least("n", n, 0)
    axis = axis_of(x, axis)
    x = joining.concat(promoted(*(each for each in (prepend, x, append) if each is not None)), axis)
    for _ in range(min(n, x.shape[axis])):
        later, earlier = _neighbours(x, axis)
        x = later ^ earlier if x.dtype is dtypes.bool_ else later - earlier
    return x


def trapz(y: Node, x: Node | None = None, *, dx: float = 1.0, dim: int = -1) -> Node:
    """The integral by the trapezoid rule along `dim`, of samples at the places `x`, or else `dx` apart."""
    axis, (y, *places) = axis_of(y, dim), floats(y, *([] if x is None else [x]))
    later, earlier = _neighbours(y, axis)
    widths: Node | float = dx
    for place in places:
        place = padded(place, y.ndim - 1 - axis) if place.ndim == 1 else prims.broadcast(place, y.shape)
        widths = prims.sub(*_neighbours(place, place.ndim - y.ndim + axis))
    return reduced(prims.reduce_sum, (later + earlier) * widths / 2, axis, False)


def cov(input: Node, *, correction: int = 1, fweights: Node | None = None, aweights: Node | None = None) -> Node:
    """The covariances of the rows. `fweights` counts each column's occurrences, and `aweights` weighs it."""
    require_rank("input", input, 0, 1, 2)
    rows = joining.with_rank(floats(input)[0], 2)
    ones = prims.constant(1, rows.dtype, rows.shape[1:])
    counts, importance = (ones if each is None else prims.cast(each, rows.dtype) for each in (fweights, aweights))
    require_shape("fweights", counts, ones.shape)
    require_shape("aweights", importance, ones.shape)
    weights = counts * importance
    total = prims.reduce_sum(weights, [0])
    centred = rows - prims.reduce_sum(rows * weights, [1]) / total
    freedom = total - prims.reduce_sum(weights * importance, [0]) * correction / total
    matrix = prims.matmul(centred * weights, complex_numbers.conj(centred), transpose_b=True) / freedom
    return matrix if rows.shape[0] > 1 else prims.reshape(matrix, ())


def vander(x: Node, N: int | None = None) -> Node:
    """A row for each element, with its powers from `N - 1` down to 0."""
    require_rank("x", x, 1)
    require_at_least("N", count := x.size if N is None else N, 0)
    factors = prims.select(prims.iota((x.size, count), 1) > 0, padded(x, 1), 1)
    return flip(cumulative.cumprod(factors, 1), 1)


def vecdot(x: Node, y: Node, *, axis: int = -1) -> Node:
    """The sums of `conj(x) * y` along `axis`."""
    x, y = promoted(x, y)
    return reduced(prims.reduce_sum, complex_numbers.conj(x) * y, axis, False)


def pdist(input: Node, p: float = 2.0) -> Node:
    """The distance in the p-norm between each row and each later one."""
    require_least_rank("input", input, 2)
    rows, last = input.shape[-2], input.ndim - 1
    first, second = (gather(input, each, -2) for each in joining.unstack(triu_indices(rows, rows, 1), 0))
    return without_axes(norms.vector_norm(first - second, [last], p), [last])


def eps(x: Node) -> Node:
    """In the shape of `x`, the distance from 1 to the next number of its dtype."""
    require_float(x)
    return prims.constant(2.0 ** -_MANTISSA_BITS[x.dtype], x.dtype, x.shape)


def float_power_ext(input: Node, exponent: Node | float) -> Node:
    """The power, in float64."""
    return elementary.pow(*promoted(prims.constant(1, dtypes.float64), input, exponent)[1:])


def count_nonzero(x: Node, dims: Ints | None) -> Node:
    """How many elements along `dims` are not zero, as int64."""
    return prims.cast(reduced(count_nonzero_over, x, dims, False), dtypes.int64)


def running_logsumexp(x: Node, axis: int, exclusive: bool, reverse: bool) -> Node:
    """The logarithm of the running sum of `exp(x)`, with `exclusive` up to the element before."""
    axis = axis_of(x, axis)
    x = cumulative.logcumsumexp(flip(x, axis) if reverse else x, axis)
    if exclusive:
        x = _neighbours(prims.pad(x, [(int(at == axis), 0, 0) for at in range(x.ndim)], -math.inf), axis)[1]
    return flip(x, axis) if reverse else x


def buckets(input: Node, boundaries: Sequence[float]) -> Node:
    """For each element, as int32, how many of the ascending `boundaries` it reaches."""
    return bucketize(input, boundaries, right=True)


def bincount(array: Node, size: int, weights: Node) -> Node:
    """For each number below `size`, the sum of the `weights` where `array` has it. Without weights, each counts 1."""
    terms = ravel(weights) if weights.size else prims.constant(1, weights.dtype, (array.size,))
    return scattering.reduce_segments(terms, ravel(prims.select(array < size, array, -1)), size, "add")


def histogram(x: Node, bins: int, min: float, max: float) -> Node:
    """Counts the elements in equal bins from `min` to `max`, or if those are equal, over all of them."""
    counts = scattering.histc(prims.cast(x, dtypes.float64), bins, min, max)
    return prims.cast(counts, dtypes.int32 if x.dtype.is_integer else dtypes.float32)


def nth_element(input: Node, n: int, reverse: bool) -> Node:
    """The element at place `n` of the last axis in ascending order, or with `reverse` in descending."""
    last = axis_of(input, -1)
    return without_axes(sorting.kthvalue(input, input.shape[last] - n if reverse else n + 1, last)[0], [last])


def by_sorted_segments(combiner: str) -> Callable[[Node, Node], Node]:
    def segments(input_x: Node, segment_ids: Node) -> Node:
        """Combines the slices that have the same id. An id that does not occur gives 0, or for a product 1."""
        require_integer("segment_ids", segment_ids)
        require_shape("segment_ids", segment_ids, input_x.shape[:1])
        count = building.evaluate(prims.reduce_max(segment_ids, [0])).item() + 1
        found = scattering.reduce_segments(input_x, segment_ids, count, combiner.replace("mean", "add"))
        ones = prims.constant(1, dtypes.int64, segment_ids.shape)
        members = padded(scattering.reduce_segments(ones, segment_ids, count, "add"), input_x.ndim - 1)
        found = found / prims.cast(prims.maximum(members, 1), found.dtype) if combiner == "mean" else found
        return prims.select(members > 0, found, int(combiner == "mul"))

    return segments


def sparse_segment_mean(x: Node, indices: Node, segment_ids: Node) -> Node:
    """For each segment, the mean of the slices of `x` at the `indices` that have its id."""
    return by_sorted_segments("mean")(gather(x, indices, 0), segment_ids)


def tridiagonal_matmul(superdiag: Node, maindiag: Node, subdiag: Node, rhs: Node) -> Node:
    """A matrix with three diagonals, each given as (..., 1, M), times `rhs` (..., M, N)."""
    require_least_rank("rhs", rhs, 2)
    rows, framed = rhs.shape[-2], prims.pad(movedim(rhs, -2, 0), [(1, 1, 0), *[(0, 0, 0)] * (rhs.ndim - 1)], 0)
    terms = []
    for start, (name, diagonal) in enumerate(
        {"subdiag": subdiag, "maindiag": maindiag, "superdiag": superdiag}.items()
    ):
        require_shape(name, diagonal, (*rhs.shape[:-2], 1, rows))
        terms.append(
            swapaxes(diagonal, -1, -2) * movedim(prims.slice_axis(framed, 0, range(start, start + rows)), 0, -2)
        )
    return terms[0] + terms[1] + terms[2]
