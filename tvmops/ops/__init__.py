"""Every primitive and every function."""

import typing as _typing

from .._exports import export as _export
from . import _families, composite, function, functional, operations, primitive
from ._bind import Primitive
from ._subclassing import PrimitiveWithCheck, PrimitiveWithInfer, prim_attr_register

if _typing.TYPE_CHECKING:
    from ._functions import *  # noqa: F403
    from ._primitives import *  # noqa: F403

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
