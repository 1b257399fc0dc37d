"""Host steps that solve linear systems, and determinants."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ir import dtypes
from ..ir.graph import Batch, Node, TensorType
from .complex_parts import conj, imag, make_complex
from .contract import matmul
from .elementwise import cast
from .factorisations import svd
from .host import Array, Cotangents, HostPrim
from .matrices import adjoint, as_factor, as_row, columns_of, matrix_sizes, product, require_wide_floats, square_sizes
from .reduce import reduce_sum
from .sources import constant
from .tuples import pack
from .views import concat, reshape, transpose

__all__ = ["determinant", "inverse", "least_squares", "log_determinant", "solve"]

_IF_SINGULAR = "Pass a matrix of full rank, or use lstsq or pinv."


def _require_system(a: TensorType, b: TensorType) -> None:
    require_wide_floats(a, b)
    if a.shape[:-1] != b.shape[:-1]:
        raise ValueError(f"got shapes {a.shape} and {b.shape}. Pass a right-hand side with a row for each equation.")


class _Solve(HostPrim):
    """`x` from `a @ x = b`."""

    cure = _IF_SINGULAR

    def result_types(self, operands: Sequence[TensorType], *options: Any) -> Sequence[TensorType]:
        square_sizes(operands[0])
        _require_system(*operands)
        return operands[1:]

    def compute(self, operands: Sequence[Array], *options: Any) -> Sequence[Any]:
        return [np.linalg.solve(*operands)]

    def cotangents(self, operands: Sequence[Node], outputs: Sequence[Node], cotangents: Any, *_: Any) -> Cotangents:
        (of_b,) = self([adjoint(operands[0]), *cotangents])
        return -matmul(of_b, conj(outputs[0]), transpose_b=True), of_b

    def shared(self, a: Node, b: Node) -> Node:
        """For a `b` with more leading axes than `a`. They become columns, so that `a` is factorised once."""
        extra = b.ndim - a.ndim
        moved = transpose(b, (*range(extra, b.ndim), *range(extra)))
        (x,) = self([a, reshape(moved, (*a.shape[:-1], math.prod(moved.shape[a.ndim - 1 :])))])
        return transpose(reshape(x, moved.shape), (*range(a.ndim, b.ndim), *range(a.ndim)))

    def batched(self, node: Node, batch: Batch) -> Node:
        a, b = node.inputs
        return super().batched(node, batch) if batch.varies(a) else pack(self.shared(a, batch.stacked(b)))


class _OfSquare(HostPrim):
    def result_types(self, operands: Sequence[TensorType], *options: Any) -> Sequence[TensorType]:
        square_sizes(*operands)
        require_wide_floats(*operands)
        return self.types_for(*operands)

    def types_for(self, a: TensorType) -> Sequence[TensorType]:
        return [a]


class _Inverse(_OfSquare):
    cure = _IF_SINGULAR

    def compute(self, operands: Sequence[Array], *options: Any) -> Sequence[Any]:
        return [np.linalg.inv(*operands)]

    def cotangents(self, operands: Sequence[Node], outputs: Sequence[Node], cotangents: Any, *_: Any) -> Cotangents:
        slope = adjoint(outputs[0])
        return [-product(slope, cotangents[0], slope)]


class _Determinant(_OfSquare):
    def types_for(self, a: TensorType) -> Sequence[TensorType]:
        return [TensorType(a.shape[:-2], a.dtype)]

    def compute(self, operands: Sequence[Array], *options: Any) -> Sequence[Any]:
        return [np.linalg.det(*operands)]

    def cotangents(self, operands: Sequence[Node], outputs: Sequence[Node], cotangents: Any, *_: Any) -> Cotangents:
        return [as_factor(cotangents[0]) * adjoint(*_adjugate(operands))]


class _Adjugate(_OfSquare):
    """The determinant's slope: the determinant times the inverse, and the limit of that for a singular matrix."""

    def compute(self, operands: Sequence[Array], *options: Any) -> Sequence[Any]:
        (a,), identity = operands, np.eye(operands[0].shape[-1], dtype=bool)
        size = np.asarray(np.linalg.det(a))[..., None, None]
        is_singular = size == 0
        adjugate = size * np.linalg.inv(np.where(is_singular, identity, a))
        if (singular := is_singular[..., 0, 0]).any():
            u, s, vh = np.linalg.svd(a[singular])
            others = np.where(identity, 1, s[..., None, :]).prod(-1) * np.linalg.det(u @ vh)[..., None]
            adjugate[singular] = (u * others.conj()[..., None, :] @ vh).conj().swapaxes(-1, -2)
        return [adjugate]

    def cotangents(self, operands: Sequence[Node], outputs: Sequence[Node], cotangents: Any, *_: Any) -> Cotangents:
        (y,), (g,), slope = outputs, cotangents, adjoint(*inverse(operands))
        return [reduce_sum(conj(y) * g, [y.ndim - 2, y.ndim - 1]) * slope - product(adjoint(y), g, slope)]


class _LogDeterminant(_OfSquare):
    """The determinant's sign, and the logarithm of its magnitude."""

    def types_for(self, a: TensorType) -> Sequence[TensorType]:
        return [TensorType(a.shape[:-2], dtype) for dtype in (a.dtype, dtypes.part_of(a.dtype))]

    def compute(self, operands: Sequence[Array], *options: Any) -> Sequence[Any]:
        return np.linalg.slogdet(*operands)

    def cotangents(self, operands: Sequence[Node], outputs: Sequence[Node], cotangents: Any, *_: Any) -> Cotangents:
        sign, (of_sign, factor) = outputs[0], cotangents
        if sign.dtype.is_complex and of_sign is not None:
            factor = make_complex(0 if factor is None else factor, imag(of_sign * conj(sign)))
        return [None if factor is None else as_factor(cast(factor, sign.dtype)) * adjoint(*inverse(operands))]


class _LeastSquares(HostPrim):
    """The shortest `x` that minimises `a @ x - b`, each column's squared residual, the rank and the singular values.

    Singular values up to the option's share of the largest count as 0. The residuals are 0 unless `a` is tall and of
    full rank.
    """

    cure = "Pass finite values."

    def result_types(self, operands: Sequence[TensorType], *options: Any) -> Sequence[TensorType]:
        a, b = operands
        (batch, rows, columns), part = matrix_sizes(a), dtypes.part_of(a.dtype)
        _require_system(a, b)
        shapes = (columns, b.shape[-1]), b.shape[-1:], (), (min(rows, columns),)
        return [TensorType((*batch, *shape), of) for shape, of in zip(shapes, (a.dtype, part, dtypes.int64, part))]

    def compute(self, operands: Sequence[Array], *options: Any) -> Sequence[Any]:
        a, b = operands
        types = self.result_types([TensorType(x.shape, dtypes.as_dtype(x.dtype)) for x in operands])
        results = [np.zeros(shape, dtypes.to_numpy(dtype)) for shape, dtype in types]
        for at in np.ndindex(a.shape[:-2]):  # NumPy takes one system at a time
            found: Any = np.linalg.lstsq(a[at], b[at], *options)
            for result, part in zip(results, found):
                result[at] = part if part.size else 0
        return results

    def cotangents(
        self, operands: Sequence[Node], outputs: Sequence[Node], cotangents: Cotangents, *options: Any
    ) -> Cotangents:
        (a, b), x, (of_x, of_residuals, _, of_values) = operands, outputs[0], cotangents
        of_a, of_b = (constant(0, each.dtype, each.shape) for each in operands)
        residual = b - matmul(a, x)

        def solved(matrix: Node, *sides: Node) -> tuple[Node, Node]:
            both, count = self([matrix, concat(sides, x.ndim - 1)], *options)[0], x.shape[-1]
            return columns_of(both, slice(count)), columns_of(both, slice(count, None))

        if of_x is not None:
            of_b, dual = solved(adjoint(a), of_x, x)
            back, in_row_space = solved(a, of_b, matmul(a, of_x))
            of_a = matmul(residual, adjoint(back)) + matmul(dual, adjoint(of_x - in_row_space))
        if of_residuals is not None:
            is_given = cast(cast(outputs[1], dtypes.bool_), of_residuals.dtype)
            of_b = of_b + residual * cast(as_row(2 * is_given * of_residuals), b.dtype)
        if of_values is not None:
            of_a = of_a + svd.of_values(a, of_values)
        return of_a - matmul(of_b, adjoint(x)), of_b


solve, inverse, least_squares = _Solve("solve"), _Inverse("inverse"), _LeastSquares("least_squares")
determinant, log_determinant = _Determinant("determinant"), _LogDeterminant("log_determinant")
_adjugate = _Adjugate("adjugate")
