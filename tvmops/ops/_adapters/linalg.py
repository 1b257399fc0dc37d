"""Linear algebra. Matrices lie on the last two axes."""

from __future__ import annotations

from ... import prims
from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import Node
from ...library import factorisations, linalg
from ...library.checks import Ints, Value, as_tuple, require_choice
from ...library.creation import eye
from ...library.gathering import require_integer
from ...library.shape import expand_dims
from ...prims.matrices import adjoint as adjoint_of
from ...prims.matrices import matrix_sizes
from .norms import norm


def _adjoint_if(wanted: bool, x: Node) -> Node:
    matrix_sizes(x)
    return adjoint_of(x) if wanted else x


def matrix_inverse(x: Node, adjoint: bool = False) -> Node:
    """The inverse of each matrix, or of its adjoint."""
    return linalg.inverse(_adjoint_if(adjoint, x))


def logdet(input: Node) -> Node:
    """The logarithm of each determinant, which for a negative real one is NaN."""
    sign, size = linalg.slogdet(input)
    return prims.cast(size, sign.dtype) + prims.log(sign)


def matrix_solve(matrix: Node, rhs: Node, adjoint: bool = False) -> Node:
    """The matrices `x` with `matrix @ x = rhs`, or the same for the adjoint of `matrix`."""
    return linalg.solve(_adjoint_if(adjoint, matrix), rhs)


def matrix_triangular_solve(matrix: Node, rhs: Node, lower: bool = True, adjoint: bool = False) -> Node:
    """The matrices `x` with `matrix @ x = rhs`, for one triangle of `matrix` or for the adjoint of that."""
    return linalg.solve_triangular(matrix, rhs, not lower, adjoint)


def triangular_solve(
    b: Node, A: Node, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> tuple[Node, Node]:
    """The matrices `x` with `A @ x = b`, for one triangle of `A` or for the transpose of that; and `A` itself."""
    x = linalg.solve_triangular(prims.conj(A) if transpose else A, b, upper, transpose, unitriangular)
    return x, prims.broadcast(A, (*x.shape[:-2], *A.shape[-2:]))


def cholesky_solve(input: Node, input2: Node, upper: bool = False) -> Node:
    """The matrices `x` with `a @ x = input`, where `input2` is the Cholesky factor of `a`."""
    return linalg.cholesky_solve(input2, input, upper)


def _from_zero(pivots: Node, rows: int) -> Node:
    """One that is too small must not count from the end."""
    require_integer("LU_pivots", pivots)
    return prims.cast(pivots, dtypes.int64) - prims.select(pivots < 1, rows + 1, prims.constant(1, dtypes.int64))


def lu_solve(b: Node, LU_data: Node, LU_pivots: Node) -> Node:
    """The matrices `x` with `a @ x = b`, from the LU factors of `a` and their pivots, which count from 1."""
    return linalg.lu_solve(LU_data, _from_zero(LU_pivots, matrix_sizes(LU_data)[1]), b)


def lu_factors(
    LU_data: Node, LU_pivots: Node, unpack_data: bool = True, unpack_pivots: bool = True
) -> tuple[Node, Node, Node]:
    """`(P, L, U)` with `a = P @ L @ U`, from the LU factors of `a` and their pivots, which count from 1."""
    return factorisations.lu_unpack(LU_data, _from_zero(LU_pivots, matrix_sizes(LU_data)[1]))


def lu_unpack(
    LU_data: Node, LU_pivots: Node, unpack_data: bool = True, unpack_pivots: bool = True
) -> tuple[Node | None, ...]:
    """`(P, L, U)` with `a = P @ L @ U`, or None for those not asked for. The pivots count from 1."""
    parts = zip(lu_factors(LU_data, LU_pivots), (unpack_pivots, unpack_data, unpack_data))
    return tuple(part if is_wanted else None for part, is_wanted in parts)


def lstsq(input: Node, A: Node) -> Node:
    """The shortest `x` that minimises `input @ x - A`. A vector `A` counts as one column."""
    return linalg.lstsq(input, expand_dims(A, 1) if A.ndim == 1 else A, linalg.default_tolerance(input))[0]


def least_squares(x: Node, a: Node, fast: bool = True, l2_regularizer: float = 0.0) -> Node:
    """The shortest `y` that minimises `x @ y - a`."""
    require_choice("l2_regularizer", l2_regularizer, (0.0,))
    return lstsq(x, a)


def pinv(x: Node, *, atol: Value | None = None, rtol: Value | None = None, hermitian: bool = False) -> Node:
    """The pseudo-inverse. Singular values up to `atol`, or up to `rtol` times the largest, count as 0."""
    if rtol is None:
        rtol = linalg.default_tolerance(x) if atol is None else 0
    return linalg.pinv(x, 0 if atol is None else atol, rtol, hermitian)


def cond(A: Node, p: float | str | None = None) -> Node:
    """The condition number in the matrix norm `p`, which by default is 2."""
    return linalg.cond(A, 2 if p is None else p)


def matrix_norm(
    A: Node, ord: float | str = "fro", axis: Ints = (-2, -1), keepdims: bool = False, *, dtype: DType | None = None
) -> Node:
    """The norm "fro", "nuc", 1, -1, 2, -2, inf or -inf of the matrices along two axes."""
    if len(as_tuple(axis)) != 2:
        raise ValueError(f"`axis` is {axis}. Pass two axes.")
    return norm(A, ord, axis, keepdims, dtype=dtype)


def qr(input: Node, mode: str = "reduced") -> tuple[Node, ...]:
    """`(Q, R)` with `input = Q @ R`. The mode "complete" makes `Q` square."""
    require_choice("mode", mode, ("reduced", "complete"))
    return factorisations.qr(input, mode)


def qr_in_full(x: Node, full_matrices: bool = False) -> tuple[Node, ...]:
    """`(Q, R)` with `x = Q @ R`. `full_matrices` makes `Q` square."""
    return qr(x, "complete" if full_matrices else "reduced")


def qr_in_part(x: Node, some: bool = True) -> tuple[Node, ...]:
    """`(Q, R)` with `x = Q @ R`. Without `some`, `Q` is square."""
    return qr_in_full(x, not some)


def geqrf(input: Node) -> tuple[Node, ...]:
    """R of the QR factorisation with Q's Householder reflectors below it, and their scales."""
    return factorisations.qr(input, "raw")


def orgqr(input: Node, input2: Node) -> Node:
    """The first columns of Q, from the results of `geqrf`."""
    _, rows, columns = matrix_sizes(input)
    if rows < columns:
        raise ValueError(f"`input` has shape {input.shape}. Pass no more columns than rows.")
    return factorisations.householder_product(input, input2, eye(rows, columns, input.dtype))


def ormqr(input: Node, tau: Node, other: Node, left: bool = True, transpose: bool = False) -> Node:
    """`Q @ other` or `other @ Q`, for the Q that `geqrf` gave as `input` and `tau`, or for its adjoint."""
    found = factorisations.householder_product(input, tau, _adjoint_if(not left, other), transpose == left)
    return _adjoint_if(not left, found)


def svd(input: Node, full_matrices: bool = False, compute_uv: bool = True) -> Node | tuple[Node, Node, Node]:
    """`(s, U, V)` with `input = (U * s) @ adjoint(V)` and `s` descending. Without `compute_uv`, only `s`."""
    if not compute_uv:
        return factorisations.singular_values(input)
    u, s, vh = factorisations.svd(input, full_matrices)
    return s, u, adjoint_of(vh)


def svd_triple(a: Node, full_matrices: bool = False, compute_uv: bool = True) -> tuple[Node, ...]:
    """`(s, U, V)` with `a = (U * s) @ adjoint(V)` and `s` descending. Without `compute_uv`, `U` and `V` are `[0]`."""
    found = svd(a, full_matrices, compute_uv)
    return (found, *[prims.constant(0, a.dtype, (1,))] * 2) if isinstance(found, Node) else found


def eig_pair(x: Node, compute_v: bool = False) -> tuple[Node, Node]:
    """The complex eigenvalues, and eigenvectors as columns. Without `compute_v`, 0 stands for those."""
    if compute_v:
        return factorisations.eig(x)
    return (values := factorisations.eigvals(x)), prims.constant(0, values.dtype)


def eigh(a: Node, compute_eigenvectors: bool = True, lower: bool = True) -> Node | tuple[Node, Node]:
    """The ascending eigenvalues of a Hermitian matrix, from one triangle, and if asked, eigenvectors as columns."""
    return (factorisations.eigh if compute_eigenvectors else factorisations.eigvalsh)(a, not lower)


def self_adjoint_eig(x: Node, compute_v: bool = True) -> tuple[Node, Node]:
    """The ascending eigenvalues of a Hermitian matrix, from its lower triangle, and eigenvectors as columns."""
    return factorisations.eigh(x)
