"""Every primitive and every function."""

from .._exports import export as _export
from . import _families, composite, function, functional, operations, primitive
from ._bind import Primitive
from ._subclassing import PrimitiveWithCheck, PrimitiveWithInfer, prim_attr_register

__all__ = [
    "Primitive",
    "PrimitiveWithCheck",
    "PrimitiveWithInfer",
    "composite",
    "function",
    "functional",
    "operations",
    "prim_attr_register",
    "primitive",
]
__getattr__ = _export(globals(), _families.PRIMITIVES["operations"], _families.FUNCTIONS)
