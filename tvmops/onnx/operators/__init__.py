"""The table from ONNX's ops onto the library, a file for each family.

An op that is not here runs through its definition in other ops, if the standard gives one.
"""

from . import (  # noqa: F401
    attention,
    control_flow,
    conversion,
    indexing,
    layout,
    norms,
    pointwise,
    products,
    quantised,
    randomness,
    recurrent,
    reductions,
    resizing,
    runtime_extensions,
    sequences,
    signals,
    sliding,
    vision,
)
from .randomness import may_draw
from .table import find

__all__ = ["find", "may_draw"]
