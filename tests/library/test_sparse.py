import numpy as np
import pytest
import scipy.sparse
from scipy import special

import tvmops
from tvmops import COOTensor, CSRTensor, RowTensor, Tensor, nn, ops

A, B = (scipy.sparse.random(5, 6, 0.4, "csr", "float32", seed) for seed in (1, 2))
DENSE = np.random.default_rng(0).uniform(1, 2, (6, 6)).astype("float32")
AS_IN_NUMPY = "abs ceil cos cosh exp expm1 floor isfinite isinf isnan log log1p round sin sinh sqrt square tan tanh"
ON_VALUES = {
    **{name: getattr(np, name) for name in AS_IN_NUMPY.split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ["cos", "cosh", "sin", "sinh", "tan", "tanh"]},
    **{"inv": np.reciprocal, "neg": np.negative, "sigmoid": special.expit, "softsign": lambda x: x / (1 + abs(x))},
    **{"relu": lambda x: x.clip(0), "relu6": lambda x: x.clip(0, 6)},
}


def csr(matrix=A):
    return ops.make_csr_tensor(*map(Tensor, (matrix.indptr, matrix.indices, matrix.data)), matrix.shape)


def coo(matrix=A):
    return ops.make_coo_tensor(Tensor(np.stack(matrix.tocoo().coords, 1)), Tensor(matrix.data), matrix.shape)


def assert_is(found, wanted):
    found = found if isinstance(found, Tensor) else found.to_dense()
    np.testing.assert_allclose(found.asnumpy(), wanted.toarray() if scipy.sparse.issparse(wanted) else wanted, 1e-5)


@pytest.mark.parametrize("name", ON_VALUES)
def test_functions_of_the_stored_values(name):
    matrix = A.copy()
    matrix.data += name == "acosh"
    for make in coo, csr:
        assert_is(getattr(ops, f"{make.__name__}_{name}")(make(matrix)).values, ON_VALUES[name](matrix.data))


def test_conversions():
    dense = Tensor(A.toarray())
    for made in (dense.to_coo(), dense.to_csr(), ops.dense_to_sparse_coo(dense), coo().to_csr(), ops.csr_to_coo(csr())):
        assert_is(made, A)
    assert ops.csr_tensor_get_indptr(ops.dense_to_sparse_csr(dense)).tolist() == A.indptr.tolist()
    assert ops.csr2coo(Tensor(A.indptr), A.nnz).tolist() == A.tocoo().row.tolist()
    assert ops.coo2csr(Tensor(A.tocoo().row), 5).tolist() == A.indptr.tolist()
    parts = ops.coo_tensor_get_indices(coo()), ops.coo_tensor_get_values(coo()), ops.coo_tensor_get_dense_shape(coo())
    for made in (
        ops.SparseToDense()(*parts),
        nn.SparseToDense()(ops.make_sparse_tensor(*parts)),
        ops.csr_to_dense(csr()),
    ):
        assert_is(made, A)
    getters = ops.csr_tensor_get_indices, ops.csr_tensor_get_values, ops.csr_tensor_get_dense_shape
    assert_is(CSRTensor(Tensor(A.indptr), *(get(csr()) for get in getters)), A)


def test_entries_at_one_place_add_up():
    indices, values = Tensor([[1, 0], [0, 2], [1, 0]]), Tensor([1.0, 2.0, 4.0])
    merged = COOTensor(indices, values, (2, 3)).coalesce()
    assert (merged.indices.tolist(), merged.values.tolist()) == ([[0, 2], [1, 0]], [2, 5])
    for coalesce in ops.coalesce, ops.Coalesce():
        assert [each.tolist() for each in coalesce(indices.T, values, (2, 3))] == [[[0, 1], [2, 0]], [2, 5], [2, 3]]


def test_sums_and_products():
    dense, same_shape = Tensor(DENSE), Tensor(DENSE[:5])
    assert_is(ops.coo_add(coo(), coo(B), 0), A + B)
    assert_is(ops.csr_add(csr(), csr(B), 2, 3), 2 * A + 3 * B)
    assert_is(ops.SparseTensorDenseAdd()(*coo().to_tuple(), same_shape), A.toarray() + DENSE[:5])
    assert_is(ops.coo_concat([coo(), coo(B)], 1), scipy.sparse.hstack([A, B]))
    assert_is(ops.csr_mul(csr(), same_shape), A.multiply(DENSE[:5]))
    assert_is(ops.csr_div(csr(), same_shape), A.data / DENSE[A.nonzero()])
    assert_is(ops.csr_gather(*csr().to_tuple()[:2], same_shape, (5, 6)), DENSE[A.nonzero()])
    assert_is(ops.csr_reduce_sum(csr(), 1), A.sum(1))
    assert_is(ops.csr_mv(csr(), dense[:, :1]), A @ DENSE[:, :1])
    assert_is(ops.csr_mm(csr(), csr(B), True), A.T @ B)
    assert_is(nn.SparseTensorDenseMatmul(adjoint_dt=True)(*coo().to_tuple(), dense), A @ DENSE.T)
    assert_is(ops.SparseTensorDenseMatmul(True)(*coo().to_tuple(), same_shape), A.T @ DENSE[:5])
    shares = np.concatenate([special.softmax(row.data) for row in A if row.nnz])
    assert_is(ops.csr_softmax(csr(), tvmops.float32).values, shares)


def test_rows():
    rows = ops.make_row_tensor(Tensor([2, 0]), Tensor(DENSE[:2]), (4, 6))
    getters = ops.row_tensor_get_indices, ops.row_tensor_get_values, ops.row_tensor_get_dense_shape
    twice = ops.row_tensor_add(rows, ops.make_row_tensor_inner(*(get(rows) for get in getters)))
    assert isinstance(twice, RowTensor)
    assert_is(twice, np.stack([DENSE[1], [0] * 6, DENSE[0], [0] * 6]) * 2)


def test_a_sparse_tensor_passes_through_a_compiled_call(traces):
    doubled = tvmops.jit(lambda x, y: (x * 2, x @ y))
    for matrix in A, A * 3:
        scaled, product = doubled(csr(matrix), Tensor(DENSE))
        assert_is(scaled, matrix * 2)
        assert_is(product, matrix @ DENSE)
    assert len(traces) == 1


def test_the_gradients_of_a_product():
    def total(values, dense):
        return (CSRTensor(Tensor(A.indptr), Tensor(A.indices), values, A.shape) @ dense).sum()

    of_values, of_dense = tvmops.grad(total, (0, 1))(Tensor(A.data), Tensor(DENSE))
    assert_is(of_values, DENSE.sum(1)[A.indices])
    assert_is(of_dense, A.T @ np.ones((5, 6)))


def test_refusals():
    with pytest.raises(ValueError, match=r"CSRTensor: got indptr .* one more than"):
        CSRTensor(Tensor([0, 1]), Tensor([0]), Tensor([1.0]), (3, 3))
    with pytest.raises(TypeError, match="coo_abs: got a CSRTensor"):
        ops.coo_abs(csr())
    with pytest.raises(IndexError):
        COOTensor(Tensor([[0, 3]]), Tensor([1.0]), (3, 3)).to_dense()
