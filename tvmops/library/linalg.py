"""Linear systems, determinants and what follows from singular values. Matrices lie on the last two axes."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeVar

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from ..prims.matrices import (
    adjoint,
    as_column,
    as_factor,
    as_row,
    by_triangle,
    matrix_sizes,
    product,
    real_part,
    square_sizes,
)
from .checks import Value, require_shape
from .classify import isnan
from .creation import eye
from .factorisations import eigh, eigvalsh, halves_widened, row_order, singular_values, svd
from .gathering import gather_elements
from .norms import largest_magnitude, matrix_norm
from .operands import converted
from .reduction import any_over, count_nonzero_over, reduced
from .slicing import flip

T = TypeVar("T")


def _batches_broadcast(a: Node, b: Node) -> list[Node]:
    batch = prims.broadcast_shapes(matrix_sizes(a)[0], matrix_sizes(b)[0])
    return [prims.broadcast(x, (*batch, *x.shape[-2:])) for x in (a, b)]


@halves_widened
def solve(a: Node, b: Node) -> Node:
    """The matrices `x` with `a @ x = b`. The leading axes broadcast."""
    _, order = square_sizes(a)
    if matrix_sizes(b)[1] != order:
        raise ValueError(f"got shapes {a.shape} and {b.shape}. Pass a right-hand side with a row for each equation.")
    if b.ndim > a.ndim and b.shape[-a.ndim : -2] == a.shape[:-2]:
        return prims.solve.shared(a, b)
    return prims.solve(_batches_broadcast(a, b))[0]


def solve_triangular(a: Node, b: Node, upper: bool, adjoined: bool = False, unit_diagonal: bool = False) -> Node:
    """`solve` for one triangle of `a`, or for the adjoint of that."""
    square_sizes(a)
    if adjoined:
        a, upper = adjoint(a), not upper
    if not upper:  # LAPACK swaps no rows of an upper triangle, so that solving it is plain substitution
        matrix_sizes(b)
        return flip(solve_triangular(flip(a, (-2, -1)), flip(b, -2), True, unit_diagonal=unit_diagonal), -2)
    return solve(by_triangle(a, 0, prims.constant(1, a.dtype) if unit_diagonal else a, a), b)


@halves_widened
def cholesky_solve(factor: Node, b: Node, upper: bool = False) -> Node:
    """`solve` for the matrix that has this Cholesky factor."""
    return solve_triangular(factor, solve_triangular(factor, b, upper, adjoined=upper), upper, adjoined=not upper)


@halves_widened
def cholesky_inverse(factor: Node, upper: bool = False) -> Node:
    """The inverse of the matrix that has this Cholesky factor."""
    square_sizes(factor)
    triangle = factor if upper else adjoint(factor)
    undone = inverse(by_triangle(triangle, 0, triangle, triangle))
    return product(undone, adjoint(undone))


def lu_solve(factors: Node, pivots: Node, b: Node) -> Node:
    """`solve` for the matrix of which these are the operands of `lu_unpack`."""
    batch, order = square_sizes(factors)
    require_shape("pivots", pivots, (*batch, order))
    _, b = _batches_broadcast(factors, b)
    require_shape("b", b, (*b.shape[:-2], order, b.shape[-1]))
    swapped = gather_elements(b, -2, prims.broadcast(as_column(row_order(pivots, order)), b.shape))
    return _substituted_twice(factors, swapped)


@halves_widened
def _substituted_twice(factors: Node, b: Node) -> Node:
    return solve_triangular(factors, solve_triangular(factors, b, upper=False, unit_diagonal=True), upper=True)


@halves_widened
def inverse(a: Node) -> Node:
    """The inverse of each matrix."""
    return prims.inverse([a])[0]


@halves_widened
def det(a: Node) -> Node:
    """The determinant of each matrix."""
    return prims.determinant([a])[0]


@halves_widened
def slogdet(a: Node) -> tuple[Node, Node]:
    """The sign of each determinant, and the logarithm of its magnitude. For a singular matrix those are 0 and -inf."""
    return tuple(prims.log_determinant([a]))


@halves_widened
def matrix_power(a: Node, n: int) -> Node:
    """Each matrix to an integer power. A negative one is a power of the inverse."""
    _, order = square_sizes(a)
    if n <= 0:
        return matrix_power(inverse(a), -n) if n else prims.broadcast(eye(order, order, a.dtype), a.shape)
    return by_squaring(a, n, product)


def by_squaring(x: T, n: int, multiply: Callable[[T, T], T]) -> T:
    """`x` to a positive power."""
    result = x
    for bit in f"{n:b}"[1:]:
        result = multiply(result, result)
        result = multiply(result, x) if bit == "1" else result
    return result


def default_tolerance(a: Node) -> float:
    """The share of the largest singular value below which the others are rounding noise."""
    return max(matrix_sizes(a)[1:]) * 2.0 ** (-52 if dtypes.part_of(a.dtype) is dtypes.float64 else -23)


@halves_widened
def lstsq(a: Node, b: Node, rtol: float) -> tuple[Node, Node, Node, Node]:
    """The shortest `x` that minimises `a @ x - b`, each column's squared residual, the rank and the singular values.

    Values up to `rtol` times the largest count as 0. The residuals are 0 unless `a` is tall and of full rank.
    """
    return tuple(prims.least_squares(_batches_broadcast(a, b), float(rtol)))


def _are_significant(magnitudes: Node, atol: Value, rtol: Value) -> Node:
    """A tolerance is a number, or has one for each matrix."""
    absolute, relative = (as_column(converted(each, magnitudes.dtype)) for each in (atol, rtol))
    return magnitudes > prims.maximum(absolute, relative * largest_magnitude(magnitudes, [magnitudes.ndim - 1]))


def matrix_rank(a: Node, atol: Value, rtol: Value, hermitian: bool = False) -> Node:
    """How many singular values exceed both `atol` and `rtol` times the largest."""
    counted = _are_significant(prims.absolute(eigvalsh(a)) if hermitian else singular_values(a), atol, rtol)
    return reduced(count_nonzero_over, counted, [counted.ndim - 1], False)


def pinv(a: Node, atol: Value, rtol: Value, hermitian: bool = False) -> Node:
    """The pseudo-inverse, from the singular values that `matrix_rank` counts. Its gradient holds that rank fixed."""
    if a.dtype.is_half:
        return prims.cast(pinv(prims.cast(a, dtypes.float32), atol, rtol, hermitian), a.dtype)
    if hermitian:
        values, u = eigh(a)
        a, vh = by_triangle(a, a, real_part(a), adjoint(a)), adjoint(u)
    else:
        u, values, vh = svd(a)
    is_kept = _are_significant(prims.absolute(values), atol, rtol)
    inverted = prims.select(is_kept, 1 / prims.select(is_kept, values, 1), 0)
    result = product(adjoint(vh) * prims.cast(as_row(inverted), a.dtype), adjoint(u))
    # The vectors' own gradients have no bound where two singular values meet.
    return prims.custom_gradient(result, [a], lambda cotangent, found: [_pinv_cotangent(a, found, cotangent)])


def _pinv_cotangent(a: Node, p: Node, g: Node) -> Node:
    if a.shape[-2] < a.shape[-1]:  # so that the square products are the small ones
        return adjoint(_pinv_cotangent(adjoint(a), adjoint(p), adjoint(g)))
    ph, gh = adjoint(p), adjoint(g)
    outside_columns = gh - product(a, product(p, gh))
    outside_rows = gh - product(gh, product(p, a))
    return product(outside_columns, product(p, ph)) + product(ph, product(p, outside_rows) - product(g, ph))


@halves_widened
def cond(a: Node, ord: float | str) -> Node:
    """The condition number in one of `matrix_norm`'s norms. It is infinite for a singular matrix."""
    axes = len(batch := matrix_sizes(a)[0]), a.ndim - 1
    if ord in (2, -2):
        ratio = matrix_norm(a, axes, ord) / matrix_norm(a, axes, -2 if ord == 2 else 2)
    else:
        is_singular = as_factor(prims.equal(slogdet(a)[0], 0))
        undone = inverse(prims.select(is_singular, eye(a.shape[-1], a.shape[-1], a.dtype), a))
        ratio = prims.select(is_singular, math.inf, matrix_norm(a, axes, ord) * matrix_norm(undone, axes, ord))
    return prims.reshape(prims.select(isnan(ratio) & ~any_over(isnan(a), axes), math.inf, ratio), batch)
