"""The base class of primitives."""

from ._bind import Primitive

__all__ = ["Primitive"]
