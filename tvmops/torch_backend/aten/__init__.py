"""The table from ATen's ops onto the library, a file for each family."""

from . import attention, creation, indexing, layers, pointwise, reductions, shapes  # noqa: F401
from .table import Call, rule_for

__all__ = ["Call", "rule_for"]
