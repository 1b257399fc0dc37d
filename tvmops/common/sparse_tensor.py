"""Sparse tensors. Each is a record of dense Tensors, so it passes in and out of compiled calls as those do."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable
from typing import Any, TypeVar

from .._errors import explained, explaining
from ..frontend.calls.eager import op
from ..frontend.tensors.tensor import Tensor
from ..ir.dtypes import DType
from ..library import joining, sparse

__all__ = ["COOTensor", "CSRTensor", "RowTensor", "SparseTensor"]

S = TypeVar("S", bound="_Sparse")
_to_dense, _product = op(sparse.to_dense, "to_dense"), op(sparse.times_dense, "sparse product")
_entries_of, _coalesced = op(sparse.entries_of, "sparse entries"), op(sparse.coalesced, "coalesce")
_rows_of, _starts_of = op(sparse.rows_of, "to_coo"), op(sparse.starts_of, "to_csr")
_stack, _concat = op(joining.stack, "to_coo"), op(joining.concat, "sparse sum")


def _require(holds: bool, got: str, cure: str) -> None:
    if not holds:
        raise ValueError(f"got {got}. Pass {cure}.")


class _Sparse:
    indices: Tensor
    values: Tensor
    shape: tuple[int, ...]

    def _set(self, other: Any, index_rank: int, **fields: Any) -> None:
        """From `other`, which is of this class, or else from the `fields`."""
        vars(self).update(fields if other is None else vars(other))
        for name in fields.keys() - {"shape"}:
            value = getattr(self, name)
            if not isinstance(value, Tensor) or not (name == "values" or value.dtype.is_integer):
                raise TypeError(f"`{name}` is {value!r}. Pass a Tensor, of integers unless it is the values.")
        if not isinstance(self.shape, tuple | list) or not all(isinstance(n, int) and n > 0 for n in self.shape):
            raise TypeError(f"`shape` is {self.shape!r}. Pass a tuple of ints above 0.")
        self.shape, shapes = tuple(self.shape), f"indices {self.indices.shape} and values {self.values.shape}"
        _require(self.indices.ndim == index_rank, shapes, f"indices with {index_rank} axes")
        _require(self.indices.shape[:1] == self.values.shape[:1], shapes, "as many of each")

    def _with(self: S, values: Tensor) -> S:
        return dataclasses.replace(self, values=values)  # type: ignore[type-var]

    def _coordinates(self) -> Tensor:
        return self.indices

    def _with_dense(self: S, combine: Callable[[Any, Any], Tensor], other: Any) -> S:
        is_dense = isinstance(other, Tensor)
        return self._with(
            combine(self.values, _entries_of(other, self._coordinates(), self.shape) if is_dense else other)
        )

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    @property
    def itemsize(self) -> int:
        return self.values.itemsize

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of stored values."""
        return self.values.size

    def astype(self: S, dtype: Any) -> S:
        return self._with(self.values.astype(dtype))

    def abs(self: S) -> S:
        return self._with(self.values.abs())

    def to_dense(self) -> Tensor:
        """Entries with the same coordinates add up."""
        return _to_dense(self._coordinates(), self.values, self.shape)

    def to_tuple(self) -> tuple[Any, ...]:
        """The arguments that would make it."""
        return tuple(getattr(self, field.name) for field in dataclasses.fields(self))  # type: ignore[arg-type]

    def __neg__(self: S) -> S:
        return self._with(-self.values)

    def __mul__(self: S, other: Any) -> S:
        return self._with_dense(operator.mul, other)

    def __truediv__(self: S, other: Any) -> S:
        return self._with_dense(operator.truediv, other)

    def __sub__(self, other: Any) -> Any:
        return operator.add(self, -other)


@dataclasses.dataclass(init=False, eq=False)
class COOTensor(_Sparse):
    """`values` (N,) at the coordinates in the rows of `indices` (N, axes), and zeros elsewhere in `shape`."""

    indices: Tensor
    values: Tensor
    shape: tuple[int, ...]

    def __init__(self, indices: Any = None, values: Any = None, shape: Any = None, coo_tensor: Any = None) -> None:
        with explaining("COOTensor"):
            self._set(coo_tensor, 2, indices=indices, values=values, shape=shape)
            fits = self.values.shape[1:] == self.shape[self.indices.shape[1] :] and self.indices.shape[1] <= self.ndim
            _require(fits, f"indices {self.indices.shape} for shape {self.shape}", "a column for each axis")

    def coalesce(self) -> COOTensor:
        """The same tensor with its entries in row-major order, and one for each place."""
        indices, values = _coalesced(self.indices, self.values, self.shape)
        return COOTensor(indices, values, self.shape)

    def to_csr(self) -> CSRTensor:
        with explaining("to_csr"):
            _require(self.indices.shape[1] == 2, f"shape {self.shape}", "a matrix")
        indices, values, _ = self.coalesce().to_tuple()
        return CSRTensor(_starts_of(indices[:, 0], self.shape[0]), indices[:, 1], values, self.shape)

    def add(self, other: COOTensor, thresh: Any = 0) -> COOTensor:
        """The sum, without the entries that are smaller than `thresh`."""
        if other.shape != self.shape:
            raise explained(ValueError(f"got shapes {self.shape} and {other.shape}. Pass equal ones."), "coo_add")
        parts = _concat([self.indices, other.indices]), _concat([self.values, other.values])
        indices, values, _ = COOTensor(*parts, self.shape).coalesce().to_tuple()
        is_kept = values.abs() >= thresh
        return COOTensor(indices[is_kept], values[is_kept], self.shape)

    def __add__(self, other: Any) -> Any:
        return self.add(other) if isinstance(other, COOTensor) else self.to_dense() + other

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _product(self.indices, self.values, self.shape, dense)


SparseTensor = COOTensor


@dataclasses.dataclass(init=False, eq=False)
class CSRTensor(_Sparse):
    """A matrix whose row `i` has the `values`, in the columns `indices`, from `indptr[i]` up to `indptr[i + 1]`."""

    indptr: Tensor
    indices: Tensor
    values: Tensor
    shape: tuple[int, ...]

    def __init__(
        self, indptr: Any = None, indices: Any = None, values: Any = None, shape: Any = None, csr_tensor: Any = None
    ) -> None:
        with explaining("CSRTensor"):
            self._set(csr_tensor, 1, indptr=indptr, indices=indices, values=values, shape=shape)
            fits = self.ndim > 1 and self.indptr.shape == (self.shape[0] + 1,)
            _require(fits, f"indptr {self.indptr.shape} for shape {self.shape}", "one more than the matrix has rows")

    def _coordinates(self) -> Tensor:
        return _stack([_rows_of(self.indptr, len(self.indices)).astype(self.indices.dtype), self.indices], 1)

    def to_coo(self) -> COOTensor:
        return COOTensor(self._coordinates(), self.values, self.shape)

    def mm(self, matrix: Tensor | CSRTensor) -> Any:
        """The product with a dense matrix or vector, or as a CSRTensor, with a sparse matrix."""
        if isinstance(matrix, CSRTensor):
            return coo_of(self.mm(matrix.to_dense())).to_csr()
        return self.to_coo() @ matrix

    mv = __matmul__ = mm

    def sum(self, axis: int) -> Tensor:
        """A dense tensor that has size 1 along `axis`, which is 0 or 1."""
        with explaining("CSRTensor.sum"):
            _require(axis in (0, 1, -self.ndim, 1 - self.ndim), f"axis {axis}", "0 or 1")
        kept = [int(at != axis % self.ndim) for at in range(2)]
        shape = *(size if is_kept else 1 for size, is_kept in zip(self.shape, kept)), *self.shape[2:]
        return _to_dense(self._coordinates() * Tensor(kept, self.indices.dtype), self.values, shape)

    def add(self, b: CSRTensor, alpha: Any = 1, beta: Any = 1) -> CSRTensor:
        """`alpha * self + beta * b`."""
        return self._with(self.values * alpha).to_coo().add(b._with(b.values * beta).to_coo()).to_csr()

    __add__ = add


@dataclasses.dataclass(init=False, eq=False)
class RowTensor(_Sparse):
    """A tensor of `shape` whose slices at `indices` are `values`, and whose others are zero."""

    indices: Tensor
    values: Tensor
    shape: tuple[int, ...]

    def __init__(self, indices: Any = None, values: Any = None, shape: Any = None, row_tensor: Any = None) -> None:
        with explaining("RowTensor"):
            self._set(row_tensor, 1, indices=indices, values=values, shape=shape)
            _require(self.values.shape[1:] == self.shape[1:], f"values {self.values.shape}", f"rows of {self.shape}")

    @property
    def dense_shape(self) -> tuple[int, ...]:
        return self.shape

    def _coordinates(self) -> Tensor:
        return self.indices[:, None]

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, RowTensor):
            return self.to_dense() + other
        return RowTensor(_concat([self.indices, other.indices]), _concat([self.values, other.values]), self.shape)


def coo_of(tensor: Tensor) -> COOTensor:
    """The elements that are not zero, with int32 coordinates."""
    return COOTensor(tensor.nonzero().astype("int32"), tensor[tensor != 0], tuple(tensor.shape))
