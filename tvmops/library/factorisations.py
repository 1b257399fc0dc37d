"""Factorisations of the matrices on the last two axes. Each is a host step."""

from __future__ import annotations

import functools
from typing import Any

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from ..ir.sizes import span
from ..prims.matrices import (
    adjoint,
    as_column,
    as_row,
    by_triangle,
    matrix_sizes,
    product,
    rows_of,
    square_sizes,
)
from .checks import require_choice, require_shape
from .creation import eye
from .gathering import gather_elements, require_integer
from .operands import F, rounded_to, tensors_among


def halves_widened(function: F) -> F:
    """For an op on float or complex tensors: it gets halves in float32, and its real results are rounded once."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        first, *others = (x.dtype for x in tensors_among(args, kwargs))
        is_half = first.is_half and all(dtype is first for dtype in others)
        return rounded_to(first, function, args, kwargs) if is_half else function(*args, **kwargs)

    return call  # type: ignore[return-value]


def _triangle_below(a: Node, upper: bool) -> Node:
    square_sizes(a)
    return adjoint(a) if upper else a


@halves_widened
def cholesky(a: Node, upper: bool = False) -> Node:
    """The lower triangular `L` with `a = L @ adjoint(L)`, or its adjoint. It reads only that triangle of `a`."""
    return _triangle_below(prims.cholesky([_triangle_below(a, upper)])[0], upper)


@halves_widened
def qr(a: Node, mode: str = "reduced") -> tuple[Node, ...]:
    """`(Q, R)`; "complete" makes `Q` square. "r" gives `(R,)`, and "raw" the operands of `householder_product`."""
    require_choice("mode", mode, ("reduced", "complete", "r", "raw"))
    return tuple(prims.qr([a], mode))


@halves_widened
def svd(a: Node, full: bool = False) -> tuple[Node, Node, Node]:
    """`(U, s, Vh)` with `a = (U * s) @ Vh`, and `s` descending. `full` extends `U` and `Vh` to square matrices."""
    return tuple(prims.svd([a], "full" if full else "reduced"))


@halves_widened
def singular_values(a: Node) -> Node:
    """In descending order."""
    return prims.svd([a], "values")[0]


@halves_widened
def eigh(a: Node, upper: bool = False) -> tuple[Node, Node]:
    """The ascending eigenvalues of a Hermitian matrix, of which it reads one triangle, and eigenvectors as columns."""
    return tuple(prims.eigh([_triangle_below(a, upper)], True))


@halves_widened
def eigvalsh(a: Node, upper: bool = False) -> Node:
    """The values of `eigh`."""
    return prims.eigh([_triangle_below(a, upper)], False)[0]


@halves_widened
def eig(a: Node) -> tuple[Node, Node]:
    """The eigenvalues, and eigenvectors of length 1 as columns. Both are complex."""
    return tuple(prims.eig([a], True))


@halves_widened
def eigvals(a: Node) -> Node:
    """The eigenvalues, which are complex."""
    return prims.eig([a], False)[0]


@halves_widened
def householder_product(reflectors: Node, scales: Node, other: Node, adjoined: bool = False) -> Node:
    """`Q @ other`, or `adjoint(Q) @ other`, for the square `Q` that is the product of the reflections."""
    (batch, rows, columns), count = matrix_sizes(reflectors), scales.shape[-1] if scales.ndim else 0
    require_shape("tau", scales, (*batch, min(count, rows, columns)))
    given = prims.slice_axis(reflectors, reflectors.ndim - 1, span(count))
    vectors = by_triangle(given, given, prims.constant(1, given.dtype), 0)
    # Q is `I - vectors @ T @ adjoint(vectors)`, and T solves a triangular system.
    identity = eye(count, count, given.dtype)
    overlaps = as_column(scales) * product(adjoint(vectors), vectors)
    (middle,) = prims.solve([by_triangle(overlaps, 0, identity, overlaps), identity * as_row(scales)])
    return other - product(vectors, product(adjoint(middle) if adjoined else middle, product(adjoint(vectors), other)))


def row_order(pivots: Node, rows: int) -> Node:
    """Which row ends in each place when each row `i` in turn is swapped with row `pivots[i]`, counted from 0."""
    require_integer("pivots", pivots)
    *batch, count = pivots.shape
    if not count:
        return prims.iota((*batch, rows), len(batch))
    step, place = prims.iota((count, 1), 0), prims.iota((rows,), 0)
    # Gathering the pivots checks their range.
    other = as_column(prims.gather(place, [prims.cast(pivots, dtypes.int64)], pivots.shape))
    orders = prims.select(prims.equal(place, step), other, prims.select(prims.equal(place, other), step, place))
    while (count := orders.shape[-2]) > 1:  # neighbours are composed, so that the graph stays small
        paired = gather_elements(rows_of(orders, slice(0, count - 1, 2)), -1, rows_of(orders, slice(1, None, 2)))
        orders = prims.concat([paired, rows_of(orders, slice(count - count % 2, None))], len(batch))
    return prims.reshape(orders, (*batch, rows))


def lu_unpack(factors: Node, pivots: Node) -> tuple[Node, Node, Node]:
    """`(P, L, U)` with `a = P @ L @ U`, from both triangles in one matrix and the pivots for `row_order`."""
    batch, rows, columns = matrix_sizes(factors)
    require_shape("pivots", pivots, (*batch, count := min(rows, columns)))
    permutation = prims.equal(prims.iota((rows, 1), 0), as_row(row_order(pivots, rows)))
    lower, upper = prims.slice_axis(factors, factors.ndim - 1, span(count)), rows_of(factors, slice(count))
    lower = by_triangle(lower, lower, prims.constant(1, factors.dtype), 0)
    return prims.cast(permutation, factors.dtype), lower, by_triangle(upper, 0, upper, upper)
