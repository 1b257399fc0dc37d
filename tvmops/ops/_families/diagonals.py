"""Diagonals, triangles and bands."""

from ...library import diagonals as library
from .._bind import REQUIRED, function, grad_primitive, method, methods, primitive

Diag = primitive("Diag", library.diag)
DiagPart = primitive("DiagPart", library.diag_part)
FillDiagonal = primitive("FillDiagonal", library.fill_diagonal, fill_value=REQUIRED, wrap=False)
Tril = primitive("Tril", library.tril, diagonal=0)
Triu = primitive("Triu", library.triu, diagonal=0)
MatrixBandPart = primitive("MatrixBandPart", library.matrix_band_part)
Trace = primitive("Trace", library.trace)
TraceGrad = grad_primitive("TraceGrad", library.trace_grad)

diag = function(library.diag)
diagonal = function(library.diagonal)
diag_embed = function(library.diag_embed)
diagflat = function(library.diagflat)
tril = function(library.tril)
triu = function(library.triu)
matrix_band_part = function(library.matrix_band_part)
trace = function(library.trace)

methods(diag, diagonal, diagflat, tril, triu)
method(library.fill_diagonal, "fill_diagonal")
method(library.trace_method, "trace")
