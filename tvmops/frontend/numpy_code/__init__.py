"""Traces plain NumPy code, with NumPy's rules for types, views and writes. It is imported on first use."""

from . import creation, products, reductions, selection, shapes, ufuncs  # noqa: F401  (they fill the tables)
from .call import ArrayCall, as_tensor_call, on_tensors
from .substitution import substituted

__all__ = ["ArrayCall", "as_tensor_call", "on_tensors", "substituted"]
