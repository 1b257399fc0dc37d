"""Host steps that factorise matrices.

Vectors are determined only up to a phase, and those of equal values or of a null space only up to a rotation among
them. The gradients are those of functions that do not depend on these choices.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ir import dtypes
from ..ir.graph import PRIMS, Node, TensorType
from .complex_parts import conj, real
from .contract import matmul
from .elementwise import cast
from .host import Array, Cotangents, HostPrim
from .matrices import (
    adjoint,
    as_column,
    as_row,
    by_triangle,
    columns_of,
    matrix_sizes,
    product,
    real_part,
    reciprocal_or_zero,
    require_wide_floats,
    rows_of,
    square_sizes,
)
from .reduce import reduce_sum
from .sources import constant
from .views import concat

__all__ = ["cholesky", "eig", "eigh", "qr", "svd"]

_IF_DIVERGING = "Pass finite values."


def _inverse(a: Node) -> Node:
    found: Any = PRIMS["inverse"]([a])
    return found[0]


def _or_zeros(cotangents: Cotangents, outputs: Sequence[Node]) -> list[Node]:
    return [constant(0, y.dtype, y.shape) if g is None else g for g, y in zip(cotangents, outputs)]


def _onto_lower_triangle(cotangent: Node) -> Node:
    """For a Hermitian matrix that is read from its lower triangle."""
    return by_triangle(cotangent, cotangent + adjoint(cotangent), real_part(cotangent), 0)


def _over_gaps(x: Node, values: Node) -> Node:
    """Element (i, j) over `values[j] - values[i]`, and 0 where those are equal."""
    return x * cast(reciprocal_or_zero(as_row(values) - as_column(values)), x.dtype)


def _leading_columns(basis: Node, cotangent: Node, count: int) -> tuple[Node, Node]:
    """The first columns of a unitary matrix and their cotangent. The others turn no more than they must."""
    first, of_first = (columns_of(x, slice(count)) for x in (basis, cotangent))
    if basis.shape[-1] == count:
        return first, of_first
    rest, of_rest = (columns_of(x, slice(count, None)) for x in (basis, cotangent))
    return first, of_first - matmul(rest, matmul(adjoint(of_rest), first))


class _Cholesky(HostPrim):
    """The lower factor. It reads the lower triangle."""

    cure = "Pass one that is, for instance by adding a little to its diagonal."

    def result_types(self, operands: Sequence[TensorType], *options: Any) -> Sequence[TensorType]:
        square_sizes(*operands)
        require_wide_floats(*operands)
        return operands

    def compute(self, operands: Sequence[Array], *options: Any) -> Sequence[Any]:
        return [np.linalg.cholesky(*operands)]

    def cotangents(self, operands: Sequence[Node], outputs: Sequence[Node], cotangents: Any, *_: Any) -> Cotangents:
        upper = adjoint(outputs[0])
        inner, undone = matmul(upper, cotangents[0]), _inverse(upper)
        return [_onto_lower_triangle(product(undone, by_triangle(inner, inner, inner * 0.5, 0), adjoint(undone)))]


class _Qr(HostPrim):
    """Its option is one of NumPy's modes. "raw" gives R with the reflectors below it, and their scales."""

    def result_types(self, operands: Sequence[TensorType], *options: Any) -> Sequence[TensorType]:
        (batch, m, n), (mode,) = matrix_sizes(*operands), options
        require_wide_floats(*operands)
        k = m if mode == "complete" else min(m, n)
        shapes = [(m, n), (k,)] if mode == "raw" else [(k, n)] if mode == "r" else [(m, k), (k, n)]
        return [TensorType((*batch, *shape), operands[0].dtype) for shape in shapes]

    def compute(self, operands: Sequence[Array], *options: Any) -> Sequence[Any]:
        (a,), (mode,) = operands, options
        found = np.linalg.qr(a, mode)
        return (found[0].swapaxes(-1, -2), found[1]) if mode == "raw" else [found] if mode == "r" else found

    def cotangents(
        self, operands: Sequence[Node], outputs: Sequence[Node], cotangents: Cotangents, *options: Any
    ) -> Cotangents:
        if options == ("raw",):
            raise TypeError("Householder reflectors have no gradient. Ask for Q and R instead.")
        if options == ("r",):
            outputs, cotangents = self(operands, "reduced"), [None, *cotangents]
        (a,), (of_q, of_r) = operands, _or_zeros(cotangents, outputs)
        k = min(a.shape[-2:])
        q, of_q = _leading_columns(outputs[0], of_q, k)
        square, beside = slice(k), slice(k, None)  # only a wide matrix has columns beside the square
        r, of_r = columns_of(rows_of(outputs[1], square), square), rows_of(of_r, square)
        if a.shape[-1] > k:
            of_q = of_q + matmul(columns_of(a, beside), adjoint(columns_of(of_r, beside)))
        inner = matmul(columns_of(of_r, square), adjoint(r)) - matmul(adjoint(q), of_q)
        mirrored = by_triangle(inner, adjoint(inner), real_part(inner), inner)
        of_square = matmul(of_q + matmul(q, mirrored), adjoint(_inverse(r)))
        return [concat([of_square, matmul(q, columns_of(of_r, beside))], a.ndim - 1)]


class _Svd(HostPrim):
    """U, the values and the adjoint of V for the options "full" and "reduced". "values" gives only those."""

    cure = _IF_DIVERGING

    def result_types(self, operands: Sequence[TensorType], *options: Any) -> Sequence[TensorType]:
        (batch, m, n), (mode,), dtype = matrix_sizes(*operands), options, operands[0].dtype
        require_wide_floats(*operands)
        values = TensorType((*batch, min(m, n)), dtypes.part_of(dtype))
        if mode == "values":
            return [values]
        left, right = (m, n) if mode == "full" else values.shape[-1:] * 2
        return TensorType((*batch, m, left), dtype), values, TensorType((*batch, right, n), dtype)

    def compute(self, operands: Sequence[Array], *options: Any) -> Sequence[Any]:
        (a,), (mode,) = operands, options
        return [np.linalg.svd(a, compute_uv=False)] if mode == "values" else np.linalg.svd(a, mode == "full")

    def of_values(self, a: Node, cotangent: Node) -> Node:
        """The cotangent of `a`, from that of its singular values alone."""
        u, _, vh = self([a], "reduced")
        return matmul(u * cast(as_row(cotangent), a.dtype), vh)

    def cotangents(self, operands: Sequence[Node], outputs: Sequence[Node], cotangents: Any, *_: Any) -> Cotangents:
        (a,) = operands
        if len(outputs) == 1:
            return [self.of_values(a, cotangents[0])]
        s, (of_u, of_s, of_vh) = outputs[1], _or_zeros(cotangents, outputs)
        u, of_u = _leading_columns(outputs[0], of_u, s.shape[-1])
        v, of_v = _leading_columns(adjoint(outputs[2]), adjoint(of_vh), s.shape[-1])
        stretch = cast(as_row(of_s), a.dtype)
        if cotangents[0] is None and cotangents[2] is None:
            return [matmul(u * stretch, adjoint(v))]
        in_u, in_v = matmul(adjoint(u), of_u), matmul(adjoint(v), of_v)
        left, right = in_u - adjoint(in_u), in_v - adjoint(in_v)
        over_sums, over_values = (cast(reciprocal_or_zero(x), a.dtype) for x in (as_row(s) + as_column(s), as_row(s)))
        of_a = matmul(u, (_over_gaps(left + right, s) + (left - right) * over_sums) * 0.5) + u * stretch
        if a.shape[-2] > a.shape[-1]:
            of_a = of_a + (of_u - matmul(u, in_u)) * over_values
        of_a = matmul(of_a, adjoint(v))
        if a.shape[-2] < a.shape[-1]:
            of_a = of_a + matmul(u * over_values, adjoint(of_v - matmul(v, in_v)))
        return [of_a]


class _Eigh(HostPrim):
    """The eigenvalues of a Hermitian matrix's lower triangle, and if the option is true, its eigenvectors."""

    cure = _IF_DIVERGING

    def result_types(self, operands: Sequence[TensorType], *options: Any) -> Sequence[TensorType]:
        (a,), (batch, order) = operands, square_sizes(*operands)
        require_wide_floats(a)
        return [TensorType((*batch, order), dtypes.part_of(a.dtype)), a][: 1 + options[0]]

    def compute(self, operands: Sequence[Array], *options: Any) -> Sequence[Any]:
        return np.linalg.eigh(operands[0]) if options[0] else [np.linalg.eigvalsh(operands[0])]

    def cotangents(self, operands: Sequence[Node], outputs: Sequence[Node], cotangents: Any, *_: Any) -> Cotangents:
        values, vectors = outputs if len(outputs) > 1 else self(operands, True)
        of_a = vectors * cast(as_row(_or_zeros(cotangents, outputs)[0]), vectors.dtype)
        if len(outputs) > 1 and cotangents[1] is not None:
            of_a = of_a + matmul(vectors, _over_gaps(matmul(adjoint(vectors), cotangents[1]), values))
        return [_onto_lower_triangle(matmul(of_a, adjoint(vectors)))]


class _Eig(HostPrim):
    """The eigenvalues, and if the option is true, eigenvectors of length 1. They are complex for any operand."""

    cure = _IF_DIVERGING

    def result_types(self, operands: Sequence[TensorType], *options: Any) -> Sequence[TensorType]:
        (a,), (batch, order) = operands, square_sizes(*operands)
        require_wide_floats(a)
        return [TensorType(shape, dtypes.complex_of(a.dtype)) for shape in ((*batch, order), a.shape)][: 1 + options[0]]

    def compute(self, operands: Sequence[Array], *options: Any) -> Sequence[Any]:
        return np.linalg.eig(*operands) if options[0] else [np.linalg.eigvals(*operands)]

    def cotangents(self, operands: Sequence[Node], outputs: Sequence[Node], cotangents: Any, *_: Any) -> Cotangents:
        (a,), (values, vectors) = operands, outputs if len(outputs) > 1 else self(operands, True)
        inner = adjoint(vectors) * as_column(_or_zeros(cotangents, outputs)[0])
        if len(outputs) > 1 and (of_vectors := cotangents[1]) is not None:
            lengthening = real_part(reduce_sum(conj(vectors) * of_vectors, [a.ndim - 2]))
            turning = matmul(adjoint(vectors), of_vectors - vectors * lengthening)
            inner = inner + matmul(_over_gaps(turning, conj(values)), adjoint(vectors))
        of_a = matmul(adjoint(_inverse(vectors)), inner)
        return [of_a if a.dtype.is_complex else real(of_a)]


cholesky, qr, svd, eigh, eig = _Cholesky("cholesky"), _Qr("qr"), _Svd("svd"), _Eigh("eigh"), _Eig("eig")
