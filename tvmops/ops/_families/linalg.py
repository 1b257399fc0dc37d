"""Linear algebra."""

from __future__ import annotations

from ...library import factorisations
from ...library import linalg as library
from .._adapters import linalg as adapters
from .._adapting import spelled
from .._bind import REQUIRED, both_forms, function, method, methods, primitive

MatrixInverse = primitive("MatrixInverse", adapters.matrix_inverse, adjoint=False)
inverse = function(spelled(library.inverse, "inverse(input)"))
MatrixDeterminant, det = both_forms("MatrixDeterminant", spelled(library.det, "det(input)"))
LogMatrixDeterminant, slogdet = both_forms("LogMatrixDeterminant", spelled(library.slogdet, "slogdet(input)"))
matrix_determinant, log_matrix_determinant = det, slogdet
logdet = function(adapters.logdet)
MatrixPower, matrix_power = both_forms(
    "MatrixPower", spelled(library.matrix_power, "matrix_power(input, n)"), n=REQUIRED
)

MatrixSolve, matrix_solve = both_forms("MatrixSolve", adapters.matrix_solve, adjoint=False)
MatrixTriangularSolve = primitive("MatrixTriangularSolve", adapters.matrix_triangular_solve, lower=True, adjoint=False)
CholeskySolve, cholesky_solve = both_forms("CholeskySolve", adapters.cholesky_solve, upper=False)
CholeskyInverse, cholesky_inverse = both_forms(
    "CholeskyInverse", spelled(library.cholesky_inverse, "cholesky_inverse(input_x, upper=False)"), upper=False
)
LuSolve, lu_solve = both_forms("LuSolve", adapters.lu_solve)
LuUnpack = primitive("LuUnpack", adapters.lu_factors, unpack_data=True, unpack_pivots=True)
lu_unpack = function(adapters.lu_unpack)
Lstsq = primitive("Lstsq", adapters.least_squares, fast=True, l2_regularizer=0.0)
lstsq = function(adapters.lstsq)
pinv = function(adapters.pinv)
cond = function(adapters.cond)
matrix_norm = function(adapters.matrix_norm)

Cholesky, cholesky = both_forms(
    "Cholesky", spelled(factorisations.cholesky, "cholesky(input_x, upper=False)"), upper=False
)
Qr = primitive("Qr", adapters.qr_in_full, full_matrices=False)
qr = function(adapters.qr)
Geqrf, geqrf = both_forms("Geqrf", adapters.geqrf)
Orgqr, orgqr = both_forms("Orgqr", adapters.orgqr)
Ormqr, ormqr = both_forms("Ormqr", adapters.ormqr, left=True, transpose=False)
Svd = primitive("Svd", adapters.svd_triple, full_matrices=False, compute_uv=True)
svd = function(adapters.svd)
Eig = primitive("Eig", adapters.eig_pair, compute_v=False)
eig = function(spelled(factorisations.eig, "eig(A)"))
eigvals = function(spelled(factorisations.eigvals, "eigvals(A)"))
Eigh = primitive("Eigh", adapters.eigh, compute_eigenvectors=True, lower=True)
SelfAdjointEig = primitive("SelfAdjointEig", adapters.self_adjoint_eig, compute_v=True)

methods(inverse, det, slogdet, logdet, matrix_power, matrix_determinant=det, log_matrix_determinant=slogdet)
methods(cholesky, cholesky_solve, cholesky_inverse, lu_solve, lstsq, geqrf, orgqr, ormqr, svd, eigvals)
method(adapters.qr_in_part, "qr")
method(adapters.triangular_solve, "triangular_solve")
