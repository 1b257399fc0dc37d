"""The base classes of primitives."""

from ._bind import Primitive
from ._families.higher_order import constexpr
from ._subclassing import PrimitiveWithCheck, PrimitiveWithInfer, prim_attr_register

__all__ = ["constexpr", "Primitive", "PrimitiveWithCheck", "PrimitiveWithInfer", "prim_attr_register"]
