"""Diagonals, triangles and bands."""

from ...library import diagonals as library
from .._adapters import diagonals as adapters
from .._bind import REQUIRED, function, grad_primitive, method, methods, primitive

Diag = primitive("Diag", adapters.diag)
DiagPart = primitive("DiagPart", adapters.diag_part)
FillDiagonal = primitive("FillDiagonal", adapters.fill_diagonal, fill_value=REQUIRED, wrap=False)
Tril = primitive("Tril", library.tril, diagonal=0)
Triu = primitive("Triu", library.triu, diagonal=0)
MatrixBandPart = primitive("MatrixBandPart", adapters.matrix_band_part)
Trace = primitive("Trace", adapters.trace)
TraceGrad = grad_primitive("TraceGrad", adapters.trace_grad)

diag = function(adapters.diag)
diagonal = function(library.diagonal)
diag_embed = function(library.diag_embed)
diagflat = function(library.diagflat)
tril = function(library.tril)
triu = function(library.triu)
matrix_band_part = function(adapters.matrix_band_part)
trace = function(adapters.trace)

methods(diag, diagonal, diagflat, tril, triu)
method(adapters.fill_diagonal, "fill_diagonal")
method(adapters.trace_method, "trace")
