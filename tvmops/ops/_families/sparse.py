"""Functions of sparse tensors, and of their parts."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from ..._errors import explained
from ...common.sparse_tensor import COOTensor, CSRTensor, RowTensor, coo_of
from ...frontend.tensors.tensor import Tensor
from ...library import sparse as library
from .._adapters import sparse as adapters
from .._bind import FUNCTIONS, both_forms, exported, function, methods, primitive

_ON_VALUES = """
    abs acos acosh asin asinh atan atanh ceil cos cosh exp expm1 floor inv isfinite isinf isnan log log1p neg relu relu6
    round sigmoid sin sinh softsign sqrt square tan tanh
"""
_KINDS: dict[str, type] = {"coo": COOTensor, "csr": CSRTensor, "row": RowTensor}


def _of_sparse(name: str, apply: Callable[..., Any], meaning: str) -> Callable[..., Any]:
    """The function whose first argument is of the kind that its name starts with."""
    kind = _KINDS[name[:3]]

    def call(x: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(x, kind):
            raise explained(TypeError(f"got a {type(x).__name__}. Pass a {kind.__name__}."), name)
        return apply(x, *args, **kwargs)

    call.__name__ = call.__qualname__ = name
    call.__doc__ = meaning
    return exported(call)


def _on_values(name: str) -> Callable[..., Any]:
    return lambda x: x._with(FUNCTIONS[name](x.values))


def _softmax(logits: CSRTensor, dtype: Any) -> CSRTensor:
    values, rows, height = logits.values.astype(dtype), logits.to_coo().indices[:, 0], logits.shape[0]
    shares = (values - FUNCTIONS["stop_gradient"](values.unsorted_segment_max(rows, height))[rows]).exp()
    return logits._with(shares / FUNCTIONS["unsorted_segment_sum"](shares, rows, height)[rows])


def _product(a: CSRTensor, b: Any, trans_a: bool = False, trans_b: bool = False) -> Any:
    if trans_a:
        a = COOTensor(a.to_coo().indices[:, ::-1], a.values, a.shape[::-1]).to_csr()
    return a.mm((b.T if isinstance(b, Tensor) else dense_to_sparse_csr(b.to_dense().T)) if trans_b else b)


_TABLE: dict[str, tuple[Callable[..., Any], str]] = {
    **{
        f"{kind}_{name}": (_on_values(name), f"`ops.{name}` of the stored values. The other elements stay zero.")
        for kind in ("coo", "csr")
        for name in _ON_VALUES.split()
    },
    **{
        f"{kind}_tensor_get_{part}": (operator.attrgetter(part.removeprefix("dense_")), f"Its {part}.")
        for kind in _KINDS
        for part in ("indices", "values", "dense_shape", *["indptr"] * (kind == "csr"))
    },
    "coo_add": (COOTensor.add, "The sum of two, without the entries that are smaller than a threshold."),
    "row_tensor_add": (operator.add, "The sum of two."),
    "csr_add": (CSRTensor.add, "For `(a, b, alpha, beta)`, `alpha * a + beta * b`."),
    "csr_mul": (operator.mul, "Each stored value times the dense tensor's element there."),
    "csr_div": (lambda x, y: (x / y).values, "The stored values over the dense tensor's elements there."),
    "csr_mm": (_product, "The product with a dense or a sparse matrix."),
    "csr_mv": (CSRTensor.mm, "The product with a dense vector."),
    "csr_reduce_sum": (CSRTensor.sum, "The dense sums along an axis, which keeps size 1."),
    "csr_softmax": (_softmax, "The softmax of each row's stored values, in a dtype."),
    "csr_to_coo": (CSRTensor.to_coo, "The same matrix as a COOTensor."),
    "csr_to_dense": (CSRTensor.to_dense, "The same matrix as a Tensor."),
}
globals().update({name: _of_sparse(name, *entry) for name, entry in _TABLE.items()})


@exported
def dense_to_sparse_coo(tensor: Tensor) -> COOTensor:
    """The elements that are not zero, as a COOTensor."""
    return coo_of(tensor)


@exported
def dense_to_sparse_csr(tensor: Tensor) -> CSRTensor:
    """The elements of a matrix that are not zero, as a CSRTensor."""
    return coo_of(tensor).to_csr()


@exported
def make_coo_tensor(indices: Tensor, values: Tensor, shape: Sequence[int]) -> COOTensor:
    """`COOTensor(...)`, as a function."""
    return COOTensor(indices, values, shape)


@exported
def make_csr_tensor(indptr: Tensor, indices: Tensor, values: Tensor, shape: Sequence[int]) -> CSRTensor:
    """`CSRTensor(...)`, as a function."""
    return CSRTensor(indptr, indices, values, shape)


@exported
def make_row_tensor(indices: Tensor, values: Tensor, dense_shape: Sequence[int]) -> RowTensor:
    """`RowTensor(...)`, as a function."""
    return RowTensor(indices, values, dense_shape)


@exported
def coo_concat(sp_input: Sequence[COOTensor], concat_dim: int = 0) -> COOTensor:
    """Joins COOTensors along an axis."""
    first, axis, length, indices = sp_input[0], concat_dim % sp_input[0].ndim, 0, []
    for each in sp_input:
        if each.shape[:axis] + each.shape[axis + 1 :] != first.shape[:axis] + first.shape[axis + 1 :]:
            message = f"got shapes {first.shape} and {each.shape}. Pass ones that differ only along axis {axis}."
            raise explained(ValueError(message), "coo_concat")
        indices.append(each.indices + Tensor([length * (at == axis) for at in range(first.ndim)], each.indices.dtype))
        length += each.shape[axis]
    concat, whole = FUNCTIONS["concat"], (*first.shape[:axis], length, *first.shape[axis + 1 :])
    return COOTensor(concat(indices), concat([each.values for each in sp_input]), whole).coalesce()


make_sparse_tensor, make_row_tensor_inner = make_coo_tensor, make_row_tensor
methods(to_coo=dense_to_sparse_coo, to_csr=dense_to_sparse_csr)

SparseToDense = primitive("SparseToDense", library.to_dense)
SparseTensorDenseAdd = primitive("SparseTensorDenseAdd", adapters.plus_dense)
SparseTensorDenseMatmul = primitive("SparseTensorDenseMatmul", adapters.times_dense, adjoint_st=False, adjoint_dt=False)
Coalesce, coalesce = both_forms("Coalesce", adapters.coalesce)
csr2coo, coo2csr = function(library.rows_of, "csr2coo"), function(library.starts_of, "coo2csr")
csr_gather = function(adapters.csr_gather)
