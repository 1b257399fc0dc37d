"""Every primitive and every function."""

from .._exports import export as _export
from . import _families, composite, function, functional, operations, primitive
from ._bind import Primitive

__all__ = ["Primitive", "composite", "function", "functional", "operations", "primitive"]
__getattr__ = _export(globals(), _families.PRIMITIVES["operations"], _families.FUNCTIONS)
