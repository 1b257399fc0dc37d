"""Traces plain NumPy code, with NumPy's rules for types, views and writes. It is imported on first use."""

# These fill the tables in `dispatch`.
from . import composed, creation, pointwise, products, reductions, selection, shapes, statistics, ufuncs  # noqa: F401
from .call import ArrayCall, as_tensor_call, exportable, on_tensors
from .substitution import substituted

__all__ = ["ArrayCall", "as_tensor_call", "exportable", "on_tensors", "substituted"]
