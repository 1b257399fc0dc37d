"""Matrix products."""

from ...frontend.tensors.augmented import reflection_of
from ...library import products as library
from .._adapters import products as adapters
from .._bind import function, methods, primitive

MatMul = primitive("MatMul", adapters.mat_mul, transpose_a=False, transpose_b=False)
BatchMatMul = primitive("BatchMatMul", adapters.batch_mat_mul, transpose_a=False, transpose_b=False)
Dense = primitive("Dense", library.dense)

matmul = function(library.matmul)
bmm = function(adapters.bmm)
dense = function(library.dense)

methods(matmul, bmm, __matmul__=matmul, __rmatmul__=reflection_of(matmul))
