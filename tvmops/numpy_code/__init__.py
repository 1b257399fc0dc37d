"""Traces plain NumPy code, with NumPy's rules for types, views and writes. It is imported on first use."""

# These fill the tables in `dispatch`.
from . import (  # noqa: F401
    composed,
    creation,
    factorisations,
    fourier,
    joining,
    linalg,
    norms,
    pointwise,
    polynomials,
    products,
    ragged_functions,
    reductions,
    running,
    selection,
    shapes,
    statistics,
    ufuncs,
)
from .array import asarray
from .call import ArrayCall, as_traced, exportable, on_tensors
from .carrying import constant, traced, ufunc_call, with_complex

__all__ = [
    "ArrayCall",
    "as_traced",
    "asarray",
    "constant",
    "exportable",
    "on_tensors",
    "traced",
    "ufunc_call",
    "with_complex",
]
