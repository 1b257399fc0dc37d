"""Traces plain NumPy code, with NumPy's rules for types, views and writes. It is imported on first use."""

from . import composed, creation, products, reductions, selection, shapes, statistics, ufuncs  # noqa: F401  (tables)
from .call import ArrayCall, as_tensor_call, exportable, on_tensors
from .substitution import substituted

__all__ = ["ArrayCall", "as_tensor_call", "exportable", "on_tensors", "substituted"]
